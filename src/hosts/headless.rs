//! Running a host with no terminal, and what its events show.

use serde_json::Value;

use super::tool::field;
use crate::model::time::Time;

/// Each host takes its prompt on standard input, and prints a JSON object on each line.
#[derive(Clone, Copy)]
pub struct Headless {
    /// They come before the user's own flags, and allow nothing.
    pub arguments: &'static [&'static str],
    pub read_event: fn(&Value) -> Vec<Sign>,
    pub read_exit_code: fn(u8) -> Option<Sign>,
    /// What the user can pass so that it may edit files and run commands.
    pub permission_flags: &'static str,
    /// Whether those flags allow this tool.
    pub is_allowed_by_flags: fn(&str) -> bool,
    /// If its model is not even offered a tool that writes, unless one of these flags or a setting allows that.
    pub hides_tools_without: &'static [&'static str],
    /// Why its hooks may not have run, and what the user can change.
    pub hooks_advice: &'static str,
    /// Whether only its hooks show a usage limit.
    pub needs_hooks: bool,
}

/// What one event shows. Only [`Sign::Words`] and a call's description come from the model.
#[derive(Clone, Debug, PartialEq)]
pub enum Sign {
    Words(String),
    /// The call's id, and its description.
    CallBegins(String, String),
    CallEnds(String),
    /// Those of one request, which may be reported again under the same id.
    Tokens(String, u64),
    TotalTokens(u64),
    /// The tool that it was not allowed.
    Denied(String),
    /// It would not start: the cause and the fix.
    Refused(&'static str, &'static str),
    /// When a limit would end, if it should hit one.
    Resets(Time),
    Limited,
    Failed(String),
    Completed,
}

/// Such as `Bash: cargo test`.
pub(super) fn describe_call(tool: &Value, arguments: &Value) -> String {
    let tool = tool.as_str().unwrap_or("a tool");
    match field(arguments, &["command", "file_path", "filePath", "pattern", "description"]) {
        Some(subject) => format!("{tool}: {subject}"),
        None => tool.to_owned(),
    }
}

pub(super) fn id_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub(super) fn sum_of(counts: &Value, names: &[&str]) -> u64 {
    names.iter().filter_map(|name| counts[name].as_u64()).fold(0, u64::saturating_add)
}
