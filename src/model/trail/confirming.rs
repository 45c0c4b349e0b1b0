//! Completing a file's entries with what the store told their hooks.

use std::collections::HashMap;

use super::entry::{Seen, TrailEntry};
use crate::model::TaskId;
use crate::model::session::SAME_EVENT;
use crate::model::time::Time;

/// How many entries back another source's report of an event is looked for.
const SAME_EVENT_ENTRIES: usize = 32;

/// The name that the store gave the session, if it ever answered.
pub fn session_in(entries: &[TrailEntry]) -> Option<&str> {
    entries.iter().rev().find_map(|entry| match &entry.seen {
        Seen::Confirmed { session, .. } => Some(session.as_str()),
        _ => None,
    })
}

/// By how many milliseconds the store's clock was ahead of this machine's, when it last answered.
pub(super) fn stores_lead(entries: &[TrailEntry]) -> i64 {
    entries.iter().rev().find_map(lead_at).unwrap_or(0)
}

fn lead_at(entry: &TrailEntry) -> Option<i64> {
    match entry.seen {
        Seen::Confirmed { at, .. } => Some(at.0.saturating_sub(entry.at.0)),
        _ => None,
    }
}

/// Each event once, with its tasks and by the store's clock.
pub(super) fn confirmed(entries: Vec<TrailEntry>) -> Vec<TrailEntry> {
    let mut events: Vec<TrailEntry> = Vec::new();
    // For the time of each hook that has yet to be confirmed, the places of its entries.
    let mut waiting: HashMap<Time, Vec<usize>> = HashMap::new();
    // An entry that is never confirmed goes by the last one that was.
    let mut held: Vec<TaskId> = Vec::new();
    let mut stores_lead_millis = 0;
    for mut entry in entries {
        let hooks_time = entry.at;
        stores_lead_millis = lead_at(&entry).unwrap_or(stores_lead_millis);
        if let Seen::Confirmed { at, .. } = entry.seen {
            for place in waiting.remove(&hooks_time).unwrap_or_default() {
                events[place].at = at;
                events[place].tasks.clone_from(&entry.tasks);
            }
            held.clone_from(&entry.tasks);
        } else if entry.tasks.is_empty() {
            entry.tasks.clone_from(&held);
        }
        entry.at = Time(hooks_time.0.saturating_add(stores_lead_millis));
        let place = match earlier_report(&events, &entry) {
            Some(place) => place,
            None => {
                events.push(entry);
                events.len() - 1
            }
        };
        if !matches!(events[place].seen, Seen::Confirmed { .. }) {
            waiting.entry(hooks_time).or_default().push(place);
        }
    }
    events
}

/// The project's hooks, the user's and a plugin's may each report an event. The store confirms only one of them.
fn earlier_report(events: &[TrailEntry], entry: &TrailEntry) -> Option<usize> {
    let is_same = |earlier: &TrailEntry| {
        earlier.source != entry.source && earlier.seen == entry.seen && entry.at < earlier.at.plus(SAME_EVENT)
    };
    let from_end = events.iter().rev().take(SAME_EVENT_ENTRIES).position(is_same)?;
    Some(events.len() - 1 - from_end)
}
