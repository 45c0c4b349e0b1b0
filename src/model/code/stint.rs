//! A stretch of time for which a task was held or worked on in one work tree.

use std::ops::Range;

use crate::model::time::Time;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stint {
    pub tree: String,
    pub branch: Option<String>,
    pub start: HeadMark,
    /// `None` while it lasts.
    pub end: Option<HeadMark>,
    /// Whether the task was in progress, and not waiting for someone.
    pub is_active: bool,
}

/// A moment, and what the work tree had checked out then, if that is known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HeadMark {
    pub at: Time,
    pub revision: Option<String>,
}

impl Stint {
    pub fn includes(&self, time: Time) -> bool {
        self.start.at <= time && self.end.as_ref().is_none_or(|end| time <= end.at)
    }

    /// Which of a reflog's entries fall into it. Each is its second and its commit, the oldest first.
    pub fn covers(&self, entries: &[(i64, &str)]) -> Range<usize> {
        let end = match &self.end {
            None => entries.len(),
            Some(end) if end.revision.is_some() => end.place_in(entries),
            Some(end) => end.own_second(entries).end,
        };
        self.start.place_in(entries)..end
    }
}

impl HeadMark {
    fn own_second(&self, entries: &[(i64, &str)]) -> Range<usize> {
        let second = self.at.0.div_euclid(1000);
        let first_from =
            |second: i64| entries.iter().position(|(at, _)| *at >= second).unwrap_or(entries.len());
        first_from(second)..first_from(second + 1)
    }

    /// A reflog counts whole seconds. Within the mark's own second, its revision shows which entries came before it.
    fn place_in(&self, entries: &[(i64, &str)]) -> usize {
        let second = self.own_second(entries);
        let own = second.clone().find(|place| Some(entries[*place].1) == self.revision.as_deref());
        own.map_or(second.start, |own| own + 1)
    }
}
