//! Claude Code.

pub mod auto_memory;
mod conversation;
mod headless;
mod permissions;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::hosts::Hook;
use crate::hosts::adapter::{
    HookVariables, HostAdapter, HostPaths, SettingsFolder, SetupSite, TranscriptFormat,
};
use crate::hosts::headless::Headless;
use crate::hosts::payload::{CallResult, Payload};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::hook_command::KEEPING_EXIT_CODE_2;
use crate::hosts::setup::hook_format::{HookFormat, HookLine};
use crate::hosts::setup::json::{self, JsonEdit};
use crate::hosts::tool::ToolKind;
use crate::hosts::waking::{WAKE_HOOK, Waking};
use crate::model::trail::entry::Speech;

const SETTINGS: &str = ".claude/settings.json";

pub struct ClaudeCode;

impl HostAdapter for ClaudeCode {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: SETTINGS,
            instructions: "CLAUDE.md",
            skill: ".claude/skills/crumbfs/SKILL.md",
            signs: &[".claude", "CLAUDE.md"],
            worktrees: Some(".claude/worktrees"),
            user_folder: SettingsFolder { variable: Some("CLAUDE_CONFIG_DIR"), usual: ".claude", inside: "" },
        }
    }

    fn events(&self) -> &'static [(&'static str, Hook)] {
        &[
            ("SessionStart", Hook::Start),
            ("SubagentStart", Hook::Start),
            ("UserPromptSubmit", Hook::Prompt),
            ("PreToolUse", Hook::Before),
            ("PostToolUse", Hook::Tool),
            ("Stop", Hook::Stop),
            ("SubagentStop", Hook::End),
            ("SessionEnd", Hook::End),
            ("PostToolUseFailure", Hook::Tool),
            ("StopFailure", Hook::Stop),
        ]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("read", ToolKind::Read),
            ("glob", ToolKind::Read),
            ("grep", ToolKind::Read),
            ("webfetch", ToolKind::Read),
            ("websearch", ToolKind::Read),
            ("toolsearch", ToolKind::Read),
            ("skill", ToolKind::Read),
            ("tasklist", ToolKind::Read),
            ("taskget", ToolKind::Read),
            ("taskoutput", ToolKind::Read),
            ("askuserquestion", ToolKind::Propose),
            ("exitplanmode", ToolKind::Propose),
            ("agent", ToolKind::Delegate),
            ("taskstop", ToolKind::StopJob),
            ("monitor", ToolKind::Shell),
            ("bash", ToolKind::Shell),
            ("powershell", ToolKind::Shell),
            ("write", ToolKind::Write),
            ("edit", ToolKind::Edit),
            ("multiedit", ToolKind::Edit),
            ("notebookedit", ToolKind::Edit),
            ("todowrite", ToolKind::SetTodos),
            ("taskcreate", ToolKind::AddTodo),
            ("taskupdate", ToolKind::ChangeTodo),
        ]
    }

    fn is_running(&self, input: &Value, variables: HookVariables) -> bool {
        variables("CLAUDE_CODE_SESSION_ID").is_some_and(|id| input["session_id"] == id)
    }

    fn read(&self, input: &Value) -> Payload {
        conversation::payload(input)
    }

    fn result(&self, payload: &Payload) -> CallResult {
        conversation::result(payload)
    }

    fn decision(&self, payload: &Payload) -> Option<(Speech, String)> {
        conversation::decision(payload)
    }

    fn transcript_format(&self) -> Option<TranscriptFormat> {
        Some(TranscriptFormat { add_line: conversation::add_line, has_what_hooks_lack: false })
    }

    fn enters_worktree(&self, payload: &Payload) -> bool {
        payload.uses_tool("EnterWorktree")
    }

    fn removes_worktree(&self, payload: &Payload) -> bool {
        payload.uses_tool("ExitWorktree") && payload.arguments["action"] == "remove"
    }

    fn headless(&self) -> Option<Headless> {
        Some(headless::HEADLESS)
    }

    /// `claude -p` and the SDK would wait for the hook to end.
    fn waking(&self, variables: HookVariables) -> Option<Waking> {
        let is_interactive =
            variables("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| !entry.starts_with("sdk"));
        is_interactive.then_some(Waking::ByExitCode(2))
    }

    /// A release that does not know `asyncRewake` must not wait for that hook either.
    fn hooks(&self, line: HookLine) -> FileEdit {
        const WEEK_SECONDS: u32 = 7 * 24 * 60 * 60;
        let command = KEEPING_EXIT_CODE_2.around(&line.words(WAKE_HOOK));
        let waiter = json!({ "type": "command", "command": command, "async": true, "asyncRewake": true, "timeout": WEEK_SECONDS });
        let mut edits = HookFormat::USUAL.edits(self.events(), line);
        edits.push(JsonEdit::Hook {
            path: vec!["hooks", "Stop"],
            keys: &[],
            entry: json!({ "hooks": [waiter] }),
        });
        FileEdit::Json(edits)
    }

    fn own_edits(&self, choices: Choices, site: SetupSite) -> Vec<PlannedEdit> {
        let mut edits = vec![permissions::edit(choices).of(SETTINGS)];
        if choices.mcp {
            let server = json!({ "command": "crumbfs", "args": choices.server_arguments() });
            edits.push(FileEdit::mcp_server(server).of(".mcp.json"));
        }
        if choices.memory {
            edits.push(auto_memory::setting(site.mount_point).of(auto_memory::LOCAL_SETTINGS));
        }
        edits
    }

    fn first_start(&self) -> &'static str {
        "Start Claude Code at the top of the project, and trust the folder if it asks."
    }

    /// The first file that has the setting decides.
    fn what_disables_hooks(&self, top: &Path, user_file: Option<PathBuf>) -> Option<(PathBuf, &'static str)> {
        const SETTING: &str = "disableAllHooks";
        let mut files =
            [top.join(auto_memory::LOCAL_SETTINGS), top.join(SETTINGS)].into_iter().chain(user_file);
        let (is_on, file) = files.find_map(|file| Some((json::read(&file)[SETTING].as_bool()?, file)))?;
        is_on.then_some((file, SETTING))
    }

    /// It would ask before most commands.
    fn needs_mcp_without_mount(&self) -> bool {
        true
    }

    fn has_auto_memory(&self) -> bool {
        true
    }

    fn has_allow_list(&self, top: &Path) -> bool {
        permissions::are_in(&top.join(SETTINGS))
    }

    fn permissions_advice(&self, choices: Choices) -> Option<String> {
        if !choices.permissions {
            return None;
        }
        let rules = permissions::rules(choices.mcp).join(", ");
        Some(format!(
            "Claude Code will not ask before these: {rules}.\nTo be asked, run setup again with --no-permissions."
        ))
    }
}
