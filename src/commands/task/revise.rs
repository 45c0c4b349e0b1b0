//! Edits that were made in a form, on a task as it was shown a while ago.

use serde::Serialize;

use super::edit::save_over;
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::merging::definition_merge::merge_items;
use crate::model::proof::criteria;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::record::{TaskFile, TaskRecord};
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

    pub fn description(&self) -> &str {
        description_in(&self.source)
    }
}

impl Command for OpenTask {
    type Output = OpenedTask;

    fn run(self, runner: &Runner) -> Result<OpenedTask> {
        runner.read(|reader| {
            let id = task::live(reader, task::lookup(reader, &self.task)?.id)?.id;
            let record = reader.record(id)?;
            let fields = Field::all().map(|field| record.field(field).join(", ")).collect();
            Ok(OpenedTask { id, source: source_of(&record), fields })
        })
    }
}

/// One input of a form.
pub struct FormValue {
    /// As the form was opened.
    pub was: String,
    /// Someone else's value, which the writer has been shown as a conflict.
    pub shown: Option<String>,
    pub written: String,
}

impl FormValue {
    fn is_changed(&self) -> bool {
        text::trim(&self.was) != text::trim(&self.written)
    }

    fn knows_of(&self, current: &str) -> bool {
        [&self.was, &self.written]
            .into_iter()
            .chain(&self.shown)
            .any(|own| text::trim(own) == text::trim(current))
    }
}

/// Changes only what its writer has changed. The description is merged by line, and a list by item. If someone else
/// has given any other value another value, nothing is saved.
pub struct ReviseTask {
    pub id: TaskId,
    /// Its `task.md`, as it was opened.
    pub source: String,
    pub title: FormValue,
    pub description: String,
    /// One for each of [`Field::all`].
    pub fields: Vec<FormValue>,
}

/// A value that both the writer and someone else have changed.
#[derive(Serialize)]
pub struct EditConflict {
    /// `title`, or a field's name.
    pub name: &'static str,
    pub theirs: String,
    pub yours: String,
}

impl EditConflict {
    fn new(name: &'static str, theirs: String, value: &FormValue) -> Self {
        Self { name, theirs, yours: text::trim(&value.written).to_owned() }
    }
}

impl ReviseTask {
    /// The opened source with the new description.
    fn revised_source(&self) -> String {
        let old = description_in(&self.source);
        let head = &self.source[..self.source.len() - old.len()];
        // A browser changes the ends of lines.
        let lines = || text::lines(self.description.trim_end());
        let newline = text::newline_of(&self.source);
        if lines().eq(text::lines(old.trim_end())) {
            self.source.clone()
        } else if old.is_empty() || self.description.trim().is_empty() {
            definition::with_description(head, &self.description)
        } else {
            format!("{head}{}{newline}", text::join(lines(), newline))
        }
    }

    fn title_conflict(&self, record: &TaskRecord) -> Result<Option<EditConflict>> {
        if !self.title.is_changed() {
            return Ok(None);
        }
        if text::trim(&self.title.written).is_empty() {
            return Err(Kind::Blank.because("a task needs a title", "say in a line what it is"));
        }
        let current = definition::whole_title(&source_of(record)).unwrap_or_default();
        Ok((!self.title.knows_of(&current)).then(|| EditConflict::new("title", current, &self.title)))
    }

    fn apply(&self, tx: &mut Tx) -> Result<Vec<EditConflict>> {
        let id = task::live(tx, self.id)?.id;
        let record = tx.record(id)?;
        let mut conflicts = Vec::from_iter(self.title_conflict(&record)?);
        let mut changed = Vec::new();
        for (field, value) in Field::all().zip(&self.fields).filter(|(_, value)| value.is_changed()) {
            let current = record.field(field);
            let mut items = field.parse(&value.written, &tx.calendar())?;
            if field.is_list() {
                items = merge_items(&field.parse(&value.was, &tx.calendar())?, &items, &current);
            } else if !value.knows_of(&current.join(", ")) && current != items {
                conflicts.push(EditConflict::new(field.name(), current.join(", "), value));
            }
            changed.push((field, items));
        }
        if !conflicts.is_empty() {
            return Ok(conflicts);
        }
        save_over(tx, id, self.source.as_bytes(), self.revised_source().as_bytes())?;
        if self.title.is_changed() {
            let merged = source_of(&tx.record(id)?);
            let renamed = definition::with_title(&merged, text::trim(&self.title.written));
            save_over(tx, id, merged.as_bytes(), renamed.as_bytes())?;
        }
        ops::task::definition::edit(tx, id, changed).map(|()| Vec::new())
    }
}

impl Command for ReviseTask {
    /// Empty if it is saved.
    type Output = Vec<EditConflict>;

    fn run(self, runner: &Runner) -> Result<Vec<EditConflict>> {
        let draft =
            || Some(self.revised_source()).filter(|source| *source != self.source).unwrap_or_default();
        let target = || [Target::path(format!("tasks/{}/task.md", self.id)).keeping(draft())];
        runner.write(WriteKind::Durable, |tx| self.apply(tx), target)
    }
}

fn source_of(record: &TaskRecord) -> String {
    record.file(TaskFile::Definition).unwrap_or_default()
}

/// Always the end of the source. While the title has two versions, both are part of it.
fn description_in(source: &str) -> &str {
    if definition::has_title_conflict(source) {
        Document::parse(source).body
    } else {
        definition::description(source)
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
            let source = source_of(&tx.record(id)?);
            let changed = criteria::set(&source, self.number, &self.wording, self.is_ticked)?;
            save_over(tx, id, source.as_bytes(), changed.as_bytes())
        };
        runner.write_each(WriteKind::Durable, std::slice::from_ref(&self.task), set, |dir| {
            [Target::path(format!("{dir}/task.md"))]
        })
    }
}
