//! Searching for saved work: on the disk, under another name, in a commit, and in a stash. The cheapest place comes
//! first, and the search ends as soon as nothing is missing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::difference::{WorkDifference, WorkFile};
use super::disk::{Disk, OnDisk};
use super::lineage::FileLineage;
use super::suspects::SuspectFile;
use crate::git::{GitCommit, LASTING_REFS, unless_failed};
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::model::work::limits::{LeftOut, Omission};
use crate::model::work::survival::{self, FileChange};
use crate::model::work::{ContentHash, GitFile, SnapshotId, TreeState, WholeFile, WorkPath, hash_of};

const MAX_COMMITS: usize = 30;
const MAX_STASHES: usize = 5;
/// How many comparisons are spent on files that may have been moved and edited at once.
const MAX_COMPARISONS: usize = 400;
/// Shorter files are often alike by chance.
const SMALLEST_COPY: usize = 16;

/// How much of a file's work must be somewhere for it to count as found.
#[derive(Clone, Copy)]
pub enum Enough {
    /// For telling of a loss.
    Half,
    /// For saying that work is here. A file that had it in a snapshot after this one, and was edited on, counts too.
    All { had_after: SnapshotId },
}

impl Enough {
    pub const ALL: Self = Self::All { had_after: 0 };
}

/// The work that has not been found yet.
pub struct Sought<'m> {
    difference: &'m WorkDifference<'m>,
    enough: Enough,
    /// The files in which the work tree's commit differs from the saved work's.
    committed: BTreeSet<WorkPath>,
    files: BTreeMap<WorkPath, SoughtFile>,
    /// Files of commits that are too large to compare by anything but their ids.
    unread: BTreeMap<WorkPath, GitFile>,
}

struct SoughtFile {
    base: Option<WholeFile>,
    work: Option<WholeFile>,
    on_disk: Option<WholeFile>,
}

impl SoughtFile {
    fn change(&self) -> FileChange<'_> {
        FileChange { base: self.base.as_ref(), work: self.work.as_ref() }
    }

    fn is_in(&self, other: Option<&WholeFile>, enough: Enough) -> bool {
        match enough {
            Enough::Half => self.change().survives_in(other),
            Enough::All { .. } => self.change().is_wholly_in(other),
        }
    }
}

/// What is in the place of a saved file.
enum InItsPlace {
    /// Exactly that file, or one that must not be read because it is now ignored or too large.
    StillThere,
    Nothing,
    Other(WholeFile),
}

impl<'m> Sought<'m> {
    /// Those of the suspects whose work is not in the work tree, which is now in the state `now`.
    pub fn from_disk<S: Into<SuspectFile>>(
        difference: &'m WorkDifference,
        suspects: impl IntoIterator<Item = S>,
        now: &TreeState,
        enough: Enough,
    ) -> Result<Self> {
        let committed = committed_since(difference, now)?;
        let mut sought =
            Self { difference, enough, committed, files: BTreeMap::new(), unread: BTreeMap::new() };
        for SuspectFile { path, base } in suspects.into_iter().map(S::into) {
            let on_disk = match sought.look_at(&path, now) {
                InItsPlace::StillThere => continue,
                InItsPlace::Nothing => None,
                InItsPlace::Other(file) => Some(file),
            };
            // git stores a filtered file as other bytes, so the base of one that was reverted is read from the disk.
            let base = base.or_else(|| on_disk.clone().filter(|_| sought.is_reverted(&path, now)));
            sought.files.insert(path, SoughtFile { base, work: None, on_disk });
        }
        sought.read_saved_files()?;
        sought.files.retain(|_, file| !file.is_in(file.on_disk.as_ref(), enough));
        match enough {
            Enough::Half => sought.drop_moved(now),
            Enough::All { had_after } => sought.drop_carried_on(had_after)?,
        }
        Ok(sought)
    }

    fn look_at(&self, path: &WorkPath, now: &TreeState) -> InItsPlace {
        let disk = Disk(&self.difference.site.repository.top);
        let Some(saved) = self.difference.files.get(path) else { return InItsPlace::StillThere };
        let is_in_git = saved.base.is_some() || matches!(saved.work, Some(WorkFile::InGit(_)));
        let is_listed = self.committed.contains(path) || now.files.contains_key(path);
        let is_ignored =
            !is_in_git && !is_listed || now.left_out.contains(&LeftOut::new(path, Omission::Ignored));
        if is_ignored && matches!(disk.look(path), Ok(OnDisk::File(_))) {
            return InItsPlace::StillThere;
        }
        match (disk.read(path), &saved.work) {
            (Err(_), _) | (Ok(None), None) => InItsPlace::StillThere,
            (Ok(None), Some(_)) => InItsPlace::Nothing,
            (Ok(Some(file)), Some(WorkFile::Hashed(work)))
                if work.mode == file.mode && work.hash == hash_of(&file.bytes) =>
            {
                InItsPlace::StillThere
            }
            (Ok(Some(file)), _) => InItsPlace::Other(file),
        }
    }

    /// Whether git says that the file is as it was before the work.
    fn is_reverted(&self, path: &WorkPath, now: &TreeState) -> bool {
        let has_base = self.difference.files.get(path).is_some_and(|saved| saved.base.is_some());
        let has_changed = self.committed.contains(path) || now.files.contains_key(path);
        has_base && !has_changed && self.difference.submodule_of(path).is_none()
    }

