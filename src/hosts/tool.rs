//! The kinds of tool that hosts have, and their arguments.

use serde_json::Value;

use crate::model::task::record::{DEFINITION, NOTES};
use crate::model::text;

const ADD_FILE: &str = "*** Add File: ";
const PATCH_HEADERS: [&str; 4] = [ADD_FILE, "*** Update File: ", "*** Delete File: ", "*** Move to: "];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    /// It changes no file.
    Read,
    Shell,
    /// It replaces a whole file.
    Write,
    /// It changes or deletes one file.
    Edit,
    /// It takes a patch, which may name several files.
    Patch,
    /// It replaces the host's own to-do list.
    SetTodos,
    AddTodo,
    ChangeTodo,
    /// It starts a subagent.
    Delegate,
    /// It stops a command or a subagent that runs in the background.
    StopJob,
    /// It puts a plan or a question to the user.
    Propose,
    /// A tool of another MCP server than ours.
    Mcp,
}

/// The first of these keys that has text.
pub fn field<'v>(object: &'v Value, keys: &[&str]) -> Option<&'v str> {
    keys.iter().find_map(|key| object[key].as_str())
}

/// The file that a tool for one file uses.
pub fn file(arguments: &Value) -> Option<&str> {
    field(arguments, &["file_path", "filePath", "notebook_path", "path"])
}

pub fn patched_files(arguments: &Value) -> Vec<&str> {
    let mut files = Vec::new();
    for line in patch(arguments).lines() {
        files.extend(PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)));
    }
    files
}

fn patch(arguments: &Value) -> &str {
    let in_object = field(arguments, &["command", "patchText", "input"]);
    in_object.or(arguments.as_str()).unwrap_or_default()
}

/// Whether the call replaces a whole `task.md`, `notes` or memory with text that the model has given.
pub fn overwrites_shared_text(kind: ToolKind, arguments: &Value) -> bool {
    match kind {
        ToolKind::Write => file(arguments).is_some_and(is_shared_text),
        ToolKind::Patch => {
            let mut added = patch(arguments).lines().filter_map(|line| line.strip_prefix(ADD_FILE));
            added.any(is_shared_text)
        }
        _ => false,
    }
}

fn is_shared_text(path: &str) -> bool {
    let mut names = path.trim_end().rsplit(['/', '\\']);
    let file = names.next();
    let folder = names.next();
    matches!(file, Some(DEFINITION | NOTES)) || folder == Some("memory")
}

/// The id of a call to which its host gives none.
pub fn stand_in_id(tool: &str, arguments: &Value) -> String {
    let subject = arguments["command"].as_str().or(file(arguments)).unwrap_or_default();
    format!("{} {:x}", text::shorten(tool, 100), text::fingerprint(subject.bytes()))
}
