//! What `crumbfs setup` puts in each of a host's files.

use std::path::Path;

use serde_json::{Value, json};

use super::edits::FileEdit;
use super::hook::flags_of;
use super::json::JsonEdit;
use super::{Hook, Host, auto_memory, hook_command};
use crate::model::session::event::HookSource;
use crate::view::protocol;
use crate::view::reach::Reach;

pub const CODEX_SETTINGS: &str = ".codex/config.toml";
pub const SECTION_MARK: &str = "crumbfs: begin";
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
/// Gemini CLI and Cursor cannot read a file that git ignores, so their own ignore files let the mount back in. The
/// archive, and folders that only repeat other files, stay ignored.
const READABLE: &str =
    "!.crumbs/\n.crumbs/.history/\n.crumbs/archive/\n.crumbs/board/\n.crumbs/context/task_#*\n";
/// This keeps a hundred tasks from pushing the code out of a search's results.
const UNSEARCHED: &str = ".crumbs/\n";

/// Claude Code may run these unasked. The rules have no wildcard, which would let `--db` and `--force` through.
const ALLOWED_COMMANDS: [&str; 7] =
    ["resume", "roster", "ready", "list", "errors", "claim --next", "heartbeat"];
/// An allow list that has this rule came from setup.
pub const FIRST_RULE: &str = "Skill(crumbfs)";
const ALLOWED_TOOLS: [&str; 13] = [
    "context_resume",
    "context_get",
    "context_set",
    "roster",
    "search",
    "todo_list",
    "todo_get",
    "todo_next",
    "todo_create",
    "todo_claim",
    "todo_heartbeat",
    "todo_release",
    "memory_get",
];

/// What the user asked for.
#[derive(Clone, Copy)]
pub struct Choices {
    pub mcp: bool,
    pub lean: bool,
    pub memory: bool,
    pub permissions: bool,
    /// opencode 2 keeps MCP servers one level deeper. `None` stands for both versions.
    pub is_opencode_2: Option<bool>,
    /// What the instructions and the skill teach.
    pub access: Reach,
}

impl Choices {
    /// All that any setup could have added.
    pub const EVERYTHING: Self = Self {
        mcp: true,
        lean: false,
        memory: true,
        permissions: true,
        is_opencode_2: None,
        access: Reach::Files,
    };
}

/// Each file, from the top of the work tree, with its edit.
pub fn for_project(host: Host, choices: Choices, mount_point: &Path) -> Vec<(&'static str, FileEdit)> {
    let [instructions, skill_file] = shared_files(host);
    let text =
        if choices.access == Reach::Files { INSTRUCTIONS_FOR_FILES } else { INSTRUCTIONS_FOR_COMMANDS };
    let mut plan = vec![
        (host.hook_file(), hooks(host, HookSource::Project)),
        (
            instructions,
            FileEdit::Section {
                open: "<!-- crumbfs: begin -->",
                close: "<!-- crumbfs: end -->",
                body: text.to_owned(),
            },
        ),
        (skill_file, FileEdit::Whole(skill(choices.access))),
    ];
    match host {
        Host::Gemini => plan.push((".geminiignore", ignore_section(READABLE))),
        Host::Cursor => plan.extend([
            (".cursorignore", ignore_section(READABLE)),
            (".cursorindexingignore", ignore_section(UNSEARCHED)),
        ]),
        Host::Opencode => plan.push((".ignore", ignore_section(UNSEARCHED))),
        Host::Claude | Host::Codex | Host::Copilot => {}
    }
    let is_claude = host == Host::Claude;
    let more = [
        is_claude.then(|| (host.hook_file(), permissions(choices))),
        choices.mcp.then(|| server(host, choices)),
        (is_claude && choices.memory)
            .then(|| (auto_memory::LOCAL_SETTINGS, auto_memory::setting(mount_point))),
    ];
    for (file, edit) in more.into_iter().flatten() {
        match (&mut plan[0], edit) {
            ((hook_file, FileEdit::Json(hooks)), FileEdit::Json(edits)) if file == *hook_file => {
                hooks.extend(edits)
            }
            (_, edit) => plan.push((file, edit)),
        }
    }
    plan
}

pub fn ignore_section(patterns: &str) -> FileEdit {
    FileEdit::Section { open: "# crumbfs: begin", close: "# crumbfs: end", body: patterns.to_owned() }
}

