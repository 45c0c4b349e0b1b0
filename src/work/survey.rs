//! Comparing what was saved with what is there now, for those who only read: `resume`, the board and the list of
//! what can be recovered. It stores nothing.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use super::WorkSite;
use super::difference::{SavedWork, WithCommits, WorkDifference};
use super::disk::Disk;
use super::gone::Sought;
use super::handoff::Handoff;
use super::noticing::TreeLook;
use super::scan::Scan;
use crate::git::{self, Baseline, Changes, Inspection, Repository, WorkPlace};
use crate::local::snapshots::SnapshotFolder;
use crate::model::time::Time;
use crate::model::work::{Loss, Snapshot, SnapshotMoment, TreeState, WorkPath};
use crate::model::{Error, Result, TaskId};

/// The start hook has eight seconds, of which git's own part of the resume may take three.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_LOSSES: usize = 5;

/// What has happened to the work since a record.
#[derive(Clone, Default)]
pub struct WorkSince {
    pub git: Changes,
    pub kept: Safekeeping,
}

/// What the snapshots and hand-offs add to what git shows.
#[derive(Clone, Default)]
pub struct Safekeeping {
    /// The latest first.
    pub losses: Vec<OpenLoss>,
    /// The work of a work tree that is gone, or of another machine.
    pub copy: Option<KeptCopy>,
    /// Why the rest is not known.
    pub failure: Option<Error>,
}

/// Its paths are those that are still missing.
#[derive(Clone)]
pub struct OpenLoss {
    pub loss: Loss,
    /// Whether the record's own snapshot had any of that work.
    pub was_counted_on: bool,
}

#[derive(Clone)]
pub struct KeptCopy {
    /// `None` for a hand-off.
    pub snapshot: Option<Snapshot>,
    pub at: Time,
    /// Its files whose work is not in the reader's work tree.
    pub missing: Vec<WorkPath>,
}

/// What has happened since each baseline, for a reader in `ours`.
pub fn since(ours: &Repository, folder: Option<&SnapshotFolder>, baselines: &[Baseline]) -> Vec<WorkSince> {
    let changes = git::changes_since(ours, baselines);
    let mut found = Vec::from_iter(changes.into_iter().map(|git| WorkSince { git, ..WorkSince::default() }));
    let Some(folder) = folder.filter(|_| !baselines.is_empty()) else { return found };
    let git = Inspection::lasting(TIME_LIMIT);
    let snapshots = folder.read();
    let site =
        snapshots.as_ref().map(|snapshots| WorkSite { repository: ours.clone(), folder, snapshots, git });
    let mut survey = site.as_ref().map(Survey::new);
    for (baseline, found) in baselines.iter().zip(&mut found) {
        let kept = match &mut survey {
            Ok(survey) => survey.since(baseline, &found.git.place),
            Err(error) => Err(Error::clone(error)),
        };
        found.kept =
            kept.unwrap_or_else(|error| Safekeeping { failure: Some(error), ..Safekeeping::default() });
    }
    found
}

/// It looks at each work tree once.
pub struct Survey<'s> {
    reader: &'s WorkSite<'s>,
    states: HashMap<String, Rc<TreeState>>,
}

impl<'s> Survey<'s> {
    pub fn new(reader: &'s WorkSite<'s>) -> Self {
        Self { reader, states: HashMap::new() }
    }

    pub fn state_of(&mut self, site: &WorkSite) -> Result<Rc<TreeState>> {
        if let Some(known) = self.states.get(&site.tree()) {
            return Ok(Rc::clone(known));
        }
        let state = Rc::new(Scan::of(site)?.state);
        self.states.insert(site.tree(), Rc::clone(&state));
        Ok(state)
    }

    fn since(&mut self, baseline: &Baseline, place: &WorkPlace) -> Result<Safekeeping> {
        let mut kept = Safekeeping::default();
        if let Some(tree) = &baseline.tree {
            kept.losses = self.losses_since(baseline, tree)?;
        }
        if *place == WorkPlace::Vanished {
            kept.copy = self.last_of_removed(baseline)?;
            let last = kept.copy.as_ref().and_then(|copy| copy.snapshot.as_ref()).map(|last| last.id);
            kept.losses.retain(|open| Some(open.loss.snapshot) != last);
        }
        if kept.copy.is_none()
            && let Some(task) = baseline.task
            && matches!(place, WorkPlace::Vanished | WorkPlace::OutOfReach)
        {
            kept.copy = self.handoff_of(task)?;
        }
        Ok(kept)
    }

