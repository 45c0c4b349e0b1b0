//! Tasks whose items have left their source.

use std::fmt;

use super::earlier::Earlier;
use crate::exchange::source::import_state;
use crate::model::definition::STATUS;
use crate::model::graph::{self, TaskSource};
use crate::model::state::{State, Status};
use crate::model::{Result, TaskId, id};
use crate::ops::{Force, archive, status};
use crate::store::Tx;

pub const DELETED: &str = "deleted at its source";
pub const ABSENT: &str = "absent from its source";

/// Whether an import cancelled the task, which so comes back with its item.
pub fn was_dropped(state: &State) -> bool {
    state.status == Status::Cancelled && matches!(state.reason.as_deref(), Some(DELETED | ABSENT))
}

/// A task is dropped only once, so one that somebody brought back stays.
pub fn may_drop(earlier: &Earlier) -> bool {
    earlier.task.is_outstanding() && earlier.state.parts.contains_key(STATUS)
}

/// Why a task was not dropped.
pub enum InUse {
    Held(String),
    Children(Vec<TaskId>),
}

impl fmt::Display for InUse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Held(name) => write!(f, "{name} holds it"),
            Self::Children(ids) => write!(f, "it has outstanding children: {}", id::numbers(ids)),
        }
    }
}

/// Cancels and archives a task. One that has just closed with its last child is only archived.
pub fn drop_task(tx: &mut Tx, id: TaskId, reason: &str) -> Result<Option<InUse>> {
    let before = tx.record(id)?;
    let children = graph::outstanding(&**tx, tx.children(id)?)?;
    match before.state().holder {
        Some(holder) => return Ok(Some(InUse::Held(holder.name))),
        None if !children.is_empty() => return Ok(Some(InUse::Children(children))),
        None if before.state().archived => return Ok(None),
        None => {}
    }
    let (mut after, mut state) = (before.clone(), import_state(&before).unwrap_or_default());
    state.parts.remove(STATUS);
    state.save_in(&mut after);
    tx.apply_record(&before, &after)?;
    if before.state().status != Status::Done {
        status::set(tx, id, Status::Cancelled, Some(reason.to_owned()), Force::Yes)?;
    }
    archive::remove(tx, id, Force::Yes).map(|()| None)
}
