//! Parents that close with their last child, and open again with it. They have `auto-close: true` in `task.md`.

use std::collections::HashSet;

use crate::model::graph::TaskSource;
use crate::model::history::change::{Edit, Scope};
use crate::model::proof::Proof;
use crate::model::task::definition;
use crate::model::task::record::{DEFINITION, TaskRecord};
use crate::model::task::state::{State, Status};
use crate::model::{Result, TaskId};
use crate::ops::{proof, task};
use crate::store::{Reader, Tx};

/// The status reason that marks an automatic closing. Only a parent with this reason reopens when a child
/// does.
const REASON: &str = "with its last task";

/// Brings this parent and its ancestors in step with their children. Returns those that changed.
pub fn follow_children(tx: &mut Tx, mut parent: Option<TaskId>) -> Result<HashSet<TaskId>> {
    let mut changed = HashSet::new();
    while let Some(id) = parent.filter(|id| !changed.contains(id)) {
        let Some(after) = in_step(tx, id)? else { break };
        let is_closed = after.state().status.is_closed();
        tx.has_closed_a_task |= is_closed;
        tx.event(if is_closed { "closed" } else { "reopened" }, format!("#{id}"));
        for key in tx.keys_of(id)?.into_iter().filter(|_| is_closed) {
            tx.apply(&Scope::Context.address(key), Edit::Delete)?;
        }
        tx.apply_record(&tx.record(id)?, &after)?;
        changed.insert(id);
        parent = after.index_row().parent;
    }
    Ok(changed)
}

/// The parent's record as its children say it should be, if that is a change.
pub fn in_step(reader: &Reader, id: TaskId) -> Result<Option<TaskRecord>> {
    let mut record = reader.record(id)?;
    if !definition::closes_with_children(record.get(DEFINITION).unwrap_or_default()) {
        return Ok(None);
    }
    let now = record.state();
    match status_of_children(reader, id)? {
        Some(Status::Open) if has_closed_by_itself(&now) => task::set_state_in(
            reader,
            &mut record,
            &State { archived: false, ..now.with_status(Status::Open, None) },
        )?,
        Some(status) if status.is_closed() && is_unattended(&now) => {
            let proof =
                if status == Status::Done { proof::unattended(reader, id)? } else { Some(Proof::default()) };
            let Some(proof) = proof else { return Ok(None) };
            record.set_state(&now.with_status(status, Some(REASON.to_owned())));
            proof::keep_in(&mut record, &proof);
        }
        _ => return Ok(None),
    }
    Ok(Some(record))
}

pub fn has_closed_by_itself(state: &State) -> bool {
    state.status.is_closed() && state.reason.as_deref() == Some(REASON)
}

/// A parent that someone holds, blocked or paused is theirs to close.
fn is_unattended(state: &State) -> bool {
    matches!(state.status, Status::Open | Status::InProgress) && state.holder.is_none()
}

/// Open while any child is outstanding, and cancelled if none was done. `None` with no children.
fn status_of_children(reader: &Reader, id: TaskId) -> Result<Option<Status>> {
    let mut all = None;
    // The last children are the likeliest to be outstanding.
    for child in reader.children(id)?.into_iter().rev() {
        match reader.task(child)?.map(|child| child.state.status) {
            Some(Status::Done) => all = Some(Status::Done),
            Some(Status::Cancelled) => all = all.or(Some(Status::Cancelled)),
            Some(_) => return Ok(Some(Status::Open)),
            None => {}
        }
    }
    Ok(all)
}
