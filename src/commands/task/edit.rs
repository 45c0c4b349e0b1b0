//! Changing what a task says.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::FieldArguments;
use crate::commands::arguments::{task_names, text_of, words};
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::error::optional;
use crate::model::proof::{criteria, verify};
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::name::TaskEntry;
use crate::model::task::record::TaskFile;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::stale_copy::{CopyHolder, SeenCopy};
use crate::ops::task::{self, requests};
use crate::ops::{self, Mode};
use crate::store::{Reader, Tx};
use crate::tree::{self, File, TaskDir};
use crate::view::task::task_line::TaskLines;

#[derive(Args, Default, Deserialize, JsonSchema)]
pub struct EditTasks {
    /// A task's number or alias
    #[arg(required = true)]
    #[serde(rename = "task_id", deserialize_with = "task_names")]
    #[schemars(with = "String")]
    pub tasks: Vec<String>,
    /// A new title
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[serde(rename = "content")]
    pub title: Option<String>,
    /// New text to replace everything below the title
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// A new status and an optional reason, such as "blocked on the vendor"
    #[arg(long)]
    pub status: Option<String>,
    /// A line to add to the task's notes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub note: Option<String>,
    /// A new alias
    #[arg(long)]
    pub alias: Option<String>,
    /// The command that tests it
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    /// Acceptance criteria to tick, counted from 1
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    #[serde(default, deserialize_with = "words")]
    pub tick: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub fields: FieldArguments,
}

impl EditTasks {
    pub fn changes_nothing(&self) -> bool {
        self.fields.is_empty()
            && !self.changes_text()
            && [&self.status, &self.note, &self.alias].iter().all(|given| given.is_none())
    }

    fn changes_text(&self) -> bool {
        self.title.is_some() || self.description.is_some() || self.verify.is_some() || !self.tick.is_empty()
    }

    fn changed_text(&self, source: &str) -> Result<String> {
        let mut source = source.to_owned();
        if let Some(title) = &self.title {
            source = definition::with_title(&source, text::trim(title));
        }
        if let Some(description) = &self.description {
            source = definition::with_description(&source, description);
        }
        if let Some(command) = &self.verify {
            source = verify::with_command(&source, command);
        }
        let number = |written: &String| {
            let cause = format!("{} is not a criterion's number", text::quote(written));
            written.trim().parse().map_err(|_| Kind::Invalid.because(cause, "write numbers such as 1,3"))
        };
        criteria::tick(&source, &self.tick.iter().map(number).collect::<Result<Vec<usize>>>()?)
    }

    fn apply(&self, tx: &mut Tx, id: TaskId) -> Result<()> {
        ops::task::definition::edit(tx, id, self.fields.parse(&tx.calendar())?)?;
        self.fields.save_due_text(tx, id)?;
        self.alias.iter().try_for_each(|alias| task::set_alias(tx, id, alias))?;
        if self.changes_text() {
            let source = self.changed_text(&tx.record(id)?.file(TaskFile::Definition).unwrap_or_default())?;
            ops::task::definition::save_definition(tx, id, source.as_bytes(), Mode::Replace)?;
        }
        self.note.iter().try_for_each(|note| task::add_note(tx, id, note))?;
        self.status.iter().try_for_each(|status| requests::write_status(tx, id, status).map(drop))
    }

    /// Each file that it would have changed, with the text that was meant for it.
    fn targets(&self, dir: &str) -> Vec<Target> {
        let target =
            |name: &str, draft: &str| Target::path(format!("{dir}/{name}")).keeping(text::ended(draft));
        let new_text = text::join(self.title.iter().chain(&self.description), "\n\n");
        let definition = match self.changes_text() {
            true => Some(target("task.md", &new_text)),
            false => (!self.fields.is_empty()).then(|| target(self.fields.file_name(), "")),
        };
        let notes = self.note.as_ref().map(|note| target("notes", note));
        [definition, notes, self.status.as_ref().map(|status| target("status", status))]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Command for EditTasks {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.write_each(
            WriteKind::Durable,
            &self.tasks,
            |tx, id| self.apply(tx, id),
            |dir| self.targets(&dir),
        )
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ChangeLabels {
    /// A task's number or alias
    #[serde(rename = "task_id", deserialize_with = "task_names")]
    #[schemars(with = "String")]
    pub tasks: Vec<String>,
    /// The labels
    #[schemars(with = "Vec<String>")]
    pub tags: serde_json::Value,
    #[serde(skip)]
    pub remove: bool,
}

impl Command for ChangeLabels {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let written = text_of(self.tags);
        let change = |tx: &mut Tx, id: TaskId| {
            let (mut labels, named) =
                (task::live(tx, id)?.labels, Field::Labels.parse(&written, &tx.calendar())?);
            labels.retain(|label| !named.contains(label));
            labels.extend(named.into_iter().filter(|_| !self.remove));
            ops::task::definition::edit(tx, id, vec![(Field::Labels, labels)])
        };
        runner.write_each(WriteKind::Durable, &self.tasks, change, |dir| {
            [Target::path(format!("{dir}/labels"))]
        })
    }
}

/// Reads a `task.md` that is to be edited.
pub struct OpenDefinition {
    pub task: String,
}

#[derive(Serialize)]
pub struct Definition {
    pub id: TaskId,
    pub content: Vec<u8>,
}

/// Saves an edited `task.md`, merged with whatever has changed in the meantime.
pub struct SaveDefinition {
    pub opened: Definition,
    pub content: Vec<u8>,
}

fn definition_file(id: TaskId) -> File {
    File::Task(TaskDir::live(id), TaskEntry::File(TaskFile::Definition))
}

/// Saves `content`, an edit of the `task.md` that was `opened`, merged with whatever has changed since.
pub(in crate::commands) fn save_over(tx: &mut Tx, id: TaskId, opened: &[u8], content: &[u8]) -> Result<()> {
    if content == opened {
        return Ok(());
    }
    let file = definition_file(id);
    let copy =
        SeenCopy { bytes: opened.to_vec().into(), at: tx.now, holder: CopyHolder::Process, earlier: None };
    let merged = tree::merged(tx, &file, content, &[copy])?;
    tree::save(tx, &file, &merged, Mode::Replace).map(drop)
}

fn current_definition(reader: &Reader, id: TaskId) -> Result<Vec<u8>> {
    Ok(optional(tree::read(reader, &definition_file(id)))?.unwrap_or_default())
}

impl Command for OpenDefinition {
    type Output = Definition;

    fn run(self, runner: &Runner) -> Result<Definition> {
        runner.read(|reader| {
            let id = task::live(reader, task::lookup(reader, &self.task)?.id)?.id;
            Ok(Definition { id, content: current_definition(reader, id)? })
        })
    }
}

impl Command for SaveDefinition {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let (Self { opened, content }, file) = (&self, definition_file(self.opened.id));
        let save = |tx: &mut Tx, _: TaskId| save_over(tx, opened.id, &opened.content, content);
        runner.write_each(WriteKind::Durable, &[opened.id.to_string()], save, |_| {
            [Target::file(&file).keeping(content.clone())]
        })
    }
}
