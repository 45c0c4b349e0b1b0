//! Edits that were made in a form, on a task as it was shown a while ago.

use serde::Serialize;

use super::edit::save_over;
use super::{Command, Runner, Target, WriteKind};
use crate::model::field::Field;
use crate::model::record::TaskFile;
use crate::model::{Kind, Result, TaskId, criteria, definition, text};
use crate::ops::{self, task};
use crate::store::Tx;
use crate::view::task_line::TaskLines;

/// Reads a task for [`ReviseTask`].
pub struct OpenTask {
    pub task: String,
}

#[derive(Default, Serialize)]
pub struct OpenedTask {
    pub id: TaskId,
    /// Its `task.md`.
    pub source: String,
    /// One for each of [`Field::all`].
    pub fields: Vec<String>,
}

impl OpenedTask {
    pub fn title(&self) -> String {
        definition::whole_title(&self.source).unwrap_or_default()
    }

    pub fn description(&self) -> &str {
        definition::description(&self.source)
    }
}

impl Command for OpenTask {
    type Output = OpenedTask;

    fn run(self, runner: &Runner) -> Result<OpenedTask> {
        runner.read(|reader| {
            let id = task::live(reader, task::lookup(reader, &self.task)?.id)?.id;
            let record = reader.record(id)?;
            let fields = Field::all().map(|field| record.field(field).join(", ")).collect();
            Ok(OpenedTask { id, source: record.file(TaskFile::Definition).unwrap_or_default(), fields })
        })
    }
}

/// Changes only what differs from the task as it was opened. The text is merged with others' changes. A field that
/// someone else has given another value is refused.
pub struct ReviseTask {
    pub opened: OpenedTask,
    pub title: String,
    pub description: String,
    /// One for each of [`Field::all`].
    pub fields: Vec<String>,
}

impl ReviseTask {
    fn revised_source(&self) -> Result<String> {
        let (mut source, title) = (self.opened.source.clone(), text::trim(&self.title));
        if title != text::trim(&self.opened.title()) {
            if title.is_empty() {
                return Err(Kind::Blank.because("a task needs a title", "say in a line what it is"));
            }
            source = definition::with_title(&source, title);
        }
        // A browser changes the ends of lines.
        if !text::lines(text::trim(&self.description)).eq(text::lines(text::trim(self.opened.description())))
        {
            source = definition::with_description(&source, &self.description);
        }
        Ok(source)
    }

    fn apply(&self, tx: &mut Tx, id: TaskId) -> Result<()> {
        let (record, mut changed) = (tx.record(id)?, Vec::new());
        for (field, (was, written)) in Field::all().zip(self.opened.fields.iter().zip(&self.fields)) {
            if was == text::trim(written) {
                continue;
            }
            let (current, items) = (record.field(field), field.parse(written, &tx.calendar())?);
            if current.join(", ") != *was && current != items {
                return Err(Kind::Busy.because(
                    format!(
                        "someone else has changed {} to {}",
                        field.name(),
                        text::quote(&current.join(", "))
                    ),
                    "save again to replace that with your value",
                ));
            }
            changed.push((field, items));
        }
        save_over(tx, id, self.opened.source.as_bytes(), self.revised_source()?.as_bytes())?;
        ops::definition::edit(tx, id, changed)
    }
}

impl Command for ReviseTask {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let draft =
            || self.revised_source().ok().filter(|source| *source != self.opened.source).unwrap_or_default();
        runner.write_each(
            WriteKind::Durable,
            &[self.opened.id.to_string()],
            |tx, id| self.apply(tx, id),
            |dir| [Target::path(format!("{dir}/task.md")).keeping(draft())],
        )
    }
}

/// See [`criteria::set`].
pub struct SetCriterion {
    pub task: String,
    pub number: usize,
    pub wording: String,
    pub is_ticked: bool,
}

impl Command for SetCriterion {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let set = |tx: &mut Tx, id: TaskId| {
            let source = tx.record(id)?.file(TaskFile::Definition).unwrap_or_default();
            let changed = criteria::set(&source, self.number, &self.wording, self.is_ticked)?;
            save_over(tx, id, source.as_bytes(), changed.as_bytes())
        };
        runner.write_each(WriteKind::Durable, std::slice::from_ref(&self.task), set, |dir| {
            [Target::path(format!("{dir}/task.md"))]
        })
    }
}
