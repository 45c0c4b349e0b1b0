//! Replaying the changes of one stored value to get its current state, the same way on every replica.
//!
//! Changes are replayed in the order of their commits' ids. On a single machine each change has seen all the
//! earlier ones, and is simply applied. When changes were made without seeing each other:
//!
//! - of two saves, the later one wins;
//! - an append survives a save or a delete that never saw it, and is placed after it;
//! - a change of a task's state does not reopen the task if it never saw the task close.

use std::collections::{BTreeSet, HashSet};

use super::change::{Address, CommitId, Edit, Scope, Seq};
use super::record::STATE;
use super::state::State;
use super::time::Time;

/// One change of a stored value, with the details of its commit.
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
    /// The current save, if any, followed by the appends that are still part of the value.
    parts: Vec<&'a LoggedEdit>,
    /// The latest commits: those that no other commit has seen.
    pub heads: BTreeSet<CommitId>,
    /// Each save that lost to a concurrent change, paired with the change that won.
    pub lost_saves: Vec<(&'a LoggedEdit, &'a LoggedEdit)>,
}

impl<'a> Replayed<'a> {
    pub fn value(&self) -> Option<Vec<u8>> {
        let parts: Vec<&[u8]> = self.parts.iter().filter_map(|logged| logged.edit.bytes()).collect();
        (!parts.is_empty()).then(|| parts.concat())
    }

    /// The changes that the value is made of.
    pub fn parts(&self) -> &[&'a LoggedEdit] {
        &self.parts
    }
}

/// `edits` must be sorted by commit id, and within a commit in the order in which they were made.
pub fn replay<'a>(address: &Address, edits: &'a [LoggedEdit]) -> Replayed<'a> {
    let is_state = matches!(address.scope, Scope::Task(_)) && address.name == STATE;
    let closes =
        |logged: &LoggedEdit| logged.edit.bytes().is_some_and(|json| State::decode(json).status.is_closed());
    let mut replayed = Replayed::default();
    for (index, logged) in edits.iter().enumerate() {
        replayed.heads.retain(|head| *head != logged.id && !logged.seen.contains(head));
        let saw_everything = replayed.heads.is_empty();
        replayed.heads.insert(logged.id);
        match logged.edit {
            Edit::Erased => continue,
            Edit::Append(_) => replayed.parts.push(logged),
            Edit::Set(_) | Edit::Delete if saw_everything => replayed.parts = vec![logged],
            Edit::Set(_) | Edit::Delete => {
                let oldest = replayed.parts.iter().map(|part| part.id).min().unwrap_or(logged.id);
                let seen = seen_by_last(&edits[..=index], oldest);
                let unseen = replayed.parts.iter().copied().filter(|part| !seen.contains(&part.id));
                let (appends, saves): (Vec<&LoggedEdit>, Vec<&LoggedEdit>) =
                    unseen.partition(|part| matches!(part.edit, Edit::Append(_)));
                match saves.first().copied().filter(|other| matches!(other.edit, Edit::Set(_))) {
                    Some(other) if is_state && closes(other) && !closes(logged) => {
                        replayed.lost_saves.push((logged, other));
                        continue;
                    }
                    Some(other) if other.edit != logged.edit => replayed.lost_saves.push((other, logged)),
                    _ => {}
                }
                replayed.parts = [vec![logged], appends].concat();
            }
        }
    }
    replayed
}

/// The commits that the last edit had seen, its own included, back as far as `oldest`.
fn seen_by_last(edits: &[LoggedEdit], oldest: CommitId) -> HashSet<CommitId> {
    let mut seen: HashSet<CommitId> = edits.last().map(|logged| logged.id).into_iter().collect();
    for logged in edits.iter().rev().take_while(|logged| logged.id >= oldest) {
        if seen.contains(&logged.id) {
            seen.extend(&logged.seen);
        }
    }
    seen
}

/// The value as it was in this store before commit `seq`.
pub fn value_before(address: &Address, edits: &[LoggedEdit], seq: Seq) -> Option<Vec<u8>> {
    let earlier: Vec<LoggedEdit> = edits.iter().filter(|logged| logged.seq < seq).cloned().collect();
    replay(address, &earlier).value()
}
