//! What is kept when a trail has grown too long. Routine steps go first, and the user's words last.

use std::collections::HashSet;

use super::action::CallOutcome;
use super::entry::{Seen, Speech, TrailEntry};
use super::{Trail, wording};
use crate::model::time::Time;

/// The latest entries are kept as they are, in about this many bytes.
const LATEST_BYTES: usize = 48 << 10;
/// Of the earlier ones that matter, the first and the last are kept, in about this many bytes each.
const EARLIER_BYTES: usize = 64 << 10;
/// So that short entries count too.
const BYTES_AROUND_ENTRY: usize = 150;

pub fn shortened(mut entries: Vec<TrailEntry>) -> Vec<TrailEntry> {
    let latest = entries.split_off(entries.len() - count_within(entries.iter().rev(), LATEST_BYTES));
    let whole = Trail::of(entries.iter().chain(&latest).cloned().collect());
    let before = Trail::of(entries.clone());
    let todos = entries.iter().rfind(|entry| matches!(entry.seen, Seen::Todos(_) | Seen::Todo(_))).cloned();
    let last_confirmation = entries.iter().rfind(|entry| is_confirmation(entry)).cloned();

    let mut kept = that_matter(&entries, &whole);
    if count_within(kept.iter(), 2 * EARLIER_BYTES) < kept.len() {
        kept.retain(|entry| !matches!(entry.seen, Seen::Said(Speech::Reply | Speech::Remark, _)));
    }
    drop_middle(&mut kept);
    kept.extend(todos.map(|entry| TrailEntry { seen: Seen::Todos(before.todos), ..entry }));
    kept.extend(last_confirmation);
    kept.extend(latest);
    kept
}

fn is_confirmation(entry: &TrailEntry) -> bool {
    matches!(entry.seen, Seen::Confirmed { .. })
}

/// All that was said, the calls that were refused or have not ended, and each change of the session's tasks.
fn that_matter(entries: &[TrailEntry], whole: &Trail) -> Vec<TrailEntry> {
    let mut lasting_calls: HashSet<&str> = HashSet::new();
    for step in &whole.steps {
        if matches!(step.outcome, None | Some(CallOutcome::InBackground | CallOutcome::Refused)) {
            lasting_calls.insert(&step.id);
        }
    }
    let mut kept: Vec<TrailEntry> = Vec::new();
    let mut kept_times: HashSet<Time> = HashSet::new();
    let mut held = Vec::new();
    for entry in entries {
        let matters = match &entry.seen {
            Seen::Confirmed { .. } => entry.tasks != held || kept_times.contains(&entry.at),
            Seen::Call { id, .. } => lasting_calls.contains(id.as_str()),
            Seen::CallEnded(end) => lasting_calls.contains(end.id.as_str()),
            Seen::Said(Speech::Remark, text) => wording::has_finding(text),
            Seen::Todos(_) | Seen::Todo(_) | Seen::SubagentBegan(_) => false,
            _ => true,
        };
        if is_confirmation(entry) {
            held.clone_from(&entry.tasks);
        }
        if matters {
            kept_times.insert(entry.at);
            kept.push(entry.clone());
        }
    }
    kept
}

/// It leaves a count of the prompts that it drops.
fn drop_middle(entries: &mut Vec<TrailEntry>) {
    let start = count_within(entries.iter(), EARLIER_BYTES);
    let end = entries.len() - count_within(entries[start..].iter().rev(), EARLIER_BYTES);
    let dropped = Vec::from_iter(entries.drain(start..end));
    let Some(last) = dropped.last() else { return };
    let count_prompts = |entry: &TrailEntry| match entry.seen {
        Seen::Prompt { .. } => 1,
        Seen::PromptsDropped(count) => count,
        _ => 0,
    };
    let notice =
        TrailEntry { seen: Seen::PromptsDropped(dropped.iter().map(count_prompts).sum()), ..last.clone() };
    let confirmation = dropped.iter().rfind(|entry| is_confirmation(entry)).cloned();
    entries.splice(start..start, confirmation.into_iter().chain([notice]));
}

fn count_within<'e>(entries: impl Iterator<Item = &'e TrailEntry>, limit: usize) -> usize {
    let mut bytes = 0;
    let fits = |entry: &&TrailEntry| {
        bytes += serde_json::json!(entry.seen).to_string().len() + entry.tree.len() + BYTES_AROUND_ENTRY;
        bytes <= limit
    };
    entries.take_while(fits).count()
}
