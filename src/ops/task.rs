//! Making and finding tasks, and their notes.

use super::{Mode, blank, numbers, warn_of_blanking};
use crate::model::change::{Address, Edit, Scope};
use crate::model::id::{self, TaskRef};
use crate::model::index_row::TaskIndexRow;
use crate::model::record::{ALIAS, NOTES, TaskFile, TaskRecord, UID};
use crate::model::state::State;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::store::{self, Reader, Tx};

/// Makes a task with this number, or with an unused number and this alias.
pub fn create(tx: &mut Tx, name: Option<&TaskRef>) -> Result<TaskId> {
    let (id, alias) = match name {
        Some(TaskRef::Number(id)) => (numbers::check_free(tx, *id)?, None),
        Some(TaskRef::Alias(alias)) => {
            if let Some(owner) = tx.aliased(alias)?.iter().find(|task| !task.state.archived) {
                let cause = format!("task {} already has the alias {alias}", owner.id);
                return Err(Kind::Exists.because(cause, "use that task, or choose another alias"));
            }
            (numbers::next(tx)?, Some(alias.clone()))
        }
        None => (numbers::next(tx)?, None),
    };
    tx.event("created", alias.as_ref().map_or_else(|| format!("#{id}"), |alias| format!("#{id} {alias}")));
    tx.apply_record(&TaskRecord::empty(id), &fresh(id, alias)?)?;
    Ok(id)
}

/// The record of a task that has just been made.
pub fn fresh(id: TaskId, alias: Option<String>) -> Result<TaskRecord> {
    let mut record = TaskRecord::empty(id);
    record.set(UID, Some(format!("{:016x}{:016x}", store::random()?, store::random()?)));
    record.set(ALIAS, alias);
    Ok(record)
}

/// The task that a number or an alias names. An alias means the task under `tasks/` that has it, or else
/// the latest archived one.
pub fn find(reader: &Reader, name: &TaskRef) -> Result<TaskIndexRow> {
    let found = match name {
        TaskRef::Number(id) => reader.task(*id)?,
        TaskRef::Alias(alias) => {
            let (mut archived, mut live): (Vec<TaskIndexRow>, Vec<TaskIndexRow>) =
                reader.aliased(alias)?.into_iter().partition(|task| task.state.archived);
            if live.len() > 1 {
                let all = id::numbers(&live.iter().map(|task| task.id).collect::<Vec<_>>());
                return Err(
                    Kind::Invalid.because(format!("the alias {alias} is ambiguous: {all}"), "use the number")
                );
            }
            live.pop().or_else(|| archived.pop())
        }
    };
    found.ok_or_else(|| missing(name))
}

/// The task that a user typed: `42`, `#42`, an alias, or `@alice` for her last claim.
pub fn lookup(reader: &Reader, written: &str) -> Result<TaskIndexRow> {
    let Some(name) = text::trim(written).strip_prefix('@') else {
        return find(reader, &TaskRef::parse(written)?);
    };
    let id = reader.last_claim(name)?.ok_or_else(|| {
        let cause = format!("{} has claimed nothing in this work tree", text::quote(name));
        Kind::NotFound.because(cause, "claim a task first")
    })?;
    find(reader, &TaskRef::Number(id))
}

fn missing(name: &TaskRef) -> Error {
    Kind::NotFound.because(format!("there is no task {name}"), "see the roster for those that exist")
}

/// A task that can be changed.
pub fn live(reader: &Reader, id: TaskId) -> Result<TaskIndexRow> {
    let task = find(reader, &TaskRef::Number(id))?;
    if task.state.archived {
        let fix = format!("bring it back with `mv archive/{id} tasks/` or `crumbfs restore {id}`");
        return Err(Kind::ReadOnly.because(format!("task {id} is archived"), fix));
    }
    Ok(task)
}

/// A task whose text and fields can be changed.
pub fn editable(reader: &Reader, id: TaskId) -> Result<TaskIndexRow> {
    if reader.late_edit == Some(id) { find(reader, &TaskRef::Number(id)) } else { live(reader, id) }
}

/// Changes a live task's record.
pub fn edit(tx: &mut Tx, id: TaskId, change: impl FnOnce(&Tx, &mut TaskRecord) -> Result<()>) -> Result<()> {
    editable(tx, id)?;
    let before = tx.record(id)?;
    let mut after = before.clone();
    change(tx, &mut after)?;
    tx.apply_record(&before, &after)
}

/// Stores a task's state, and checks no rule. A claim that ends here ends for its session too.
pub(super) fn set_state(tx: &mut Tx, id: TaskId, state: &State) -> Result<()> {
    if state.holder.is_none() {
        tx.delete_session_claim(id)?;
    }
    edit(tx, id, |_, record| {
        if record.state() != *state {
            record.set_state(state);
        }
        Ok(())
    })
}

/// Keeps a file as it was written, so that it reads back the same.
pub(super) fn keep_original_text(tx: &mut Tx, id: TaskId, task_file: TaskFile, written: &str) -> Result<()> {
    edit(tx, id, |_, record| {
        record.keep_original_text(task_file, written);
        Ok(())
    })
}

pub fn notes(id: TaskId) -> Address {
    Scope::Task(id).address(NOTES)
}

pub fn save_notes(tx: &mut Tx, id: TaskId, bytes: &[u8], mode: Mode) -> Result<()> {
    editable(tx, id)?;
    save_bytes(tx, &notes(id), bytes, mode, true)
}

/// Saves a file that is stored as written. If it is `guarded`, an empty save over existing content is
/// refused.
pub(super) fn save_bytes(
    tx: &mut Tx,
    address: &Address,
    bytes: &[u8],
    mode: Mode,
    guarded: bool,
) -> Result<()> {
    if bytes.is_empty() {
        match tx.stat(address)? {
            Some(_) if mode == Mode::Append => return Ok(()),
            Some(stat) if guarded && stat.size > 0 => return Err(blank(&address.to_string())),
            _ => {}
        }
    }
    if mode == Mode::Replace
        && text::is_blank(bytes)
        && tx.value(address)?.is_some_and(|old| !text::is_blank(&old))
    {
        warn_of_blanking(tx, address.to_string(), address.task())?;
    }
    let (verb, edit) = match mode {
        Mode::Replace => ("saved", Edit::Set(bytes.to_vec())),
        Mode::Append => ("appended", Edit::Append(bytes.to_vec())),
    };
    tx.event(verb, if mode == Mode::Append { format!("to {address}") } else { address.to_string() });
    tx.apply(address, edit)
}

pub(super) fn delete_bytes(tx: &mut Tx, address: &Address) -> Result<()> {
    if tx.stat(address)?.is_none() {
        return Err(Kind::NotFound
            .because(format!("there is no {address}"), "list its directory to see what there is"));
    }
    tx.event("removed", address.to_string());
    tx.apply(address, Edit::Delete)
}

pub fn delete_notes(tx: &mut Tx, id: TaskId) -> Result<()> {
    live(tx, id)?;
    delete_bytes(tx, &notes(id))
}
