//! Reading a tool call's name and arguments from a hook's input. Each host has its own names for them.

use serde_json::Value;

use crate::model::task::record::{DEFINITION, NOTES};
use crate::model::text;

pub const PATH_KEYS: [&str; 4] = ["file_path", "filePath", "notebook_path", "path"];
pub const ADD_FILE: &str = "*** Add File: ";

/// The first of these keys that has text.
pub fn field<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| object[key].as_str())
}

/// Cursor and Copilot give some objects as JSON in a string.
pub fn object(input: &Value, keys: [&str; 2]) -> Value {
    let value = keys.iter().map(|key| &input[key]).find(|value| !value.is_null()).unwrap_or(&Value::Null);
    value
        .as_str()
        .and_then(|json| serde_json::from_str(json).ok())
        .filter(Value::is_object)
        .unwrap_or_else(|| value.clone())
}

pub fn name(input: &Value) -> Option<&str> {
    field(input, &["tool_name", "toolName"])
}

pub fn arguments(input: &Value) -> Value {
    object(input, ["tool_input", "toolArgs"])
}

pub fn patch(arguments: &Value) -> Option<&str> {
    field(arguments, &["command", "patchText", "input"]).or(arguments.as_str())
}

fn is_shared_text(path: &str) -> bool {
    let mut names = path.trim_end().rsplit(['/', '\\']);
    matches!(names.next(), Some(DEFINITION | NOTES)) || names.next() == Some("memory")
}

/// Whether the call replaces a whole `task.md`, `notes` or memory with text that the model has given.
pub fn overwrites_shared_text(input: &Value) -> bool {
    let arguments = arguments(input);
    match text::normalize(name(input).unwrap_or_default()).as_str() {
        "write" | "writefile" | "create" | "createfile" => {
            field(&arguments, &PATH_KEYS).is_some_and(is_shared_text)
        }
        "applypatch" => patch(&arguments)
            .unwrap_or_default()
            .lines()
            .filter_map(|line| line.strip_prefix(ADD_FILE))
            .any(is_shared_text),
        _ => false,
    }
}
