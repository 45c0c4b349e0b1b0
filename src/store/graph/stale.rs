//! The tasks that a transaction has changed, and whose rows in the queue are yet to follow.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::TaskId;
use crate::model::graph::standing::paused_until;
use crate::model::task::index_row::TaskIndexRow;

/// How far a change of a task can reach.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::store) enum Spread {
    /// Its standing is as it was, as after a claim.
    OwnRow,
    /// Its needs or its pause changed.
    Descendants,
    /// It closed, opened or moved. That matters to its parents, and to whatever needs it or its descendants.
    Neighbours,
}

#[derive(Default)]
pub(in crate::store) struct Stale {
    pub tasks: BTreeMap<TaskId, Spread>,
    pub parents: BTreeSet<TaskId>,
}

impl Stale {
    pub fn add(&mut self, id: TaskId, before: Option<&TaskIndexRow>, after: Option<&TaskIndexRow>) {
        let [before, after] = [before, after].map(|task| task.filter(|task| task.is_outstanding()));
        let reach = match (before, after) {
            (None, None) => Spread::OwnRow,
            (Some(before), Some(after)) if before.parent == after.parent => {
                let is_same = before.needs == after.needs && paused_until(before) == paused_until(after);
                if is_same { Spread::OwnRow } else { Spread::Descendants }
            }
            _ => {
                self.parents.extend([before, after].into_iter().filter_map(|task| task?.parent));
                Spread::Neighbours
            }
        };
        self.tasks.entry(id).and_modify(|known| *known = reach.max(*known)).or_insert(reach);
    }
}
