//! The closed tasks, by when they were closed.

use super::index::task_at;
use super::source::AT_ONCE;
use crate::model::graph::TaskSource;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::store::driver::params;
use crate::store::{Reader, Tx};

impl Reader<'_> {
    /// Archived tasks too, the latest first.
    pub fn latest_closed(&self, limit: usize) -> Result<Vec<(TaskId, Time)>> {
        let select = "SELECT task, at FROM closings ORDER BY at DESC, task DESC LIMIT ?1";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.sql.all(select, params![limit], |row| Ok((row.task(0)?, Time(row.int(1)?))))
    }

    pub fn closed_since(&self, time: Time) -> Result<Vec<TaskIndexRow>> {
        let select = "SELECT (SELECT card FROM tasks WHERE number = task) FROM closings WHERE at >= ?1";
        self.sql.all(select, params![time], |row| task_at(row, 0))
    }
}

impl Tx<'_> {
    /// It reads the log, so the transaction's own commit must be there already.
    pub(in crate::store) fn update_closings(&self) -> Result<()> {
        for ids in Vec::from_iter(self.stale_closings.take()).chunks(AT_ONCE) {
            self.expect(ids)?;
            let timelines = self.own_timelines(ids)?;
            for id in ids {
                let Some(task) = self.task(*id)?.filter(|task| !task.is_outstanding()) else {
                    self.sql.execute("DELETE FROM closings WHERE task = ?1", params![id])?;
                    continue;
                };
                let closed = timelines.get(id).and_then(|timeline| timeline.times(task.state.status).closed);
                let upsert = "INSERT INTO closings (task, at) VALUES (?1, ?2) ON CONFLICT (task) DO UPDATE SET at = ?2";
                self.sql.execute(upsert, params![id, closed.unwrap_or(self.now)])?;
            }
        }
        Ok(())
    }
}
