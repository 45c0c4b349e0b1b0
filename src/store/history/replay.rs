//! Recomputing current values from the log: after commits arrive from elsewhere, or to rebuild everything.

use std::collections::BTreeSet;

use crate::model::Result;
use crate::model::history::change::{Address, Change, Commit, CommitId, Edit, SEQ_LIMIT, Scope, Seq};
use crate::model::history::replay;
use crate::model::task::record::{TaskRecord, UID};
use crate::store::driver::params;
use crate::store::{Reader, Tx};

impl Reader<'_> {
    /// The addresses whose current value differs from a replay of the log. A task whose index row differs
    /// from its stored values is listed too.
    pub fn mismatches(&self) -> Result<Vec<Address>> {
        let mut mismatches = Vec::new();
        for address in self.addresses_changed_after(0)? {
            let is_row_wrong = match address.scope {
                Scope::Task(id) if address.name == UID => {
                    let record = Some(self.record(id)?).filter(TaskRecord::exists);
                    self.task(id)? != record.map(|record| record.index_row())
                }
                _ => false,
            };
            if is_row_wrong
                || replay::replay(&address, &self.logged_edits(&address)?).value() != self.value(&address)?
            {
                mismatches.push(address);
            }
        }
        // Wrong totals belong to no task.
        let (wrong_rows, has_wrong_totals) = self.queue_mismatches()?;
        mismatches.extend(wrong_rows.into_iter().map(|id| Scope::Task(id).address(UID)));
        mismatches.extend(has_wrong_totals.then(|| Scope::Config.address("totals")));
        mismatches.sort();
        mismatches.dedup();
        Ok(mismatches)
    }
}

impl Tx<'_> {
    /// Adds another store's commit to the log, without updating the current values, and returns its seq. With
    /// `keep_seq` the commit keeps its number, unless this log has already passed that number.
    pub fn adopt(&mut self, commit: &Commit, changes: &[Change], keep_seq: bool) -> Result<Seq> {
        // A number near the limit would leave the next ones past it, and other stores would refuse those.
        let keep_seq = keep_seq && commit.seq < SEQ_LIMIT / 2;
        let seq = (self.head()? + 1).max(if keep_seq { commit.seq } else { 0 });
        self.insert_changes(seq, changes)?;
        self.insert_commit(&Commit { seq, ..commit.clone() }).map(|()| seq)
    }

    pub fn insert_changes(&self, seq: Seq, changes: &[Change]) -> Result<()> {
        changes.iter().zip(0..).try_for_each(|(change, index)| self.insert_change(seq, index, change))
    }

    /// Replays every value that commits after `seq` changed.
    pub fn replay_after(&mut self, seq: Seq) -> Result<()> {
        self.replay(&self.addresses_changed_after(seq)?)
    }

    pub fn replay(&mut self, addresses: &[Address]) -> Result<()> {
        let mut tasks = BTreeSet::new();
        for address in addresses {
            let edits = self.logged_edits(address)?;
            let replayed = replay::replay(address, &edits);
            let (last_seq, at) =
                replayed.parts().iter().map(|logged| (logged.seq, logged.at)).max().unwrap_or_default();
            self.update_value(address, &Edit::to(replayed.value()), last_seq, at)?;
            self.set_heads(address, &replayed.heads.iter().copied().collect::<Vec<CommitId>>())?;
            if let Scope::Task(id) = address.scope {
                tasks.insert(id);
            }
        }
        for id in tasks {
            self.reindex(&self.record(id)?)?;
        }
        Ok(())
    }

    /// Throws away the current values and their indexes, and makes them again from the log alone.
    pub fn rebuild(&mut self) -> Result<()> {
        self.announce_work_on_all()?;
        for table in ["cells", "forks", "tasks", "links", "marks", "closings", "tallies"] {
            self.sql.execute(&format!("DELETE FROM {table}"), params![])?;
        }
        self.sql.execute("UPDATE claims SET is_current = 0", params![])?;
        self.forget_search_index()?;
        self.cache.take();
        self.replay_after(0).and_then(|()| self.fill_queue())
    }
}
