//! Making and finding tasks, and their notes.

pub mod archive;
pub mod context;
pub mod definition;
pub mod numbers;
pub mod plan;
pub mod requests;
pub mod search;
pub mod status;

use serde_json::Value;

use super::run::attempt;
use super::{Mode, blank, warn_of_blanking};
use crate::model::claim::holder::is_same_name;
use crate::model::history::change::{Address, Edit, Scope};
use crate::model::task::id::{self, TaskRef};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::notes;
use crate::model::task::record::{ALIAS, NOTES, STATE, TaskFile, TaskRecord, UID};
use crate::model::task::state::{self, State};
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::store::{self, Reader, Tx};

/// Makes a task with this number, or with an unused number and this alias.
pub fn create(tx: &mut Tx, name: Option<&TaskRef>) -> Result<TaskId> {
    let (id, alias) = match name {
        Some(TaskRef::Number(id)) => (numbers::check_free(tx, *id)?, None),
        Some(name) => {
            let alias = free_alias(tx, name, None)?;
            (numbers::next(tx)?, Some(alias))
        }
        None => (numbers::next(tx)?, None),
    };
    tx.event("created", alias.as_ref().map_or_else(|| format!("#{id}"), |alias| format!("#{id} {alias}")));
    insert(tx, id, alias)?;
    Ok(id)
}

/// The alias, if it is one and no task but `own` has it.
fn free_alias(reader: &Reader, name: &TaskRef, own: Option<TaskId>) -> Result<String> {
    let TaskRef::Alias(alias) = name else {
        let fix = match name {
            TaskRef::ClaimOf(_) => {
                "such a name means an agent's latest claim. To reach any other task, use its number, which \
                 `crumbfs agents` shows. To make a task, use a word such as signing"
            }
            _ => "use a word such as signing",
        };
        return Err(Kind::Invalid.because(format!("{name} cannot be an alias"), fix));
    };
    match reader.aliased(alias)?.iter().find(|task| !task.state.archived && Some(task.id) != own) {
        Some(owner) => Err(Kind::Exists.because(
            format!("task {} already has the alias {alias}", owner.id),
            "use that task, or choose another alias",
        )),
        None => Ok(alias.clone()),
    }
}

/// A blank alias removes it.
pub fn set_alias(tx: &mut Tx, id: TaskId, written: &str) -> Result<()> {
    let name =
        Some(written).filter(|written| !text::trim(written).is_empty()).map(TaskRef::parse).transpose()?;
    let alias = name.map(|name| free_alias(tx, &name, Some(id))).transpose()?;
    tx.event("edited", format!("#{id}: alias"));
    edit(tx, id, |_, record| {
        record.set(ALIAS, alias);
        Ok(())
    })
}

/// Stores a new task, and checks neither its number nor its alias.
pub fn insert(tx: &mut Tx, id: TaskId, alias: Option<String>) -> Result<()> {
    let mut record = TaskRecord::empty(id);
    record.set(UID, Some(format!("{:016x}{:016x}", store::random()?, store::random()?)));
    record.set(ALIAS, alias);
    tx.apply_record(&TaskRecord::empty(id), &record)?;
    attempt::note_new_task(tx, id)
}

