//! Moving the target forward, with the work tree that has it checked out.
//!
//! `git merge --ff-only` could not be taken back after a kill, and would move any branch that is checked out by then.
//! So this holds git's own lock on the index, which keeps out every commit and checkout there, and then:
//!
//! 1. updates the files, with a copy of the index;
//! 2. moves the branch, if it is still at the base. From here on the work has landed;
//! 3. puts the copy in the index's place.
//!
//! After a kill, the next landing takes step 1 back or makes up step 3, by where the branch is.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::held_index::HeldIndex;
use super::notebook::Notebook;
use crate::git::{self, Inspection, Objects, Repository, TreeChange, Uncommitted, Untracked};
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, TaskId};
use crate::platform::files;
use crate::work::disk::{Disk, OnDisk};

const NOTE: &str = "advance";

#[derive(Clone, Serialize, Deserialize)]
pub struct Advance {
    pub task: TaskId,
    pub target: String,
    pub base: String,
    /// It has the base among its ancestors.
    pub commit: String,
}

#[derive(Serialize, Deserialize)]
struct BegunAdvance {
    advance: Advance,
    tree: PathBuf,
    files: FilesUpdate,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum FilesUpdate {
    NotBegun,
    /// A file may be half written.
    Begun,
    Done,
}

impl Advance {
    /// Fails if it would touch a file that git does not have.
    pub fn check(&self, repository: &Repository) -> Result<()> {
        let Some(tree) = self.checkout(repository) else { return Ok(()) };
        let git = Inspection::unhurried();
        let place = format!("{} is checked out in {}", self.target, tree.top.display());
        if let Some(operation) = tree.unfinished_operation(git)? {
            let cause = format!("{place}, where a {operation} is unfinished");
            return Err(Kind::Busy.because(cause, "finish or abort that, and run this again"));
        }
        let changes = self.changes(&tree)?;
        let uncommitted = Uncommitted::of(&tree.top, git, Untracked::None)?.files;
        let changed = HashSet::from_iter(changes.iter().map(|change| &change.path));
        let mut in_the_way = Vec::new();
        for change in &changes {
            if uncommitted.contains_key(&change.path) {
                in_the_way.push(change.path.clone());
            } else if change.before.is_none() && change.after.is_some() {
                in_the_way.extend(obstacle(&tree.top, &change.path, &changed)?);
            }
        }
        if in_the_way.is_empty() {
            return Ok(());
        }
        Err(Kind::Busy.because(
            format!(
                "{place}, and the landing would overwrite what is not committed there: {}",
                WorkPath::list(&in_the_way)
            ),
            "commit, stash or move that, and run this again",
        ))
    }

    pub(super) fn make(&self, repository: &Repository, notes: &Notebook) -> Result<bool> {
        let Some(tree) = self.checkout(repository) else { return self.move_branch(repository) };
        let mut note =
            BegunAdvance { advance: self.clone(), tree: tree.top.clone(), files: FilesUpdate::NotBegun };
        notes.write(NOTE, &note)?;
        let index = HeldIndex::take(&tree)?;
        if !self.is_at(&tree, &self.base)? || !tree.is_using(&self.target) {
            return Ok(false);
        }
        self.check(repository)?;
        index.git(&["update-index", "-q", "--ignore-submodules", "--refresh"], &[])?;
        index.git(&["read-tree", "-m", "-u", "--dry-run", &self.base, &self.commit], &[])?;

        note.files = FilesUpdate::Begun;
        notes.write(NOTE, &note)?;
        let updated = index.git(&["read-tree", "-m", "-u", &self.base, &self.commit], &[]);
        if updated.is_ok() {
            note.files = FilesUpdate::Done;
        }
        let moved = updated.and_then(|()| notes.write(NOTE, &note)).and_then(|()| self.move_branch(&tree));
        if moved == Ok(true) {
            index.install()?;
        } else {
            self.take_files_back(&index, note.files)?;
        }
        drop(index);
        notes.erase(NOTE);
        if moved == Ok(true) {
            // As with `git merge`, this hook cannot change the outcome.
            let _ = git::run_as_user(
                &tree.top,
                &[],
                &["hook", "run", "--ignore-missing", "post-merge", "--", "0"],
            );
        }
        moved
    }

    pub(super) fn clear_up(repository: &Repository, notes: &Notebook) -> Result<()> {
        let Some(BegunAdvance { advance, tree, files }) = notes.read(NOTE) else { return Ok(()) };
        if let Some(tree) = repository.sibling(&tree) {
            HeldIndex::drop_leftovers(&tree);
            if files != FilesUpdate::NotBegun && tree.is_using(&advance.target) {
                advance.settle(&tree, files)?;
            }
        }
        notes.erase(NOTE);
        Ok(())
    }