    /// Fills in each file's work, and its base unless it has one.
    fn read_saved_files(&mut self) -> Result<()> {
        let difference = self.difference;
        let saved = Vec::from_iter(self.files.keys().filter_map(|path| difference.files.get_key_value(path)));
        let mut in_git: Vec<(&WorkPath, &GitFile)> = Vec::new();
        for (path, differing) in &saved {
            in_git.extend(differing.base.iter().map(|base| (*path, base)));
            if let Some(WorkFile::InGit(work)) = &differing.work {
                in_git.push((path, work));
            }
        }
        let stored = difference.read_stored(&in_git)?;
        for (path, differing) in saved {
            let Some(mut file) = self.files.remove(path) else { continue };
            file.base = file.base.or_else(|| stored.get(differing.base.as_ref()?));
            file.work = match &differing.work {
                Some(WorkFile::Hashed(work)) => difference.read_hashed(*work)?,
                Some(WorkFile::InGit(work)) => stored.get(work),
                None => None,
            };
            match (&differing.work, &file.work, self.enough) {
                (Some(WorkFile::InGit(work)), None, Enough::All { .. }) => {
                    drop(self.unread.insert(path.clone(), work.clone()))
                }
                // What was not kept cannot be brought back, so it is not told of.
                (Some(_), None, _) => {}
                _ => drop(self.files.insert(path.clone(), file)),
            }
        }
        Ok(())
    }

    fn drop_carried_on(&mut self, after: SnapshotId) -> Result<()> {
        let lineage = FileLineage::of(self.difference.site)?;
        for path in self.paths() {
            let Some(SoughtFile { base, work: Some(work), on_disk }) = self.files.get(&path) else {
                continue;
            };
            let has_edits = on_disk.is_some() && !survival::is_same(base.as_ref(), on_disk.as_ref());
            if has_edits && lineage.had_here(&path, after)?.contains(&hash_of(&work.bytes)) {
                self.files.remove(&path);
            }
        }
        Ok(())
    }

    /// Drops what this work tree has had at any time, and deletions.
    pub fn drop_ever_had(&mut self) -> Result<()> {
        let site = self.difference.site;
        for (path, file) in std::mem::take(&mut self.files) {
            let Some(hash) = file.work.as_ref().map(|work| hash_of(&work.bytes)) else { continue };
            let versions = site.snapshots.versions_of(&path)?;
            if !versions.iter().any(|version| version.file.hash == hash && version.tree == site.tree()) {
                self.files.insert(path, file);
            }
        }
        Ok(())
    }

    /// Drops what another file has: an exact copy, or one that has changed since the work was saved.
    fn drop_moved(&mut self, now: &TreeState) {
        let copies = HashSet::<ContentHash>::from_iter(
            now.files.values().filter_map(|version| Some(version.file?.hash)),
        );
        self.files.retain(|_, file| {
            !file.work.as_ref().is_some_and(|work| {
                work.bytes.len() > SMALLEST_COPY && copies.contains(&hash_of(&work.bytes))
            })
        });
        let mut comparisons = 0;
        for other in now.changed_since(self.difference.saved.state()).into_iter().chain(&self.committed) {
            if self.files.is_empty() {
                return;
            }
            let Ok(Some(there)) = Disk(&self.difference.site.repository.top).read(other) else { continue };
            self.files.retain(|path, file| {
                let is_copy = file.work.as_ref().is_some_and(|work| work.bytes == there.bytes);
                comparisons += 1;
                let is_moved = is_copy || comparisons <= MAX_COMPARISONS && file.change().moved_to(&there);
                path == other || !is_moved
            });
        }
    }

    /// Drops what a commit has. One call can edit a file and commit it. So if this work tree's commit has moved on
    /// in a file, a commit of it that was made after `edited_after` counts whatever it has.
    pub fn drop_committed(&mut self, edited_after: Option<Time>) -> Result<()> {
        if self.is_empty() {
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
        let commits = Vec::from_iter(commits.iter().filter(|_| !self.is_empty()));
        let mut changes = unless_failed(self.difference.objects.changes_of(&commits))?.unwrap_or_default();
        for change in changes.values().flatten() {
            if self.unread.get(&change.path) == change.after.as_ref() {
                self.unread.remove(&change.path);
            }
        }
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
                let is_changed =
                    version.is_some() && !survival::is_same(file.base.as_ref(), version.as_ref());
                let is_edit = is_later && is_changed && self.committed.contains(&change.path);
                if is_edit || file.is_in(version.as_ref(), self.enough) {
                    self.files.remove(&change.path);
                    found.push(change.path.clone());
                }
            }
        }
        Ok(found)
    }

    fn is_empty(&self) -> bool {
        self.files.is_empty() && self.unread.is_empty()
    }

    pub fn paths(&self) -> Vec<WorkPath> {
        let mut paths = Vec::from_iter(self.files.keys().chain(self.unread.keys()).cloned());
        paths.sort();
        paths
    }
}

fn committed_since(difference: &WorkDifference, now: &TreeState) -> Result<BTreeSet<WorkPath>> {
    let Some(revision) = now.checkout.revision.as_ref().filter(|now| Some(*now) != difference.base.as_ref())
    else {
        return Ok(BTreeSet::new());
    };
    let changes = unless_failed(difference.objects.diff(difference.base.as_deref(), revision))?;
    Ok(changes.unwrap_or_default().into_iter().map(|change| change.path).collect())
}
