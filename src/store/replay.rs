//! Folding cells again from the log: after commits arrive from elsewhere, or to rebuild everything.

use std::collections::BTreeSet;

use super::driver::params;
use super::{Reader, Tx};
use crate::model::change::{Cell, Change, Commit, CommitId, Edit, Scope, Seq};
use crate::model::record::{Record, UID};
use crate::model::{Result, merge};

/// A save that lost to a change made elsewhere at the same time.
#[derive(Debug)]
pub struct Overruled {
    pub cell: Cell,
    pub loser: Seq,
    pub winner: Seq,
}

impl Reader<'_> {
    /// The cells whose value is not what the log says, or whose task's card is not what its cells say.
    pub fn strays(&self) -> Result<Vec<Cell>> {
        let mut strays = Vec::new();
        for cell in self.cells_changed_after(0)? {
            let is_card_wrong = match cell.scope {
                Scope::Task(id) if cell.name == UID => {
                    self.card(id)?
                        != Some(self.record(id)?).filter(Record::exists).map(|record| record.card())
                }
                _ => false,
            };
            if is_card_wrong || merge::fold(&cell, &self.steps(&cell)?).value() != self.value(&cell)? {
                strays.push(cell);
            }
        }
        Ok(strays)
    }
}

impl Tx<'_> {
    /// Adds another store's commit to the log, unfolded. With `keep_seq` it keeps its number, if that
    /// is still to come.
    pub fn adopt(&mut self, commit: &Commit, changes: &[Change], keep_seq: bool) -> Result<()> {
        let seq = (self.head()? + 1).max(if keep_seq { commit.seq } else { 0 });
        for (change, index) in changes.iter().zip(0..) {
            self.insert_change(seq, index, change)?;
        }
        self.insert_commit(&Commit { seq, ..commit.clone() })
    }

    /// Folds every cell that commits after `seq` changed, and names the saves that they overruled.
    pub fn refold_after(&mut self, seq: Seq) -> Result<Vec<Overruled>> {
        let (mut overruled, mut tasks) = (Vec::new(), BTreeSet::new());
        for cell in self.cells_changed_after(seq)? {
            let steps = self.steps(&cell)?;
            let folded = merge::fold(&cell, &steps);
            let (last_seq, at) =
                folded.parts().iter().map(|step| (step.seq, step.at)).max().unwrap_or_default();
            self.fold(&cell, &Edit::to(folded.value()), last_seq, at)?;
            self.set_heads(&cell, &folded.heads.iter().copied().collect::<Vec<CommitId>>())?;
            let fresh = folded.overruled.iter().filter(|(loser, winner)| loser.seq.max(winner.seq) > seq);
            overruled.extend(fresh.map(|(loser, winner)| Overruled {
                cell: cell.clone(),
                loser: loser.seq,
                winner: winner.seq,
            }));
            if let Scope::Task(id) = cell.scope {
                tasks.insert(id);
            }
        }
        for id in tasks {
            self.reindex(&self.record(id)?)?;
        }
        Ok(overruled)
    }

    /// Throws away the fold and its indexes, and makes them again from the log alone.
    pub fn rebuild(&mut self) -> Result<()> {
        for table in ["cells", "forks", "tasks", "links", "tallies"] {
            self.sql.execute(&format!("DELETE FROM {table}"), params![])?;
        }
        self.memo.take();
        self.refold_after(0).map(drop)
    }
}
