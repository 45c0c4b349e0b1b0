//! What a host gives a hook, in one shape for all hosts.

use serde_json::Value;

use super::notices;
use super::tool::field;
use crate::model::time::Time;
use crate::model::trail::action::CallOutcome;
use crate::model::trail::entry::{CallEnd, Stop};

#[derive(Default)]
pub struct Payload {
    /// The host's name for the event.
    pub event: Option<String>,
    pub session_id: Option<String>,
    pub parent_session_id: Option<String>,
    pub subagent_id: Option<String>,
    /// The agent's current directory.
    pub folder: Option<String>,
    /// Whether the session starts or ends because the user has cleared the conversation.
    pub is_cleared: bool,
    pub transcript: Option<String>,
    /// What the user has typed.
    pub prompt: Option<String>,
    /// The background jobs whose end the host announces.
    pub ended_jobs: Vec<CallEnd>,
    /// All that still run, if the host says.
    pub running_jobs: Option<Vec<String>>,
    /// The model's words since the last hook.
    pub reply: Option<String>,
    pub stop: Option<Stop>,
    pub call_id: Option<String>,
    pub tool: Option<String>,
    pub arguments: Value,
    pub response: Value,
    /// Whether the host says that the call failed, in any other way than by its response.
    pub has_failed: bool,
    pub error: Option<String>,
}

/// How a call has returned.
pub struct CallResult {
    /// A command's is by its exit status alone.
    pub outcome: CallOutcome,
    /// A command's output, a subagent's last words, or the reason for a refusal.
    pub output: String,
    /// The host's id for what goes on in the background.
    pub job: Option<String>,
}

impl Payload {
    /// Reads the keys that most hosts use.
    pub fn read(input: &Value) -> Self {
        let event = text_of(&input["hook_event_name"]);
        let is_failure_event = event.as_ref().is_some_and(|event| event.ends_with("Failure"));
        let (prompt, ended_jobs) = notices::split(input["prompt"].as_str().unwrap_or_default());
        Self {
            event,
            session_id: text_of(&input["session_id"]),
            parent_session_id: None,
            subagent_id: text_of(&input["agent_id"]),
            folder: text_of(&input["cwd"]),
            is_cleared: input["source"] == "clear" || input["reason"] == "clear",
            transcript: text_of(&input["transcript_path"]),
            prompt,
            ended_jobs,
            running_jobs: None,
            reply: text_of(&input["last_assistant_message"]),
            stop: None,
            call_id: text_of(&input["tool_use_id"]),
            tool: text_of(&input["tool_name"]),
            arguments: unpacked(&input["tool_input"]),
            response: unpacked(&input["tool_response"]),
            has_failed: is_failure_event || !input["error"].is_null(),
            error: text_of(&input["error"]),
        }
    }

    pub fn uses_tool(&self, name: &str) -> bool {
        self.tool.as_deref() == Some(name)
    }

    fn exit_code(&self) -> Option<i64> {
        ["exit", "exit_code", "exitCode"].iter().find_map(|key| self.response[key].as_i64())
    }

    /// A command has succeeded only if its exit code says so. Any other tool has, unless the host says otherwise.
    pub fn result(&self) -> CallResult {
        let has_error = self.has_failed || !self.response["error"].is_null();
        let is_command = self.arguments["command"].is_string();
        let outcome = match self.exit_code() {
            _ if has_error => CallOutcome::Failed,
            _ if self.arguments["run_in_background"] == true => CallOutcome::InBackground,
            Some(0) => CallOutcome::Succeeded,
            Some(_) => CallOutcome::Failed,
            None if is_command => CallOutcome::Unknown,
            None => CallOutcome::Succeeded,
        };
        CallResult { outcome, output: self.output(), job: None }
    }

    fn output(&self) -> String {
        let response = &self.response;
        let parts = [
            response.as_str().or(field(response, &["stdout", "output"])),
            response["stderr"].as_str(),
            self.error.as_deref(),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join("\n")
    }
}

/// `None` for an empty string too.
pub fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        _ => None,
    }
}

/// Some hosts give an object as JSON in a string.
pub fn unpacked(value: &Value) -> Value {
    if let Value::String(json) = value
        && let Ok(object @ Value::Object(_)) = serde_json::from_str(json)
    {
        return object;
    }
    value.clone()
}

/// None, unless it is an array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A message's content, which is a string, or a list of strings or of blocks.
pub fn texts_in(content: &Value) -> String {
    let blocks = items(content).iter().filter(|block| block["thought"] != true);
    let texts = blocks.filter_map(|block| block.as_str().or(block["text"].as_str()));
    Vec::from_iter(content.as_str().into_iter().chain(texts)).join("\n")
}

/// When a line of a transcript was written.
pub fn time_of(line: &Value) -> Option<Time> {
    let written: jiff::Timestamp = line["timestamp"].as_str()?.parse().ok()?;
    Some(Time(written.as_millisecond()))
}
