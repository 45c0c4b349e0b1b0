//! GitHub Copilot, in a terminal and in VS Code.

use serde_json::{Value, json};

use crate::hosts::Hook;
use crate::hosts::adapter::{
    HookVariables, HostAdapter, HostPaths, SHARED_INSTRUCTIONS, SHARED_SKILL, SettingsFolder, SetupSite,
};
use crate::hosts::payload::{Payload, text_of, unpacked};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::hook_format::{HookFormat, HookLine};
use crate::hosts::tool::ToolKind;

const HOOKS: &str = ".github/hooks/crumbfs.json";
const HOOK_FORMAT: HookFormat = HookFormat { version: Some(1), is_grouped: false, ..HookFormat::USUAL };

pub struct Copilot;

impl HostAdapter for Copilot {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: HOOKS,
            instructions: SHARED_INSTRUCTIONS,
            skill: SHARED_SKILL,
            signs: &[".github/copilot-instructions.md", HOOKS],
            worktrees: None,
            user_folder: SettingsFolder { variable: Some("COPILOT_HOME"), usual: ".copilot", inside: "" },
        }
    }

    fn events(&self) -> &'static [(&'static str, Hook)] {
        &[
            ("sessionStart", Hook::Start),
            ("subagentStart", Hook::Start),
            ("userPromptSubmitted", Hook::Prompt),
            ("preToolUse", Hook::Before),
            ("postToolUse", Hook::Tool),
            ("postToolUseFailure", Hook::Tool),
            ("agentStop", Hook::Stop),
            ("subagentStop", Hook::End),
            ("sessionEnd", Hook::End),
        ]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("view", ToolKind::Read),
            ("bash", ToolKind::Shell),
            ("powershell", ToolKind::Shell),
            ("runinterminal", ToolKind::Shell),
            ("create", ToolKind::Write),
            ("createfile", ToolKind::Write),
            ("edit", ToolKind::Edit),
            ("replacestringinfile", ToolKind::Edit),
        ]
    }

    fn is_running(&self, input: &Value, _variables: HookVariables) -> bool {
        !input["timestamp"].is_null()
    }

    /// It uses the usual keys or its own, depending on where it runs and on whose hook it is.
    fn read(&self, input: &Value) -> Payload {
        let mut payload = Payload::read(input);
        payload.session_id = payload.session_id.or(text_of(&input["sessionId"]));
        payload.subagent_id = payload.subagent_id.or(text_of(&input["agentName"]));
        payload.tool = payload.tool.or(text_of(&input["toolName"]));
        if payload.arguments.is_null() {
            payload.arguments = unpacked(&input["toolArgs"]);
        }
        payload.has_failed |= input["toolResult"]["resultType"] == "failure";
        payload
    }

    fn can_tell(&self, hook: Hook) -> bool {
        hook == Hook::Tool
    }

    /// It reads the first form in a terminal, and the second in VS Code.
    fn reply(&self, hook: Hook, payload: &Payload, text: &str) -> String {
        let usual = self.usual_reply(hook, payload, text);
        json!({ "additionalContext": text, "hookSpecificOutput": usual["hookSpecificOutput"] }).to_string()
    }

    fn hooks(&self, line: HookLine) -> FileEdit {
        HOOK_FORMAT.edit(self.events(), line)
    }

    fn own_edits(&self, choices: Choices, _site: SetupSite) -> Vec<PlannedEdit> {
        if !choices.mcp {
            return Vec::new();
        }
        let arguments = choices.server_arguments();
        let server = json!({ "type": "stdio", "command": "crumbfs", "args": arguments, "tools": ["*"] });
        vec![FileEdit::mcp_server(server).of(".github/mcp.json")]
    }

    fn first_start(&self) -> &'static str {
        "Start GitHub Copilot, and trust the folder if it asks."
    }
}
