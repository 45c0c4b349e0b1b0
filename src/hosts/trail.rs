//! What a hook's input adds to the trail. Each host has its own names for its tools and their arguments.

use std::path::Path;

use serde_json::Value;

use super::hook::HookCall;
use super::tool_input::{self, ADD_FILE, PATH_KEYS, field, object};
use super::{Hook, Host};
use crate::model::caller::Checkout;
use crate::model::secrets::KnownValues;
use crate::model::session::trail::{
    Action, CallOutcome, ITEM_BYTES, MAX_ITEMS, PROMPT_BYTES, Seen, Todo, keepable,
};
use crate::model::task::name::MOUNT_POINT;
use crate::model::text;
use crate::platform::paths;

const SHELLS: [&str; 5] = ["bash", "shell", "powershell", "runshellcommand", "runinterminal"];
const EDITORS: [&str; 11] = [
    "write",
    "edit",
    "multiedit",
    "notebookedit",
    "writefile",
    "replace",
    "strreplace",
    "create",
    "delete",
    "createfile",
    "replacestringinfile",
];
const PATCH_HEADERS: [&str; 4] = [ADD_FILE, "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// `top` is the work tree that the hook runs in, and `known` are the secrets in its environment.
pub fn seen_in(
    call: &HookCall,
    top: &Path,
    known: &KnownValues,
    checkout: impl FnOnce() -> Checkout,
) -> Option<Seen> {
    match call.hook {
        Hook::Prompt => {
            // Gemini CLI puts the start hook's text before the prompt.
            let prompt = call.input["prompt"].as_str()?.rsplit("</hook_context>").next()?;
            let Checkout { branch, revision } = checkout();
            call.subagent().is_none().then(|| Seen::Prompt {
                text: keepable(prompt, PROMPT_BYTES, known),
                branch,
                revision,
            })
        }
        Hook::Stop => call.subagent().is_none().then_some(Seen::TurnEnded),
        Hook::Before | Hook::Tool => tool_call(call, top, known),
        Hook::Start | Hook::End => None,
    }
}

fn tool_call(call: &HookCall, top: &Path, known: &KnownValues) -> Option<Seen> {
    let name = tool_input::name(&call.input)?;
    let (tool, arguments) = (text::normalize(name), tool_input::arguments(&call.input));
    let outcome = (call.hook == Hook::Tool).then(|| outcome(call, &arguments));
    let action = match tool.as_str() {
        shell if SHELLS.contains(&shell) => Action::run(field(&arguments, &["command"])?, known)?,
        editor if EDITORS.contains(&editor) => edit(call, top, field(&arguments, &PATH_KEYS))?,
        "applypatch" => {
            let patch = tool_input::patch(&arguments)?;
            edit(
                call,
                top,
                patch
                    .lines()
                    .filter_map(|line| PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header))),
            )?
        }
        other if other.starts_with("mcp") && !other.contains("crumbfs") => {
            Action::Use(text::shorten(name, ITEM_BYTES).into())
        }
        // A subagent's list is not the session's.
        _ if outcome.is_none_or(|outcome| outcome == CallOutcome::Failed) || call.subagent().is_some() => {
            return None;
        }
        _ => return todos(&tool, &arguments, &call.input["tool_response"], known),
    };
    Some(Seen::Call { id: call.call_id(), action, outcome })
}

/// Files under the mount point are left out, because the store has them.
fn edit<'p>(call: &HookCall, top: &Path, paths: impl IntoIterator<Item = &'p str>) -> Option<Action> {
    let shown = |path: &str| {
        let path = paths::with_true_case(call.folder().unwrap_or(top).join(paths::from_host(path)));
        let inside = path.strip_prefix(top).unwrap_or(&path);
        let is_ours = inside.iter().any(|part| part == MOUNT_POINT);
        (!is_ours).then(|| text::shorten(&paths::with_slashes(inside), ITEM_BYTES).into_owned())
    };
    let paths: Vec<String> = paths.into_iter().filter_map(shown).take(MAX_ITEMS).collect();
    (!paths.is_empty()).then_some(Action::Edit(paths))
}

fn outcome(call: &HookCall, arguments: &Value) -> CallOutcome {
    let (input, response) = (&call.input, object(&call.input, ["tool_response", "tool_output"]));
    let status = ["exit", "exit_code", "exitCode"].iter().find_map(|key| response[key].as_i64());
    // Gemini CLI adds this line after the output of a command that failed.
    let has_status_line = field(&response, &["llmContent"]).is_some_and(|content| {
        content
            .lines()
            .rev()
            .take(4)
            .any(|line| line.starts_with("Exit Code: ") || line.starts_with("Signal: "))
    });
    let has_failed = field(input, &["hook_event_name"]).is_some_and(|event| event.ends_with("Failure"))
        || [&input["error"], &response["error"]].iter().any(|error| !error.is_null())
        || input["toolResult"]["resultType"] == "failure"
        || status.is_some_and(|status| status != 0)
        || has_status_line;
    let goes_on = ["run_in_background", "is_background"].iter().any(|key| arguments[key] == true);
    match call.host {
        _ if has_failed => CallOutcome::Failed,
        // They give a hook a command's output, and not its status.
        Host::Codex | Host::Copilot if status.is_none() => CallOutcome::Unknown,
        _ if goes_on => CallOutcome::Unknown,
        _ => CallOutcome::Succeeded,
    }
}

fn todos(tool: &str, arguments: &Value, response: &Value, known: &KnownValues) -> Option<Seen> {
    let todo = |item: &Value, id: &Value| Todo {
        id: text::shorten(id.to_string().trim_matches('"'), ITEM_BYTES).into_owned(),
        text: keepable(
            field(item, &["content", "step", "subject", "description"]).unwrap_or_default(),
            ITEM_BYTES,
            known,
        ),
        status: text::slug(field(item, &["status"]).unwrap_or_default(), 20),
    };
    match tool {
        "todowrite" | "writetodos" | "updateplan" => {
            let items = arguments["todos"].as_array().or(arguments["plan"].as_array())?;
            Some(Seen::Todos(items.iter().take(MAX_ITEMS).map(|item| todo(item, &item["id"])).collect()))
        }
        "taskcreate" => Some(Seen::Todo(todo(arguments, &response["task"]["id"]))),
        "taskupdate" => {
            let change =
                serde_json::json!({ "subject": arguments["subject"], "status": arguments["status"] });
            Some(Seen::Todo(todo(&change, &arguments["taskId"])))
        }
        _ => None,
    }
}
