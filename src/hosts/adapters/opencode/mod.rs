//! opencode. Its hooks are a plugin, `opencode.js`, which builds their input and hands their text to the model.

mod headless;

use std::path::Path;

use serde_json::{Value, json};

use self::headless::{DENIED, REFUSED};
use crate::hosts::Hook;
use crate::hosts::adapter::{
    HookVariables, HostAdapter, HostPaths, SHARED_INSTRUCTIONS, SHARED_SKILL, SettingsFolder, SetupSite,
};
use crate::hosts::headless::Headless;
use crate::hosts::notices;
use crate::hosts::payload::{CallResult, Payload, text_of};
use crate::hosts::setup::choices::Choices;
use crate::hosts::setup::edits::{FileEdit, PlannedEdit};
use crate::hosts::setup::hook_format::HookLine;
use crate::hosts::setup::ignore_files::UNSEARCHED;
use crate::hosts::setup::json::{self, JsonEdit};
use crate::hosts::tool::ToolKind;
use crate::hosts::waking::Waking;
use crate::model::time::Time;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::{Speech, Stop};
use crate::platform::programs;

const PLUGIN: &str = include_str!("../../opencode.js");
const SETTINGS: &str = "opencode.json";
const SERVER_IN_VERSION_1: &[&str] = &["mcp", "crumbfs"];
const SERVER_IN_VERSION_2: &[&str] = &["mcp", "servers", "crumbfs"];

pub struct Opencode;

impl HostAdapter for Opencode {
    fn paths(&self) -> HostPaths {
        HostPaths {
            hooks: ".opencode/plugins/crumbfs.js",
            instructions: SHARED_INSTRUCTIONS,
            skill: SHARED_SKILL,
            signs: &[".opencode", SETTINGS, "opencode.jsonc"],
            worktrees: None,
            user_folder: SettingsFolder {
                variable: Some("XDG_CONFIG_HOME"),
                usual: ".config",
                inside: "opencode",
            },
        }
    }

    /// The plugin has its own list.
    fn events(&self) -> &'static [(&'static str, Hook)] {
        &[]
    }

    fn tools(&self) -> &'static [(&'static str, ToolKind)] {
        &[
            ("list", ToolKind::Read),
            ("todoread", ToolKind::Read),
            ("bash", ToolKind::Shell),
            ("write", ToolKind::Write),
            ("edit", ToolKind::Edit),
            ("applypatch", ToolKind::Patch),
            ("todowrite", ToolKind::SetTodos),
            ("task", ToolKind::Delegate),
            ("question", ToolKind::Propose),
        ]
    }

    fn read(&self, input: &Value) -> Payload {
        let message = text_of(&input["stopped"]["message"]).unwrap_or_default();
        let stop = match input["stopped"]["kind"].as_str() {
            Some("limit") => {
                Some(Stop::Limit { resets: input["stopped"]["resets"].as_i64().map(Time), message })
            }
            Some("interrupted") => Some(Stop::Interrupted),
            Some(_) => Some(Stop::Error(message)),
            None => None,
        };
        Payload { parent_session_id: text_of(&input["parent_session_id"]), stop, ..Payload::read(input) }
    }

    /// It calls them `SERVER_TOOL`.
    fn is_mcp_tool(&self, name: &str) -> bool {
        name.contains('_') && !name.starts_with("plan_")
    }

    fn result(&self, payload: &Payload) -> CallResult {
        let mut result = payload.result();
        let error = payload.response["error"].as_str().unwrap_or_default();
        if let Some(rest) = error.strip_prefix(REFUSED) {
            result.outcome = CallOutcome::Refused;
            rest.split_once("feedback: ").map_or("", |(_, reason)| reason).clone_into(&mut result.output);
        } else if error.starts_with(DENIED) {
            result.outcome = CallOutcome::Denied;
        } else if payload.response.get("exit") == Some(&Value::Null) || error.contains("aborted") {
            result.outcome = CallOutcome::CutShort;
        } else if let Some(words) = notices::inside(&result.output, "task_result") {
            result.output = words.to_owned();
        }
        result
    }

    fn decision(&self, payload: &Payload) -> Option<(Speech, String)> {
        let answers =
            payload.response["output"].as_str()?.strip_prefix("User has answered your questions: ")?;
        Some((Speech::Choice, answers.split(". You can now continue").next()?.to_owned()))
    }

    /// The plugin stops a call whose hook prints anything.
    fn denial(&self, text: &str) -> String {
        text.to_owned()
    }

    fn reply(&self, _hook: Hook, _payload: &Payload, text: &str) -> String {
        text.to_owned()
    }

    fn headless(&self) -> Option<Headless> {
        Some(headless::HEADLESS)
    }

    /// The plugin sends what the waiter prints.
    fn waking(&self, _variables: HookVariables) -> Option<Waking> {
        Some(Waking::ByExitCode(0))
    }

    fn hooks(&self, line: HookLine) -> FileEdit {
        let flags = format!("const FLAGS = {};", json!(line.flag.as_slice()));
        FileEdit::Whole(PLUGIN.replace("const FLAGS = [];", &flags))
    }

    fn own_edits(&self, choices: Choices, site: SetupSite) -> Vec<PlannedEdit> {
        let mut edits = vec![FileEdit::ignoring(UNSEARCHED).of(".ignore")];
        if choices.mcp {
            edits.push(server(choices, site.top).of(SETTINGS));
        }
        edits
    }

    fn first_start(&self) -> &'static str {
        "Start opencode, or restart it."
    }
}

fn server(choices: Choices, top: &Path) -> FileEdit {
    let mut command = vec!["crumbfs"];
    command.extend(choices.server_arguments());
    let entry = json!({ "type": "local", "command": command });
    let entry_at = |path: &[&'static str]| JsonEdit::Key { path: path.to_vec(), value: entry.clone() };
    if choices.for_every_version {
        return FileEdit::Json(vec![entry_at(SERVER_IN_VERSION_1), entry_at(SERVER_IN_VERSION_2)]);
    }
    let path = if is_version_2(top) { SERVER_IN_VERSION_2 } else { SERVER_IN_VERSION_1 };
    FileEdit::Json(vec![entry_at(path)])
}

/// By the layout of the project's settings, or else by the program that is installed.
fn is_version_2(top: &Path) -> bool {
    if json::read(&top.join(SETTINGS))["mcp"]["servers"].is_object() {
        return true;
    }
    let Ok(version) = programs::named("opencode").arg("--version").output() else { return false };
    let major = version.stdout.into_iter().find(u8::is_ascii_digit);
    major.is_some_and(|digit| digit >= b'2')
}
