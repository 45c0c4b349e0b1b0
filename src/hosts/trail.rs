//! What a hook's input adds to the trail.

use std::path::Path;

use serde_json::Value;

use super::Hook;
use super::hook::HookCall;
use super::tool::{self, ToolKind, field};
use crate::model::caller::Checkout;
use crate::model::secrets::KnownValues;
use crate::model::session::trail::{
    Action, CallOutcome, ITEM_BYTES, MAX_ITEMS, PROMPT_BYTES, Seen, Todo, keepable,
};
use crate::model::task::name::MOUNT_POINT;
use crate::model::text;
use crate::platform::paths;

/// `top` is the work tree that the hook runs in, and `known` are the secrets in its environment.
pub fn seen_in(
    call: &HookCall,
    top: &Path,
    known: &KnownValues,
    checkout: impl FnOnce() -> Checkout,
) -> Option<Seen> {
    match call.hook {
        Hook::Start | Hook::End => None,
        // A subagent's turns are not the session's.
        Hook::Prompt | Hook::Stop if call.subagent().is_some() => None,
        Hook::Prompt => {
            let text = keepable(call.payload.prompt.as_deref()?, PROMPT_BYTES, known);
            let Checkout { branch, revision } = checkout();
            Some(Seen::Prompt { text, branch, revision })
        }
        Hook::Stop => Some(Seen::TurnEnded),
        Hook::Before => {
            let action = action(call, top, known)?;
            Some(Seen::Call { id: call.call_id(), action, outcome: None })
        }
        Hook::Tool => ended_call(call, top, known),
    }
}

/// The call in a few words, masked as the trail has it.
pub fn call_in_words(call: &HookCall, top: &Path, known: &KnownValues) -> Option<String> {
    match action(call, top, known)? {
        Action::Run(words) | Action::Use(words) => Some(words),
        Action::Edit(files) => Some(format!("edit {}", files.join(" "))),
        Action::Purged { .. } => None,
    }
}

fn ended_call(call: &HookCall, top: &Path, known: &KnownValues) -> Option<Seen> {
    let outcome = call.host.adapter().outcome(&call.payload);
    if let Some(action) = action(call, top, known) {
        return Some(Seen::Call { id: call.call_id(), action, outcome: Some(outcome) });
    }
    // A subagent's list is not the session's.
    if outcome == CallOutcome::Failed || call.subagent().is_some() {
        return None;
    }
    change_of_todos(call, known)
}

/// `None` for a call that is no step of the work.
fn action(call: &HookCall, top: &Path, known: &KnownValues) -> Option<Action> {
    let arguments = &call.payload.arguments;
    match call.tool_kind()? {
        ToolKind::Shell => Action::run(arguments["command"].as_str()?, known),
        ToolKind::Write | ToolKind::Edit => edit(call, top, &[tool::file(arguments)?]),
        ToolKind::Patch => edit(call, top, &tool::patched_files(arguments)),
        ToolKind::Mcp => {
            let name = call.payload.tool.as_deref()?;
            Some(Action::Use(text::shorten(name, ITEM_BYTES).into_owned()))
        }
        ToolKind::Read | ToolKind::SetTodos | ToolKind::AddTodo | ToolKind::ChangeTodo => None,
    }
}

/// Files under the mount point are left out, because the store has them.
fn edit(call: &HookCall, top: &Path, files: &[&str]) -> Option<Action> {
    let folder = call.folder().unwrap_or(top);
    let mut shown = Vec::new();
    for file in files {
        let path = paths::with_true_case(folder.join(paths::from_host(file)));
        let path = path.strip_prefix(top).unwrap_or(&path);
        if path.iter().any(|part| part == MOUNT_POINT) {
            continue;
        }
        shown.push(text::shorten(&paths::with_slashes(path), ITEM_BYTES).into_owned());
        if shown.len() == MAX_ITEMS {
            break;
        }
    }
    if shown.is_empty() { None } else { Some(Action::Edit(shown)) }
}

fn change_of_todos(call: &HookCall, known: &KnownValues) -> Option<Seen> {
    let arguments = &call.payload.arguments;
    match call.tool_kind()? {
        ToolKind::SetTodos => {
            let items = arguments["todos"].as_array().or(arguments["plan"].as_array())?;
            let todos =
                items.iter().take(MAX_ITEMS).map(|item| todo(&item["id"], title_of(item), item, known));
            Some(Seen::Todos(todos.collect()))
        }
        ToolKind::AddTodo => {
            let id = &call.payload.response["task"]["id"];
            Some(Seen::Todo(todo(id, title_of(arguments), arguments, known)))
        }
        ToolKind::ChangeTodo => {
            // A new description must not replace the title.
            let title = arguments["subject"].as_str().unwrap_or_default();
            Some(Seen::Todo(todo(&arguments["taskId"], title, arguments, known)))
        }
        _ => None,
    }
}

fn title_of(item: &Value) -> &str {
    field(item, &["content", "step", "subject", "description"]).unwrap_or_default()
}

/// An id may be a number or a string.
fn todo(id: &Value, title: &str, item: &Value, known: &KnownValues) -> Todo {
    Todo {
        id: text::shorten(id.to_string().trim_matches('"'), ITEM_BYTES).into_owned(),
        text: keepable(title, ITEM_BYTES, known),
        status: text::slug(item["status"].as_str().unwrap_or_default(), 20),
    }
}