/// The files that several hosts may use: the instructions and the skill.
pub fn shared_files(host: Host) -> [&'static str; 2] {
    const SKILL: &str = ".agents/skills/crumbfs/SKILL.md";
    match host {
        Host::Claude => ["CLAUDE.md", ".claude/skills/crumbfs/SKILL.md"],
        Host::Gemini => ["GEMINI.md", SKILL],
        Host::Codex | Host::Cursor | Host::Opencode | Host::Copilot => ["AGENTS.md", SKILL],
    }
}

pub fn hooks(host: Host, source: HookSource) -> FileEdit {
    let flags = flags_of(source);
    if host == Host::Opencode {
        let line = format!("const FLAGS = {};", json!(flags));
        return FileEdit::Whole(include_str!("opencode.js").replace("const FLAGS = [];", &line));
    }
    let hook = |(event, hook): &(&'static str, Hook)| {
        let words = [&[hook.into(), host.name()], flags].concat().join(" ");
        let mut handler = if host == Host::Cursor { json!({}) } else { json!({ "type": "command" }) };
        for (key, line) in hook_command::lines(host, &words) {
            handler[key] = json!(line);
        }
        let is_grouped = !matches!(host, Host::Cursor | Host::Copilot);
        let entry = if is_grouped { json!({ "hooks": [handler] }) } else { handler };
        JsonEdit::Hook { path: vec!["hooks", event], host, entry }
    };
    let version = matches!(host, Host::Cursor | Host::Copilot)
        .then(|| JsonEdit::Default { key: "version", value: json!(1) });
    FileEdit::Json(version.into_iter().chain(host.events().iter().map(hook)).collect())
}

/// What Claude Code may do without asking.
pub fn allowed(with_mcp: bool) -> Vec<String> {
    let commands = ALLOWED_COMMANDS.iter().map(|command| format!("Bash(crumbfs {command})"));
    let tools = ALLOWED_TOOLS.iter().filter(|_| with_mcp).map(|tool| format!("mcp__crumbfs__{tool}"));
    [FIRST_RULE, "Edit(/.crumbs/**)"].map(str::to_owned).into_iter().chain(commands).chain(tools).collect()
}

fn permissions(choices: Choices) -> FileEdit {
    let rules = |with_mcp| JsonEdit::Items { path: vec!["permissions", "allow"], items: allowed(with_mcp) };
    FileEdit::Json(vec![if choices.permissions {
        rules(choices.mcp)
    } else {
        JsonEdit::Without(rules(true).into())
    }])
}

fn server(host: Host, choices: Choices) -> (&'static str, FileEdit) {
    let folder = (host == Host::Cursor).then_some("${workspaceFolder}");
    let arguments: Vec<&str> =
        ["mcp"].into_iter().chain(choices.lean.then_some("--lean")).chain(folder).collect();
    let usual =
        |value: Value| FileEdit::Json(vec![JsonEdit::Key { path: vec!["mcpServers", "crumbfs"], value }]);
    let plain = json!({ "command": "crumbfs", "args": arguments });
    match host {
        Host::Claude => (".mcp.json", usual(plain)),
        Host::Copilot => (
            ".github/mcp.json",
            usual(json!({ "type": "stdio", "command": "crumbfs", "args": arguments, "tools": ["*"] })),
        ),
        Host::Gemini => (host.hook_file(), usual(plain)),
        Host::Cursor => {
            (".cursor/mcp.json", usual(json!({ "type": "stdio", "command": "crumbfs", "args": arguments })))
        }
        Host::Codex => (CODEX_SETTINGS, FileEdit::TomlServer(Some(arguments))),
        Host::Opencode => {
            let value = json!({ "type": "local", "command": ([&["crumbfs"], &arguments[..]].concat()) });
            let paths = [(false, vec!["mcp", "crumbfs"]), (true, vec!["mcp", "servers", "crumbfs"])];
            let wanted = paths
                .into_iter()
                .filter(|(is_2, _)| choices.is_opencode_2.is_none_or(|chosen| chosen == *is_2));
            (
                "opencode.json",
                FileEdit::Json(
                    wanted.map(|(_, path)| JsonEdit::Key { path, value: value.clone() }).collect(),
                ),
            )
        }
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
