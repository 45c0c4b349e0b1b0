//! Gemini CLI.

use serde_json::{Value, json};

use crate::hosts::Hook;
use crate::hosts::adapter::{HostAdapter, HostPaths, SHARED_SKILL, SettingsFolder, SetupSite};
use crate::hosts::payload::Payload;
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::ignore_files::READABLE;
use crate::hosts::tool::ToolKind;

const SETTINGS: &str = ".gemini/settings.json";

pub struct GeminiCli;

impl HostAdapter for GeminiCli {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: SETTINGS,
            instructions: "GEMINI.md",
            skill: SHARED_SKILL,
            signs: &[".gemini", "GEMINI.md"],
            worktrees: Some(".gemini/worktrees"),
            user_folder: SettingsFolder { variable: Some("GEMINI_CLI_HOME"), usual: "", inside: ".gemini" },
        }
    }

    fn events(&self) -> &'static [(&'static str, Hook)] {
        &[
            ("SessionStart", Hook::Start),
            ("BeforeAgent", Hook::Prompt),
            ("BeforeTool", Hook::Before),
            ("AfterTool", Hook::Tool),
            ("AfterAgent", Hook::Stop),
            ("SessionEnd", Hook::End),
        ]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("readfile", ToolKind::Read),
            ("readmanyfiles", ToolKind::Read),
            ("listdirectory", ToolKind::Read),
            ("grepsearch", ToolKind::Read),
            ("searchfilecontent", ToolKind::Read),
            ("googlewebsearch", ToolKind::Read),
            ("runshellcommand", ToolKind::Shell),
            ("writefile", ToolKind::Write),
            ("replace", ToolKind::Edit),
            ("writetodos", ToolKind::SetTodos),
        ]
    }

    fn read(&self, input: &Value) -> Payload {
        let mut payload = Payload::read(input);
        // The start hook's text comes before the prompt.
        if let Some(prompt) = &payload.prompt
            && let Some((_, typed)) = prompt.rsplit_once("</hook_context>")
        {
            payload.prompt = Some(typed.to_owned());
        }
        payload.has_failed |= ends_with_bad_status(&payload.response);
        payload
    }

    /// It has no hook for a subagent's start.
    fn subagent_prompt<'p>(&self, hook: Hook, payload: &'p Payload) -> Option<&'p str> {
        if hook != Hook::Before || !payload.uses_tool("invoke_agent") {
            return None;
        }
        payload.arguments["prompt"].as_str()
    }

    fn reply(&self, hook: Hook, payload: &Payload, text: &str) -> String {
        if let Some(prompt) = self.subagent_prompt(hook, payload) {
            let mut arguments = payload.arguments.clone();
            arguments["prompt"] = json!(format!("{prompt}\n\n{text}"));
            let output = json!({ "hookEventName": "BeforeTool", "tool_input": arguments });
            return json!({ "hookSpecificOutput": output }).to_string();
        }
        // It drops the context of a call that has failed already, but lets a hook reword its error.
        let error = &payload.response["error"];
        if error.is_object() {
            let message = error["message"].as_str().unwrap_or_default();
            return json!({ "decision": "deny", "reason": format!("{message}\n{text}") }).to_string();
        }
        self.usual_reply(hook, payload, text).to_string()
    }

    fn own_edits(&self, choices: Choices, _site: SetupSite) -> Vec<PlannedEdit> {
        let mut edits = vec![FileEdit::ignoring(READABLE).of(".geminiignore")];
        if choices.mcp {
            let server = json!({ "command": "crumbfs", "args": choices.server_arguments() });
            edits.push(FileEdit::mcp_server(server).of(SETTINGS));
        }
        edits
    }

    fn first_start(&self) -> &'static str {
        "Start Gemini CLI at the top of the project, and trust the folder if it asks."
    }
}

/// It adds such a line after the output of a command that failed.
fn ends_with_bad_status(response: &Value) -> bool {
    let output = response["llmContent"].as_str().unwrap_or_default();
    let mut last_lines = output.lines().rev().take(4);
    last_lines.any(|line| line.starts_with("Exit Code: ") || line.starts_with("Signal: "))
}
