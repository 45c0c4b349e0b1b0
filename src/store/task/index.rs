//! Indexes over tasks' stored values: an index row for each task, links by their targets, and counts of
//! closed tasks. With them, no view has to read an archived task or parse a `task.md`.
//!
//! The `card` column holds a [`TaskIndexRow`] as JSON, and the `tallies` table holds the counts.

use std::collections::BTreeSet;

use strum::IntoStaticStr;

use crate::model::graph::TaskSet;
use crate::model::task::field::Field;
use crate::model::task::index_row::{TaskIndexRow, TaskMark};
use crate::model::task::record::TaskRecord;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId};
use crate::store::driver::{Row, damaged, params};
use crate::store::{Reader, Tx};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Outstanding,
    /// Closed, and still under `tasks/`.
    Closed,
    Archived,
}

impl Stage {
    pub const ALL: [Self; 3] = [Self::Outstanding, Self::Closed, Self::Archived];

    fn of(task: &TaskIndexRow) -> Self {
        match task.state.archived {
            true => Self::Archived,
            false if task.is_outstanding() => Self::Outstanding,
            false => Self::Closed,
        }
    }

    pub(in crate::store) fn name(self) -> &'static str {
        self.into()
    }
}

/// The stage of a task whose creation was undone.
pub(in crate::store) const GONE: &str = "gone";

/// `done` and `cancelled` count archived tasks too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub done: usize,
    pub cancelled: usize,
    pub archived: usize,
}

pub(in crate::store) fn task_at(row: &dyn Row, column: usize) -> Result<TaskIndexRow> {
    serde_json::from_str(row.text(column)?).map_err(damaged)
}

fn task_from_row(row: &dyn Row) -> Result<TaskIndexRow> {
    task_at(row, 0)
}

impl Reader<'_> {
    pub fn task(&self, id: TaskId) -> Result<Option<TaskIndexRow>> {
        if let Some(task) = self.cache.borrow().tasks.get(&id) {
            return Ok(task.clone());
        }
        let select = "SELECT card FROM tasks WHERE number = ?1 AND stage <> ?2";
        let task = self.sql.first(select, params![id, GONE], task_from_row)?;
        self.cache.borrow_mut().keep_task(id, task.clone());
        Ok(task)
    }

    /// In order of number.
    pub fn tasks(&self, stages: &[Stage]) -> Result<Vec<TaskIndexRow>> {
        self.in_stages(
            stages,
            "SELECT card FROM tasks WHERE stage = ?1 ORDER BY number",
            task_from_row,
            |task| task.id,
        )
    }

    /// The outstanding tasks.
    pub fn outstanding_tasks(&self) -> Result<TaskSet> {
        self.tasks(&[Stage::Outstanding]).map(TaskSet::new)
    }

    /// In order.
    pub fn ids(&self, stages: &[Stage]) -> Result<Vec<TaskId>> {
        self.in_stages(
            stages,
            "SELECT number FROM tasks WHERE stage = ?1 ORDER BY number",
            |row| row.task(0),
            |id| *id,
        )
    }

    fn in_stages<T>(
        &self,
        stages: &[Stage],
        select: &str,
        read: fn(&dyn Row) -> Result<T>,
        number: fn(&T) -> TaskId,
    ) -> Result<Vec<T>> {
        let mut found = Vec::new();
        for stage in stages {
            self.sql
                .query(select, params![stage.name()], &mut |row| read(row).map(|item| found.push(item)))?;
        }
        found.sort_by_key(number);
        Ok(found)
    }

    /// Every task with this alias, archived or not, oldest first.
    pub fn aliased(&self, alias: &str) -> Result<Vec<TaskIndexRow>> {
        self.sql.all(
            "SELECT card FROM tasks WHERE alias = ?1 ORDER BY number",
            params![alias.to_lowercase()],
            task_from_row,
        )
    }

    /// Whether a task has ever had this number.
    pub fn is_taken(&self, id: TaskId) -> Result<bool> {
        Ok(self.sql.number("SELECT count(*) FROM tasks WHERE number = ?1", params![id])? > 0)
    }

    /// The highest number ever taken in this range.
    pub fn highest_taken(&self, range: &std::ops::Range<u64>) -> Result<Option<TaskId>> {
        let select =
            "SELECT number FROM tasks WHERE number >= ?1 AND number < ?2 ORDER BY number DESC LIMIT 1";
        self.sql.first(select, params![range.start as i64, range.end as i64], |row| row.task(0))
    }

    /// The tasks whose `field` names `target`.
    pub fn linking_to(&self, target: TaskId, field: Field) -> Result<Vec<TaskId>> {
        let select = "SELECT source FROM links WHERE target = ?1 AND kind = ?2 ORDER BY source";
        self.sql.all(select, params![target, field.name()], |row| row.task(0))
    }

    /// All that are below a task, however far.
    pub fn descendants(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let select = "WITH RECURSIVE below (task) AS (SELECT source FROM links WHERE target = ?1 AND kind = ?2
                      UNION SELECT source FROM links JOIN below ON target = task WHERE kind = ?2) SELECT task FROM below";
        self.sql.all(select, params![id, Field::Parent.name()], |row| row.task(0))
    }

    /// In order.
    pub fn marked(&self, mark: &TaskMark) -> Result<Vec<TaskId>> {
        self.sql.all("SELECT task FROM marks WHERE name = ?1 ORDER BY task", params![mark.name()], |row| {
            row.task(0)
        })
    }

    pub fn counts(&self) -> Result<Counts> {
        let totals = self.sql.all("SELECT name, total FROM tallies", params![], |row| {
            Ok((row.string(0)?, usize::try_from(row.int(1)?).unwrap_or(0)))
        })?;
        let total =
            |wanted: &str| totals.iter().find(|(name, _)| name == wanted).map_or(0, |(_, total)| *total);
        Ok(Counts {
            done: total(Status::Done.name()),
            cancelled: total(Status::Cancelled.name()),
            archived: total(Stage::Archived.name()),
        })
    }
}

