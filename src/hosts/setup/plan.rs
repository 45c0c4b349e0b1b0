//! What `crumbfs setup` puts in each of a host's files.

use std::fs;
use std::path::Path;

use super::choices::Choices;
use super::edits::{FileEdit, PlannedEdit};
use super::hook_format::HookLine;
use crate::hosts::Host;
use crate::hosts::adapter::SetupSite;
use crate::hosts::hook::flag_of;
use crate::model::session::event::HookSource;
use crate::model::text;
use crate::view::protocol;
use crate::view::reach::Reach;

/// What is committed is the same on every machine: with a mount, without one, and without crumbfs.
const INSTRUCTIONS: &str = "\
## Working memory

Tasks and progress are kept by crumbfs, and survive crashes and compaction. Before you start, read `.crumbs/resume`, or
else run `crumbfs resume`. Save your task's progress after every step, as it says. The crumbfs skill has the procedure.
If there is no such file and no such command, crumbfs is not installed here: ignore this section.
";
const SKILL_OPENING: &str = "\
Paths are under `.crumbs/`. If `.crumbs/resume` is missing, follow `crumbfs cat README.md` instead. If that command is
missing too, work without this skill.
";
/// A host's own file of instructions may import this one.
const SHARED_INSTRUCTIONS: &str = "AGENTS.md";

/// One edit for each file.
pub fn for_project(host: Host, choices: Choices, site: SetupSite) -> Vec<PlannedEdit> {
    let paths = host.adapter().paths();
    let mut hooks = hooks(host, HookSource::Project);
    let file = instructions_file(host, site.top);
    let mut others = vec![instructions().of(file)];
    if file != paths.instructions {
        others.push(FileEdit::Without(Box::new(instructions())).of(paths.instructions));
    }
    others.push(FileEdit::Whole(skill()).of(paths.skill));
    for planned in host.adapter().own_edits(choices, site) {
        match (&mut hooks, planned.edit) {
            // A host may keep other settings beside its hooks.
            (FileEdit::Json(edits), FileEdit::Json(more)) if planned.file == paths.hooks => {
                edits.extend(more)
            }
            (_, edit) => others.push(edit.of(planned.file)),
        }
    }
    let mut plan = vec![hooks.of(paths.hooks)];
    plan.extend(others);
    plan
}

pub fn hooks(host: Host, source: HookSource) -> FileEdit {
    host.adapter().hooks(HookLine { host: host.name(), flag: flag_of(source) })
}

/// Where the host gets the instructions from, so that it reads them once.
pub fn instructions_file(host: Host, top: &Path) -> &'static str {
    let own = host.adapter().paths().instructions;
    let content = fs::read(top.join(own)).unwrap_or_default();
    let is_import = |word: &str| {
        let path =
            word.strip_prefix('@').map(|path| path.trim_start_matches("./").trim_end_matches(['.', ',']));
        path == Some(SHARED_INSTRUCTIONS)
    };
    let content = text::decode(&content);
    let outside_code = content.split("```").step_by(2);
    if outside_code.flat_map(|prose| text::trim(prose).split_whitespace()).any(is_import) {
        SHARED_INSTRUCTIONS
    } else {
        own
    }
}

fn instructions() -> FileEdit {
    FileEdit::Section {
        open: "<!-- crumbfs: begin -->",
        close: "<!-- crumbfs: end -->",
        body: INSTRUCTIONS.to_owned(),
    }
}

fn skill() -> String {
    format!(
        "---\nname: crumbfs\n\
         description: Plan, claim, record and finish work in .crumbs/, so that it survives a crash or a \
         compaction. Use it at the start of a session, for any work of more than one step, and when \
         resuming.\n\
         metadata:\n  version: \"{}\"\n---\n\n# crumbfs\n\n\
         {SKILL_OPENING}\n{}",
        env!("CARGO_PKG_VERSION"),
        protocol::procedure(Reach::Files)
    )
}
