//! Saving a task's definition and its fields.

use super::status;
use crate::model::error::optional;
use crate::model::task::definition::{self, FrontMatter};
use crate::model::task::field::Field;
use crate::model::task::id::TaskRef;
use crate::model::task::record::{DEFINITION, TaskFile, TaskRecord};
use crate::model::{self, Error, Kind, Result, TaskId, limits, text};
use crate::ops::graph::{links, parents};
use crate::ops::proof::verify;
use crate::ops::run::attempt;
use crate::ops::{Force, Mode, blank, task, warn_of_blanking};
use crate::store::{Reader, Tx};

pub fn save_definition(tx: &mut Tx, id: TaskId, bytes: &[u8], mode: Mode) -> Result<()> {
    task::editable(tx, id)?;
    let shown = tx.record(id)?.file(TaskFile::Definition).unwrap_or_default();
    let source = match (mode, text::utf8(bytes)?) {
        (Mode::Replace, "") if !shown.is_empty() => return Err(blank("task.md")),
        (Mode::Replace, written) => written.to_owned(),
        (Mode::Append, written) => format!("{shown}{written}"),
    };
    limits::check_size(source.len() as u64)?;
    if text::trim(&source).is_empty() && !text::trim(&shown).is_empty()
        || definition::title(&source).is_none() && definition::title(&shown).is_some()
    {
        warn_of_blanking(tx, format!("tasks/{id}/{DEFINITION}"), Some(id))?;
    }
    tx.event("saved", format!("tasks/{id}/task.md"));
    store_definition(tx, id, &source, &shown)
}

/// Stores `source` in place of the text that is `shown`, and applies what differs in their front matter.
fn store_definition(tx: &mut Tx, id: TaskId, source: &str, shown: &str) -> Result<()> {
    let mut source = definition::resolve_dates(source, shown, &tx.calendar());
    if model::proof::verify::command(&source) != model::proof::verify::command(shown) {
        attempt::note_new_test(tx, &task::editable(tx, id)?)?;
    }
    verify::trust_if_new(tx, &source, shown)?;
    if let Some(FrontMatter { fields, blocks, status, due_error }) =
        definition::parse_changes(&source, shown, tx.zone())?
    {
        if let Some(error) = due_error {
            let cause = format!("{}, so it is kept as text and due is not set", error.cause);
            warn(tx, id, Error { cause, ..error })?;
        }
        let with_claims = Vec::from_iter(
            fields.iter().filter(|(field, items)| names_a_claim(**field, items)).map(|(field, _)| *field),
        );
        set_fields(tx, id, fields)?;
        for field in with_claims {
            source = definition::with_items(&source, field, tx.record(id)?.field(field));
        }
        if let Some((old, new)) = blocks {
            set_blocks(tx, id, &old, &new)?;
        }
        let state = task::editable(tx, id)?.state;
        if let Some((status, reason)) =
            status.filter(|(status, reason)| (*status, reason) != (state.status, &state.shown_reason()))
        {
            // Closing the task checks the criteria in its new text.
            task::keep_original_text(tx, id, TaskFile::Definition, &source)?;
            status::set(tx, id, status, reason, Force::No)?;
        }
    }
    task::keep_original_text(tx, id, TaskFile::Definition, &source)
}

/// `@alice` means another task after her next claim. So its number is kept, and not what was written.
fn names_a_claim(field: Field, items: &[String]) -> bool {
    field.is_link() && items.iter().any(|item| item.starts_with('@'))
}

/// Makes the tasks in a `blocks:` line need this one, and frees those that were taken off the line. The line
/// may hold any text, so an item that cannot be linked gives only a warning.
fn set_blocks(tx: &mut Tx, id: TaskId, old: &str, new: &str) -> Result<()> {
    let link = |tx: &mut Tx, item: &str, is_wanted: bool| {
        let other = task::find(tx, &TaskRef::parse(item)?)?;
        let needs = other.needs.iter().filter(|need| **need != id).chain(is_wanted.then_some(&id));
        set_fields(tx, other.id, [(Field::Needs, needs.map(TaskId::to_string).collect())])
    };
    let wanted = Field::Needs.parse_absolute(new, tx.zone());
    let mut dropped = Field::Needs.parse_absolute(old, tx.zone()).unwrap_or_default();
    dropped.retain(|item| wanted.as_ref().is_ok_and(|wanted| !wanted.contains(item)));
    for item in dropped {
        // A task that is archived or missing has no link to take away.
        let _ = tx.attempt(|tx| link(tx, &item, false), Result::is_ok)?;
    }
    let mut refusals = Vec::new();
    match wanted {
        Err(error) => refusals.push(error),
        Ok(items) => {
            for item in items {
                refusals.extend(tx.attempt(|tx| link(tx, &item, true), Result::is_ok)?.err());
            }
        }
    }
    refusals.into_iter().try_for_each(|error| match error.kind.is_system_failure() {
        true => Err(error),
        false => {
            warn(tx, id, Error { cause: format!("{}, so blocks makes no link there", error.cause), ..error })
        }
    })
}

/// Appending adds to a list, and replaces a single value.
pub fn save_field(tx: &mut Tx, id: TaskId, field: Field, bytes: &[u8], mode: Mode) -> Result<()> {
    let empties = text::is_blank(bytes) && (mode == Mode::Replace || !field.is_list() && !bytes.is_empty());
    if empties && !tx.record(id)?.field(field).is_empty() {
        warn_of_blanking(tx, format!("tasks/{id}/{}", field.name()), Some(id))?;
    }
    store_field(tx, id, field, text::utf8(bytes)?, mode)
}

