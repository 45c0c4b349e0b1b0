//! Deleting old snapshots, the oldest first.

use std::collections::BTreeSet;

use super::WorkSite;
use super::survey::Survey;
use crate::local::snapshots::SnapshotFolder;
use crate::model::time::{Span, Time};
use crate::model::work::limits::{ALL_BYTES, LIFETIME, SNAPSHOT_BYTES};
use crate::model::work::{Loss, Snapshot, SnapshotId, SnapshotMoment};
use crate::model::{Result, TaskId};

const INTERVAL: Span = Span::minutes(60);
/// Past this size, the largest possible snapshot might not fit.
const FULL_BYTES: u64 = ALL_BYTES - SNAPSHOT_BYTES - super::commits::MAX_BYTES;
/// So that the next snapshot does not start it all over again.
const TARGET_BYTES: u64 = FULL_BYTES / 10 * 9;
const FULL_INTERVAL: Span = Span(5);
/// How many of the losses that go are checked for having been made good. The rest are reported as they were.
const MAX_CHECKED: usize = 20;

/// It says so once, so that only one process trims.
pub fn is_due(folder: &SnapshotFolder, now: Time) -> bool {
    let interval = if folder.size() > FULL_BYTES { FULL_INTERVAL } else { INTERVAL };
    let last = folder.last_trimmed();
    if last.is_some_and(|last| (last.minus(interval)..last.plus(interval)).contains(&now)) {
        return false;
    }
    folder.note_trimmed(now);
    // The first snapshot only starts the clock.
    last.is_some()
}

/// Returns the lost work of which it has deleted the last copy.
pub fn trim(site: &WorkSite, outstanding: &BTreeSet<TaskId>, now: Time) -> Result<Vec<Loss>> {
    trim_to(site, outstanding, now, if site.folder.size() > FULL_BYTES { TARGET_BYTES } else { u64::MAX })
}

pub(super) fn trim_to(
    site: &WorkSite,
    outstanding: &BTreeSet<TaskId>,
    now: Time,
    bytes: u64,
) -> Result<Vec<Loss>> {
    let expiry = now.minus(LIFETIME);
    site.folder.erase_news_before(expiry);
    let mut all = site.snapshots.list(None, usize::MAX)?;
    let staying = must_stay(site, &all, outstanding)?;
    all.retain(|snapshot| !staying.contains(&snapshot.id));
    all.reverse();

    // A snapshot ages only from when its work tree was last seen that way.
    let replaced = site.snapshots.replacement_times()?;
    let last_seen = |snapshot: &Snapshot| {
        let time = replaced.get(&snapshot.id).copied().or_else(|| site.folder.last_look(&snapshot.tree));
        time.unwrap_or_default().max(snapshot.at)
    };
    let (last_ones, mut rest): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|snapshot| !replaced.contains_key(&snapshot.id));
    let expired = Vec::from_iter(rest.extract_if(.., |snapshot| last_seen(snapshot) < expiry));
    let mut erased = delete(site, &expired)?;
    for last in last_ones.into_iter().filter(|last| last_seen(last) < expiry) {
        // A hook may be building on it.
        let _turn = site.folder.wait_for_turn(&last.tree)?;
        if last_seen(&last) < expiry && site.snapshots.after(&last)?.is_none() {
            erased.extend(delete(site, &[last])?);
        }
    }

    for oldest in rest.chunks(rest.len().div_ceil(20).max(1)) {
        if site.folder.size() <= bytes {
            break;
        }
        erased.extend(delete(site, oldest)?);
    }
    Ok(erased)
}

/// An outstanding task's last snapshot in each work tree, and the last before each of its losses.
fn must_stay(
    site: &WorkSite,
    latest_first: &[Snapshot],
    outstanding: &BTreeSet<TaskId>,
) -> Result<BTreeSet<SnapshotId>> {
    let mut departures = site.snapshots.losses()?;
    departures.extend(site.snapshots.sheltered_work()?);
    let before_losses = BTreeSet::from_iter(departures.iter().map(|loss| loss.snapshot));
    let mut seen = BTreeSet::new();
    let mut staying = BTreeSet::new();
    for snapshot in latest_first {
        for task in snapshot.tasks.iter().filter(|task| outstanding.contains(task)) {
            if seen.insert((task, &snapshot.tree)) || before_losses.contains(&snapshot.id) {
                staying.insert(snapshot.id);
            }
        }
    }
    // The mark of a removal stays for as long as any snapshot before it.
    let trees = BTreeSet::from_iter(seen.into_iter().map(|(_, tree)| tree));
    let marks = latest_first.iter().filter(|snapshot| snapshot.moment == SnapshotMoment::AfterRemoval);
    staying.extend(marks.filter(|mark| trees.contains(&mark.tree)).map(|mark| mark.id));
    Ok(staying)
}

fn delete(site: &WorkSite, snapshots: &[Snapshot]) -> Result<Vec<Loss>> {
    if snapshots.is_empty() {
        return Ok(Vec::new());
    }
    let ids = Vec::from_iter(snapshots.iter().map(|snapshot| snapshot.id));
    let mut survey = Survey::new(site);
    let mut erased = Vec::new();
    for (index, loss) in
        site.snapshots.losses()?.into_iter().filter(|loss| ids.contains(&loss.snapshot)).enumerate()
    {
        let checked = (index < MAX_CHECKED).then(|| survey.still_lost(loss.clone()).ok()).flatten();
        erased.extend(checked.unwrap_or(Some(loss)));
    }
    site.snapshots.delete(&ids)?;
    for tree in BTreeSet::from_iter(snapshots.iter().map(|snapshot| &snapshot.tree)) {
        if site.at(tree).is_none() && site.snapshots.last_of(tree)?.is_none() {
            site.folder.forget_tree(tree);
        }
    }
    Ok(erased)
}
