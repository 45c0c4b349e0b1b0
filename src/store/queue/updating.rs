//! Bringing the queue in step with the tasks that a transaction has changed. That happens once, at its end, or
//! before it reads the queue.

use std::collections::{BTreeSet, HashSet};

use super::row::{QueueRow, Totals, queue_columns};
use crate::model::field::Field;
use crate::model::graph::{Graph, TaskSource};
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::store::driver::params;
use crate::store::stale::{Reach, Stale};
use crate::store::{Reader, Stage, Tx};

/// The stored totals are as they will be once every deferral has run out.
const IN_THE_END: Time = Time::NEVER;

impl Reader<'_> {
    pub(in crate::store) fn update_queue(&self) -> Result<()> {
        let stale = self.stale.take();
        if stale.tasks.is_empty() || !self.versions()?.has_queue() {
            return Ok(());
        }
        let (mut due, mut done) = (self.reached_by(&stale)?, HashSet::new());
        let (graph, mut change) = (Graph::new(self), Totals::default());
        while let Some(id) = due.pop_first() {
            done.insert(id);
            let (old, task) = (self.queue_row(id)?, self.task(id)?.filter(|task| task.is_outstanding()));
            let new = task.map(|task| graph.standing(&task).map(|standing| QueueRow::new(&task, standing)));
            let new = new.transpose()?;
            let below = new.and_then(|row| row.standing.below);
            if below.is_some() && below != old.and_then(|row| row.standing.below) {
                due.extend(self.outstanding_children(id)?.into_iter().filter(|child| !done.contains(child)));
            }
            self.replace_row(id, old, new, &mut change)?;
        }
        for id in stale.tasks.into_keys().filter(|id| !done.contains(id)) {
            if let Some(task) = self.task(id)?.filter(|task| task.is_outstanding()) {
                let old = self.queue_row(id)?;
                let standing = old.map_or_else(|| graph.standing(&task), |row| Ok(row.standing))?;
                self.replace_row(id, old, Some(QueueRow::new(&task, standing)), &mut change)?;
            }
        }
        let Totals { open, in_progress, waiting, blocked, paused, ready, minutes, unestimated } = change;
        let update = "UPDATE queue_totals SET revision = revision + 1, open = open + ?1, in_progress = in_progress + ?2,
                      waiting = waiting + ?3, blocked = blocked + ?4, paused = paused + ?5, ready = ready + ?6,
                      minutes = minutes + ?7, unestimated = unestimated + ?8 WHERE id = 1";
        self.sql.execute(
            update,
            params![open, in_progress, waiting, blocked, paused, ready, minutes, unestimated],
        )
    }

    /// The tasks whose standing must be worked out again. Their descendants follow if what they hand down changes.
    fn reached_by(&self, stale: &Stale) -> Result<BTreeSet<TaskId>> {
        let reaching =
            |least: Reach| stale.tasks.iter().filter(move |(_, reach)| **reach >= least).map(|(id, _)| *id);
        let mut due = BTreeSet::from_iter(reaching(Reach::Descendants).chain(stale.parents.iter().copied()));
        let (mut moved, mut seen) = (Vec::from_iter(reaching(Reach::Neighbours)), HashSet::new());
        while let Some(id) = moved.pop() {
            if seen.insert(id) {
                due.insert(id);
                due.extend(self.outstanding_linking_to(id, Field::Needs)?);
                moved.extend(self.outstanding_children(id)?);
            }
        }
        Ok(due)
    }

    pub(in crate::store) fn queue_row(&self, id: TaskId) -> Result<Option<QueueRow>> {
        self.sql.first(
            concat!("SELECT ", queue_columns!(), " FROM queue WHERE number = ?1"),
            params![id],
            QueueRow::read,
        )
    }

    fn replace_row(
        &self,
        id: TaskId,
        old: Option<QueueRow>,
        new: Option<QueueRow>,
        change: &mut Totals,
    ) -> Result<()> {
        if old == new {
            return Ok(());
        }
        if let Some(old) = old {
            change.add(&old, IN_THE_END, -1);
            self.sql.execute("DELETE FROM queue WHERE number = ?1", params![id])?;
        }
        let Some(row) = new else { return Ok(()) };
        change.add(&row, IN_THE_END, 1);
        let insert = concat!(
            "INSERT INTO queue (number, ",
            queue_columns!(),
            ") VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)"
        );
        let (hold, below) = (row.standing.hold, row.standing.below);
        self.sql.execute(
            insert,
            params![
                id,
                row.status.name(),
                row.deferred_until,
                row.ready_from,
                row.lease,
                row.is_watched,
                row.priority,
                row.sequence.is_none(),
                row.sequence.unwrap_or(0),
                row.minutes,
                hold.is_waiting,
                hold.paused_until,
                below.map(|below| i64::from(below.is_waiting)),
                below.and_then(|below| below.paused_until),
            ],
        )
    }
}

impl Tx<'_> {
    /// Makes the whole queue again from the tasks' index rows.
    pub(in crate::store) fn fill_queue(&mut self) -> Result<()> {
        if !self.versions()?.has_queue() {
            return Ok(());
        }
        self.sql.execute("DELETE FROM queue", params![])?;
        let reset = "UPDATE queue_totals SET revision = revision + 1, open = 0, in_progress = 0, waiting = 0, blocked = 0,
                     paused = 0, ready = 0, minutes = 0, unestimated = 0";
        self.sql.execute(reset, params![])?;
        let tasks = self.ids(&[Stage::Outstanding])?.into_iter().map(|id| (id, Reach::Descendants)).collect();
        self.stale.replace(Stale { tasks, ..Stale::default() });
        self.update_queue()
    }
}
