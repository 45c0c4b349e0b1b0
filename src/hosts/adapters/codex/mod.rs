//! Codex.

mod conversation;
mod headless;
mod server;

use self::server::CodexServer;
use crate::hosts::Hook;
use crate::hosts::adapter::{
    HookVariables, HostAdapter, HostPaths, SHARED_INSTRUCTIONS, SHARED_SKILL, SettingsFolder, SetupSite,
    TranscriptFormat,
};
use crate::hosts::headless::Headless;
use crate::hosts::payload::{CallResult, Payload};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit, names_crumbfs};
use crate::hosts::setup::hook_command::{CommandKey, POSIX_SHELL, WINDOWS_SHELL};
use crate::hosts::setup::hook_format::{HookFormat, HookLine};
use crate::hosts::tool::ToolKind;
use crate::hosts::waking::Waking;
use crate::model::trail::entry::Speech;

const SETTINGS: &str = ".codex/config.toml";
const HOOK_FORMAT: HookFormat = HookFormat {
    keys: &[
        CommandKey { key: "command", wrapper: POSIX_SHELL },
        CommandKey { key: "commandWindows", wrapper: WINDOWS_SHELL },
    ],
    ..HookFormat::USUAL
};

pub struct Codex;

impl HostAdapter for Codex {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: ".codex/hooks.json",
            instructions: SHARED_INSTRUCTIONS,
            skill: SHARED_SKILL,
            signs: &[".codex"],
            worktrees: Some(".codex/worktrees"),
            user_folder: SettingsFolder { variable: Some("CODEX_HOME"), usual: ".codex", inside: "" },
        }
    }

    /// It has no event for a failed call.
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
        ]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("viewimage", ToolKind::Read),
            ("bash", ToolKind::Shell),
            ("applypatch", ToolKind::Patch),
            ("updateplan", ToolKind::SetTodos),
            ("spawnagent", ToolKind::Delegate),
            ("collaborationspawnagent", ToolKind::Delegate),
            ("requestuserinput", ToolKind::Propose),
        ]
    }

    fn result(&self, payload: &Payload) -> CallResult {
        conversation::result(payload)
    }

    fn decision(&self, payload: &Payload) -> Option<(Speech, String)> {
        conversation::decision(payload)
    }

    fn transcript_format(&self) -> Option<TranscriptFormat> {
        Some(TranscriptFormat { add_line: conversation::add_line, has_what_hooks_lack: true })
    }

    /// No hook follows a failed write, so the news of it goes with the next call.
    fn can_tell(&self, hook: Hook) -> bool {
        matches!(hook, Hook::Prompt | Hook::Before | Hook::Tool)
    }

    fn headless(&self) -> Option<Headless> {
        Some(headless::HEADLESS)
    }

    fn waking(&self, _variables: HookVariables) -> Option<Waking> {
        // It must leave no daemon of Codex's behind.
        let arguments = |id: &str, prompt: &str| {
            let own = ["-c", "features.daemon_auto_start=false", "queue"].map(str::to_owned);
            own.into_iter().chain([format!("--thread={id}"), format!("--message={prompt}")]).collect()
        };
        Some(Waking::ByCommand { program: "codex", arguments })
    }

    fn hooks(&self, line: HookLine) -> FileEdit {
        HOOK_FORMAT.edit(self.events(), line)
    }

    fn own_edits(&self, choices: Choices, site: SetupSite) -> Vec<PlannedEdit> {
        let server = if choices.mcp {
            CodexServer::Register(choices.server_arguments())
        } else if names_crumbfs(&site.top.join(SETTINGS)) {
            CodexServer::Refresh
        } else {
            return Vec::new();
        };
        vec![FileEdit::Other(Box::new(server)).of(SETTINGS)]
    }

    fn first_start(&self) -> &'static str {
        "Trust the project in Codex, and approve each crumbfs hook in /hooks."
    }

    fn needs_user_hooks_approved(&self) -> bool {
        true
    }

    /// Its sandbox keeps the CLI from the store.
    fn needs_mcp_without_mount(&self) -> bool {
        true
    }
}
