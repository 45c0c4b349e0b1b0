//! The changes that a page can ask for. Each is a form's fields, as a JSON object of strings, and runs one command.

use std::collections::HashMap;
use std::str::FromStr;

use serde::Serialize;

use crate::commands::claim::Reclaim;
use crate::commands::history::Undo;
use crate::commands::task::add::AddTask;
use crate::commands::task::edit::EditTasks;
use crate::commands::task::lead::{AddNote, Remark, ShowInbox};
use crate::commands::task::revise::{OpenedTask, ReviseTask, SetCriterion};
use crate::commands::task::status::SetStatus;
use crate::commands::{FieldArguments, Runner};
use crate::model::history::change::Seq;
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::view::task::task_line::TaskLines;

#[derive(Serialize)]
pub struct Done {
    message: String,
    /// What to undo, if anything changed.
    change: Option<Seq>,
    warnings: Vec<Error>,
}

struct Form(HashMap<String, String>);

impl Form {
    fn text(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }

    fn parsed<T: FromStr>(&self, name: &str) -> Result<T> {
        self.text(name).parse().map_err(|_| unreadable(name))
    }

    fn task(&self) -> Result<TaskId> {
        TaskId::from_canonical(&self.text("task")).ok_or_else(|| unreadable("task"))
    }

    /// One for each of [`Field::all`].
    fn fields(&self, prefix: &str) -> Vec<String> {
        Field::all().map(|field| self.text(&format!("{prefix}.{}", field.name()))).collect()
    }
}

pub fn read_only() -> Error {
    Kind::ReadOnly.because("this board is read-only", "run `crumbfs board` without --read-only")
}

fn unreadable(part: &str) -> Error {
    Kind::Invalid.because(format!("the request's {part} cannot be read"), "load the page again")
}

pub fn run(runner: Runner, body: &[u8]) -> Result<Done> {
    let form = Form(serde_json::from_slice(body).map_err(|_| unreadable("JSON"))?);
    let runner = match form.0.contains_key("seen") {
        true => runner.having_seen(form.task()?, form.parsed("seen")?),
        false => runner,
    };
    let message = match form.text("do").as_str() {
        "add" => add(&runner, &form)?,
        "undo" => {
            let seq = form.parsed("change")?;
            runner.run(Undo { seq: Some(seq), last: None, since: None, dry_run: false })?;
            format!("Change {seq} is undone.")
        }
        "dismiss" => runner
            .run(ShowInbox { dismiss: true, skips_git: true })
            .map(|_| "The conflicts are dismissed.".to_owned())?,
        action => change_task(&runner, action, form.task()?, &form)?,
    };
    Ok(Done { message, change: runner.last_change(), warnings: runner.take_warnings() })
}

fn add(runner: &Runner, form: &Form) -> Result<String> {
    let given = Field::all().zip(form.fields("field")).filter(|(_, written)| !text::trim(written).is_empty());
    let (title, description) = (vec![form.text("title")], Some(form.text("description")));
    let added = runner.run(AddTask {
        title,
        description,
        alias: None,
        verify: None,
        fields: FieldArguments::new(given.collect()),
    })?;
    Ok(format!("Added #{}.", text::join(added.ids, ", #")))
}

fn change_task(runner: &Runner, action: &str, id: TaskId, form: &Form) -> Result<String> {
    let (task, said) = (id.to_string(), form.text("text"));
    let new_status = |TaskLines(lines)| {
        let status = lines.first().map_or("gone", |line| line.status.name());
        format!("#{id} is now {}.", status.replace('_', " "))
    };
    match action {
        "answer" => {
            runner.run(Remark::new(task, said).into_answer()).map(|_| format!("Your reply on #{id} is sent."))
        }
        "note" => {
            runner.run(AddNote(Remark::new(task, said))).map(|_| format!("Your note on #{id} is saved."))
        }
        "free" => runner.run(Reclaim { tasks: vec![task], older_than: None, force: false }).map(new_status),
        "priority" => {
            let priority = form.text("priority");
            let fields = FieldArguments::new(vec![(Field::Priority, priority.clone())]);
            runner.run(EditTasks { tasks: vec![task], fields, ..EditTasks::default() })?;
            Ok(format!("#{id} is now P{priority}."))
        }
        "tick" => {
            let (number, is_ticked) = (form.parsed("number")?, form.parsed("ticked")?);
            runner.run(SetCriterion { task, number, wording: said, is_ticked })?;
            Ok(format!("Criterion {number} is {}.", if is_ticked { "ticked" } else { "no longer ticked" }))
        }
        "edit" => {
            // It is JSON, because a page would change the ends of its lines.
            let source = serde_json::from_str(&form.text("source")).map_err(|_| unreadable("source"))?;
            let (title, description) = (form.text("title"), form.text("description"));
            let opened = OpenedTask { id, source, fields: form.fields("was") };
            runner.run(ReviseTask { opened, title, description, fields: form.fields("field") })?;
            Ok(format!("#{id} is saved."))
        }
        status => {
            let status = Status::from_word(status).ok_or_else(|| unreadable("action"))?;
            runner.run(SetStatus::new(task, status, Some(said))).map(new_status)
        }
    }
}
