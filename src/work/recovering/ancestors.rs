//! The last version of a file that both sides have had. Work goes back and forth with no commit, so git's own base
//! would make a conflict of every line that was edited twice.

use std::collections::HashSet;

use crate::model::Result;
use crate::model::work::survival::{self, FileChange};
use crate::model::work::{SnapshotId, WholeFile, WorkPath, hash_of};
use crate::work::difference::{WorkDifference, WorkOrigin};
use crate::work::handoff::Handoff;
use crate::work::lineage::{FileLineage, ancestry};

pub struct Ancestors<'a> {
    difference: &'a WorkDifference<'a>,
    lineage: FileLineage<'a>,
    pub earlier_handoffs: Vec<Handoff>,
}

impl<'a> Ancestors<'a> {
    pub fn new(difference: &'a WorkDifference<'a>) -> Result<Self> {
        let site = difference.site;
        let earlier_handoffs = match &difference.saved.origin {
            WorkOrigin::Handoff(handoff) => handoff.earlier(&difference.objects)?,
            WorkOrigin::Snapshot(_) | WorkOrigin::Worktree(_) => Vec::new(),
        };
        Ok(Self { difference, lineage: FileLineage::of(site)?, earlier_handoffs })
    }

    /// Whether this work tree has had that very version, and has gone on from it.
    pub fn has_gone_on_from(&self, path: &WorkPath, work: &WholeFile) -> Result<bool> {
        Ok(self.lineage.had_here(path, 0)?.contains(&hash_of(&work.bytes)))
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
        // In its own work tree every version is shared, so only a file that was put back to one of them counts.
        let mut hashes =
            if *tree == site.tree() { HashSet::new() } else { self.lineage.had_here(path, 0)? };
        hashes.insert(hash_of(&here.bytes));
        let mut theirs = ancestry(site, path, tree, last)?.into_iter().map(|version| version.file);
        match theirs.find(|version| hashes.contains(&version.hash)) {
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
