//! What has happened to the work since a breadcrumb or a claim, for `resume`.

use std::path::Path;
use std::time::Duration;

use super::WorkSite;
use super::attribution::{self, Attribution};
use super::difference::SavedWork;
use super::disk::Disk;
use super::handoff::Handoff;
use super::survey::Survey;
use crate::git::{self, Baseline, Changes, Inspection, Repository, WorkPlace};
use crate::local::snapshots::SnapshotFolder;
use crate::model::time::Time;
use crate::model::work::{Loss, Snapshot, SnapshotMoment, WorkPath};
use crate::model::{Error, Result, TaskId};

/// The start hook has eight seconds, of which git's own part of the resume may take three.
const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_LOSSES: usize = 5;

/// What has happened to the work since a record.
#[derive(Clone, Default)]
pub struct WorkSince {
    pub git: Changes,
    pub kept: Safekeeping,
    pub attribution: Attribution,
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
pub fn each_baseline(
    ours: &Repository,
    folder: Option<&SnapshotFolder>,
    baselines: &[Baseline],
) -> Vec<WorkSince> {
    let changes = git::changes_since(ours, baselines);
    let mut found = Vec::from_iter(changes.into_iter().map(|git| WorkSince { git, ..WorkSince::default() }));
    let Some(folder) = folder.filter(|_| !baselines.is_empty()) else { return found };
    let git = Inspection::lasting(TIME_LIMIT);
    let snapshots = folder.read();
    let site =
        snapshots.as_ref().map(|snapshots| WorkSite { repository: ours.clone(), folder, snapshots, git });
    let mut survey = site.as_ref().map(Survey::new);
    for (baseline, found) in baselines.iter().zip(&mut found) {
        if let Ok(site) = &site {
            // Without that evidence, git's report is still true.
            found.attribution = attribution::find(site, baseline, &mut found.git).unwrap_or_default();
        }
        let kept = match &mut survey {
            Ok(survey) => survey.since(baseline, &found.git.place),
            Err(error) => Err(Error::clone(error)),
        };
        found.kept =
            kept.unwrap_or_else(|error| Safekeeping { failure: Some(error), ..Safekeeping::default() });
    }
    found
}

impl Survey<'_> {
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

    fn handoff_of(&mut self, task: TaskId) -> Result<Option<KeptCopy>> {
        let Some(handoff) = Handoff::latest(self.reader, task)? else { return Ok(None) };
        let at = handoff.at;
        Ok(Some(KeptCopy { snapshot: None, at, missing: self.missing_of(&handoff)? }))
    }
}