/// The task that has this name. An alias means the task under `tasks/` that has it, or else
/// the latest archived one.
pub fn find(reader: &Reader, name: &TaskRef) -> Result<TaskIndexRow> {
    let found = match name {
        TaskRef::Number(id) => reader.task(*id)?,
        TaskRef::ClaimOf(name) => Some(claim_of(reader, name)?),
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
    find(reader, &TaskRef::parse(written)?)
}

/// The task that an agent claimed last in this work tree. Failing that it is the one that the agent or session
/// holds anywhere, so that a lead can name it. An agent's own name never means a namesake's task.
fn claim_of(reader: &Reader, name: &str) -> Result<TaskIndexRow> {
    if let Some(id) = reader.last_claim(name)?
        && let Some(task) = reader.task(id)?
    {
        return Ok(task);
    }
    let is_own_name = reader.caller.name.as_ref().is_some_and(|own| is_same_name(own, name));
    let mut held = if is_own_name { Vec::new() } else { held_anywhere(reader, name)? };
    if held.len() > 1 {
        let all = id::numbers(&Vec::from_iter(held.iter().map(|task| task.id)));
        let cause = format!("@{name} is ambiguous: {}", text::shorten(&all, 200));
        return Err(Kind::Invalid.because(cause, "use the number"));
    }
    held.pop().ok_or_else(|| {
        let cause = format!("{} has claimed nothing in this work tree", text::quote(name));
        Kind::NotFound.because(cause, "claim a task first; `crumbfs agents` shows who holds what")
    })
}

/// The tasks whose holder or whose session has this name.
fn held_anywhere(reader: &Reader, name: &str) -> Result<Vec<TaskIndexRow>> {
    let mut held = Vec::new();
    reader.expect_all_claims()?;
    for task in reader.watched_tasks()? {
        let Some(holder) = &task.state.holder else { continue };
        let tied = reader.claim_row(task.id)?.and_then(|row| row.tied);
        if holder.is_named(name) || tied.is_some_and(|tied| is_same_name(&tied.session.name, name)) {
            held.push(task);
        }
    }
    Ok(held)
}

fn missing(name: &TaskRef) -> Error {
    Kind::NotFound.because(format!("there is no task {name}"), "check its number or its alias")
}

/// For a person who has typed a number that is also that of another item in the same plan, whose alias ends with it.
pub fn mix_up_of_numbers(reader: &Reader, typed: &str, id: TaskId) -> Result<Option<Error>> {
    if reader.caller.is_agent() || typed != id.to_string() {
        return Ok(None);
    }
    let alias = reader.task(id)?.and_then(|task| task.alias).unwrap_or_default();
    let Some((plan, item)) =
        alias.rsplit_once('-').filter(|(_, item)| TaskId::from_canonical(item).is_some())
    else {
        return Ok(None);
    };
    let other = reader
        .aliased(&format!("{plan}-{id}"))?
        .into_iter()
        .find(|other| other.id != id && other.is_outstanding());
    Ok(other.map(|other| {
        Kind::Invalid.because(
            format!("#{id} is {alias}, which is item {item} of its plan. Item {id} is #{}", other.id),
            format!("if you meant that, run `crumbfs undo`, and name it as {plan}-{id}"),
        )
    }))
}

/// A task that can be changed.
pub fn live(reader: &Reader, id: TaskId) -> Result<TaskIndexRow> {
    let task = find(reader, &TaskRef::Number(id))?;
    if task.state.archived {
        let fix = format!(
            "bring it back with `crumbfs restore {id}`, or in the mount with `mv archive/{id} tasks/`"
        );
        let fix = reader.caller.advice(fix, "bring it back with Open, on its page");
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

/// Stores a task's state, and checks no rule.
pub(super) fn set_state(tx: &mut Tx, id: TaskId, state: &State) -> Result<()> {
    edit(tx, id, |_, record| {
        if record.state() != *state {
            record.set_state(state);
        }
        Ok(())
    })
}

/// The same, and sets or removes one [detail](state::detail) of it.
pub(super) fn set_state_with(
    tx: &mut Tx,
    id: TaskId,
    state: &State,
    key: &str,
    detail: Option<Value>,
) -> Result<()> {
    edit(tx, id, |_, record| {
        record.set_state(state);
        record.set(STATE, Some(state::with_detail(record.get(STATE).unwrap_or_default(), key, detail)));
        Ok(())
    })
}

/// For a task whose claim, if it has one, has just come back or no longer waits on a person.
pub(super) fn restart_lease(tx: &mut Tx, id: TaskId) -> Result<()> {
    match tx.task(id)?.and_then(|task| task.state.holder) {
        Some(holder) => tx.renew_lease(id, &holder),
        None => Ok(()),
    }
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

/// Adds a note on a line of its own.
pub fn add_note(tx: &mut Tx, id: TaskId, note: &str) -> Result<()> {
    save_notes(tx, id, &on_own_line(tx, id, note)?, Mode::Append)
}

/// The same with the caller's name and the time. The caller gives the log its line.
pub(super) fn add_signed_note(tx: &mut Tx, id: TaskId, note: &str) -> Result<()> {
    let note = on_own_line(tx, id, &notes::signed(tx.caller.author_name(), tx.now, note))?;
    tx.apply(&notes(id), Edit::Append(note))
}

/// The bytes to append, so that a note begins and ends a line.
pub fn on_own_line(reader: &Reader, id: TaskId, note: &str) -> Result<Vec<u8>> {
    let is_unended =
        reader.value(&notes(id))?.is_some_and(|notes| notes.last().is_some_and(|last| *last != b'\n'));
    Ok(format!("{}{}", if is_unended && !note.is_empty() { "\n" } else { "" }, text::ended(note))
        .into_bytes())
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

/// Gives a record a state that may take it out of the archive. Its alias stays with a task that has taken it since.
pub fn set_state_in(reader: &Reader, record: &mut TaskRecord, state: &State) -> Result<()> {
    if let Some(alias) = record.get(ALIAS).filter(|_| !state.archived)
        && reader.aliased(alias)?.iter().any(|other| other.id != record.id && !other.state.archived)
    {
        record.set(ALIAS, None);
    }
    record.set_state(state);
    Ok(())
}