    fn losses_since(&mut self, baseline: &Baseline, tree: &str) -> Result<Vec<OpenLoss>> {
        let snapshots = self.reader.snapshots;
        let tied = self.tied_to(tree, baseline.at)?;
        let mut losses = self.unrecorded_losses(tree)?;
        losses.extend(snapshots.departures_from(tree)?);
        losses.retain(|loss| loss.shelter.is_none() && loss.at >= baseline.at);
        let mut open: Vec<OpenLoss> = Vec::new();
        for mut loss in losses {
            if open.len() == MAX_LOSSES {
                break;
            }
            if !self.is_of_work(&snapshots.find(loss.snapshot)?, baseline)? {
                continue;
            }
            if loss.call.is_none() && self.reader.at(tree).is_some() {
                // No hook saw when it happened, but the disk may show that it was before the record.
                loss.paths.retain(|path| Disk(Path::new(tree)).changed_by(path) >= Some(baseline.at));
            }
            loss.paths.retain(|path| !open.iter().any(|later| later.loss.paths.contains(path)));
            let Some(loss) = self.still_lost(loss)? else { continue };
            let was_counted_on = match &tied {
                Some(tied) => self.counts_on(tied, &loss)?,
                None => false,
            };
            open.push(OpenLoss { loss, was_counted_on });
        }
        Ok(open)
    }

    /// A snapshot with no task counts if a hook saw its work tree that way after the work had begun.
    fn is_of_work(&self, snapshot: &Snapshot, baseline: &Baseline) -> Result<bool> {
        if !snapshot.tasks.is_empty() {
            return Ok(baseline.task.is_some_and(|task| snapshot.tasks.contains(&task)));
        }
        let last_seen = match self.reader.snapshots.after(snapshot)? {
            Some(next) if next.moment != SnapshotMoment::AfterRemoval => Some(next.since),
            _ => self.reader.folder.last_look(&snapshot.tree),
        };
        Ok(last_seen >= Some(baseline.began))
    }

    /// The snapshot that ended the call in which something was recorded. If that call changed nothing, or never
    /// ended, it is the one before.
    fn tied_to(&self, tree: &str, recorded: Time) -> Result<Option<Snapshot>> {
        let (before, after) = self.reader.snapshots.around(tree, recorded)?;
        let ends_its_call =
            |after: &Snapshot| after.moment == SnapshotMoment::AfterCall && after.since <= recorded;
        Ok(after.filter(ends_its_call).or(before))
    }

    fn counts_on(&self, tied: &Snapshot, loss: &Loss) -> Result<bool> {
        let then = self.reader.snapshots.state_of(tied)?;
        let lost = self.reader.snapshots.state_of(&self.reader.snapshots.find(loss.snapshot)?)?;
        let was_there = |path: &WorkPath| then.files.contains_key(path) || !lost.files.contains_key(path);
        Ok(loss.paths.iter().any(was_there))
    }

    /// What has left a work tree since the last hook there.
    pub fn unrecorded_losses(&mut self, tree: &str) -> Result<Vec<Loss>> {
        let Some(last) = self.reader.snapshots.last_of(tree)? else { return Ok(Vec::new()) };
        let last = SavedWork::of_snapshot(self.reader, last)?;
        let there = self.reader.at(tree);
        let site = there.as_ref().unwrap_or(self.reader);
        if last.state().checkout == site.repository.checkout()
            && Disk(&site.repository.top).looks_like(last.state())
        {
            return Ok(Vec::new());
        }
        let now = self.state_of(site)?;
        let look = TreeLook { site, now: &now, at: Time::NEVER, call: None };
        let mut losses = if there.is_some() { look.departures(&last)? } else { look.departures_with(&last)? };
        losses.retain(|loss| loss.shelter.is_none());
        Ok(losses)
    }

