//! Removing a task to the archive, and bringing it back.

use super::status;
use crate::model::history::change::{Address, Edit, Scope, Seq};
use crate::model::history::replay;
use crate::model::task::id::TaskRef;
use crate::model::task::record::{ORIGINAL_TEXT, STATE, TaskFile};
use crate::model::task::state::{State, Status};
use crate::model::{Kind, Result, TaskId};
use crate::ops::graph::parents;
use crate::ops::{Force, task};
use crate::store::{Reader, Stage, Tx};

/// Deletes the task's keys, marks it done unless it is cancelled, and archives it.
pub fn remove(tx: &mut Tx, id: TaskId, force: Force) -> Result<()> {
    let task = task::live(tx, id)?;
    let closed =
        if task.is_outstanding() { task.state.with_status(Status::Done, None) } else { task.state.clone() };
    tx.event("archived", format!("#{id} as {}", closed.status.name()));
    status::change(tx, &task, &State { archived: true, ..closed }, force)
}

pub fn remove_closed(tx: &mut Tx) -> Result<Vec<TaskId>> {
    let closed = tx.ids(&[Stage::Closed])?;
    closed.iter().try_for_each(|id| remove(tx, *id, Force::No))?;
    Ok(closed)
}

/// The commit that archived a task, or else that last changed its state.
pub fn removal(reader: &Reader, id: TaskId) -> Result<Option<Seq>> {
    Ok(reader.stat(&Scope::Task(id).address(STATE))?.map(|stat| stat.seq))
}

/// The value that a key had before commit `seq` closed its task. A save that was accepted before that, and
/// logged after it, counts: it is a save and a delete in one commit.
pub(in crate::ops) fn key_before_closing(
    reader: &Reader,
    key: &Address,
    seq: Seq,
) -> Result<Option<Vec<u8>>> {
    let edits = reader.logged_edits(key)?;
    Ok(match edits.as_slice() {
        [.., saved, deleted]
            if saved.seq >= seq && saved.seq == deleted.seq && deleted.edit == Edit::Delete =>
        {
            saved.edit.bytes().map(<[u8]>::to_vec)
        }
        _ => replay::value_before(key, &edits, seq),
    })
}

/// Undoes a removal: the status, the claim and the keys come back.
pub fn restore(tx: &mut Tx, id: TaskId) -> Result<()> {
    let task = task::find(tx, &TaskRef::Number(id))?;
    let Some(seq) = removal(tx, id)?.filter(|_| task.state.archived) else {
        return Err(
            Kind::Exists.because(format!("task {id} is not archived"), format!("find it at tasks/{id}"))
        );
    };
    tx.event("restored", format!("#{id}"));
    let earlier = |tx: &Tx, scope: Scope, name: &str| -> Result<Option<Vec<u8>>> {
        let name = scope.address(name);
        Ok(replay::value_before(&name, &tx.logged_edits(&name)?, seq))
    };
    let before = tx.record(id)?;
    let mut after = before.clone();
    // A task that was imported closed has no earlier state to return to.
    let was_created_archived = earlier(tx, Scope::Task(id), crate::model::task::record::UID)?.is_none();
    let state = match earlier(tx, Scope::Task(id), STATE)? {
        Some(json) => {
            after.set(STATE, String::from_utf8(json).ok());
            after.state()
        }
        None if was_created_archived => task.state.clone(),
        None => State::default(),
    };
    task::set_state_in(tx, &mut after, &State { archived: false, ..state })?;
    for task_file in [TaskFile::Status, TaskFile::Owner] {
        let name = format!("{ORIGINAL_TEXT}{}", task_file.name());
        after.set(&name, earlier(tx, Scope::Task(id), &name)?.and_then(|json| String::from_utf8(json).ok()));
    }
    tx.apply_record(&before, &after)?;
    parents::follow_children(tx, task.parent)?;
    restore_keys(tx, id, seq)?;
    task::restart_lease(tx, id)
}

/// Brings back the keys that this commit deleted as it closed the task, unless they have been written since.
pub fn restore_keys(tx: &mut Tx, id: TaskId, closing: Seq) -> Result<()> {
    for key in tx.logged_names(Scope::Context, &crate::model::task::name::key_prefix(id))? {
        let name = Scope::Context.address(&key);
        if let Some(value) = key_before_closing(tx, &name, closing)?
            && tx.stat(&name)?.is_none()
        {
            tx.apply(&name, Edit::Set(value))?;
        }
    }
    Ok(())
}
