//! Searching for saved work: on the disk, under another name, in a commit, and in a stash. The cheapest place comes
//! first, and the search ends as soon as nothing is missing.

use std::collections::{BTreeMap, BTreeSet};

use super::difference::{WorkDifference, WorkFile};
use super::disk::{Disk, OnDisk};
use crate::git::{GitCommit, LASTING_REFS, unless_failed};
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::model::work::survival::{self, FileChange};
use crate::model::work::{GitFile, TreeState, WholeFile, WorkPath, hash_of};

const MAX_COMMITS: usize = 30;
const MAX_STASHES: usize = 5;
/// How many comparisons are spent on files that may have been moved and edited at once.
const MAX_COMPARISONS: usize = 400;

/// The work that has not been found yet.
pub struct Sought<'m> {
    difference: &'m WorkDifference<'m>,
    files: BTreeMap<WorkPath, SoughtFile>,
}

struct SoughtFile {
    base: Option<WholeFile>,
    work: Option<WholeFile>,
}

impl SoughtFile {
    fn change(&self) -> FileChange<'_> {
        FileChange { base: self.base.as_ref(), work: self.work.as_ref() }
    }
}

impl<'m> Sought<'m> {
    /// Those of these files whose work is not in the work tree, which is now in the state `now`.
    pub fn from_disk(difference: &'m WorkDifference, paths: &[WorkPath], now: &TreeState) -> Result<Self> {
        let disk = Disk(&difference.site.repository.top);
        let committed = committed_since(difference, now)?;
        let mut on_disk = BTreeMap::new();
        for path in paths {
            let Some(differing) = difference.files.get(path) else { continue };
            let is_in_git = differing.base.is_some() || matches!(differing.work, Some(WorkFile::InGit(_)));
            let is_known = is_in_git || committed.contains(path) || now.files.contains_key(path);
            // A file that is now ignored or too large must not be read. It is still there.
            if !is_known
                && !matches!(disk.look(path), Ok(OnDisk::Nothing | OnDisk::Folder | OnDisk::Behind(_)))
            {
                continue;
            }
            let Ok(there) = disk.read(path) else { continue };
            let is_exact = match (&differing.work, &there) {
                (Some(WorkFile::Hashed(work)), Some(there)) => {
                    work.mode == there.mode && work.hash == hash_of(&there.bytes)
                }
                (work, there) => work.is_none() && there.is_none(),
            };
            if !is_exact {
                on_disk.insert(path, there);
            }
        }
        let mut missing = Self::load(difference, &Vec::from_iter(on_disk.keys().copied()))?;
        for (path, file) in &mut missing.files {
            // git stores a filtered file as other bytes, so its base is better read from the disk.
            let is_as_base = !now.files.contains_key(path)
                && !committed.contains(path)
                && difference.submodule_of(path).is_none();
            if let Some(Some(there)) = on_disk.get(path).filter(|_| is_as_base && file.base.is_some()) {
                file.base = Some(there.clone());
            }
        }
        missing
            .files
            .retain(|path, file| !file.change().survives_in(on_disk.get(path).and_then(Option::as_ref)));
        let changed = now.changed_since(difference.saved.state());
        missing.drop_moved(disk, changed.into_iter().chain(&committed));
        Ok(missing)
    }

    fn load(difference: &'m WorkDifference, paths: &[&WorkPath]) -> Result<Self> {
        let chosen = Vec::from_iter(paths.iter().filter_map(|path| difference.files.get_key_value(*path)));
        let mut in_git: Vec<(&WorkPath, &GitFile)> = Vec::new();
        for (path, differing) in &chosen {
            in_git.extend(differing.base.iter().map(|base| (*path, base)));
            if let Some(WorkFile::InGit(work)) = &differing.work {
                in_git.push((path, work));
            }
        }
        let stored = difference.read_stored(&in_git)?;
        let mut files = BTreeMap::new();
        for (path, differing) in chosen {
            let work = match &differing.work {
                Some(WorkFile::Hashed(file)) => difference.read_hashed(*file)?,
                Some(WorkFile::InGit(file)) => stored.get(file),
                None => None,
            };
            // What was not kept cannot be brought back.
            if work.is_some() == differing.work.is_some() {
                let base = differing.base.as_ref().and_then(|base| stored.get(base));
                files.insert(path.clone(), SoughtFile { base, work });
            }
        }
        Ok(Self { difference, files })
    }

