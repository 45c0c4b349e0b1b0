//! Edits that were made in a form, on a task as it was shown a while ago.

use serde::Serialize;

use super::edit::save_over;
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::proof::criteria;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::record::TaskFile;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::{self, task};
use crate::store::Tx;
use crate::view::task::task_line::TaskLines;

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
    /// `None` while it has two versions. Both are then part of the description.
    pub fn title(&self) -> Option<String> {
        (!definition::has_title_conflict(&self.source))
            .then(|| definition::whole_title(&self.source).unwrap_or_default())
    }

    /// Always the end of the source.
    pub fn description(&self) -> &str {
        self.title().map_or(Document::parse(&self.source).body, |_| definition::description(&self.source))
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
        let (opened, title) = (&self.opened, text::trim(&self.title));
        let (head, old) = opened.source.split_at(opened.source.len() - opened.description().len());
        let head = match opened.title().filter(|old| text::trim(old) != title) {
            Some(_) if title.is_empty() => {
                return Err(Kind::Blank.because("a task needs a title", "say in a line what it is"));
            }
            Some(_) => definition::with_title(head, title),
            None => head.to_owned(),
        };
        // A browser changes the ends of lines.
        let (lines, newline) = (text::lines(self.description.trim_end()), text::newline_of(&opened.source));
        Ok(if text::lines(self.description.trim_end()).eq(text::lines(old.trim_end())) {
            head + old
        } else if old.is_empty() || self.description.trim().is_empty() {
            definition::with_description(&head, &self.description)
        } else {
            head + &text::join(lines, newline) + newline
        })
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
        ops::task::definition::edit(tx, id, changed)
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
