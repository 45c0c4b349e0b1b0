//! Removing a task to the archive, and bringing it back.

use super::{Force, status, task};
use crate::model::change::{Edit, Scope, Seq};
use crate::model::id::TaskRef;
use crate::model::record::{ALIAS, Face, SPELLING, STATE};
use crate::model::state::{State, Status};
use crate::model::{Kind, Result, TaskId, merge};
use crate::store::{Reader, Stage, Tx};

/// Deletes the task's keys, marks it done unless it is cancelled, and archives it.
pub fn remove(tx: &mut Tx, id: TaskId, force: Force) -> Result<()> {
    let card = task::live(tx, id)?;
    let closed =
        if card.is_outstanding() { card.state.with_status(Status::Done, None) } else { card.state.clone() };
    tx.event("archived", format!("#{id} as {}", closed.status.name()));
    status::change(tx, &card, &State { archived: true, ..closed }, force)
}

pub fn remove_closed(tx: &mut Tx) -> Result<Vec<TaskId>> {
    let closed = tx.ids(&[Stage::Closed])?;
    closed.iter().try_for_each(|id| remove(tx, *id, Force::No))?;
    Ok(closed)
}

/// The commit that archived a task.
pub fn removal(reader: &Reader, id: TaskId) -> Result<Option<Seq>> {
    Ok(reader.stat(&Scope::Task(id).cell(STATE))?.map(|stat| stat.seq))
}

/// Undoes a removal: the status, the claim and the keys come back.
pub fn restore(tx: &mut Tx, id: TaskId) -> Result<()> {
    let card = task::find(tx, &TaskRef::Number(id))?;
    let Some(seq) = removal(tx, id)?.filter(|_| card.state.archived) else {
        return Err(
            Kind::Exists.because(format!("task {id} is not archived"), format!("find it at tasks/{id}"))
        );
    };
    tx.event("restored", format!("#{id}"));
    let earlier = |tx: &Tx, scope: Scope, name: &str| -> Result<Option<Vec<u8>>> {
        let cell = scope.cell(name);
        Ok(merge::value_before(&cell, &tx.steps(&cell)?, seq))
    };
    let before = tx.record(id)?;
    let mut after = before.clone();
    // A task that was imported closed has no earlier state to return to.
    let was_made_there = earlier(tx, Scope::Task(id), crate::model::record::UID)?.is_none();
    let state = match earlier(tx, Scope::Task(id), STATE)? {
        Some(json) => State::decode(&json),
        None if was_made_there => card.state.clone(),
        None => State::default(),
    };
    after.set_state(&State { archived: false, ..state });
    for face in [Face::Status, Face::Owner] {
        let cell = format!("{SPELLING}{}", face.name());
        after.set(&cell, earlier(tx, Scope::Task(id), &cell)?.and_then(|json| String::from_utf8(json).ok()));
    }
    // The alias stays with a task that has taken it since.
    if let Some(alias) = &card.alias
        && tx.aliased(alias)?.iter().any(|other| !other.state.archived)
    {
        after.set(ALIAS, None);
    }
    tx.apply_record(&before, &after)?;
    for key in tx.logged_names(Scope::Context, &crate::model::name::key_prefix(id))? {
        let cell = Scope::Context.cell(&key);
        if let Some(value) = earlier(tx, Scope::Context, &key)?
            && tx.stat(&cell)?.is_none()
        {
            tx.apply(&cell, Edit::Set(value))?;
        }
    }
    if after.state().holder.is_some() { tx.renew_lease(id) } else { Ok(()) }
}
