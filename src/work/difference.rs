//! Saved work as a change to each file: what git had before it, and what the work made of that.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::WorkSite;
use super::commits::{self, MAX_COMMITS};
use super::disk::Disk;
use super::handoff::Handoff;
use super::scan::Scan;
use crate::git::{GitCommit, LASTING_REFS, Objects, Repository, unless_failed};
use crate::model::Result;
use crate::model::work::limits::{FILE_BYTES, SNAPSHOT_BYTES};
use crate::model::work::{GitFile, HashedFile, Snapshot, SnapshotId, TreeState, WholeFile, WorkPath};

/// A snapshot, a work tree as it is now, or a hand-off.
pub struct SavedWork {
    pub origin: WorkOrigin,
    pub scan: Scan,
}

#[derive(Clone)]
pub enum WorkOrigin {
    Snapshot(Snapshot),
    Worktree(String),
    Handoff(Handoff),
}

impl SavedWork {
    pub fn of_snapshot(site: &WorkSite, snapshot: Snapshot) -> Result<Self> {
        let scan = Scan { state: site.snapshots.state_of(&snapshot)?, ..Scan::default() };
        Ok(Self { origin: WorkOrigin::Snapshot(snapshot), scan })
    }

    pub fn numbered(site: &WorkSite, id: SnapshotId) -> Result<Self> {
        Self::of_snapshot(site, site.snapshots.find(id)?)
    }

    pub fn of_worktree(site: &WorkSite) -> Result<Self> {
        Ok(Self { origin: WorkOrigin::Worktree(site.tree()), scan: Scan::of(site)? })
    }

    pub fn of_handoff(handoff: Handoff) -> Self {
        let state = TreeState { checkout: handoff.checkout(), ..TreeState::default() };
        Self { origin: WorkOrigin::Handoff(handoff), scan: Scan { state, ..Scan::default() } }
    }

    pub fn state(&self) -> &TreeState {
        &self.scan.state
    }

    /// 0 if it is no snapshot.
    pub fn number(&self) -> SnapshotId {
        match &self.origin {
            WorkOrigin::Snapshot(snapshot) => snapshot.id,
            WorkOrigin::Worktree(_) | WorkOrigin::Handoff(_) => 0,
        }
    }

    /// `None` for a hand-off.
    pub fn tree(&self) -> Option<&str> {
        match &self.origin {
            WorkOrigin::Snapshot(snapshot) => Some(&snapshot.tree),
            WorkOrigin::Worktree(tree) => Some(tree),
            WorkOrigin::Handoff(_) => None,
        }
    }
}

/// Which of the work's commits count as part of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WithCommits {
    None,
    /// Those that no branch or tag has any more.
    Dropped,
    NotCheckedOut,
}

#[derive(Clone)]
pub struct Differing {
    pub base: Option<GitFile>,
    /// `None` if the work deleted it.
    pub work: Option<WorkFile>,
}

#[derive(Clone)]
pub enum WorkFile {
    Hashed(HashedFile),
    InGit(GitFile),
}

pub struct WorkDifference<'d> {
    pub site: &'d WorkSite<'d>,
    pub saved: &'d SavedWork,
    pub objects: Objects,
    /// The commit that the work starts from.
    pub base: Option<String>,
    /// The work's commits since that, the latest first.
    pub commits: Vec<GitCommit>,
    pub files: BTreeMap<WorkPath, Differing>,
    /// Whether git has pruned commits that were not kept either.
    pub lacks_commits: bool,
}

impl<'d> WorkDifference<'d> {
    /// As seen from the work tree of `site`.
    pub fn new(site: &'d WorkSite, saved: &'d SavedWork, with: WithCommits) -> Result<Self> {
        let revision = saved.state().checkout.revision.clone();
        let mut difference = Self {
            site,
            saved,
            objects: site.objects(),
            base: revision.clone(),
            commits: Vec::new(),
            files: BTreeMap::new(),
            lacks_commits: false,
        };
        if let Some(revision) = revision.as_deref().filter(|_| with != WithCommits::None) {
            difference.find_commits(revision, with)?;
        }
        match (&saved.origin, &revision) {
            (WorkOrigin::Handoff(handoff), _) => difference.add_committed(&handoff.commit)?,
            (_, Some(revision)) if !difference.commits.is_empty() => difference.add_committed(revision)?,
            _ => {}
        }
        for (path, version) in &saved.state().files {
            let as_committed = Differing { base: version.base.clone(), work: None };
            difference.files.entry(path.clone()).or_insert(as_committed).work =
                version.file.map(WorkFile::Hashed);
        }
        Ok(difference)
    }

