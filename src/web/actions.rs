//! The changes that a page can ask for. Each is a form's fields, as a JSON object of strings, and runs one command.

use std::collections::HashMap;
use std::str::FromStr;

use serde::Serialize;

use crate::commands::claim::Reclaim;
use crate::commands::code::review::{ShowReview, TestStanding};
use crate::commands::history::Undo;
use crate::commands::task::add::AddTask;
use crate::commands::task::edit::EditTasks;
use crate::commands::task::lead::{AddNote, DismissSession, Remark, ShowInbox};
use crate::commands::task::revise::{EditConflict, FormValue, ReviseTask, SetCriterion};
use crate::commands::task::status::MoveTask;
use crate::commands::{FieldArguments, Runner};
use crate::model::graph::standing::DisplayStatus;
use crate::model::history::change::Seq;
use crate::model::request::Awaits;
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::view::task::task_line::TaskLines;

/// What the page's script is told, unless the change is refused.
#[derive(Serialize)]
#[serde(untagged)]
pub enum ActionReply {
    Done {
        message: String,
        /// The message is a link to this one.
        task: Option<TaskId>,
        /// What to undo, if anything changed.
        change: Option<Seq>,
        warnings: Vec<Error>,
    },
    /// Nothing has changed. If the person agrees, the form is sent again with `accepted`.
    Question { question: String, accepted: &'static str },
    /// Nothing is saved.
    Conflicts { conflicts: Vec<EditConflict> },
}

struct PostedForm {
    runner: Runner,
    form: HashMap<String, String>,
}

pub fn read_only() -> Error {
    Kind::ReadOnly.because("this board is read-only", "run `crumbfs board` without --read-only")
}

fn unreadable(part: &str) -> Error {
    Kind::Invalid.because(format!("the request's {part} cannot be read"), "load the page again")
}

pub fn run(runner: Runner, body: &[u8]) -> Result<ActionReply> {
    let mut action =
        PostedForm { runner, form: serde_json::from_slice(body).map_err(|_| unreadable("JSON"))? };
    if action.form.contains_key("seen") {
        let id = action.task()?;
        let seen = action.parsed("seen")?;
        action.runner = action.runner.having_seen(id, seen);
    }
    action.run()
}

impl PostedForm {
    fn text(&self, name: &str) -> String {
        self.form.get(name).cloned().unwrap_or_default()
    }