    fn settle(&self, tree: &Repository, files: FilesUpdate) -> Result<()> {
        let index = HeldIndex::take(tree)?;
        if self.is_at(tree, &self.base)? {
            return self.take_files_back(&index, files);
        }
        // It fails only if someone has staged one of those files since, and so has made the index their own.
        if self.is_at(tree, &self.commit)?
            && index.git(&["read-tree", "-m", "-i", &self.base, &self.commit], &[]).is_ok()
        {
            index.git(&["update-index", "-q", "--ignore-submodules", "--refresh"], &[])?;
            index.install()?;
        }
        Ok(())
    }

    /// A file that anyone else has written since stays as it is.
    fn take_files_back(&self, index: &HeldIndex, files: FilesUpdate) -> Result<()> {
        let disk = Disk(&index.tree.top);
        let changes = self.changes(index.tree)?;
        for change in &changes {
            if is_only_from_git(index.tree, change, files)? {
                disk.delete(&change.path)
                    .map_err(|error| Error::io(format_args!("remove {}", change.path), &error))?;
            }
        }
        let is_missing = |change: &&TreeChange| {
            change.before.is_some() && matches!(disk.look(&change.path), Ok(OnDisk::Nothing))
        };
        let missing = WorkPath::as_input(changes.iter().filter(is_missing).map(|change| &change.path));
        index.git(&["read-tree", &self.base], &[])?;
        index.git(&["checkout-index", "-z", "--stdin"], &missing)
    }

    fn move_branch(&self, tree: &Repository) -> Result<bool> {
        let message = format!("land: task {}", self.task);
        let arguments = ["update-ref", "-m", &message, &self.reference(), &self.commit, &self.base];
        match git::run_as_user(&tree.top, &[], &arguments) {
            Ok(_) => Ok(true),
            Err(_) if self.is_at(tree, &self.commit)? => Ok(true),
            Err(error) if self.is_at(tree, &self.base)? => Err(error),
            Err(_) => Ok(false),
        }
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.target)
    }

    fn is_at(&self, tree: &Repository, commit: &str) -> Result<bool> {
        Ok(objects_of(tree).resolve(&self.reference())?.as_deref() == Some(commit))
    }

    fn checkout(&self, repository: &Repository) -> Option<Repository> {
        let tops = repository.work_trees().into_iter().chain([repository.top.clone()]);
        tops.filter_map(|top| repository.sibling(&top)).find(|tree| tree.is_using(&self.target))
    }

    fn changes(&self, tree: &Repository) -> Result<Vec<TreeChange>> {
        Ok(objects_of(tree).diff(Some(&self.base), &self.commit)?)
    }
}

fn objects_of(tree: &Repository) -> Objects {
    Objects::of(tree, Inspection::unhurried())
}

/// What a new file at this path would overwrite. git itself would not spare an ignored file.
fn obstacle(top: &Path, path: &WorkPath, changed: &HashSet<&WorkPath>) -> Result<Option<WorkPath>> {
    let disk = Disk(top);
    let is_untracked = |file: &walkdir::DirEntry| {
        let names =
            file.path().strip_prefix(top).unwrap_or(file.path()).iter().map(|name| name.as_encoded_bytes());
        !file.file_type().is_dir() && !changed.contains(&WorkPath(Vec::from_iter(names).join(&b'/')))
    };
    let is_blocked =
        match disk.look(path).map_err(|error| Error::io(format_args!("look at {path}"), &error))? {
            OnDisk::Nothing => false,
            OnDisk::File(_) | OnDisk::Special => true,
            OnDisk::Folder => {
                WalkDir::new(disk.path(path)).into_iter().any(|file| file.as_ref().map_or(true, is_untracked))
            }
            OnDisk::Behind(file) => return Ok(Some(file).filter(|file| !changed.contains(file))),
        };
    Ok(is_blocked.then(|| path.clone()))
}

/// Whether the file is the new version, or the start of that, as a checkout that was killed leaves it.
fn is_only_from_git(tree: &Repository, change: &TreeChange, update: FilesUpdate) -> Result<bool> {
    let disk = Disk(&tree.top);
    let Ok(OnDisk::File(found)) = disk.look(&change.path) else { return Ok(false) };
    let path = disk.path(&change.path);
    let Ok(on_disk) = (if found.is_symlink() { files::link_bytes(&path) } else { fs::read(&path) }) else {
        return Ok(false);
    };
    let Some(version) = &change.after else { return Ok(false) };
    let new = objects_of(tree).checked_out(&change.path, version)?;
    // git writes whole blocks.
    let may_be_half_written = update == FilesUpdate::Begun && on_disk.len().is_multiple_of(512);
    Ok(new == on_disk || may_be_half_written && new.starts_with(&on_disk))
}
