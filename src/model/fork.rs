//! A stored value that was changed on several machines, none of which had seen the others' changes.

use std::collections::HashSet;

use super::change::{Address, CommitId, Edit};
use super::line_merge::MergedText;
use super::merge::{self, LoggedEdit, Replayed};

/// Some commits, and all that they had seen of one value.
pub type Past = HashSet<CommitId>;

/// `edits` must be in replay order.
pub fn past(edits: &[LoggedEdit], commits: impl IntoIterator<Item = CommitId>) -> Past {
    merge::seen_by(commits, edits.iter().rev())
}

/// The value as one machine had it.
pub struct Side<'a> {
    pub past: Past,
    pub replayed: Replayed<'a>,
}

pub struct LostSave<'a> {
    pub loser: &'a LoggedEdit,
    pub winner: &'a LoggedEdit,
}

pub struct Fork<'a> {
    address: &'a Address,
    edits: &'a [LoggedEdit],
    /// Those with the later saves come first.
    pub sides: Vec<Side<'a>>,
}

impl<'a> Fork<'a> {
    /// `heads` are the latest commits of its sides.
    pub fn new(address: &'a Address, edits: &'a [LoggedEdit], heads: &[CommitId]) -> Self {
        let mut fork = Self { address, edits, sides: Vec::new() };
        for head in heads {
            let past = past(edits, [*head]);
            fork.sides.push(Side { replayed: fork.replay(|id| past.contains(id)), past });
        }
        fork.sides.sort_by_key(|side| std::cmp::Reverse(side.replayed.save().map(|save| save.id)));
        fork
    }

    fn replay(&self, includes: impl Fn(&CommitId) -> bool) -> Replayed<'a> {
        merge::replay_some(
            self.address,
            &Vec::from_iter(self.edits.iter().filter(|logged| includes(&logged.id))),
        )
    }

    /// Whether every side had seen this commit.
    pub fn is_common(&self, id: &CommitId) -> bool {
        self.sides.iter().all(|side| side.past.contains(id))
    }

    /// The value before the sides parted, or an earlier one if that has been erased.
    pub fn base(&self) -> Option<Vec<u8>> {
        self.replay(|id| self.is_common(id)).value()
    }

    /// The saves and deletes that a replay drops, although nobody had replaced them.
    pub fn lost_saves(&self) -> Vec<LostSave<'a>> {
        let joined = self.replay(|id| self.sides.iter().any(|side| side.past.contains(id)));
        let Some(winner) = joined.save() else { return Vec::new() };
        let saves = || self.sides.iter().filter_map(|side| Some((side, side.replayed.save()?)));
        let is_replaced = |save: &LoggedEdit| {
            saves().any(|(side, other)| other.id != save.id && side.past.contains(&save.id))
        };
        let mut losers = Vec::from_iter(saves().map(|(_, save)| save));
        losers.retain(|save| save.edit != winner.edit && !is_replaced(save));
        losers.dedup_by_key(|save| save.id);
        losers.into_iter().map(|loser| LostSave { loser, winner }).collect()
    }

    /// Joins the sides with `merge`, which is given a base, a later text and an earlier one. `None` if any of those
    /// is missing, or is no text.
    pub fn merged_text(&self, merge: impl Fn(&str, &str, &str) -> MergedText) -> Option<MergedText> {
        let text = |replayed: &Replayed| String::from_utf8(replayed.value()?).ok();
        let (first, others) = self.sides.split_first()?;
        let (mut merged, mut past) =
            (MergedText { text: text(&first.replayed)?, has_conflict: false }, first.past.clone());
        for side in others {
            let is_shared = |id: &CommitId| past.contains(id) && side.past.contains(id);
            let base = self.replay(is_shared);
            let start = base.save().map(|save| save.id);
            let is_missing = |logged: &LoggedEdit| {
                logged.edit == Edit::Erased && is_shared(&logged.id) && Some(logged.id) > start
            };
            if self.edits.iter().any(is_missing) {
                return None;
            }
            let next = merge(&text(&base)?, &merged.text, &text(&side.replayed)?);
            merged = MergedText { has_conflict: merged.has_conflict || next.has_conflict, ..next };
            past.extend(&side.past);
        }
        Some(merged)
    }
}
