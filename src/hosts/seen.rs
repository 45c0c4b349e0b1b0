//! What a hook's input adds to the trail.

use std::path::Path;

use serde_json::Value;

use super::Hook;
use super::hook::HookCall;
use super::tool::{self, ToolKind, field};
use crate::git::Repository;
use crate::model::caller::Checkout;
use crate::model::secrets::KnownValues;
use crate::model::task::name::MOUNT_POINT;
use crate::model::text;
use crate::model::trail::action::{self, Action, CallOutcome};
use crate::model::trail::entry::{CallEnd, Seen, Speech, Todo};
use crate::model::trail::keeping::{
    DETAIL_BYTES, ITEM_BYTES, MAX_ITEMS, PLAN_BYTES, WORDS_BYTES, keepable, keepable_ends,
};
use crate::model::trail::output;
use crate::platform::paths;

/// One hook, and where it runs.
pub struct Witness<'w> {
    pub call: &'w HookCall,
    /// The top of the work tree.
    pub top: &'w Path,
    pub repository: Option<&'w Repository>,
    /// The secrets in the hook's environment.
    pub known: &'w KnownValues,
}

impl Witness<'_> {
    pub fn seen(&self) -> Vec<Seen> {
        match (self.call.hook, self.call.subagent()) {
            (Hook::Start, None) => vec![Seen::Began],
            (Hook::Start, Some(id)) => vec![Seen::SubagentBegan(id)],
            (Hook::Prompt, None) => self.prompt(),
            (Hook::Before, _) => self.remark().chain(self.requested_call()).collect(),
            (Hook::Tool, _) => self.remark().chain(self.returned_call()).collect(),
            (Hook::Stop, None) => self.end_of_turn(),
            (Hook::End, Some(id)) => {
                let last_words = self.call.payload.reply.clone().unwrap_or_default();
                vec![self.end_of_call(CallEnd { id, outcome: CallOutcome::Unknown, detail: last_words })]
            }
            // A subagent's turns are not the session's.
            (Hook::Prompt | Hook::Stop, Some(_)) | (Hook::End, None) => Vec::new(),
        }
    }

    /// The call in a few words, masked as the trail has it.
    pub fn call_in_words(&self) -> Option<String> {
        match self.action()? {
            Action::Run(words) | Action::Use(words) => Some(words),
            Action::Edit(files) => Some(format!("edit {}", files.join(" "))),
            Action::Delegate(_) | Action::Propose | Action::Purged { .. } => None,
        }
    }

    fn words(&self, text: &str) -> String {
        keepable_ends(text, WORDS_BYTES, self.known)
    }

    fn prompt(&self) -> Vec<Seen> {
        let payload = &self.call.payload;
        let mut seen = Vec::from_iter(payload.ended_jobs.iter().map(|end| self.end_of_call(end.clone())));
        if let Some(prompt) = &payload.prompt {
            let Checkout { branch, revision } = self.repository.map(Repository::checkout).unwrap_or_default();
            seen.push(Seen::Prompt { text: self.words(prompt), branch, revision });
        }
        seen
    }

    fn end_of_call(&self, end: CallEnd) -> Seen {
        Seen::CallEnded(CallEnd {
            id: text::shorten(&end.id, ITEM_BYTES).into_owned(),
            outcome: end.outcome,
            detail: keepable_ends(&end.detail, DETAIL_BYTES, self.known),
        })
    }

    fn models_words(&self, speech: Speech) -> Option<Seen> {
        let words = self.words(self.call.payload.reply.as_deref()?);
        if words.is_empty() { None } else { Some(Seen::Said(speech, words)) }
    }

    fn end_of_turn(&self) -> Vec<Seen> {
        let (speech, end) = match &self.call.payload.stop {
            Some(stop) => (Speech::Remark, Seen::Stopped(stop.clone().masked(self.known))),
            None => (Speech::Reply, Seen::TurnEnded),
        };
        self.models_words(speech).into_iter().chain([end]).collect()
    }

    fn remark(&self) -> impl Iterator<Item = Seen> {
        self.models_words(Speech::Remark).into_iter()
    }

    fn requested_call(&self) -> Option<Seen> {
        let action = self.action()?;
        Some(Seen::Call { id: self.call.call_id(), action, outcome: None, detail: String::new(), job: None })
    }

    fn returned_call(&self) -> Vec<Seen> {
        let call = self.call;
        if let Some(id) = call.stopped_job() {
            return vec![self.end_of_call(CallEnd {
                id,
                outcome: CallOutcome::CutShort,
                detail: String::new(),
            })];
        }
        let result = call.result();
        let Some(action) = self.action() else {
            // A subagent's list is not the session's.
            let counts = result.outcome != CallOutcome::Failed && call.subagent().is_none();
            return Vec::from_iter(change_of_todos(call, self.known).filter(|_| counts));
        };
        let mut outcome = result.outcome;
        let mut detail = String::new();
        if outcome == CallOutcome::Refused || matches!(action, Action::Delegate(_)) {
            detail = keepable_ends(&result.output, DETAIL_BYTES, self.known);
        } else if let Some(command) = self.call.shell_command() {
            outcome = action::judged(command, outcome);
            let tells_more = outcome != CallOutcome::Succeeded || output::measures(command);
            if tells_more && action.is_work() {
                detail = self.result_lines(command, &result.output);
            }
        }
        let job = result.job.map(|job| text::shorten(&job, ITEM_BYTES).into_owned());
        let mut seen = vec![Seen::Call { id: call.call_id(), action, outcome: Some(outcome), detail, job }];
        if call.tool_kind() == Some(ToolKind::Propose)
            && let Some((speech, text)) = call.host.adapter().decision(&call.payload)
        {
            seen.push(Seen::Said(speech, keepable_ends(&text, PLAN_BYTES, self.known)));
        }
        seen
    }

    /// git is asked only if there is something to keep.
    fn result_lines(&self, command: &str, printed: &str) -> String {
        let lines = output::result_lines(command, printed, self.known);
        let folder = self.call.folder().unwrap_or(self.top);
        let names_ignored_file = |git: &Repository| git.may_ignore_any(folder, &output::paths_in(command));
        if lines.is_empty() || self.repository.is_some_and(names_ignored_file) {
            String::new()
        } else {
            lines
        }
    }

    /// `None` for a call that is no step of the work.
    fn action(&self) -> Option<Action> {
        let call = self.call;
        let arguments = &call.payload.arguments;
        match call.tool_kind()? {
            ToolKind::Shell => Action::run(self.call.shell_command()?, self.known),
            ToolKind::Write | ToolKind::Edit => edit(call, self.top, &[tool::file(arguments)?]),
            ToolKind::Patch => edit(call, self.top, &tool::patched_files(arguments)),
            ToolKind::Mcp => {
                let name = call.payload.tool.as_deref()?;
                Some(Action::Use(text::shorten(name, ITEM_BYTES).into_owned()))
            }
            ToolKind::Delegate => {
                let request = field(arguments, &["prompt", "message", "description"]).unwrap_or_default();
                Some(Action::Delegate(keepable_ends(request, DETAIL_BYTES, self.known)))
            }
            ToolKind::Propose => Some(Action::Propose),
            ToolKind::Read | ToolKind::StopJob => None,
            ToolKind::SetTodos | ToolKind::AddTodo | ToolKind::ChangeTodo => None,
        }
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