    fn find_commits(&mut self, revision: &str, with: WithCommits) -> Result<()> {
        let pruned = commits::pruned_objects(self.site, revision)?;
        if !pruned.is_empty() {
            self.objects.lend(&pruned)?;
        }
        let others: &[&str] = if with == WithCommits::Dropped { &LASTING_REFS } else { &["HEAD"] };
        let commits = self.objects.commits(&[&[revision, "--not"], others].concat(), MAX_COMMITS * 50);
        let Some(commits) = unless_failed(commits)? else {
            self.lacks_commits = true;
            return Ok(());
        };
        if commits.is_empty() {
            self.lacks_commits = !self.objects.has(revision)?;
            return Ok(());
        }
        let inside = HashSet::<&str>::from_iter(commits.iter().map(|commit| commit.id.as_str()));
        let parents = commits.iter().flat_map(|commit| &commit.parents).map(String::as_str);
        let outside = Vec::from_iter(parents.filter(|parent| !inside.contains(parent)).take(MAX_COMMITS));
        self.base = self.objects.merge_base(revision, &outside)?;
        self.commits = commits;
        Ok(())
    }

    fn add_committed(&mut self, commit: &str) -> Result<()> {
        let changes = unless_failed(self.objects.diff(self.base.as_deref(), commit))?;
        self.lacks_commits |= changes.is_none();
        for change in changes.unwrap_or_default() {
            self.files.insert(
                change.path,
                Differing { base: change.before, work: change.after.map(WorkFile::InGit) },
            );
        }
        Ok(())
    }

    /// Adds the chosen ones among the files that the work did not change.
    pub fn add_unchanged(&mut self, is_chosen: impl Fn(&WorkPath) -> bool) -> Result<()> {
        let Some(base) = &self.base else { return Ok(()) };
        let all = unless_failed(self.objects.diff(None, base))?.unwrap_or_default();
        for change in all.into_iter().filter(|change| is_chosen(&change.path)) {
            let unchanged = Differing { base: change.after.clone(), work: change.after.map(WorkFile::InGit) };
            self.files.entry(change.path).or_insert(unchanged);
        }
        Ok(())
    }

    /// The innermost submodule that has this file.
    pub fn submodule_of(&self, path: &WorkPath) -> Option<&'d WorkPath> {
        self.saved.state().submodules.iter().filter(|submodule| path.is_within(submodule)).max()
    }

    /// `None` if it is not checked out here.
    pub fn objects_of_submodule(&self, submodule: &WorkPath) -> Option<Objects> {
        let repository = Repository::at(&Disk(&self.site.repository.top).path(submodule))?;
        Some(Objects::of(&repository, self.site.git))
    }

    /// `None` if it has been purged.
    pub fn read_hashed(&self, file: HashedFile) -> Result<Option<WholeFile>> {
        let bytes = match self.saved.scan.contents.get(&file.hash) {
            Some(bytes) => Some(bytes.clone()),
            None => self.site.snapshots.content(&file.hash)?,
        };
        Ok(bytes.map(|bytes| WholeFile { mode: file.mode, bytes }))
    }

    /// These files as git stores them, by their ids. One that is missing or too large is left out.
    pub fn read_stored(&self, files: &[(&WorkPath, &GitFile)]) -> Result<StoredFiles> {
        let mut by_submodule: BTreeMap<Option<&WorkPath>, Vec<&str>> = BTreeMap::new();
        for (path, file) in files {
            by_submodule.entry(self.submodule_of(path)).or_default().push(&file.id);
        }
        let mut stored = HashMap::new();
        let mut room = 2 * SNAPSHOT_BYTES;
        for (submodule, ids) in by_submodule {
            let inner = submodule.map(|submodule| self.objects_of_submodule(submodule));
            let Some(objects) = inner.as_ref().map_or(Some(&self.objects), Option::as_ref) else { continue };
            let mut sizes = objects.sizes(&ids)?;
            sizes.retain(|_, size| {
                let fits = *size <= FILE_BYTES.min(room);
                room -= if fits { *size } else { 0 };
                fits
            });
            let read = objects.read_sized(sizes)?;
            stored.extend(read.into_iter().map(|(id, object)| (id, object.bytes)));
        }
        Ok(StoredFiles(stored))
    }
}

pub struct StoredFiles(HashMap<String, Vec<u8>>);

impl StoredFiles {
    pub fn get(&self, file: &GitFile) -> Option<WholeFile> {
        Some(WholeFile { mode: file.mode, bytes: self.0.get(&file.id)?.clone() })
    }
}
