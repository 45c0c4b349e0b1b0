//! Noticing that work has been lost: in this work tree, with another that was removed, or with a stash or a branch.

use std::collections::BTreeSet;

use super::WorkSite;
use super::difference::{SavedWork, WithCommits, WorkDifference};
use super::gone::{Enough, Sought};
use super::scan::Scan;
use super::suspects::{self, SuspectFile};
use crate::model::Result;
use crate::model::time::Time;
use crate::model::work::{Loss, Shelter, Snapshot, SnapshotId, SnapshotMoment, TreeState, WorkPath};

pub struct NoticedLoss {
    pub loss: Loss,
    pub tree: String,
    /// The sessions that had written the files.
    pub authors: BTreeSet<String>,
}

/// One look at a work tree, and the call that it follows.
pub struct TreeLook<'l> {
    pub site: &'l WorkSite<'l>,
    pub now: &'l TreeState,
    pub at: Time,
    pub call: Option<&'l str>,
}

impl TreeLook<'_> {
    /// What has left this work tree since its last snapshot. Some of it may only have gone to a shelter.
    pub fn departures(&self, last: &SavedWork) -> Result<Vec<Loss>> {
        let before = last.state();
        let suspects = suspects::between(self.site, before, self.now)?;
        let has_left_commits = self.has_left_commits(before)?;
        let with = if has_left_commits { WithCommits::Dropped } else { WithCommits::None };
        let last_seen = self.site.folder.last_look(&self.site.tree());
        let mut losses = self.search(last, suspects, with, Enough::Half, last_seen)?;
        for loss in losses.iter_mut().filter(|loss| loss.shelter.is_none()) {
            let is_deleted =
                |path: &&WorkPath| self.now.files.get(*path).is_some_and(|now| now.file.is_none());
            let deleted = self.now.changed_since(before).into_iter().filter(is_deleted);
            loss.deleted_too = deleted.filter(|path| !before.files.contains_key(*path)).cloned().collect();
        }
        if has_left_commits && self.now.checkout.branch != before.checkout.branch {
            losses.extend(self.on_branch(last)?);
        }
        Ok(losses)
    }

    /// Whether the last snapshot had commits of its own that may not be checked out now.
    fn has_left_commits(&self, before: &TreeState) -> Result<bool> {
        let history_of = |state: &TreeState| match &state.checkout.revision {
            Some(revision) => self.site.snapshots.history_of(revision).map(Option::unwrap_or_default),
            None => Ok(Vec::new()),
        };
        if before.checkout.revision == self.now.checkout.revision {
            return Ok(false);
        }
        let Some(tip) = history_of(before)?.into_iter().next() else { return Ok(false) };
        Ok(!history_of(self.now)?.contains(&tip))
    }

    /// Looks for the suspects, and for the files of any commits that count.
    fn search(
        &self,
        saved: &SavedWork,
        mut suspects: Vec<SuspectFile>,
        with: WithCommits,
        enough: Enough,
        edited_after: Option<Time>,
    ) -> Result<Vec<Loss>> {
        if suspects.is_empty() && with == WithCommits::None {
            return Ok(Vec::new());
        }
        let difference = WorkDifference::new(self.site, saved, with)?;
        let only_committed = difference.files.keys().filter(|path| !saved.state().files.contains_key(*path));
        suspects.extend(only_committed.cloned().map(SuspectFile::from));
        let mut sought = Sought::from_disk(&difference, suspects, self.now, enough)?;
        sought.drop_committed(edited_after)?;
        let mut losses = Vec::new();
        for (stash, paths) in sought.drop_stashed()? {
            losses.push(self.loss(saved.number(), paths, Some(Shelter::Stash(stash))));
        }
        let lost = sought.paths();
        // A deleted file that is back was most likely deleted by accident.
        let has_bytes = |path: &WorkPath| difference.files.get(path).is_some_and(|file| file.work.is_some());
        if lost.iter().any(has_bytes) {
            losses.push(self.loss(saved.number(), lost, None));
        }
        Ok(losses)
    }

    pub fn loss(&self, snapshot: SnapshotId, paths: Vec<WorkPath>, shelter: Option<Shelter>) -> Loss {
        let call = self.call.map(str::to_owned);
        Loss { snapshot, noticed: snapshot, at: self.at, call, paths, deleted_too: Vec::new(), shelter }
    }

    /// Commits that stay behind on a branch are lost if that is deleted.
    fn on_branch(&self, saved: &SavedWork) -> Result<Option<Loss>> {
        let Some(branch) = saved.state().checkout.branch.clone() else { return Ok(None) };
        let shelter = Shelter::Branch(branch);
        let exists = self.shelters()?.contains(&shelter);
        Ok(exists.then(|| self.loss(saved.number(), Vec::new(), Some(shelter))))
    }

    fn shelters(&self) -> Result<BTreeSet<Shelter>> {
        let objects = self.site.objects();
        let mut shelters = BTreeSet::from_iter(objects.stashes()?.into_iter().map(Shelter::Stash));
        for (name, _) in objects.refs(&["refs/heads"])? {
            shelters
                .extend(name.strip_prefix("refs/heads/").map(|branch| Shelter::Branch(branch.to_owned())));
        }
        Ok(shelters)
    }

    /// What went with a work tree that was removed.
    pub fn departures_with(&self, last: &SavedWork) -> Result<Vec<Loss>> {
        let suspects = last.state().files.keys().cloned().map(SuspectFile::from).collect();
        let mut losses = self.search(last, suspects, WithCommits::Dropped, Enough::ALL, None)?;
        losses.extend(self.on_branch(last)?);
        Ok(losses)
    }

    /// Records the end of each work tree that has been removed.
    pub fn record_removals(&self) -> Result<Vec<NoticedLoss>> {
        let snapshots = self.site.snapshots;
        let mut noticed = Vec::new();
        for last in snapshots.last_of_each_tree()? {
            if last.moment == SnapshotMoment::AfterRemoval || self.site.at(&last.tree).is_some() {
                continue;
            }
            let _turn = self.site.folder.wait_for_turn(&last.tree)?;
            if snapshots.after(&last)?.is_some() {
                continue;
            }
            let end = Snapshot {
                tree: last.tree.clone(),
                at: self.at,
                since: self.at,
                moment: SnapshotMoment::AfterRemoval,
                call: self.call.map(str::to_owned),
                ..Snapshot::default()
            };
            let last = SavedWork::of_snapshot(self.site, last)?;
            let losses = self.departures_with(&last)?;
            let nothing = Scan::default();
            snapshots.change(|| {
                let id = snapshots.add(&end, &nothing.state, last.state(), &nothing.contents)?;
                snapshots.add_losses(id, &losses)
            })?;
            noticed.extend(NoticedLoss::among(losses, &last));
        }
        Ok(noticed)
    }

    /// Records what went with each stash or branch that has been deleted.
    pub fn record_ended_shelters(&self) -> Result<Vec<NoticedLoss>> {
        let mut ended = self.site.snapshots.sheltered_work()?;
        if !ended.is_empty() {
            let shelters = self.shelters()?;
            ended.retain(|loss| loss.shelter.as_ref().is_some_and(|shelter| !shelters.contains(shelter)));
        }
        let mut noticed = Vec::new();
        let mut seen = BTreeSet::new();
        for sheltered in ended {
            let saved = SavedWork::numbered(self.site, sheltered.snapshot)?;
            let is_branch = matches!(sheltered.shelter, Some(Shelter::Branch(_)));
            let with = if is_branch { WithCommits::Dropped } else { WithCommits::None };
            let suspects = sheltered.paths.iter().cloned().map(SuspectFile::from).collect();
            let mut losses = self.search(&saved, suspects, with, Enough::Half, None)?;
            for loss in losses.iter_mut().filter(|loss| loss.shelter.is_none() && !is_branch) {
                self.drop_found_in_other_trees(&saved, &mut loss.paths)?;
            }
            // A shelter may stand for several snapshots, and the latest has all its work.
            if !seen.insert(sheltered.shelter.clone()) {
                losses.clear();
            }
            losses.retain(|loss| !loss.paths.is_empty());
            if self.site.snapshots.end_shelter(&sheltered, &losses)? {
                noticed.extend(NoticedLoss::among(losses, &saved));
            }
        }
        Ok(noticed)
    }

    /// A stash can be popped in any work tree.
    fn drop_found_in_other_trees(&self, saved: &SavedWork, paths: &mut Vec<WorkPath>) -> Result<()> {
        for top in self.site.repository.work_trees().iter().filter(|top| **top != self.site.repository.top) {
            let Some(other) = self.site.at(&top.to_string_lossy()) else { continue };
            if paths.is_empty() {
                break;
            }
            let difference = WorkDifference::new(&other, saved, WithCommits::None)?;
            *paths = Sought::from_disk(&difference, paths.clone(), &Scan::of(&other)?.state, Enough::Half)?
                .paths();
        }
        Ok(())
    }
}

impl NoticedLoss {
    /// Leaves out the work that has a shelter.
    pub(super) fn among(losses: Vec<Loss>, saved: &SavedWork) -> Vec<Self> {
        let notice = |loss: Loss| {
            let authors = loss.paths.iter().filter_map(|path| saved.state().files.get(path)?.author.clone());
            Self { authors: authors.collect(), tree: saved.tree().unwrap_or_default().to_owned(), loss }
        };
        losses.into_iter().filter(|loss| loss.shelter.is_none()).map(notice).collect()
    }
}
