//! Giving this store's tasks new numbers, where a remote has other uses for theirs.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::log::RemoteContents;
use super::state::SyncState;
use crate::exchange::numbering::{self, Differences};
use crate::model::history::change::Scope;
use crate::model::history::renumbering::Renumbering;
use crate::model::task::record::UID;
use crate::model::{Kind, Result, TaskId};
use crate::ops::task::numbers;
use crate::store::{Reader, Tx};

#[derive(Default)]
pub struct RenumberingPlan {
    /// Tasks that the remote has already, with their numbers there.
    known: Renumbering,
    pub in_need_of_numbers: BTreeSet<TaskId>,
    /// The number above all that the remote's tasks have.
    pub first_free: u64,
}

impl RenumberingPlan {
    /// `None` if there is nothing to do. Unless `is_asked_for`, only a store that was restored from a backup is
    /// renumbered: its new tasks have numbers that it had given away before.
    pub fn new(
        reader: &Reader,
        state: &SyncState,
        contents: &RemoteContents,
        is_asked_for: bool,
    ) -> Result<Option<Self>> {
        let differences = Differences::with(reader, &contents.records)?;
        if !is_asked_for && (differences.has_other_maker || !differences.moved.0.is_empty()) {
            return differences.check().map(|()| None);
        }
        let mut moving = differences.colliding;
        if is_asked_for {
            let (unpushed, blocks) =
                (unpushed(reader, state, contents)?, numbers::blocks(reader)?.unwrap_or_default());
            let is_others = |id: &TaskId| {
                id.get() < state.reserved.max(contents.reserved)
                    && !blocks.iter().any(|block| block.contains(&id.get()))
            };
            // They all move, so that they keep their order.
            if !moving.is_empty() || !differences.moved.0.is_empty() || unpushed.iter().any(is_others) {
                moving.extend(unpushed);
            }
        }
        let theirs = contents.records.iter().flat_map(|record| numbering::created(&record.changes));
        let first_free =
            theirs.map(|(id, _)| id.get() + 1).filter(|next| *next < TaskId::LIMIT / 2).max().unwrap_or(0);
        let is_due = !moving.is_empty() || !differences.moved.0.is_empty();
        Ok(is_due.then_some(Self { known: differences.moved, in_need_of_numbers: moving, first_free }))
    }

    /// `block` has just been reserved. It replaces the store's others, which another store may be using too.
    pub fn apply(&self, tx: &mut Tx, block: Range<u64>) -> Result<Renumbering> {
        let mut moves = Renumbering(self.known.0.clone());
        moves.0.extend(self.in_need_of_numbers.iter().copied().zip(block.clone().filter_map(TaskId::new)));
        tx.renumber(&moves)?;
        numbers::set_blocks(tx, &[block])?;
        for mut state in SyncState::all(tx)? {
            state.forget_log();
            state.save(tx)?;
        }
        tx.event("renumbered", format!("tasks: {moves}"));
        tx.log_anyway()?;
        let warning = Kind::Exists.because(
            format!("the remote has different tasks under some of these numbers, so {moves}"),
            "use the new numbers; keys, links and history have moved, but numbers in your own text have not",
        );
        tx.warn("tasks".to_owned(), None, warning).map(|()| moves)
    }
}

/// The tasks that the remote lacks.
fn unpushed(reader: &Reader, state: &SyncState, contents: &RemoteContents) -> Result<Vec<TaskId>> {
    let pushed: HashSet<_> = contents.records.iter().map(|record| record.commit.id).collect();
    let mut found = Vec::new();
    for id in reader.taken_numbers()? {
        let edits = reader.logged_edits(&Scope::Task(id).address(UID))?;
        if !edits.iter().any(|logged| {
            pushed.contains(&logged.id) || state.has.iter().any(|has| has.contains(&logged.seq))
        }) {
            found.push(id);
        }
    }
    Ok(found)
}