    /// `None` if all of it has since come back, in its own work tree or in the reader's.
    pub fn still_lost(&mut self, mut loss: Loss) -> Result<Option<Loss>> {
        let saved = SavedWork::numbered(self.reader, loss.snapshot)?;
        let own =
            saved.tree().filter(|tree| *tree != self.reader.tree()).and_then(|tree| self.reader.at(tree));
        for site in own.iter().chain([self.reader]) {
            if loss.paths.is_empty() {
                break;
            }
            let difference = WorkDifference::new(site, &saved, WithCommits::Dropped)?;
            let mut sought = Sought::from_disk(&difference, &loss.paths, self.state_of(site)?.as_ref())?;
            sought.drop_committed(None)?;
            loss.paths = sought.paths();
        }
        Ok((!loss.paths.is_empty()).then_some(loss))
    }

    fn last_of_removed(&mut self, baseline: &Baseline) -> Result<Option<KeptCopy>> {
        let mut last = None;
        for snapshot in self.reader.snapshots.list(None, usize::MAX)? {
            let is_there = Some(&snapshot.tree) == baseline.tree.as_ref()
                && snapshot.moment != SnapshotMoment::AfterRemoval;
            if is_there && self.is_of_work(&snapshot, baseline)? {
                last = Some(snapshot);
                break;
            }
        }
        let Some(last) = last else { return Ok(None) };
        let missing = self.missing_here(&SavedWork::of_snapshot(self.reader, last.clone())?)?;
        Ok(Some(KeptCopy { at: last.at, snapshot: Some(last), missing }))
    }

    pub fn handoff_of(&mut self, task: TaskId) -> Result<Option<KeptCopy>> {
        let Some(handoff) = Handoff::latest(self.reader, task)? else { return Ok(None) };
        let at = handoff.at;
        Ok(Some(KeptCopy {
            snapshot: None,
            at,
            missing: self.missing_here(&SavedWork::of_handoff(handoff))?,
        }))
    }

    /// Its files whose work is not in the reader's work tree.
    pub(super) fn missing_here(&mut self, saved: &SavedWork) -> Result<Vec<WorkPath>> {
        let difference = WorkDifference::new(self.reader, saved, WithCommits::NotCheckedOut)?;
        let paths = Vec::from_iter(difference.files.keys().cloned());
        Ok(Sought::from_disk(&difference, &paths, self.state_of(self.reader)?.as_ref())?.paths())
    }

    /// Its files whose work is neither in the reader's work tree nor on any branch.
    pub fn unlanded(&mut self, handoff: &Handoff) -> Result<Vec<WorkPath>> {
        let saved = SavedWork::of_handoff(handoff.clone());
        let difference = WorkDifference::new(self.reader, &saved, WithCommits::Dropped)?;
        let paths = Vec::from_iter(difference.files.keys().cloned());
        let mut sought = Sought::from_disk(&difference, &paths, self.state_of(self.reader)?.as_ref())?;
        sought.drop_committed(None)?;
        Ok(sought.paths())
    }

    /// Whether it has work, and the reader's work tree has none of that.
    pub fn lacks_all_of(&mut self, handoff: &Handoff) -> Result<bool> {
        let saved = SavedWork::of_handoff(handoff.clone());
        let count = WorkDifference::new(self.reader, &saved, WithCommits::NotCheckedOut)?.files.len();
        Ok(count > 0 && self.missing_here(&saved)?.len() == count)
    }

    /// The losses that nothing has made good, the latest first.
    pub fn open_losses(&mut self, limit: usize, is_wanted: impl Fn(&Snapshot) -> bool) -> Result<Vec<Loss>> {
        let mut losses = Vec::new();
        for last in self.reader.snapshots.last_of_each_tree()?.into_iter().filter(&is_wanted) {
            losses.extend(self.unrecorded_losses(&last.tree)?);
        }
        losses.extend(self.reader.snapshots.losses()?);
        let mut open = Vec::new();
        for loss in losses {
            if open.len() < limit && is_wanted(&self.reader.snapshots.find(loss.snapshot)?) {
                open.extend(self.still_lost(loss)?);
            }
        }
        Ok(open)
    }
}
