//! When a task was made, worked on and closed. None of this is stored: it follows from the log.

use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Map, Value};

use super::change::Commit;
use crate::model::task::definition;
use crate::model::task::state::Status;
use crate::model::time::{Span, Time};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Times {
    pub created: Option<Time>,
    /// When it was first in progress.
    pub started: Option<Time>,
    /// `None` while it is outstanding.
    pub closed: Option<Time>,
    /// The last change of the task, its notes or its keys.
    pub updated: Option<Time>,
}

impl Times {
    /// From the entries of another tracker's issue. An issue with no time of closing closed at its last change.
    pub fn at_source(entries: &Map<String, Value>, zone: &TimeZone) -> Self {
        let time =
            |keys: &[&str]| keys.iter().find_map(|key| Time::parse(entries.get(*key)?.as_str()?, zone).ok());
        let (created, closed) = (time(&["created_at", "entry", "created_date"]), time(&["closed_at", "end"]));
        let updated = time(&["updated_at", "modified", "updated_date"]).max(closed).or(created);
        Self { created, started: time(&["started_at", "start"]), closed: closed.or(updated), updated }
    }
}

/// The changes of one value that still stand, the oldest first. An undo takes the last one out, and is none itself.
#[derive(Debug)]
pub struct StandingChanges<T> {
    pub list: Vec<T>,
    undone: Vec<T>,
}

impl<T> Default for StandingChanges<T> {
    fn default() -> Self {
        Self { list: Vec::new(), undone: Vec::new() }
    }
}

impl<T> StandingChanges<T> {
    pub fn add(&mut self, change: T, is_undo: bool, has_same_value: impl Fn(&T, &T) -> bool) {
        let is_like = |other: &T| is_undo && has_same_value(other, &change);
        if self.undone.last().is_some_and(is_like) {
            self.list.extend(self.undone.pop());
        } else if self.list.iter().nth_back(1).is_some_and(is_like) {
            self.undone.extend(self.list.pop());
        } else {
            self.undone.clear();
            self.list.push(change);
        }
    }
}

/// What the log has of one task, oldest first.
#[derive(Debug, Default)]
pub struct Timeline {
    created: Option<Time>,
    updated: Option<Time>,
    statuses: StandingChanges<StatusChange>,
    /// What its tracker said, if it was imported.
    at_source: Times,
}

#[derive(Debug)]
struct StatusChange {
    at: Time,
    status: Status,
    is_imported: bool,
}

impl Timeline {
    pub fn add_change(&mut self, at: Time, is_imported: bool) {
        self.created.get_or_insert(at);
        let at = self.at_source.updated.filter(|_| is_imported).unwrap_or(at);
        self.updated = self.updated.max(Some(at));
    }

    /// `verb` is that of its change.
    pub fn add_status(&mut self, at: Time, status: Status, verb: &str) {
        if self.statuses.list.last().is_none_or(|last| last.status != status) {
            let change = StatusChange { at, status, is_imported: verb == Commit::IMPORT_VERB };
            self.statuses.add(change, verb == Commit::UNDO_VERB, |one, other| one.status == other.status);
        }
    }

    /// Takes the times that an import kept in `task.md`. Otherwise a year's closed issues would all count as
    /// finished on the day of their import.
    pub fn add_imported_definition(&mut self, source: &str, zone: &TimeZone) {
        let kept = definition::imported(source);
        if !kept.is_empty() {
            self.at_source = Times::at_source(&kept, zone);
        }
    }

    /// `status` is the current one, which after a merge need not be the last that was logged.
    pub fn times(&self, status: Status) -> Times {
        let time_of = |change: &StatusChange, at_source: Option<Time>| {
            at_source.filter(|_| change.is_imported).unwrap_or(change.at)
        };
        let start = self.statuses.list.iter().find(|change| change.status == Status::InProgress);
        let closing = self.statuses.list.iter().rfind(|change| change.status == status && status.is_closed());
        Times {
            created: self.at_source.created.or(self.created),
            started: self.at_source.started.or(start.map(|change| change.at)),
            closed: closing.map(|change| time_of(change, self.at_source.closed)),
            updated: self.updated,
        }
    }

    /// Each stretch of time for which it was in progress here.
    pub fn spells(&self, now: Time) -> Vec<(Time, Time)> {
        let ends = self.statuses.list.iter().skip(1).map(|change| change.at).chain([now]);
        let is_work = |change: &StatusChange| change.status == Status::InProgress && !change.is_imported;
        let spells = self.statuses.list.iter().zip(ends).filter(|(change, _)| is_work(change));
        spells.map(|(change, end)| (change.at, end)).collect()
    }
}

pub fn total(spells: &[(Time, Time)]) -> Span {
    Span(spells.iter().fold(0, |sum, (start, end)| sum.saturating_add(end.since(*start).0)))
}
