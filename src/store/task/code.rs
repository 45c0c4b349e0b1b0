//! Finding tasks by their git commits, and by where they were worked on.

use crate::model::code::{COMMITS, TaskCommit};
use crate::model::history::change::{Scope, Seq};
use crate::model::task::record::STATE;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::store::driver::params;
use crate::store::history::log::POSITIONS_PER_COMMIT;
use crate::store::history::values::prefix_end;

impl Reader<'_> {
    /// The stored commits that were authored from one second to another. No index has them, so it reads every task.
    pub fn commits_authored(&self, first: i64, last: i64) -> Result<Vec<(TaskId, TaskCommit)>> {
        let select =
            "SELECT scope, value FROM cells WHERE name >= ?1 AND name < ?2 AND start = 0 ORDER BY name";
        let from = TaskCommit::names_from(first);
        let until = prefix_end(&TaskCommit::names_from(last)).min(prefix_end(COMMITS));
        let rows = self.sql.all(select, params![from, until], |row| {
            let commit: Option<TaskCommit> = serde_json::from_slice(row.blob(1)?).ok();
            Ok(task_of(row.text(0)?).zip(commit))
        })?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// The first few whose state was changed from this work tree, after the change with this number.
    pub fn tasks_changed_in(&self, tree: &str, after: Seq, limit: usize) -> Result<Vec<TaskId>> {
        let select = "SELECT scope FROM changes JOIN commits ON seq = position / ?1
                      WHERE position >= ?2 AND name = ?3 AND tree = ?4 ORDER BY position LIMIT ?5";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let from = after * POSITIONS_PER_COMMIT;
        let values = params![POSITIONS_PER_COMMIT, from, STATE, tree, limit];
        let rows = self.sql.all(select, values, |row| Ok(task_of(row.text(0)?)))?;
        Ok(rows.into_iter().flatten().collect())
    }

    /// The first few whose state was changed since then.
    pub fn tasks_changed_since(&self, time: Time, limit: usize) -> Result<Vec<TaskId>> {
        let select =
            "SELECT scope FROM cells WHERE name = ?1 AND start = 0 AND at >= ?2 ORDER BY at LIMIT ?3";
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let rows = self.sql.all(select, params![STATE, time.0, limit], |row| Ok(task_of(row.text(0)?)))?;
        Ok(rows.into_iter().flatten().collect())
    }
}

fn task_of(scope: &str) -> Option<TaskId> {
    match Scope::parse(scope)? {
        Scope::Task(id) => Some(id),
        Scope::Context | Scope::Memory | Scope::Config => None,
    }
}
