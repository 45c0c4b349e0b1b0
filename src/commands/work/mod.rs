//! Snapshots, `recover` and `handoff`.
//!
//! Snapshots are not in the store. So taking one, and bringing one back, work when the store does not answer.

pub mod handoff;
pub mod keeping;
pub mod recover;

use super::Runner;
use crate::git::{Inspection, Repository};
use crate::local::snapshots::SnapshotFolder;
use crate::model::{Error, Kind, Result};
use crate::work::WorkSite;

/// A git work tree, and where its snapshots are.
#[derive(Clone)]
pub struct Workspace {
    pub repository: Repository,
    pub folder: SnapshotFolder,
}

pub fn outside_git() -> Error {
    Kind::Invalid.because("this is not a git work tree, so it has no snapshots", "run `git init`")
}

impl Workspace {
    pub fn of(runner: &Runner) -> Result<Self> {
        let repository = Repository::at(&runner.caller().top).ok_or_else(outside_git)?;
        let folder = runner.store().side_files().snapshots.clone().ok_or_else(outside_git)?;
        Ok(Self { repository, folder })
    }

    /// For work that takes no snapshot.
    fn read<T>(&self, git: Inspection, work: impl FnOnce(&WorkSite) -> Result<T>) -> Result<T> {
        let snapshots = self.folder.read()?;
        work(&WorkSite {
            repository: self.repository.clone(),
            folder: &self.folder,
            snapshots: &snapshots,
            git,
        })
    }

    fn write<T>(&self, git: Inspection, work: impl FnOnce(&WorkSite) -> Result<T>) -> Result<T> {
        let snapshots = self.folder.open()?;
        work(&WorkSite {
            repository: self.repository.clone(),
            folder: &self.folder,
            snapshots: &snapshots,
            git,
        })
    }
}
