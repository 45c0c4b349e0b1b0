//! Moving tasks to other numbers, with their history and all that this store keeps about them.

use super::log::POSITIONS_PER_COMMIT;
use crate::model::history::change::Scope;
use crate::model::history::renumbering::Renumbering;
use crate::model::task::record::{DEFINITION, NOTES};
use crate::model::{Result, TaskId, limits};
use crate::store::driver::params;
use crate::store::{Reader, Tx};

impl Reader<'_> {
    /// Every number that a task has ever had.
    pub fn taken_numbers(&self) -> Result<Vec<TaskId>> {
        self.sql.all("SELECT number FROM tasks ORDER BY number", params![], |row| row.task(0))
    }
}

impl Tx<'_> {
    /// Commits keep their ids. Call it before any other change.
    pub fn renumber(&mut self, moves: &Renumbering) -> Result<()> {
        for commit in self.commits_in(0, self.next_seq()?) {
            let seq = commit?.seq;
            let changes = self.changes(seq)?;
            let moved = Vec::from_iter(changes.iter().map(|change| moves.change(change)));
            if moved == changes {
                continue;
            }
            let delete = "DELETE FROM changes WHERE position >= ?1 AND position < ?2";
            self.sql
                .execute(delete, params![seq * POSITIONS_PER_COMMIT, (seq + 1) * POSITIONS_PER_COMMIT])?;
            for (change, index) in moved.iter().zip(0..) {
                if change.address.scope == Scope::Context {
                    limits::check_name(&change.address.name)?;
                }
                self.insert_change(seq, index, change)?;
            }
        }
        self.rewrite_subjects(|subject| Some(moves.message(subject)).filter(|moved| moved != subject))?;
        self.renumber_local_rows(moves)?;
        self.rebuild()
    }

    fn renumber_local_rows(&mut self, moves: &Renumbering) -> Result<()> {
        self.cache.borrow_mut().claims.clear();
        // One task may move to a number that another is leaving, so all go by way of negative numbers.
        let numbers = || moves.0.iter().map(|(old, new)| (old.get() as i64, new.get() as i64));
        for (from, to) in numbers().map(|(old, new)| (old, -new)).chain(numbers().map(|(_, new)| (-new, new)))
        {
            for table in ["claims", "holdings", "problems"] {
                self.sql
                    .execute(&format!("UPDATE {table} SET task = ?2 WHERE task = ?1"), params![from, to])?;
            }
            let update = "UPDATE scratch SET folder = ?2 WHERE folder = ?1";
            self.sql.execute(update, params![format!("tasks/{from}"), format!("tasks/{to}")])?;
        }
        for old in moves.0.keys() {
            [DEFINITION, NOTES]
                .iter()
                .try_for_each(|name| self.delete_session_copies(&Scope::Task(*old).address(*name)))?;
        }
        self.all_problems()?.iter().try_for_each(|problem| {
            let update = "UPDATE problems SET path = ?2, fix = ?3 WHERE id = ?1";
            self.sql.execute(
                update,
                params![problem.id, moves.message(&problem.path), moves.message(&problem.fix)],
            )
        })
    }
}
