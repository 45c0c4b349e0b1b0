//! A stored value that was changed on several machines, none of which had seen the others' changes.

use std::collections::HashSet;

use super::change::{Address, CommitId, Edit};
use super::replay::{self, LoggedEdit, Replayed};
use crate::model::merging::line_merge::MergedText;

/// Some commits, and all that they had seen of one value.
pub type Past = HashSet<CommitId>;

/// `edits` must be in replay order.
pub fn past(edits: &[LoggedEdit], commits: impl IntoIterator<Item = CommitId>) -> Past {
    replay::seen_by(commits, edits.iter().rev())
}

/// The value as one machine had it.
pub struct Side<'a> {
    pub past: Past,
    pub replayed: Replayed<'a>,
}

impl Side<'_> {
    pub fn value(&self) -> Vec<u8> {
        self.replayed.value().unwrap_or_default()
    }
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
        replay::replay_some(
            self.address,
            &Vec::from_iter(self.edits.iter().filter(|logged| includes(&logged.id))),
        )
    }

    /// The value that two sides both had, or an earlier one if that has been erased.
    pub fn base(&self, one: &Past, other: &Past) -> Vec<u8> {
        self.replay(|id| one.contains(id) && other.contains(id)).value().unwrap_or_default()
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

    /// Joins the sides with `merge`, which is given a base, a later text and an earlier one. Returns the text, and
    /// the saves that lost some line to a later one. `None` if a version is missing, or is no text.
    pub fn merged_text(
        &self,
        merge: impl Fn(Option<&str>, &str, &str) -> Option<MergedText>,
    ) -> Option<(String, Vec<LostSave<'a>>)> {
        let text = |side: &Side| String::from_utf8(side.replayed.value()?).ok();
        let join = |past: &Past, later: &str, side: &Side| {
            merge(self.shared_text(past, &side.past)?.as_deref(), later, &text(side)?)
        };
        let first = self.sides.first()?;
        let (mut merged, mut past, mut lost) = (text(first)?, first.past.clone(), Vec::new());
        for (index, side) in self.sides.iter().enumerate().skip(1) {
            let next = join(&past, &merged, side)?;
            if next.has_conflict {
                let clashes = |later: &&Side| {
                    text(later)
                        .and_then(|text| join(&later.past, &text, side))
                        .is_some_and(|pair| pair.has_conflict)
                };
                let winner = self.sides[..index].iter().find(clashes).unwrap_or(first);
                lost.push(LostSave {
                    loser: side.replayed.parts().first()?,
                    winner: winner.replayed.parts().first()?,
                });
            }
            merged = next.text;
            past.extend(&side.past);
        }
        Some((merged, lost))
    }

    /// The value that two sides both had, if they had one. `None` if it has been erased, or is no text.
    fn shared_text(&self, one: &Past, other: &Past) -> Option<Option<String>> {
        let is_shared = |id: &CommitId| one.contains(id) && other.contains(id);
        let base = self.replay(is_shared);
        let start = base.save().map(|save| save.id);
        let is_missing = |logged: &LoggedEdit| {
            logged.edit == Edit::Erased && is_shared(&logged.id) && Some(logged.id) > start
        };
        let is_trimmed = self.edits.first().is_some_and(|first| !first.seen.is_empty()) && start.is_none();
        if is_trimmed || self.edits.iter().any(is_missing) {
            return None;
        }
        base.value().map(String::from_utf8).transpose().ok()
    }
}
