//! Saving a task's definition and its fields.

use super::{Force, Mode, blank, status, task};
use crate::model::definition::{self, FrontMatter};
use crate::model::error::optional;
use crate::model::field::Field;
use crate::model::graph;
use crate::model::id::TaskRef;
use crate::model::record::{DEFINITION, TaskFile, TaskRecord};
use crate::model::{Error, Kind, Result, TaskId, limits, text};
use crate::store::{Reader, Tx};

pub fn save_definition(tx: &mut Tx, id: TaskId, bytes: &[u8], mode: Mode) -> Result<()> {
    task::live(tx, id)?;
    let shown = tx.record(id)?.file(TaskFile::Definition).unwrap_or_default();
    let source = match (mode, text::utf8(bytes)?) {
        (Mode::Replace, "") if !shown.is_empty() => return Err(blank("task.md")),
        (Mode::Replace, written) => written.to_owned(),
        (Mode::Append, written) => format!("{shown}{written}"),
    };
    limits::check_size(source.len() as u64)?;
    let source = definition::resolve_dates(&source, &shown, &tx.calendar());
    tx.event("saved", format!("tasks/{id}/task.md"));
    if let Some(FrontMatter { mut fields, status, unparsed }) = definition::parse(&source, tx.zone())? {
        for (field, error) in unparsed {
            // A line that the writer left alone has been reported already.
            if definition::entries_of(&source, field) != definition::entries_of(&shown, field) {
                let cause = format!("{}, so it is kept as text and {} is not set", error.cause, field.name());
                warn(tx, id, Error { cause, ..error })?;
            }
        }
        // Deleting a line clears its field. A field that had no line in the file is kept, because the writer
        // never saw it.
        for field in Field::all().filter(|field| definition::has_entry(&shown, field.name())) {
            fields.entry(field).or_default();
        }
        set_fields(tx, id, fields)?;
        let state = task::live(tx, id)?.state;
        if let Some((status, reason)) =
            status.filter(|(status, reason)| (*status, reason) != (state.status, &state.shown_reason()))
        {
            status::set(tx, id, status, reason, Force::No)?;
        }
    }
    task::keep_original_text(tx, id, TaskFile::Definition, &source)
}

/// Appending adds to a list, and replaces a single value.
pub fn save_field(tx: &mut Tx, id: TaskId, field: Field, bytes: &[u8], mode: Mode) -> Result<()> {
    let written = text::utf8(bytes)?;
    let mut written = field.resolve_date(written, &tx.calendar()).unwrap_or_else(|| written.to_owned());
    let mut items = field.parse_absolute(&written, tx.zone())?;
    if mode == Mode::Append && (field.is_list() || written.is_empty()) {
        let record = tx.record(id)?;
        let shown = record.file(TaskFile::Field(field)).unwrap_or_default();
        written = if written.is_empty() { shown } else { text::ended(&shown) + &written };
        items.extend(record.field(field));
    }
    tx.event(if items.is_empty() { "cleared" } else { "saved" }, format!("tasks/{id}/{}", field.name()));
    set_fields(tx, id, [(field, items)])?;
    task::keep_original_text(tx, id, TaskFile::Field(field), &written)
}

/// Saves `task.md` after changing its text, such as its title.
pub fn rewrite(tx: &mut Tx, id: TaskId, change: impl FnOnce(&str) -> String) -> Result<()> {
    let source = change(&tx.record(id)?.file(TaskFile::Definition).unwrap_or_default());
    save_definition(tx, id, source.as_bytes(), Mode::Replace)
}

pub fn edit(tx: &mut Tx, id: TaskId, fields: Vec<(Field, Vec<String>)>) -> Result<()> {
    if fields.is_empty() {
        return task::live(tx, id).map(drop);
    }
    tx.event("edited", format!("#{id}: {}", text::join(fields.iter().map(|(field, _)| field.name()), ", ")));
    set_fields(tx, id, fields)
}

/// Sets fields from parsed items. A link must name a task, and must not leave tasks waiting on each other.
pub fn set_fields(
    tx: &mut Tx,
    id: TaskId,
    fields: impl IntoIterator<Item = (Field, Vec<String>)>,
) -> Result<()> {
    let before = task::live(tx, id)?;
    let stored = tx.record(id)?;
    let mut record = stored.clone();
    for (field, mut items) in fields {
        if field.is_link() {
            items = items.iter().map(|item| target(tx, &stored, field, item)).collect::<Result<_>>()?;
        }
        if field.is_added() && tx.is_index_outdated()? && !items.is_empty() && stored.field(field) != items {
            let cause =
                format!("{} is set, but older releases of crumbfs can drop it from lists", field.name());
            // It stays out of `errors`, where the old format could only list it as a refusal.
            tx.warnings.push(Kind::Unavailable.because(cause, "run `crumbfs upgrade`"));
        }
        record.set_field(field, &items);
    }
    let after = record.index_row();
    let may_loop =
        after.parent != before.parent || after.needs.iter().any(|need| !before.needs.contains(need));
    // An import or a merge may already have made a loop. That must not block the edits that fix it.
    let must_check = may_loop
        && (after.parent.is_some() || is_awaited(tx, id)?)
        && graph::loop_through(&**tx, id)?.is_none();
    tx.apply_record(&stored, &record)?;
    match if must_check { graph::loop_through(&**tx, id)? } else { None } {
        Some(members) => Err(Kind::Loop.because(
            format!("tasks would wait on each other: {}", graph::describe_loop(&members)),
            "drop one of these links, or use related; a parent already waits for its children",
        )),
        None => Ok(()),
    }
}

pub fn warn(tx: &mut Tx, id: TaskId, warning: Error) -> Result<()> {
    tx.warn(format!("tasks/{id}/{DEFINITION}"), Some(id), warning)
}

/// Whether any task needs this one, or is its child. If not, and it has no parent, it cannot be in a loop,
/// however long its own chain of needs is.
fn is_awaited(reader: &Reader, id: TaskId) -> Result<bool> {
    Ok(!reader.linking_to(id, Field::Needs)?.is_empty() || !reader.linking_to(id, Field::Parent)?.is_empty())
}

/// The number of the task that a link names. An existing link keeps its task even if another task has since
/// taken the alias.
fn target(reader: &Reader, record: &TaskRecord, field: Field, item: &str) -> Result<String> {
    let (name, linked) = (TaskRef::parse(item)?, record.links(field));
    let candidates = match &name {
        TaskRef::Number(id) => vec![*id],
        TaskRef::Alias(alias) => reader.aliased(alias)?.iter().map(|task| task.id).collect(),
    };
    if let Some(known) = candidates.iter().find(|id| linked.contains(id)) {
        return Ok(known.to_string());
    }
    match optional(task::find(reader, &name))? {
        None => Err(Kind::Invalid.because(
            format!("{} names {name}, and there is no such task", field.name()),
            "make that task first",
        )),
        Some(task) if task.id == record.id => Err(Kind::Loop
            .because(format!("{} of task {} names the task itself", field.name(), task.id), "name another")),
        Some(task) => Ok(task.id.to_string()),
    }
}
