//! Bringing the queue in step with the tasks that a transaction has changed. That happens once, at its end, or
//! before it reads the queue.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::row::{QueueRow, Totals, queue_columns};
use super::stale::{Spread, Stale};
use crate::model::graph::{Graph, TaskSource};
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::store::driver::{ToParam, params};
use crate::store::task::source::{AT_ONCE, placeholders};
use crate::store::{Reader, Stage, Tx};

/// A task's row as it is stored, and as it should be.
type RowChange = (TaskId, Option<QueueRow>, Option<QueueRow>);

/// The stored totals are as they will be once every deferral has run out.
const IN_THE_END: Time = Time::NEVER;

impl Reader<'_> {
    pub(in crate::store) fn update_queue(&self) -> Result<()> {
        let stale = self.stale.take();
        if stale.tasks.is_empty() {
            return Ok(());
        }
        let (mut due, mut done) = (self.reached_by(&stale)?, HashSet::new());
        let (graph, mut change) = (Graph::new(self), Totals::default());
        while !due.is_empty() {
            let ids = Vec::from_iter(std::iter::from_fn(|| due.pop_first()).take(AT_ONCE));
            done.extend(ids.iter().copied());
            let rows = self.work_out(&graph, &ids)?;
            for (id, old, new) in &rows {
                let below = |row: &Option<QueueRow>| row.and_then(|row| row.standing.below);
                if below(new).is_some() && below(new) != below(old) {
                    due.extend(
                        self.outstanding_children(*id)?.into_iter().filter(|child| !done.contains(child)),
                    );
                }
            }
            self.replace_rows(rows, &mut change)?;
        }
        for ids in Vec::from_iter(stale.tasks.into_keys().filter(|id| !done.contains(id))).chunks(AT_ONCE) {
            let (tasks, mut rows) = (self.outstanding_among(ids)?, Vec::new());
            let stored = self.queue_rows(&Vec::from_iter(tasks.iter().map(|task| task.id)))?;
            for task in tasks {
                let old = stored.get(&task.id).copied();
                let standing = old.map_or_else(|| graph.standing(&task), |row| Ok(row.standing))?;
                rows.push((task.id, old, Some(QueueRow::new(&task, standing))));
            }
            self.replace_rows(rows, &mut change)?;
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
            |least: Spread| stale.tasks.iter().filter(move |(_, reach)| **reach >= least).map(|(id, _)| *id);
        let mut due = BTreeSet::from_iter(reaching(Spread::Descendants).chain(stale.parents.iter().copied()));
        let mut moved = Vec::from_iter(reaching(Spread::Neighbours));
        let mut seen = HashSet::<TaskId>::from_iter(moved.iter().copied());
        while !moved.is_empty() {
            due.extend(
                self.outstanding_linking_to(&moved, Field::Needs)?.into_iter().chain(moved.iter().copied()),
            );
            moved = self.outstanding_linking_to(&moved, Field::Parent)?;
            moved.retain(|child| seen.insert(*child));
        }
        Ok(due)
    }

    fn outstanding_among(&self, ids: &[TaskId]) -> Result<Vec<TaskIndexRow>> {
        self.expect(ids)?;
        let outstanding =
            |id: &TaskId| self.task(*id).map(|task| task.filter(TaskIndexRow::is_outstanding)).transpose();
        ids.iter().filter_map(outstanding).collect()
    }

    fn work_out(&self, graph: &Graph<Self>, ids: &[TaskId]) -> Result<Vec<RowChange>> {
        let (stored, tasks, mut new) = (self.queue_rows(ids)?, self.outstanding_among(ids)?, HashMap::new());
        if tasks.len() > 1 {
            self.expect(&Vec::from_iter(
                tasks.iter().flat_map(|task| task.needs.iter().copied().chain(task.parent)),
            ))?;
        }
        for task in &tasks {
            new.insert(task.id, QueueRow::new(task, graph.standing(task)?));
        }
        Ok(ids.iter().map(|id| (*id, stored.get(id).copied(), new.get(id).copied())).collect())
    }

    pub(in crate::store) fn queue_rows(&self, ids: &[TaskId]) -> Result<HashMap<TaskId, QueueRow>> {
        let (select, mut rows) = (
            concat!("SELECT ", queue_columns!(), ", number FROM queue WHERE number IN (IDS)"),
            HashMap::new(),
        );
        self.query_among(select, ids, &mut |row| {
            rows.insert(row.task(QueueRow::COLUMNS)?, QueueRow::read(row)?);
            Ok(())
        })?;
        Ok(rows)
    }

    fn replace_rows(&self, rows: Vec<RowChange>, change: &mut Totals) -> Result<()> {
        let (mut deleted, mut values) = (Vec::new(), Vec::new());
        for (id, old, new) in rows.iter().filter(|(_, old, new)| old != new) {
            if let Some(old) = old {
                change.add(old, IN_THE_END, -1);
                deleted.push(id.to_param());
            }
            if let Some(new) = new {
                change.add(new, IN_THE_END, 1);
                values.extend(new.params().into_iter().chain([id.to_param()]));
            }
        }
        if !deleted.is_empty() {
            self.sql.execute(
                &format!("DELETE FROM queue WHERE number IN ({})", placeholders(1..=deleted.len())),
                &deleted,
            )?;
        }
        if values.is_empty() {
            return Ok(());
        }
        let starts = (1..=values.len()).step_by(QueueRow::COLUMNS + 1);
        let tuples = text::join(
            starts.map(|start| format!("({})", placeholders(start..=start + QueueRow::COLUMNS))),
            ", ",
        );
        self.sql
            .execute(&format!("INSERT INTO queue ({}, number) VALUES {tuples}", queue_columns!()), &values)
    }
}

impl Tx<'_> {
    /// Makes the whole queue again from the tasks' index rows.
    pub(in crate::store) fn fill_queue(&mut self) -> Result<()> {
        self.sql.execute("DELETE FROM queue", params![])?;
        let reset = "UPDATE queue_totals SET revision = revision + 1, open = 0, in_progress = 0, waiting = 0, blocked = 0,
                     paused = 0, ready = 0, minutes = 0, unestimated = 0";
        self.sql.execute(reset, params![])?;
        let tasks =
            self.ids(&[Stage::Outstanding])?.into_iter().map(|id| (id, Spread::Descendants)).collect();
        self.stale.replace(Stale { tasks, ..Stale::default() });
        self.update_queue()
    }
}
