//! Tasks whose items have left their source.

use std::collections::HashSet;
use std::fmt;

use super::earlier::Earlier;
use crate::exchange::import::report::ImportReport;
use crate::exchange::source::import_state;
use crate::model::graph::TaskSource;
use crate::model::request::Awaits;
use crate::model::task::definition::STATUS;
use crate::model::task::id;
use crate::model::task::state::{State, Status};
use crate::model::{Result, TaskId, text};
use crate::ops::Force;
use crate::ops::task::{archive, status};
use crate::store::Tx;

const DELETED: &str = "deleted at its source";
const ABSENT: &str = "absent from its source";

/// Whether an import cancelled the task. If so, it comes back when its item returns to the source.
pub fn was_dropped(state: &State) -> bool {
    state.status == Status::Cancelled && matches!(state.reason.as_deref(), Some(DELETED | ABSENT))
}

/// What it means that an item is not in a source.
#[derive(Default)]
pub struct Absence<'a> {
    /// The ids of the items that the source marks as deleted.
    pub deleted: &'a [String],
    /// Whether its program deletes what is finished.
    pub is_expected: bool,
    pub is_older: bool,
    pub prune: bool,
}

impl Absence<'_> {
    pub fn drop_or_report(&self, tx: &mut Tx, tasks: &[&Earlier], report: &mut ImportReport) -> Result<()> {
        let deleted: HashSet<String> = self.deleted.iter().map(|id| id.to_lowercase()).collect();
        let mut absent = Vec::new();
        // Children usually have the higher numbers, and must go first.
        for earlier in tasks.iter().rev().filter(|earlier| may_drop(earlier)) {
            let (id, is_deleted) = (earlier.task.id, deleted.contains(&earlier.details.id.to_lowercase()));
            if !is_deleted && self.is_expected {
                continue;
            }
            if self.is_older || !is_deleted && !self.prune {
                absent.extend(tx.task(id)?.filter(|task| task.is_outstanding()).map(|task| task.id));
                continue;
            }
            let reason = if is_deleted { DELETED } else { ABSENT };
            match drop_task(tx, id, reason)? {
                Some(in_use) => {
                    report.warn(format_args!("#{id}"), format_args!("it is {reason}, but stays: {in_use}"))
                }
                None if is_deleted => report.updated += 1,
                None => report.pruned += 1,
            }
        }
        absent.reverse();
        if !absent.is_empty() {
            let tasks = text::shorten(&id::numbers(&absent), 300).into_owned();
            report.warnings.push(match self.is_older {
                true => format!("not in this file, and left alone because it is an older one: {tasks}"),
                false => {
                    format!("no longer in the source: {tasks}; import again with --prune to cancel them")
                }
            });
        }
        report.absent.extend(absent);
        Ok(())
    }
}

/// A task is dropped only once, so one that somebody brought back stays. [`drop_task`] removes its `STATUS` part.
fn may_drop(earlier: &Earlier) -> bool {
    earlier.task.is_outstanding() && earlier.state.parts.contains_key(STATUS)
}

/// Why a task was not dropped.
enum InUse {
    Held(String),
    Awaits(Awaits),
    Children(Vec<TaskId>),
}

impl fmt::Display for InUse {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Held(name) => write!(f, "{name} holds it"),
            Self::Awaits(awaits) => write!(f, "it {}", awaits.phrase()),
            Self::Children(ids) => write!(f, "it has outstanding children: {}", id::numbers(ids)),
        }
    }
}

/// Cancels and archives a task. One that has just closed with its last child is only archived.
fn drop_task(tx: &mut Tx, id: TaskId, reason: &str) -> Result<Option<InUse>> {
    let before = tx.record(id)?;
    let children = tx.outstanding_children(id)?;
    if let Some(request) = tx.request(&before.index_row())? {
        return Ok(Some(InUse::Awaits(request.awaits)));
    }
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