    fn parsed<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name).parse().map_err(|_| unreadable(name))
    }

    fn task(&self) -> Result<TaskId> {
        TaskId::from_canonical(&self.text("task")).ok_or_else(|| unreadable("task"))
    }

    fn value(&self, name: &str) -> FormValue {
        let shown = self.form.get(&format!("shown.{name}")).cloned();
        FormValue { was: self.text(&format!("was.{name}")), shown, written: self.text(name) }
    }

    fn done(&self, task: Option<TaskId>, message: String) -> Result<ActionReply> {
        Ok(ActionReply::Done {
            message,
            task,
            change: self.runner.last_change(),
            warnings: self.runner.take_warnings(),
        })
    }

    fn run(&self) -> Result<ActionReply> {
        match self.text("do").as_str() {
            "add" => self.add(),
            "undo" => {
                let seq = self.parsed("change")?;
                self.runner.run(Undo { seq: Some(seq), last: None, since: None, dry_run: false })?;
                self.done(None, format!("Change {seq} is undone."))
            }
            "dismiss" => {
                self.runner.run(ShowInbox { dismiss: true, skips_git: true })?;
                self.done(None, "The conflicts are dismissed.".to_owned())
            }
            "dismiss-session" => {
                self.runner.run(DismissSession { name: self.text("session") })?;
                self.done(None, format!("{} is dismissed.", self.text("session")))
            }
            "edit" => self.edit(self.task()?),
            action => match Status::from_word(action) {
                Some(status) => self.set_status(self.task()?, status),
                None => self.done(Some(self.task()?), self.change_task(action, self.task()?)?),
            },
        }
    }

    fn add(&self) -> Result<ActionReply> {
        let mut given = Vec::from_iter(Field::all().map(|field| (field, self.text(field.name()))));
        given.retain(|(_, written)| !text::trim(written).is_empty());
        let added = self.runner.run(AddTask {
            title: vec![self.text("title")],
            description: Some(self.text("description")),
            alias: None,
            verify: None,
            fields: FieldArguments::new(given),
        })?;
        self.done(added.ids.first().copied(), format!("Added #{}.", text::join(&added.ids, ", #")))
    }

    fn edit(&self, id: TaskId) -> Result<ActionReply> {
        let conflicts = self.runner.run(ReviseTask {
            id,
            // It is JSON, because a page would change the ends of its lines.
            source: serde_json::from_str(&self.text("source")).map_err(|_| unreadable("source"))?,
            title: self.value("title"),
            description: self.text("description"),
            fields: Field::all().map(|field| self.value(field.name())).collect(),
        })?;
        if !conflicts.is_empty() {
            return Ok(ActionReply::Conflicts { conflicts });
        }
        self.done(Some(id), format!("#{id} is saved."))
    }

    /// Marking a task done approves any review that it awaits, from whichever page.
    fn set_status(&self, id: TaskId, status: Status) -> Result<ActionReply> {
        let test = if status == Status::Done { self.test_under_review(id)? } else { None };
        let doubt = match test {
            Some(TestStanding::Failed) => Some("its test has failed"),
            Some(TestStanding::Stale) => Some("its test passed on code that has changed since"),
            Some(TestStanding::Replaced) => Some("its test was changed after it had failed"),
            Some(_) if !self.form.contains_key("reviewed") => {
                Some("only its card in the inbox shows what you would approve")
            }
            _ => None,
        };
        if let Some(doubt) = doubt.filter(|doubt| *doubt != self.text("accepted")) {
            let question = format!("#{id} awaits a review, and {doubt}. Approve it all the same?");
            return Ok(ActionReply::Question { question, accepted: doubt });
        }
        let accepts_failure = test == Some(TestStanding::Failed);
        let moved =
            self.runner.run(MoveTask { task: id, status, reason: self.text("text"), accepts_failure })?;
        let mut message = format!("#{id} is now {}.", standing_of(&moved.task));
        if moved.has_keys_back {
            message +=
                " Its breadcrumb and keys are back. To restore its holder too, undo this and its closing.";
        }
        self.done(Some(id), message)
    }

    /// It fails if the form has shown other work than there is now.
    fn test_under_review(&self, id: TaskId) -> Result<Option<TestStanding>> {
        let review = self.runner.run(ShowReview { task: id })?;
        if review.summary.task.awaits != Some(Awaits::Review) {
            return Ok(None);
        }
        if self.form.contains_key("reviewed") && self.parsed::<u64>("reviewed")? != review.stamp {
            let cause = format!("the text, the code or the test of task {id} has changed since it was shown");
            return Err(Kind::Busy.because(cause, "look at it again, and approve it if it is still good"));
        }
        Ok(Some(review.test_standing()))
    }

    /// Returns the message.
    fn change_task(&self, action: &str, id: TaskId) -> Result<String> {
        let task = id.to_string();
        let said = self.text("text");
        Ok(match action {
            "answer" => {
                self.runner.run(Remark::new(task, said).into_answer())?;
                format!("Your reply on #{id} is sent.")
            }
            "note" => {
                self.runner.run(AddNote(Remark::new(task, said)))?;
                format!("Your note on #{id} is saved.")
            }
            "free" => {
                let freed = self.runner.run(Reclaim { tasks: vec![task], older_than: None, force: false })?;
                format!("#{id} is free, and is {}.", standing_of(&freed))
            }
            "priority" => {
                let priority = self.text("priority");
                let fields = FieldArguments::new(vec![(Field::Priority, priority.clone())]);
                self.runner.run(EditTasks { tasks: vec![task], fields, ..EditTasks::default() })?;
                format!("#{id} is now P{priority}.")
            }
            "tick" => {
                let number = self.parsed("number")?;
                let is_ticked = self.parsed("ticked")?;
                self.runner.run(SetCriterion { task, number, wording: said, is_ticked })?;
                format!("Criterion {number} is {}.", if is_ticked { "ticked" } else { "no longer ticked" })
            }
            _ => return Err(unreadable("action")),
        })
    }
}

/// With what holds it up, if anything does.
fn standing_of(TaskLines(lines): &TaskLines) -> String {
    let Some(task) = lines.first() else { return "gone".to_owned() };
    match task.display_status {
        DisplayStatus::Waiting => "waiting for a task that it needs".to_owned(),
        DisplayStatus::Paused if task.status != Status::Paused => "deferred".to_owned(),
        _ => task.holdup().unwrap_or_else(|| task.status.name().replace('_', " ")),
    }
}
