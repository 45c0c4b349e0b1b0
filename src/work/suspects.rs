//! Which files may have lost work between two looks. A file that is merely edited is no suspect, whatever the edit
//! takes out. This runs at every snapshot, so it asks git nothing.

use super::WorkSite;
use super::disk::Disk;
use crate::local::snapshots::PastVersion;
use crate::model::Result;
use crate::model::work::{FileVersion, HashedFile, TreeState, WholeFile, WorkPath, survival};

pub struct SuspectFile {
    pub path: WorkPath,
    /// The version that the work in question began from, if that is not the commit's.
    pub base: Option<WholeFile>,
}

impl From<WorkPath> for SuspectFile {
    fn from(path: WorkPath) -> Self {
        Self { path, base: None }
    }
}

pub fn between(site: &WorkSite, before: &TreeState, now: &TreeState) -> Result<Vec<SuspectFile>> {
    let mut suspects = Vec::new();
    for (path, old) in &before.files {
        let Some(new) = now.files.get(path) else {
            // A commit leaves the file itself alone.
            if !Disk(&site.repository.top).looks_like(path, old) {
                suspects.push(path.clone().into());
            }
            continue;
        };
        match (old.file, new.file) {
            (was, is) if was == is => {}
            (Some(was), Some(is)) => {
                let edit = FileEditing { site, path, old, new, was, is };
                suspects.extend(edit.suspect(now.staged.contains(path))?);
            }
            _ => suspects.push(path.clone().into()),
        }
    }
    Ok(suspects)
}

/// An uncommitted file that has other bytes now.
struct FileEditing<'e> {
    site: &'e WorkSite<'e>,
    path: &'e WorkPath,
    old: &'e FileVersion,
    new: &'e FileVersion,
    was: HashedFile,
    is: HashedFile,
}

impl FileEditing<'_> {
    fn suspect(&self, is_staged: bool) -> Result<Option<SuspectFile>> {
        let with_base = |base| Ok(Some(SuspectFile { path: self.path.clone(), base }));
        // As by `git restore`, which takes the file back to what was staged.
        if is_staged && self.earlier_versions()?.iter().any(|earlier| earlier.file == self.is) {
            return with_base(self.read(self.is)?);
        }
        let is_wiped = survival::is_wiped(self.was.size, self.is.size);
        let is_by_another = self.new.author.is_some() && self.new.author != self.old.author;
        if !is_wiped && !is_by_another || self.is_rewritten_in_the_background()? {
            return Ok(None);
        }
        if is_wiped {
            return with_base(None);
        }
        let on_disk = Disk(&self.site.repository.top).read(self.path).ok().flatten();
        if !self.read(self.was)?.zip(on_disk).is_some_and(|(old, new)| survival::is_overwrite(&old, &new)) {
            return Ok(None);
        }
        // What counts is what its last author had added.
        match self.earlier_versions()?.into_iter().find(|earlier| earlier.author != self.old.author) {
            Some(earlier) => with_base(self.read(earlier.file)?),
            None => with_base(None),
        }
    }

    /// Since the file was last as its commit has it, the latest first.
    fn earlier_versions(&self) -> Result<Vec<PastVersion>> {
        let tree = self.site.tree();
        let mut unbroken: Vec<PastVersion> = Vec::new();
        for version in
            self.site.snapshots.versions_of(self.path)?.into_iter().filter(|version| version.tree == tree)
        {
            if unbroken.last().is_some_and(|later| later.first != version.until) {
                break;
            }
            unbroken.push(version);
        }
        Ok(unbroken)
    }

    /// A program may write a file between calls again and again. That is told once.
    fn is_rewritten_in_the_background(&self) -> Result<bool> {
        if self.old.author.is_some() {
            return Ok(false);
        }
        let earlier = self.site.snapshots.departures_from(&self.site.tree())?;
        Ok(earlier.iter().any(|loss| loss.paths.contains(self.path)))
    }

    fn read(&self, file: HashedFile) -> Result<Option<WholeFile>> {
        Ok(self.site.snapshots.content(&file.hash)?.map(|bytes| WholeFile { mode: file.mode, bytes }))
    }
}