pub fn clear_field(tx: &mut Tx, id: TaskId, field: Field) -> Result<()> {
    store_field(tx, id, field, "", Mode::Replace)
}

fn store_field(tx: &mut Tx, id: TaskId, field: Field, written: &str, mode: Mode) -> Result<()> {
    let mut written = field.resolve_date(written, &tx.calendar()).unwrap_or_else(|| written.to_owned());
    let mut items = field.parse_absolute(&written, tx.zone())?;
    if mode == Mode::Append && (field.is_list() || written.is_empty()) {
        let record = tx.record(id)?;
        let shown = record.file(TaskFile::Field(field)).unwrap_or_default();
        written = if written.is_empty() { shown } else { text::ended(&shown) + &written };
        items.extend(record.field(field));
    }
    tx.event(if items.is_empty() { "cleared" } else { "saved" }, format!("tasks/{id}/{}", field.name()));
    let keeps_text = !names_a_claim(field, &items);
    let clears_due = field == Field::Due && items.is_empty() && tx.record(id)?.has(TaskFile::Field(field));
    set_fields(tx, id, [(field, items)])?;
    if clears_due {
        drop_due_text(tx, id)?;
    }
    if keeps_text { task::keep_original_text(tx, id, TaskFile::Field(field), &written) } else { Ok(()) }
}

/// Keeps text that is no date as the `due` line. It never replaces a date.
pub fn keep_due_text(tx: &mut Tx, id: TaskId, written: &str, error: Error) -> Result<()> {
    if tx.record(id)?.has(TaskFile::Field(Field::Due)) {
        let cause = format!("{}, so due keeps its value", error.cause);
        return warn(tx, id, Error { cause, ..error });
    }
    rewrite(tx, id, |source| definition::with_unparsed(source, Field::Due, Some(written)))
}

/// A `due` line that is only text outlasts the field, so it has to be taken out.
fn drop_due_text(tx: &mut Tx, id: TaskId) -> Result<()> {
    let shown = tx.record(id)?.file(TaskFile::Definition).unwrap_or_default();
    if !definition::has_entry(&shown, Field::Due.name()) {
        return Ok(());
    }
    store_definition(tx, id, &definition::with_unparsed(&shown, Field::Due, None), &shown)
}

/// Saves the file `verify`.
pub fn save_command(tx: &mut Tx, id: TaskId, bytes: &[u8], mode: Mode) -> Result<()> {
    task::editable(tx, id)?;
    let shown = tx.record(id)?.file(TaskFile::Verify).unwrap_or_default();
    let command = text::join(text::lines(text::trim(text::utf8(bytes)?.trim_start_matches(text::BOM))), "\n");
    match mode {
        Mode::Append if command.is_empty() => Ok(()),
        // A later line can hide a failure of an earlier one, and its writer would vouch for a command unseen.
        Mode::Append if !shown.is_empty() => Err(Kind::Invalid.because(
            "verify holds one command, so nothing can be appended to it",
            "save the whole command, such as `make test && make lint`",
        )),
        // The line may be a list or a block, which then stays as it was written.
        _ if command == text::trim(&shown) => Ok(()),
        _ if command.is_empty() => Err(blank("verify")),
        _ => store_command(tx, id, &command),
    }
}

pub fn clear_command(tx: &mut Tx, id: TaskId) -> Result<()> {
    store_command(tx, id, "")
}

fn store_command(tx: &mut Tx, id: TaskId, command: &str) -> Result<()> {
    let shown = tx.record(id)?.file(TaskFile::Definition).unwrap_or_default();
    let source = model::proof::verify::with_command(&shown, command);
    limits::check_size(source.len() as u64)?;
    tx.event(if command.is_empty() { "cleared" } else { "saved" }, format!("tasks/{id}/verify"));
    store_definition(tx, id, &source, &shown)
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
    let clears_due = fields.contains(&(Field::Due, Vec::new()));
    set_fields(tx, id, fields)?;
    if clears_due { drop_due_text(tx, id) } else { Ok(()) }
}

/// Sets fields from parsed items. A link must name a task, and must not leave tasks waiting on each other.
pub fn set_fields(
    tx: &mut Tx,
    id: TaskId,
    fields: impl IntoIterator<Item = (Field, Vec<String>)>,
) -> Result<()> {
    let before = task::editable(tx, id)?;
    let stored = tx.record(id)?;
    let mut record = stored.clone();
    for (field, mut items) in fields {
        if field.is_link() {
            items = items.iter().map(|item| target(tx, &stored, field, item)).collect::<Result<_>>()?;
        }
        record.set_field(field, &items);
    }
    let after = record.index_row();
    links::refusing_loops(tx, &before, &after, |tx| tx.apply_record(&stored, &record))?;
    for parent in [before.parent, after.parent].into_iter().filter(|_| before.parent != after.parent) {
        parents::follow_children(tx, parent)?;
    }
    Ok(())
}

pub fn warn(tx: &mut Tx, id: TaskId, warning: Error) -> Result<()> {
    tx.warn(format!("tasks/{id}/{DEFINITION}"), Some(id), warning)
}

/// The number of the task that a link names. An existing link keeps its task even if another task has since
/// taken the alias.
fn target(reader: &Reader, record: &TaskRecord, field: Field, item: &str) -> Result<String> {
    let (name, linked) = (TaskRef::parse(item)?, record.links(field));
    let candidates = match &name {
        TaskRef::Number(id) => vec![*id],
        TaskRef::ClaimOf(_) => vec![task::find(reader, &name)?.id],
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
