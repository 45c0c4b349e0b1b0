//! Which versions of a file another has grown from, as far as the snapshots show.

use std::collections::{HashMap, HashSet};

use super::WorkSite;
use crate::local::snapshots::PastVersion;
use crate::model::Result;
use crate::model::work::{ContentHash, Loss, SnapshotId, WorkPath};

/// The past of one work tree's files.
pub struct FileLineage<'l> {
    site: &'l WorkSite<'l>,
    departures: Vec<Loss>,
    /// Its last snapshot. With none it is 0, which no snapshot has.
    last: SnapshotId,
}

impl<'l> FileLineage<'l> {
    pub fn of(site: &'l WorkSite<'l>) -> Result<Self> {
        let last = site.snapshots.last_of(&site.tree())?.map(|last| last.id).unwrap_or_default();
        Ok(Self { site, departures: site.snapshots.departures_from(&site.tree())?, last })
    }

    /// The versions that the file here has grown from, in the snapshots after `after`. A loss breaks the line.
    pub fn had_here(&self, path: &WorkPath, after: SnapshotId) -> Result<HashSet<ContentHash>> {
        let losses = self.departures.iter().filter(|loss| loss.paths.contains(path));
        let after = losses.map(|loss| loss.snapshot).fold(after, SnapshotId::max);
        let tree = self.site.tree();
        let mut versions = self.site.snapshots.versions_of(path)?;
        let last_with = |version: &PastVersion| self.last.min(version.until - 1);
        versions.retain(|version| version.tree == tree && last_with(version) > after);
        Ok(versions.into_iter().map(|version| version.file.hash).collect())
    }
}

/// The versions that a work tree's file had grown from by snapshot `last`, the latest first. Where it took one over
/// from another work tree, that one's earlier versions count too.
pub fn ancestry(site: &WorkSite, path: &WorkPath, tree: &str, last: SnapshotId) -> Result<Vec<PastVersion>> {
    let mut reached = HashMap::from([(tree.to_owned(), last)]);
    let mut hashes = HashSet::new();
    let mut ancestors = Vec::new();
    // A version is taken over only after its source had it, so one pass from the latest finds them all.
    for version in site.snapshots.versions_of(path)? {
        if hashes.contains(&version.file.hash) {
            reached.entry(version.tree.clone()).or_insert(version.first);
        }
        if reached.get(&version.tree).is_some_and(|last| version.first <= *last) {
            hashes.insert(version.file.hash);
            ancestors.push(version);
        }
    }
    Ok(ancestors)
}
