//! What `crumbfs setup` puts in each of a host's files.

use super::choices::Choices;
use super::edits::{FileEdit, PlannedEdit};
use super::hook_format::HookLine;
use crate::hosts::Host;
use crate::hosts::adapter::SetupSite;
use crate::hosts::hook::flag_of;
use crate::model::session::event::HookSource;
use crate::view::protocol;
use crate::view::reach::Reach;

/// Instructions are committed, so both texts must also work for a teammate whose system differs in having a mount.
const INSTRUCTIONS_FOR_FILES: &str = "\
## Working memory

Tasks and progress are kept in `.crumbs/`, which survives crashes and compaction. Read `.crumbs/resume` before
you start; if that is missing or nothing is mounted, run `crumbfs resume`, which says how to work with no mount.
Rewrite your task's `progress` file after every step. The crumbfs skill and `.crumbs/README.md` have the procedure.
";
const INSTRUCTIONS_FOR_COMMANDS: &str = "\
## Working memory

Tasks and progress are kept by crumbfs, and survive crashes and compaction. Run `crumbfs resume` before you start, or
call its MCP tool `context_resume`. Save your task's progress after every step, in the way that the resume says.
The crumbfs skill and `crumbfs cat README.md` have the procedure.
";

/// One edit for each file.
pub fn for_project(host: Host, choices: Choices, site: SetupSite) -> Vec<PlannedEdit> {
    let paths = host.adapter().paths();
    let mut hooks = hooks(host, HookSource::Project);
    let mut others = vec![
        instructions(choices.access).of(paths.instructions),
        FileEdit::Whole(skill(choices.access)).of(paths.skill),
    ];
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

fn instructions(access: Reach) -> FileEdit {
    let body = match access {
        Reach::Files => INSTRUCTIONS_FOR_FILES,
        Reach::Commands => INSTRUCTIONS_FOR_COMMANDS,
    };
    FileEdit::Section {
        open: "<!-- crumbfs: begin -->",
        close: "<!-- crumbfs: end -->",
        body: body.to_owned(),
    }
}

fn skill(access: Reach) -> String {
    let (place, opening) = match access {
        Reach::Files => (
            ".crumbs/",
            "Paths are under `.crumbs/`. With no mount, `crumbfs cat README.md` has this procedure in commands.\n\n",
        ),
        Reach::Commands => ("crumbfs", ""),
    };
    format!(
        "---\nname: crumbfs\n\
         description: Plan, claim, record and finish work in {place}, so that it survives a crash or a \
         compaction. Use it at the start of a session, for any work of more than one step, and when \
         resuming.\n\
         metadata:\n  version: \"{}\"\n---\n\n# crumbfs\n\n\
         {opening}{}",
        env!("CARGO_PKG_VERSION"),
        protocol::procedure(access)
    )
}