impl Tx<'_> {
    pub(in crate::store) fn reindex(&self, record: &TaskRecord) -> Result<()> {
        let id = record.id;
        let (before, after) = (self.task(id)?, record.exists().then(|| record.index_row()));
        if before.iter().chain(&after).any(|task| !task.is_outstanding()) {
            self.stale_closings.borrow_mut().insert(id);
        }
        if before == after && after.is_some() {
            return Ok(());
        }
        let stage = after.as_ref().map_or(GONE, |task| Stage::of(task).name());
        let alias = after.as_ref().and_then(|task| task.alias.as_deref()).map(str::to_lowercase);
        let upsert = "INSERT INTO tasks (number, stage, alias, card) VALUES (?1, ?2, ?3, ?4)
                      ON CONFLICT (number) DO UPDATE SET stage = ?2, alias = ?3, card = ?4";
        self.sql
            .execute(upsert, params![id, stage, alias, serde_json::to_string(&after).map_err(damaged)?])?;
        self.cache.borrow_mut().keep_task(id, after.clone());
        for parent in [&before, &after].into_iter().filter_map(|task| task.as_ref()?.parent) {
            self.cache.borrow_mut().children.remove(&parent);
        }
        let only_closes = before.as_ref().zip(after.as_ref()).is_some_and(|(before, after)| {
            !after.is_outstanding() && (&before.needs, before.parent) == (&after.needs, after.parent)
        });
        if !only_closes {
            self.cache.borrow_mut().unhindered.clear();
        }
        self.stale.borrow_mut().add(id, before.as_ref(), after.as_ref());

        let [old_holder, new_holder] = [&before, &after].map(|task| task.as_ref()?.state.holder.as_deref());
        if old_holder != new_holder {
            self.follow_holder(id, new_holder)?;
        }

        let links =
            |task: &Option<TaskIndexRow>| task.iter().flat_map(TaskIndexRow::links).collect::<BTreeSet<_>>();
        let (old, new) = (links(&before), links(&after));
        for (field, target) in old.difference(&new) {
            let delete = "DELETE FROM links WHERE target = ?1 AND kind = ?2 AND source = ?3";
            self.sql.execute(delete, params![target, field.name(), id])?;
        }
        for (field, target) in new.difference(&old) {
            let insert = "INSERT INTO links (target, kind, source) VALUES (?1, ?2, ?3)";
            self.sql.execute(insert, params![target, field.name(), id])?;
        }
        let [old, new] =
            [&before, &after].map(|task| BTreeSet::from_iter(task.iter().flat_map(TaskIndexRow::marks)));
        for mark in old.difference(&new) {
            self.sql.execute("DELETE FROM marks WHERE name = ?1 AND task = ?2", params![mark.name(), id])?;
        }
        for mark in new.difference(&old) {
            self.sql.execute(
                "INSERT INTO marks (name, task) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                params![mark.name(), id],
            )?;
        }
        for (task, delta) in [(before, -1_i64), (after, 1)] {
            let Some(task) = task else { continue };
            let closed = (!task.is_outstanding()).then(|| task.state.status.name());
            for counter in closed.into_iter().chain(task.state.archived.then(|| Stage::Archived.name())) {
                let upsert = "INSERT INTO tallies (name, total) VALUES (?1, ?2)
                              ON CONFLICT (name) DO UPDATE SET total = tallies.total + ?2";
                self.sql.execute(upsert, params![counter, delta])?;
            }
        }
        Ok(())
    }
}
