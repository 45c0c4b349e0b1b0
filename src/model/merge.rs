//! Folding one cell's changes into its value, the same way on every replica.
//!
//! Changes are taken in the order of their commits' ids. Where one has seen all before it, as on a single
//! machine, this is plain replay. Where it has not:
//!
//! - of two saves the later wins;
//! - an append that a save or a delete never saw stays after it;
//! - a task's state that never saw the task close does not reopen it.

use std::collections::{BTreeSet, HashSet};

use super::change::{Address, CommitId, Edit, Scope, Seq};
use super::record::STATE;
use super::state::State;
use super::time::Time;

/// One change of a cell, with its commit.
#[derive(Clone, Debug)]
pub struct LoggedEdit {
    pub seq: Seq,
    pub id: CommitId,
    pub at: Time,
    pub edit: Edit,
    pub seen: Vec<CommitId>,
}

#[derive(Debug, Default)]
pub struct Replayed<'a> {
    /// The save that stands, if any, then the appends that stand.
    parts: Vec<&'a LoggedEdit>,
    /// The commits that no other has seen.
    pub heads: BTreeSet<CommitId>,
    /// Saves that lost to a change which they knew nothing of, each with the winner.
    pub lost_saves: Vec<(&'a LoggedEdit, &'a LoggedEdit)>,
}

impl<'a> Replayed<'a> {
    pub fn value(&self) -> Option<Vec<u8>> {
        let parts: Vec<&[u8]> = self.parts.iter().filter_map(|step| step.edit.bytes()).collect();
        (!parts.is_empty()).then(|| parts.concat())
    }

    /// The changes that the value is made of.
    pub fn parts(&self) -> &[&'a LoggedEdit] {
        &self.parts
    }
}

/// `steps` are sorted by id, and within a commit in the order made.
pub fn replay<'a>(address: &Address, logged_edits: &'a [LoggedEdit]) -> Replayed<'a> {
    let is_state = matches!(address.scope, Scope::Task(_)) && address.name == STATE;
    let closes =
        |step: &LoggedEdit| step.edit.bytes().is_some_and(|json| State::decode(json).status.is_closed());
    let mut replayed = Replayed::default();
    for (index, step) in logged_edits.iter().enumerate() {
        replayed.heads.retain(|head| *head != step.id && !step.seen.contains(head));
        let saw_everything = replayed.heads.is_empty();
        replayed.heads.insert(step.id);
        match step.edit {
            Edit::Erased => continue,
            Edit::Append(_) => replayed.parts.push(step),
            Edit::Set(_) | Edit::Delete if saw_everything => replayed.parts = vec![step],
            Edit::Set(_) | Edit::Delete => {
                let oldest = replayed.parts.iter().map(|part| part.id).min().unwrap_or(step.id);
                let past = past_of(&logged_edits[..=index], oldest);
                let unseen = replayed.parts.iter().copied().filter(|part| !past.contains(&part.id));
                let (appends, saves): (Vec<&LoggedEdit>, Vec<&LoggedEdit>) =
                    unseen.partition(|part| matches!(part.edit, Edit::Append(_)));
                match saves.first().copied().filter(|rival| matches!(rival.edit, Edit::Set(_))) {
                    Some(rival) if is_state && closes(rival) && !closes(step) => {
                        replayed.lost_saves.push((step, rival));
                        continue;
                    }
                    Some(rival) if rival.edit != step.edit => replayed.lost_saves.push((rival, step)),
                    _ => {}
                }
                replayed.parts = [vec![step], appends].concat();
            }
        }
    }
    replayed
}

/// The commits that the last step had seen, its own included, back as far as `oldest`.
fn past_of(logged_edits: &[LoggedEdit], oldest: CommitId) -> HashSet<CommitId> {
    let mut past: HashSet<CommitId> = logged_edits.last().map(|step| step.id).into_iter().collect();
    for step in logged_edits.iter().rev().take_while(|step| step.id >= oldest) {
        if past.contains(&step.id) {
            past.extend(&step.seen);
        }
    }
    past
}

/// The value as it stood in this store before commit `seq`.
pub fn value_before(address: &Address, logged_edits: &[LoggedEdit], seq: Seq) -> Option<Vec<u8>> {
    let earlier: Vec<LoggedEdit> = logged_edits.iter().filter(|step| step.seq < seq).cloned().collect();
    replay(address, &earlier).value()
}
