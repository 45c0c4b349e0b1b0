//! Gemini CLI.

mod conversation;
mod headless;

use serde_json::{Value, json};

use crate::hosts::Hook;
use crate::hosts::adapter::{
    HostAdapter, HostPaths, SHARED_SKILL, SettingsFolder, SetupSite, TranscriptFormat,
};
use crate::hosts::headless::Headless;
use crate::hosts::payload::{CallResult, Payload, text_of};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::ignore_files::READABLE;
use crate::hosts::tool::ToolKind;
use crate::model::trail::entry::Speech;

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
            ("invokeagent", ToolKind::Delegate),
            ("askuser", ToolKind::Propose),
            ("exitplanmode", ToolKind::Propose),
        ]
    }

    fn read(&self, input: &Value) -> Payload {
        Payload { reply: text_of(&input["prompt_response"]), ..Payload::read(input) }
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
            return self.denial(&format!("{message}\n{text}"));
        }
        self.usual_reply(hook, payload, text).to_string()
    }

    fn denial(&self, text: &str) -> String {
        json!({ "decision": "deny", "reason": text }).to_string()
    }

    fn headless(&self) -> Option<Headless> {
        Some(headless::HEADLESS)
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
