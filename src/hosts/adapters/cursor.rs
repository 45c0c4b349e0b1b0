//! Cursor.

use serde_json::{Value, json};

use crate::hosts::Hook;
use crate::hosts::adapter::{
    HookVariables, HostAdapter, HostPaths, SHARED_INSTRUCTIONS, SHARED_SKILL, SettingsFolder, SetupSite,
};
use crate::hosts::payload::{Payload, text_of, unpacked};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::hook_command::{CommandKey, SINGLE_COMMAND};
use crate::hosts::setup::hook_format::{HookFormat, HookLine};
use crate::hosts::setup::ignore_files::{READABLE, UNSEARCHED};
use crate::hosts::tool::ToolKind;

/// Cursor puts a here-document after the line, or on Windows a pipe before it, so the line must be a single command.
const HOOK_FORMAT: HookFormat = HookFormat {
    version: Some(1),
    has_type: false,
    is_grouped: false,
    keys: &[CommandKey { key: "command", wrapper: SINGLE_COMMAND }],
};

pub struct Cursor;

impl HostAdapter for Cursor {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: ".cursor/hooks.json",
            instructions: SHARED_INSTRUCTIONS,
            skill: SHARED_SKILL,
            signs: &[".cursor", ".cursorrules"],
            worktrees: Some(".cursor/worktrees"),
            user_folder: SettingsFolder { variable: None, usual: ".cursor", inside: "" },
        }
    }

    fn events(&self) -> &'static [(&'static str, Hook)] {
        &[
            ("sessionStart", Hook::Start),
            ("beforeSubmitPrompt", Hook::Prompt),
            ("preToolUse", Hook::Before),
            ("postToolUse", Hook::Tool),
            ("postToolUseFailure", Hook::Tool),
            ("stop", Hook::Stop),
            ("sessionEnd", Hook::End),
        ]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("shell", ToolKind::Shell),
            ("write", ToolKind::Write),
            ("strreplace", ToolKind::Edit),
            ("delete", ToolKind::Edit),
        ]
    }

    fn is_running(&self, _input: &Value, variables: HookVariables) -> bool {
        variables("CURSOR_VERSION").is_some()
    }

    fn read(&self, input: &Value) -> Payload {
        let mut payload = Payload::read(input);
        payload.session_id = text_of(&input["conversation_id"]).or(payload.session_id);
        payload.folder = payload.folder.or(text_of(&input["workspace_roots"][0]));
        if payload.response.is_null() {
            payload.response = unpacked(&input["tool_output"]);
        }
        payload
    }

    fn can_tell(&self, hook: Hook) -> bool {
        hook == Hook::Tool
    }

    fn reply(&self, _hook: Hook, _payload: &Payload, text: &str) -> String {
        json!({ "additional_context": text }).to_string()
    }

    /// It may block a call whose hook prints no JSON.
    fn empty_reply(&self) -> &'static str {
        "{}"
    }

    fn hooks(&self, line: HookLine) -> FileEdit {
        HOOK_FORMAT.edit(self.events(), line)
    }

    fn own_edits(&self, choices: Choices, _site: SetupSite) -> Vec<PlannedEdit> {
        let mut edits = vec![
            FileEdit::ignoring(READABLE).of(".cursorignore"),
            FileEdit::ignoring(UNSEARCHED).of(".cursorindexingignore"),
        ];
        if choices.mcp {
            let mut arguments = choices.server_arguments();
            arguments.push("${workspaceFolder}");
            let server = json!({ "type": "stdio", "command": "crumbfs", "args": arguments });
            edits.push(FileEdit::mcp_server(server).of(".cursor/mcp.json"));
        }
        edits
    }

    fn first_start(&self) -> &'static str {
        "Open the project in Cursor, and trust the workspace."
    }
}
