//! The words that come with a hand-off go into this machine's trail. They are then shown, purged and expired like any.

use crate::local::trail::{TrailFolder, TrailKey};
use crate::model::time::Time;
use crate::model::trail::entry::{Seen, TrailEntry};
use crate::model::{Error, Result, TaskId};
use crate::work::WorkSite;
use crate::work::handoff::Handoff;

/// A hand-off with no words leaves those of the one before it.
pub(super) fn receive(site: &WorkSite, trail: &TrailFolder, task: TaskId, now: Time) -> Result<()> {
    let Some(latest) = Handoff::latest(site, task)? else { return Ok(()) };
    let key = TrailKey::of_handoff(task);
    // Those may have been purged here.
    if latest.label.words.is_empty() && !trail.entries(&key, now).is_empty() {
        return Ok(());
    }
    let earlier = latest.earlier(&site.objects())?;
    let mut labels = [&latest].into_iter().chain(&earlier).map(|handoff| &handoff.label);
    let Some(label) = labels.find(|label| !label.words.is_empty()) else { return Ok(()) };

    let entry =
        |at: Time, seen: Seen| TrailEntry { at, tree: String::new(), tasks: vec![task], source: None, seen };
    let mut entries = Vec::new();
    for words in &label.words {
        entries.push(entry(words.at.min(now), Seen::Said(words.kind, words.text.clone())));
    }
    entries.push(entry(now, Seen::Confirmed { session: label.host.clone(), at: now }));
    let kept = trail.replace(&key, &entries);
    kept.map_err(|error| Error::io(format_args!("keep what was said about task {task}"), &error))
}
