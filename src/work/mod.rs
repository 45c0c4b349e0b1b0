//! Keeping the work itself: taking snapshots, noticing losses, bringing files back, packing them for a hand-off,
//! and landing them.
//!
//! Only [`recovering`], [`landing`] and [`run`] write to a work tree. Only they and [`packing`] add anything to git, or run its filters.

pub mod attribution;
pub mod code;
mod commits;
mod difference;
mod disk;
mod folders;
mod gone;
pub mod handoff;
pub mod landing;
mod lineage;
mod noticing;
pub mod outgoing;
pub mod packing;
pub mod recovering;
pub mod run;
mod scan;
pub mod since;
mod stashes;
pub mod survey;
mod suspects;
pub mod taking;
pub mod task_trees;
#[cfg(all(test, gnu_tools))]
mod tests;
pub mod trimming;

use std::path::Path;

pub use self::noticing::NoticedLoss;
use crate::git::{Inspection, Objects, Repository};
use crate::local::snapshots::{SnapshotFolder, Snapshots};

/// One work tree, with the snapshots of its repository.
#[derive(Clone)]
pub struct WorkSite<'s> {
    pub repository: Repository,
    pub folder: &'s SnapshotFolder,
    pub snapshots: &'s Snapshots,
    /// The time limit of all that is done here.
    pub git: Inspection,
}

impl WorkSite<'_> {
    /// The work tree as snapshots and the store record it.
    pub fn tree(&self) -> String {
        self.repository.top.to_string_lossy().into_owned()
    }

    /// Any work tree of the same repository. `None` if there is no such work tree now.
    pub fn at(&self, tree: &str) -> Option<Self> {
        Some(Self { repository: self.repository.sibling(Path::new(tree))?, ..self.clone() })
    }

    pub fn objects(&self) -> Objects {
        Objects::of(&self.repository, self.git)
    }
}
