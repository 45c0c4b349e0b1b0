//! The last version of a file that both sides have had. Work goes back and forth with no commit, so git's own base
//! would make a conflict of every line that was edited twice.

use crate::model::Result;
use crate::model::work::survival::{self, FileChange};
use crate::model::work::{HashedFile, Loss, SnapshotId, WholeFile, WorkPath, hash_of};
use crate::work::difference::{WorkDifference, WorkOrigin};
use crate::work::handoff::Handoff;

pub struct Ancestors<'a> {
    difference: &'a WorkDifference<'a>,
    /// What has left this work tree.
    departures: Vec<Loss>,
    pub earlier_handoffs: Vec<Handoff>,
}

impl<'a> Ancestors<'a> {
    pub fn new(difference: &'a WorkDifference<'a>) -> Result<Self> {
        let site = difference.site;
        let earlier_handoffs = match &difference.saved.origin {
            WorkOrigin::Handoff(handoff) => handoff.earlier(&difference.objects)?,
            WorkOrigin::Snapshot(_) | WorkOrigin::Worktree(_) => Vec::new(),
        };
        Ok(Self { difference, departures: site.snapshots.departures_from(&site.tree())?, earlier_handoffs })
    }

    /// The versions that the file here has grown from. Those before a loss are not among them.
    fn had_here(&self, path: &WorkPath) -> Result<Vec<HashedFile>> {
        let site = self.difference.site;
        let losses = self.departures.iter().filter(|loss| loss.paths.contains(path));
        let first = losses.map(|loss| loss.snapshot + 1).max().unwrap_or_default();
        let mut versions = site.snapshots.versions_of(&site.tree(), path, first, SnapshotId::MAX)?;
        // With no later snapshot, the version that was lost is still on record as the last.
        if site.snapshots.last_of(&site.tree())?.is_none_or(|last| last.id < first) {
            versions.clear();
        }
        Ok(versions)
    }

    /// Whether this work tree has had that very version, and has gone on from it.
    pub fn has_gone_on_from(&self, path: &WorkPath, work: &WholeFile) -> Result<bool> {
        let hash = hash_of(&work.bytes);
        Ok(self.had_here(path)?.iter().any(|version| version.hash == hash))
    }

    pub fn common(
        &self,
        path: &WorkPath,
        base: Option<&WholeFile>,
        here: &WholeFile,
    ) -> Result<Option<WholeFile>> {
        let site = self.difference.site;
        let (tree, last) = match &self.difference.saved.origin {
            WorkOrigin::Snapshot(snapshot) => (&snapshot.tree, snapshot.id),
            WorkOrigin::Worktree(tree) => (tree, SnapshotId::MAX),
            WorkOrigin::Handoff(_) => return self.handed_off_earlier(path, base, here),
        };
        if *tree == site.tree() {
            return Ok(None);
        }
        let mut hashes = Vec::from_iter(self.had_here(path)?.into_iter().map(|version| version.hash));
        hashes.push(hash_of(&here.bytes));
        let theirs = site.snapshots.versions_of(tree, path, 0, last)?;
        match theirs.into_iter().find(|version| hashes.contains(&version.hash)) {
            Some(common) => self.difference.read_hashed(common),
            None => Ok(None),
        }
    }

    /// Another machine's snapshots are not here, so the file's own lines must show which hand-off it comes from.
    fn handed_off_earlier(
        &self,
        path: &WorkPath,
        base: Option<&WholeFile>,
        here: &WholeFile,
    ) -> Result<Option<WholeFile>> {
        let objects = &self.difference.objects;
        let mut versions = Vec::new();
        for handoff in &self.earlier_handoffs {
            if let Some(file) = objects.file_at(&handoff.commit, path)? {
                versions.push(WholeFile { mode: file.mode, bytes: objects.checked_out(path, &file)? });
            }
        }
        let exact = versions.iter().find(|version| survival::is_same(Some(version), Some(here)));
        let close =
            versions.iter().find(|version| FileChange { base, work: Some(version) }.survives_in(Some(here)));
        Ok(exact.or(close).cloned())
    }
}
