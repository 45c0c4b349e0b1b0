//! What a host gives a hook, in one shape for all hosts.

use serde_json::Value;

use crate::model::session::trail::CallOutcome;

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
    pub prompt: Option<String>,
    pub call_id: Option<String>,
    pub tool: Option<String>,
    pub arguments: Value,
    pub response: Value,
    /// Whether the host says that the call failed, in any other way than by its response.
    pub has_failed: bool,
}

impl Payload {
    /// Reads the keys that most hosts use.
    pub fn read(input: &Value) -> Self {
        let event = text_of(&input["hook_event_name"]);
        let is_failure_event = event.as_ref().is_some_and(|event| event.ends_with("Failure"));
        Self {
            event,
            session_id: text_of(&input["session_id"]),
            parent_session_id: None,
            subagent_id: text_of(&input["agent_id"]),
            folder: text_of(&input["cwd"]),
            is_cleared: input["source"] == "clear" || input["reason"] == "clear",
            prompt: input["prompt"].as_str().map(str::to_owned),
            call_id: text_of(&input["tool_use_id"]),
            tool: text_of(&input["tool_name"]),
            arguments: unpacked(&input["tool_input"]),
            response: unpacked(&input["tool_response"]),
            has_failed: is_failure_event || !input["error"].is_null(),
        }
    }

    pub fn uses_tool(&self, name: &str) -> bool {
        self.tool.as_deref() == Some(name)
    }

    fn exit_code(&self) -> Option<i64> {
        ["exit", "exit_code", "exitCode"].iter().find_map(|key| self.response[key].as_i64())
    }

    /// For a host that reports every failure.
    pub fn outcome(&self) -> CallOutcome {
        let has_error = !self.response["error"].is_null();
        let has_bad_exit = self.exit_code().is_some_and(|code| code != 0);
        if self.has_failed || has_error || has_bad_exit {
            return CallOutcome::Failed;
        }
        let goes_on = self.arguments["run_in_background"] == true || self.arguments["is_background"] == true;
        if goes_on { CallOutcome::Unknown } else { CallOutcome::Succeeded }
    }

    /// For a host that may give a command's output, and not its status.
    pub fn proven_outcome(&self) -> CallOutcome {
        match self.outcome() {
            CallOutcome::Succeeded if self.exit_code().is_none() => CallOutcome::Unknown,
            outcome => outcome,
        }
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
