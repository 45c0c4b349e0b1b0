//! git's part in `land`: merging in a scratch worktree, and moving the target forward.
//!
//! Landings take turns. Before a step that a kill could leave half done, a note of it is written beside the lock. The
//! next turn begins by clearing up after those notes.

mod advance;
mod held_index;
mod notebook;
mod scratch;

use std::fs::File;

pub use self::advance::Advance;
use self::notebook::Notebook;
pub use self::scratch::{MergeOutcome, Scratch};
use crate::git::Repository;
use crate::model::{Error, Result};
use crate::platform::files::{self, Lock};

/// While it lives, no other landing runs in this repository.
pub struct LandingTurn {
    repository: Repository,
    notes: Notebook,
    _lock: Lock,
}

impl LandingTurn {
    pub fn wait_for(repository: &Repository) -> Result<Self> {
        let folder = repository.common.join("crumbfs/landing");
        let take = || {
            files::create_private_folder(&folder)?;
            File::options().append(true).create(true).open(folder.join("lock"))?;
            Lock::wait_for(&folder.join("lock"))
        };
        let lock = take().map_err(|error| Error::io("take a turn to land", &error))?;
        let notes = Notebook(folder);
        Advance::clear_up(repository, &notes)?;
        Scratch::clear_up(repository, &notes);
        Ok(Self { repository: repository.clone(), notes, _lock: lock })
    }

    /// A new worktree that has this commit checked out.
    pub fn scratch(&self, commit: &str) -> Result<Scratch<'_>> {
        Scratch::new(&self.repository, &self.notes, commit)
    }

    /// Returns `false`, and changes nothing, if the target is no longer at the base.
    pub fn advance(&self, advance: &Advance) -> Result<bool> {
        advance.make(&self.repository, &self.notes)
    }
}
