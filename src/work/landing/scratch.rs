//! The worktree in which a landing is merged and tested.
//!
//! It is in the system's temporary folder. Inside the project, a test would find the ignored files of the folders above
//! it, and some test runners skip all that is below `.git`.

use std::fs;
use std::path::PathBuf;

use super::notebook::Notebook;
use crate::git::{self, Repository, SCRATCH_TREE};
use crate::model::{Error, Kind, Result};
use crate::platform::{files, paths};
use crate::work::folders::remove_folder;

const NOTE: &str = "scratch";

/// It is removed when it is dropped.
pub struct Scratch<'t> {
    pub top: PathBuf,
    repository: &'t Repository,
    notes: &'t Notebook,
}

pub enum MergeOutcome {
    Clean,
    /// The repository allows only fast-forwards.
    NeedsRebase,
    ConflictsIn(Vec<String>),
}

impl<'t> Scratch<'t> {
    pub(super) fn new(repository: &'t Repository, notes: &'t Notebook, commit: &str) -> Result<Self> {
        let make = || {
            let folder = tempfile::Builder::new().prefix(SCRATCH_TREE).tempdir()?;
            files::keep_others_out(folder.path())?;
            paths::canonical(folder.keep())
        };
        let top = make().map_err(|error| Error::io("make a scratch worktree", &error))?;
        notes.write(NOTE, &top)?;
        let scratch = Self { top, repository, notes };
        let arguments = ["worktree", "add", "--quiet", "--detach", &scratch.top.to_string_lossy(), commit];
        // The test must see the whole commit.
        git::run(&repository.top, &["core.sparseCheckout=false".to_owned()], &arguments, &[])?;
        Ok(scratch)
    }

    /// `git worktree prune` would also forget the user's worktrees that are out of reach just now.
    pub(super) fn clear_up(repository: &Repository, notes: &Notebook) {
        let Some(top) = notes.read::<PathBuf>(NOTE) else { return };
        if let Some(name) = top.file_name().filter(|name| name.to_string_lossy().starts_with(SCRATCH_TREE)) {
            let _ = fs::remove_dir_all(repository.common.join("worktrees").join(name));
            remove_folder(&top);
        }
        notes.erase(NOTE);
    }

    /// Merges the files, and commits nothing.
    pub fn merge_files(&self, tip: &str) -> Result<MergeOutcome> {
        self.outcome_of(git::run(&self.top, &[], &["merge", "--quiet", "--no-commit", "--no-ff", tip], &[]))
    }

    /// Merges as the user would, with the repository's own hooks and signing.
    pub fn merge(&self, tip: &str, message: &str) -> Result<MergeOutcome> {
        let is_behind = git::run(&self.top, &[], &["merge-base", "--is-ancestor", "HEAD", tip], &[]).is_err();
        if is_behind && git::setting(&self.top, "merge.ff").is_some_and(|value| value == "only") {
            return Ok(MergeOutcome::NeedsRebase);
        }
        let arguments = ["merge", "--quiet", "--no-edit", "--no-stat", "-m", message, tip];
        self.outcome_of(git::run_as_user(
            &self.top,
            git::borrowed_hooks(&self.top, Some(&self.repository.top)).as_slice(),
            &arguments,
        ))
    }

    fn outcome_of(&self, merged: Result<Vec<u8>>) -> Result<MergeOutcome> {
        let Err(error) = merged else { return Ok(MergeOutcome::Clean) };
        let conflicts = self.names(&["diff", "--name-only", "-z", "--diff-filter=U"])?;
        if conflicts.is_empty() { Err(error) } else { Ok(MergeOutcome::ConflictsIn(conflicts)) }
    }

    /// Makes the tracked files those of this commit. The others stay.
    pub fn reset_to(&self, commit: &str) -> Result<()> {
        git::run(&self.top, &[], &["reset", "--quiet", "--hard", "--no-recurse-submodules", commit], &[])
            .map(drop)
    }

    pub fn head(&self) -> Result<String> {
        let printed = git::run(&self.top, &[], &["rev-parse", "HEAD"], &[])?;
        let no_commit = || Kind::Unavailable.because("the scratch worktree has no commit", "run this again");
        git::hash(String::from_utf8_lossy(&printed).trim()).ok_or_else(no_commit)
    }

    /// The tracked files that differ from this commit.
    pub fn changed_since(&self, commit: &str) -> Result<Vec<String>> {
        self.names(&["diff", "--name-only", "-z", "--ignore-submodules", commit, "--"])
    }

    fn names(&self, arguments: &[&str]) -> Result<Vec<String>> {
        let printed = git::run(&self.top, &[], arguments, &[])?;
        Ok(String::from_utf8_lossy(&printed).split_terminator('\0').map(str::to_owned).collect())
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        Self::clear_up(self.repository, self.notes);
    }
}
