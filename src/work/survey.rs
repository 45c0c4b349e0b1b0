//! Comparing what was saved with what is there now, for those who only read: `resume`, the board and the list of
//! what can be recovered. It stores nothing.

use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;

use super::WorkSite;
use super::difference::{SavedWork, WithCommits, WorkDifference};
use super::disk::Disk;
use super::gone::{Enough, Sought};
use super::handoff::Handoff;
use super::noticing::TreeLook;
use super::scan::Scan;
use crate::model::time::Time;
use crate::model::work::{Loss, Shelter, Snapshot, TreeState, WorkPath};
use crate::model::{Result, TaskId};

/// Work that is safe, but is not in a work tree.
#[derive(Clone, Serialize)]
pub struct SetAside {
    pub shelter: Shelter,
    pub paths: Vec<WorkPath>,
}

/// It looks at each work tree once.
pub struct Survey<'s> {
    pub(super) reader: &'s WorkSite<'s>,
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

    /// What has left a work tree since the last hook there.
    pub fn unrecorded_losses(&mut self, tree: &str) -> Result<Vec<Loss>> {
        let Some(last) = self.reader.snapshots.last_of(tree)? else { return Ok(Vec::new()) };
        let last = SavedWork::of_snapshot(self.reader, last)?;
        let there = self.reader.at(tree);
        let site = there.as_ref().unwrap_or(self.reader);
        if is_plainly_intact(site, &last)? {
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
            let enough = Enough::All { had_after: loss.snapshot };
            let mut sought =
                Sought::from_disk(&difference, loss.paths, self.state_of(site)?.as_ref(), enough)?;
            sought.drop_committed(None)?;
            loss.paths = sought.paths();
        }
        Ok((!loss.paths.is_empty()).then_some(loss))
    }

    /// Its files of whose work any is not in the reader's work tree.
    pub(super) fn missing_here(&mut self, saved: &SavedWork) -> Result<Vec<WorkPath>> {
        let difference = WorkDifference::new(self.reader, saved, WithCommits::NotCheckedOut)?;
        Ok(self.seek(&difference, Enough::ALL)?.paths())
    }

    fn seek<'d>(&mut self, difference: &'d WorkDifference, enough: Enough) -> Result<Sought<'d>> {
        Sought::from_disk(
            difference,
            difference.files.keys().cloned(),
            self.state_of(self.reader)?.as_ref(),
            enough,
        )
    }

    /// Its files of whose work any is neither in the reader's work tree nor on any branch.
    pub fn unlanded(&mut self, handoff: &Handoff) -> Result<Vec<WorkPath>> {
        let saved = SavedWork::of_handoff(handoff.clone());
        let difference = WorkDifference::new(self.reader, &saved, WithCommits::Dropped)?;
        let mut sought = self.seek(&difference, Enough::ALL)?;
        sought.drop_committed(None)?;
        Ok(sought.paths())
    }

    pub fn missing_of(&mut self, handoff: &Handoff) -> Result<Vec<WorkPath>> {
        self.missing_here(&SavedWork::of_handoff(handoff.clone()))
    }

    /// Its files that the reader's work tree neither has nor has ever had.
    pub fn never_taken_up(&mut self, handoff: &Handoff) -> Result<Vec<WorkPath>> {
        let saved = SavedWork::of_handoff(handoff.clone());
        let difference = WorkDifference::new(self.reader, &saved, WithCommits::NotCheckedOut)?;
        let mut sought = self.seek(&difference, Enough::Half)?;
        sought.drop_ever_had()?;
        Ok(sought.paths())
    }

    /// Whether the reader's work tree has the work of any of its files.
    pub(super) fn has_taken_up(&mut self, saved: &SavedWork) -> Result<bool> {
        let difference = WorkDifference::new(self.reader, saved, WithCommits::NotCheckedOut)?;
        let count = difference.files.len();
        Ok(count == 0 || self.seek(&difference, Enough::ALL)?.paths().len() < count)
    }

    /// The task's work that went into a stash or stayed on a branch, and is not in the reader's work tree.
    pub fn set_aside(&mut self, task: TaskId) -> Result<Vec<SetAside>> {
        let mut found: Vec<SetAside> = Vec::new();
        for loss in self.reader.snapshots.sheltered_work()? {
            let Some(shelter) =
                loss.shelter.filter(|shelter| !found.iter().any(|later| later.shelter == *shelter))
            else {
                continue;
            };
            if !self.reader.snapshots.find(loss.snapshot)?.tasks.contains(&task) {
                continue;
            }
            let saved = SavedWork::numbered(self.reader, loss.snapshot)?;
            let mut paths = self.missing_here(&saved)?;
            match shelter {
                Shelter::Stash(_) => paths.retain(|path| loss.paths.contains(path)),
                Shelter::Branch(_) => paths.retain(|path| !saved.state().files.contains_key(path)),
            }
            if !paths.is_empty() {
                found.push(SetAside { shelter, paths });
            }
        }
        Ok(found)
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

/// Whether every file looks as it was, and no commit has been dropped. That saves a `git status`.
fn is_plainly_intact(site: &WorkSite, last: &SavedWork) -> Result<bool> {
    let disk = Disk(&site.repository.top);
    if !last.state().files.iter().all(|(path, version)| disk.looks_like(path, version)) {
        return Ok(false);
    }
    let has_moved = last.state().checkout != site.repository.checkout();
    Ok(!has_moved || WorkDifference::new(site, last, WithCommits::Dropped)?.commits.is_empty())
}
