//! Searching for saved work: on the disk, under another name, in a commit, and in a stash. The cheapest place comes
//! first, and the search ends as soon as nothing is missing.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::difference::{WorkDifference, WorkFile};
use super::disk::{Disk, OnDisk};
use super::lineage::FileLineage;
use super::suspects::Suspect;
use crate::git::{GitCommit, LASTING_REFS, unless_failed};
use crate::model::Result;
use crate::model::time::{Span, Time};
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

    fn is_in(&self, other: Option<&WholeFile>, enough: Enough) -> bool {
        match enough {
            Enough::Half => self.change().survives_in(other),
            Enough::All { .. } => self.change().is_wholly_in(other),
        }
    }
}

impl<'m> Sought<'m> {
    /// Those of the suspects whose work is not in the work tree, which is now in the state `now`.
    pub fn from_disk<S: Into<Suspect>>(
        difference: &'m WorkDifference,
        suspects: impl IntoIterator<Item = S>,
        now: &TreeState,
        enough: Enough,
    ) -> Result<Self> {
        let committed = committed_since(difference, now)?;
        let mut on_disk = BTreeMap::new();
        let mut bases = BTreeMap::new();
        for Suspect { path, mut base } in suspects.into_iter().map(S::into) {
            let is_listed = committed.contains(&path) || now.files.contains_key(&path);
            let Some(there) = read_if_it_differs(difference, &path, is_listed) else { continue };
            // git stores a filtered file as other bytes, so the base of one that was reverted is read from the disk.
            let has_base = difference.files.get(&path).is_some_and(|file| file.base.is_some());
            if has_base && !is_listed && difference.submodule_of(&path).is_none() {
                base = base.or_else(|| there.clone());
            }
            bases.extend(base.map(|base| (path.clone(), base)));
            on_disk.insert(path, there);
        }
        let mut sought = Self::load(difference, &Vec::from_iter(on_disk.keys()), enough)?;
        for (path, base) in bases {
            sought.files.entry(path).and_modify(|file| file.base = Some(base));
        }
        let there = |path: &WorkPath| on_disk.get(path).and_then(Option::as_ref);
        sought.files.retain(|path, file| !file.is_in(there(path), enough));
        match enough {
            Enough::Half => sought.drop_moved(now, &committed),
            Enough::All { had_after } => sought.drop_carried_on(there, had_after)?,
        }
        Ok(sought)
    }

    fn drop_carried_on<'d>(
        &mut self,
        there: impl Fn(&WorkPath) -> Option<&'d WholeFile>,
        after: SnapshotId,
    ) -> Result<()> {
        let lineage = FileLineage::of(self.difference.site)?;
        for path in self.paths() {
            let Some(SoughtFile { base, work: Some(work) }) = self.files.get(&path) else { continue };
            let has_edits = there(&path).is_some() && !survival::is_same(base.as_ref(), there(&path));
            if has_edits && lineage.had_here(&path, after)?.contains(&hash_of(&work.bytes)) {
                self.files.remove(&path);
            }
        }
        Ok(())
    }

    fn load(difference: &'m WorkDifference, paths: &[&WorkPath], enough: Enough) -> Result<Self> {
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
        Ok(Self { difference, enough, files })
    }

    /// Drops what another file has: an exact copy, or one that has changed since the work was saved.
    fn drop_moved(&mut self, now: &TreeState, committed: &BTreeSet<WorkPath>) {
        let copies = HashSet::<ContentHash>::from_iter(
            now.files.values().filter_map(|version| Some(version.file?.hash)),
        );
        self.files.retain(|_, file| {
            !file.work.as_ref().is_some_and(|work| {
                work.bytes.len() > SMALLEST_COPY && copies.contains(&hash_of(&work.bytes))
            })
        });
        let mut comparisons = 0;
        for other in now.changed_since(self.difference.saved.state()).into_iter().chain(committed) {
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
                if is_edit || file.is_in(version.as_ref(), self.enough) {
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

/// What is at a file's path, unless that is exactly the work, or must not be read. `is_listed` says that git has
/// named the file as changed.
fn read_if_it_differs(
    difference: &WorkDifference,
    path: &WorkPath,
    is_listed: bool,
) -> Option<Option<WholeFile>> {
    let disk = Disk(&difference.site.repository.top);
    let differing = difference.files.get(path)?;
    let is_in_git = differing.base.is_some() || matches!(differing.work, Some(WorkFile::InGit(_)));
    // A file that is now ignored or too large is still there.
    if !is_in_git && !is_listed && matches!(disk.look(path), Ok(OnDisk::File(_))) {
        return None;
    }
    let there = disk.read(path).ok()?;
    let is_exact = match (&differing.work, &there) {
        (Some(WorkFile::Hashed(work)), Some(there)) => {
            work.mode == there.mode && work.hash == hash_of(&there.bytes)
        }
        (work, there) => work.is_none() && there.is_none(),
    };
    (!is_exact).then_some(there)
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