    fn drop_moved<'p>(&mut self, disk: Disk, changed: impl Iterator<Item = &'p WorkPath>) {
        let mut comparisons = 0;
        for other in changed {
            if self.files.is_empty() {
                return;
            }
            let Ok(Some(there)) = disk.read(other) else { continue };
            self.files.retain(|path, file| {
                let is_copy = file.work.as_ref().is_some_and(|work| work.bytes == there.bytes);
                comparisons += 1;
                path == other
                    || !(is_copy || comparisons <= MAX_COMPARISONS && file.change().moved_to(&there))
            });
        }
    }

    /// Drops what a commit has. A commit of a file that was made after `edited_after` counts whatever it has, since
    /// one call can edit a file and commit it.
    pub fn drop_committed(&mut self, edited_after: Option<Time>) -> Result<()> {
        if self.files.is_empty() {
            return Ok(());
        }
        let mut range = LASTING_REFS.to_vec();
        range.extend(self.difference.base.iter().flat_map(|base| ["--not", base]));
        let commits =
            unless_failed(self.difference.objects.commits(&range, MAX_COMMITS))?.unwrap_or_default();
        // git counts whole seconds.
        self.drop_found_in(&commits, edited_after.map(|time| time.minus(Span(1)))).map(drop)
    }

    /// Drops what is stashed, and returns it by the stash's commit.
    pub fn drop_stashed(&mut self) -> Result<Vec<(String, Vec<WorkPath>)>> {
        let mut stashed = Vec::new();
        if self.files.is_empty() {
            return Ok(stashed);
        }
        for stash in self.difference.objects.stashes()?.into_iter().take(MAX_STASHES) {
            // Its other parents have the index and the untracked files.
            let commits = self.difference.objects.commits(&[&stash, "--not", &format!("{stash}^")], 3)?;
            let found = self.drop_found_in(&commits, None)?;
            if !found.is_empty() {
                stashed.push((stash, found));
            }
        }
        Ok(stashed)
    }

    fn drop_found_in(&mut self, commits: &[GitCommit], edited_after: Option<Time>) -> Result<Vec<WorkPath>> {
        let commits = Vec::from_iter(commits.iter().filter(|_| !self.files.is_empty()));
        let mut changes = unless_failed(self.difference.objects.changes_of(&commits))?.unwrap_or_default();
        changes
            .values_mut()
            .for_each(|changes| changes.retain(|change| self.files.contains_key(&change.path)));
        let versions =
            changes.values().flatten().filter_map(|change| Some((&change.path, change.after.as_ref()?)));
        let stored = self.difference.read_stored(&Vec::from_iter(versions))?;
        let mut found = Vec::new();
        for commit in commits {
            let is_later = edited_after.is_some_and(|time| commit.at >= time);
            for change in changes.get(&commit.id).into_iter().flatten() {
                let Some(file) = self.files.get(&change.path) else { continue };
                let version = change.after.as_ref().and_then(|after| stored.get(after));
                let is_edit =
                    is_later && version.is_some() && !survival::is_same(file.base.as_ref(), version.as_ref());
                if is_edit || file.change().survives_in(version.as_ref()) {
                    self.files.remove(&change.path);
                    found.push(change.path.clone());
                }
            }
        }
        Ok(found)
    }

    pub fn paths(&self) -> Vec<WorkPath> {
        self.files.keys().cloned().collect()
    }
}

/// The files in which the work tree's commit differs from the saved work's.
fn committed_since(difference: &WorkDifference, now: &TreeState) -> Result<BTreeSet<WorkPath>> {
    let Some(revision) = now.checkout.revision.as_ref().filter(|now| Some(*now) != difference.base.as_ref())
    else {
        return Ok(BTreeSet::new());
    };
    let changes = unless_failed(difference.objects.diff(difference.base.as_deref(), revision))?;
    Ok(changes.unwrap_or_default().into_iter().map(|change| change.path).collect())
}
