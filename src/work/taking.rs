//! Taking a snapshot. It is one transaction, so a kill leaves it whole or not there.

use super::difference::SavedWork;
use super::noticing::{NoticedLoss, TreeLook};
use super::scan::Scan;
use super::{WorkSite, commits, stashes};
use crate::model::time::Time;
use crate::model::work::limits::{ALL_BYTES, CROWDED_BYTES, LeftOut, Omission};
use crate::model::work::{Shelter, Snapshot, SnapshotMoment, TreeState};
use crate::model::{Result, TaskId};

/// Writing new stamps costs a disk sync, which is more than reading fewer bytes than this again.
const WORTH_STAMPING: usize = 256 << 10;
const FILES_WORTH_STAMPING: usize = 50;
const SMALL_BYTES: u64 = 100_000;

/// Who takes a snapshot, and when.
#[derive(Clone, Default)]
pub struct Taker {
    pub at: Time,
    pub moment: SnapshotMoment,
    /// Any text that stands for the session. Unlike its name, it is known when the store does not answer.
    pub session_key: Option<String>,
    pub session: Option<String>,
    /// `None` if they are not known. The snapshot then belongs to the same tasks as the last.
    pub tasks: Option<Vec<TaskId>>,
    pub call: Option<String>,
    /// See [`Snapshot::call_tasks`].
    pub call_tasks: Vec<TaskId>,
}

/// What a session should hear of a snapshot.
#[derive(Default)]
pub struct Taken {
    pub losses: Vec<NoticedLoss>,
    /// What the last snapshot did not leave out.
    pub left_out: Vec<LeftOut>,
}

/// It stores nothing if the work tree is as it was.
pub fn take(site: &WorkSite, taker: &Taker) -> Result<Taken> {
    let tree = site.tree();
    let turn = site.folder.wait_for_turn(&tree)?;
    if !site.folder.is_on() {
        return Ok(Taken::default());
    }
    let last = site.snapshots.last_of(&tree)?;
    let saved = match last.clone() {
        Some(last) => Some(SavedWork::of_snapshot(site, last)?),
        None => None,
    };
    let nothing = TreeState::default();
    let before = saved.as_ref().map_or(&nothing, SavedWork::state);
    let author = taker.session_key.as_deref().filter(|_| taker.moment == SnapshotMoment::AfterCall);
    let mut scan = commits::keep_during(site, || Scan::since(site, before, author))?;
    fit_into_room(site, &mut scan, before);
    let look = TreeLook { site, now: &scan.state, at: taker.at, call: taker.call.as_deref() };

    let stashes = stashes::unseen(site, before, &scan.state, last.as_ref().and(site.folder.last_look(&tree)));
    let stashes = stashes.unwrap_or_default();

    let is_unchanged = scan.state.is_same_as(before) && stashes.is_empty();
    let mut taken = Taken::default();
    match last.as_ref().filter(|last| is_unchanged && last.moment != SnapshotMoment::AfterRemoval) {
        Some(last) => renew(site, taker, last, &scan, before)?,
        None => {
            let snapshot = new_snapshot(site, taker, last.as_ref());
            taken.losses = store(&look, &snapshot, &scan, saved.as_ref(), &stashes)?;
            taken.left_out.clone_from(&scan.state.left_out);
            taken.left_out.retain(|item| !before.left_out.contains(item));
        }
    }
    turn.note_look(taker.at);
    drop(turn);
    // If these fail, the next snapshot tries again.
    taken.losses.extend(look.record_removals().unwrap_or_default());
    taken.losses.extend(look.record_ended_shelters().unwrap_or_default());
    Ok(taken)
}

/// Each of the `stashes` comes before it, as the work tree was when that was made.
fn store(
    look: &TreeLook,
    snapshot: &Snapshot,
    scan: &Scan,
    last: Option<&SavedWork>,
    stashes: &[(Shelter, Scan)],
) -> Result<Vec<NoticedLoss>> {
    let site = look.site;
    let nothing = TreeState::default();
    let mut before = last.map_or(&nothing, SavedWork::state);
    // The files matter most, so they are stored even if one of these two steps fails.
    let kept_commits = commits::keep(site, &scan.state.checkout);
    let losses = last.map_or(Ok(Vec::new()), |last| look.departures(last));

    site.snapshots.change(|| {
        let mut departures = losses.clone().unwrap_or_default();
        for (shelter, stashed) in stashes {
            let id = site.snapshots.add(
                &Snapshot { call: None, ..snapshot.clone() },
                &stashed.state,
                before,
                &stashed.contents,
            )?;
            departures.push(look.loss(
                id,
                stashed.state.files.keys().cloned().collect(),
                Some(shelter.clone()),
            ));
            before = &stashed.state;
        }
        let id = site.snapshots.add(snapshot, &scan.state, before, &scan.contents)?;
        site.snapshots.add_losses(id, &departures)
    })?;
    kept_commits?;
    let losses = losses?;
    Ok(last.map(|last| NoticedLoss::among(losses, last)).unwrap_or_default())
}

fn new_snapshot(site: &WorkSite, taker: &Taker, last: Option<&Snapshot>) -> Snapshot {
    let tree = site.tree();
    let inherited = || last.map(|last| last.tasks.clone()).unwrap_or_default();
    Snapshot {
        id: 0,
        at: taker.at,
        since: last.and(site.folder.last_look(&tree)).unwrap_or(taker.at),
        moment: taker.moment,
        session: taker.session.clone(),
        tasks: taker.tasks.clone().unwrap_or_else(inherited),
        call: taker.call.clone(),
        call_tasks: taker.call_tasks.clone(),
        tree,
    }
}

/// The last snapshot stands for this one, and so belongs to its tasks too.
fn renew(site: &WorkSite, taker: &Taker, last: &Snapshot, scan: &Scan, before: &TreeState) -> Result<()> {
    let mut tasks = last.tasks.clone();
    tasks.extend(taker.tasks.iter().flatten().filter(|task| !last.tasks.contains(task)));
    if tasks != last.tasks {
        site.snapshots.set_tasks(last.id, &tasks)?;
    }
    let bytes_read: usize = scan.contents.values().map(Vec::len).sum();
    if bytes_read >= WORTH_STAMPING || scan.contents.len() >= FILES_WORTH_STAMPING {
        site.snapshots.renew_stamps(&last.tree, &scan.state, before)?;
    }
    commits::keep(site, &scan.state.checkout)
}

/// Old snapshots are trimmed well before this, so room is short only if those that must stay take it all. Large
/// files then give way, since the small ones are most likely the source.
fn fit_into_room(site: &WorkSite, scan: &mut Scan, before: &TreeState) {
    let mut changed = Vec::new();
    for path in scan.state.changed_since(before) {
        changed.extend(
            scan.state.files.get(path).and_then(|version| version.file).map(|file| (file.size, path.clone())),
        );
    }
    changed.sort();
    let mut used = site.folder.size() + commits::MAX_BYTES;
    for (size, path) in changed {
        used += size;
        if used > if size <= SMALL_BYTES { ALL_BYTES } else { CROWDED_BYTES } {
            scan.state.files.remove(&path);
            scan.state.left_out.push(LeftOut::new(&path, Omission::NoRoom));
        }
    }
}
