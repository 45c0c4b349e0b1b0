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
use crate::model::task::record::STATE;
use crate::model::task::state::State;
use crate::model::time::Time;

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
}

impl<'a> Replayed<'a> {
    pub fn value(&self) -> Option<Vec<u8>> {
        let parts: Vec<&[u8]> = self.parts.iter().filter_map(|logged| logged.edit.bytes()).collect();
        (!parts.is_empty()).then(|| parts.concat())
    }

    /// The save or the delete that the value starts from.
    pub fn save(&self) -> Option<&'a LoggedEdit> {
        self.parts.first().copied().filter(|first| !matches!(first.edit, Edit::Append(_)))
    }

    /// The changes that the value is made of.
    pub fn parts(&self) -> &[&'a LoggedEdit] {
        &self.parts
    }
}

/// `edits` must be sorted by commit id, and within a commit in the order in which they were made.
pub fn replay<'a>(address: &Address, edits: &'a [LoggedEdit]) -> Replayed<'a> {
    replay_some(address, &Vec::from_iter(edits))
}

pub(in crate::model) fn replay_some<'a>(address: &Address, edits: &[&'a LoggedEdit]) -> Replayed<'a> {
    let is_state = matches!(address.scope, Scope::Task(_)) && address.name == STATE;
    let closes =
        |logged: &LoggedEdit| logged.edit.bytes().is_some_and(|json| State::decode(json).status.is_closed());
    let mut replayed = Replayed::default();
    for (index, &logged) in edits.iter().enumerate() {
        replayed.heads.retain(|head| *head != logged.id && !logged.seen.contains(head));
        let saw_everything = replayed.heads.is_empty();
        replayed.heads.insert(logged.id);
        match logged.edit {
            Edit::Erased => continue,
            Edit::Append(_) => replayed.parts.push(logged),
            Edit::Set(_) | Edit::Delete if saw_everything => replayed.parts = vec![logged],
            Edit::Set(_) | Edit::Delete => {
                let oldest = replayed.parts.iter().map(|part| part.id).min().unwrap_or(logged.id);
                let earlier = edits[..=index].iter().rev().take_while(|logged| logged.id >= oldest);
                let seen = seen_by([logged.id], earlier.copied());
                let unseen = replayed.parts.iter().copied().filter(|part| !seen.contains(&part.id));
                let (appends, saves): (Vec<&LoggedEdit>, Vec<&LoggedEdit>) =
                    unseen.partition(|part| matches!(part.edit, Edit::Append(_)));
                if is_state && saves.first().is_some_and(|other| closes(other)) && !closes(logged) {
                    continue;
                }
                replayed.parts = [vec![logged], appends].concat();
            }
        }
    }
    replayed
}

/// These commits, and those that they had seen. `edits` are newest first.
pub(in crate::model) fn seen_by<'a>(
    commits: impl IntoIterator<Item = CommitId>,
    edits: impl Iterator<Item = &'a LoggedEdit>,
) -> HashSet<CommitId> {
    let mut seen = HashSet::from_iter(commits);
    for logged in edits {
        if seen.contains(&logged.id) {
            seen.extend(&logged.seen);
        }
    }
    seen
}

/// The value as it was in this store before commit `seq`.
pub fn value_before(address: &Address, edits: &[LoggedEdit], seq: Seq) -> Option<Vec<u8>> {
    replay_before(address, edits, seq).value()
}

pub fn replay_before<'a>(address: &Address, edits: &'a [LoggedEdit], seq: Seq) -> Replayed<'a> {
    replay_some(address, &Vec::from_iter(edits.iter().filter(|logged| logged.seq < seq)))
}
