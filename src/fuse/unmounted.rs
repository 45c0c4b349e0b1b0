//! What was written under the mount point while nothing was mounted, which a mount would hide.
//!
//! Each such file is kept in the store as a draft. Those that have the tree's own names make way for the
//! guards: they are moved aside first, and deleted once the store has them. So a crash loses none.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::guards;
use super::mountpoint::{Health, end, health};
use crate::commands::Runner;
use crate::commands::maintenance::unmounted::KeepUnmounted;
use crate::model::task::name::{FORMAT_FILE, HISTORY, MOUNT_POINT, NPM_IGNORE};
use crate::model::{Error, Result, limits};
use crate::platform::files::{self, Lock};
use crate::platform::paths;
use crate::tree::{self, Dir};

const SET_ASIDE: &str = ".set-aside-";
/// How many files, and about how many bytes, go into one transaction.
const BATCH_FILES: usize = 1000;
const BATCH_BYTES: usize = limits::FILE_BYTES;

#[derive(Default, Serialize, Deserialize)]
pub struct StrayFiles {
    /// How many files were kept as drafts.
    pub kept: usize,
    /// The names that stay on the disk, where a mount hides them.
    pub hidden: Vec<String>,
}

/// Whoever mounts at `path`, or changes the disk under it, holds this lock.
pub(super) fn lock(path: &Path) -> io::Result<Lock> {
    Lock::wait_for(path.parent().unwrap_or(path))
}

/// Guards a mount point at which nothing is mounted. With a store, it first keeps what was written there.
pub fn guard(path: &Path, runner: Option<&Runner>) -> Result<()> {
    // On a system with no mount this runs before each tool call, so the usual case takes no lock.
    if matches!(health(path), Health::Absent) && guards::are_all_placed(path) && others(path).is_empty() {
        return Ok(());
    }
    let _lock = lock(path).map_err(|error| Error::io(format_args!("prepare {}", path.display()), &error))?;
    match (health(path), runner) {
        (Health::Absent, Some(runner)) => prepare(path, runner).map(drop),
        (Health::Absent, None) => guards::place(path),
        _ => Ok(()),
    }
}

/// Unmounts, and removes the guards and then the mount point. Any other file in it stays.
pub fn remove_mount_point(path: &Path) -> Result<()> {
    end(path)?;
    let _lock = lock(path).map_err(|error| Error::io(format_args!("remove {}", path.display()), &error))?;
    // A hook may have mounted again.
    if matches!(health(path), Health::Absent) {
        guards::remove(path);
    }
    Ok(())
}

/// The caller holds the [`lock`], and has made sure that nothing is mounted.
pub(super) fn prepare(path: &Path, runner: &Runner) -> Result<StrayFiles> {
    // Only a folder named `.crumbs` is cleared, since any other may be full of the user's own files. One that has a
    // format file is another machine's live mount, seen through a shared folder.
    let is_ours = path.ends_with(MOUNT_POINT) && !path.join(FORMAT_FILE).exists();
    let mut kept = 0;
    if is_ours && let Err(error) = set_aside(path) {
        tracing::warn!("cannot clear {}: {error}", path.display());
    }
    guards::place(path)?;
    for entry in others(path).iter().filter(|_| is_ours) {
        let is_set_aside = name_of(entry).starts_with(SET_ASIDE);
        match keep(if is_set_aside { entry } else { path }, entry, runner, is_set_aside) {
            Ok(count) => kept += count,
            Err(error) => tracing::warn!("{}: {error}", entry.display()),
        }
    }
    Ok(StrayFiles { kept, hidden: others(path).iter().map(|entry| name_of(entry)).collect() })
}

/// The entries of the mount point that are not guards.
fn others(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !guards::is_guard(entry)).collect()
}

fn name_of(entry: &Path) -> String {
    entry.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn set_aside(path: &Path) -> io::Result<()> {
    let mut entries = others(path);
    entries.retain(|entry| {
        let name = name_of(entry);
        Dir::Root.fixed_child(&name).is_some() || tree::file_in(&Dir::Root, &name).is_ok()
    });
    if entries.is_empty() {
        return Ok(());
    }
    let aside = tempfile::Builder::new().prefix(SET_ASIDE).tempdir_in(path)?.keep();
    entries.iter().try_for_each(|entry| {
        // `cp -a` copies the modes of the tree's read-only folders, and only root may move those.
        if entry.symlink_metadata()?.is_dir() {
            let _ = files::let_owner_write(entry);
        }
        fs::rename(entry, aside.join(name_of(entry)))
    })
}

/// Keeps the files at or below `start`, by their paths from `top`, and counts the new drafts. With `delete`
/// it then removes all but those that it could not read or that are too large.
fn keep(top: &Path, start: &Path, runner: &Runner, delete: bool) -> Result<usize> {
    // Only a copy of a whole tree has either name. Which one depends on the release that listed it.
    let is_copy = delete && (top.join(NPM_IGNORE).is_file() || top.join(HISTORY).is_dir());
    let is_generated = |path: &Path| is_copy && path == top.join("board");
    let walk = WalkDir::new(start).follow_root_links(false).same_file_system(true).sort_by_file_name();
    let mut entries = walk.into_iter().filter_entry(|entry| !is_generated(entry.path())).flatten().peekable();
    let (mut kept, mut folders) = (0, Vec::new());
    while entries.peek().is_some() {
        let (mut paths, mut files, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(entry) = entries.next_if(|_| files.len() < BATCH_FILES && bytes < BATCH_BYTES) {
            let fits =
                entry.metadata().is_ok_and(|file| file.is_file() && limits::check_size(file.len()).is_ok());
            if let Some(content) = fits.then(|| fs::read(entry.path()).ok()).flatten() {
                bytes += content.len();
                files.push((
                    paths::with_slashes(entry.path().strip_prefix(top).unwrap_or(top)).into_owned(),
                    content,
                ));
                paths.push(entry.into_path());
            } else if entry.file_type().is_dir() {
                folders.push(entry.into_path());
            }
        }
        kept += runner.run(KeepUnmounted { files, is_copy })?;
        paths.iter().filter(|_| delete).for_each(|path| delete_copy(path));
    }
    if is_copy {
        delete_copy(&top.join("board"));
    }
    if delete {
        folders.iter().for_each(|folder| drop(files::let_owner_write(folder)));
        folders.iter().rev().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    Ok(kept)
}

/// `cp -a` copies the modes of the tree's read-only folders too.
fn delete_copy(path: &Path) {
    let inside = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    let folders = inside.filter(|entry| entry.file_type().is_dir()).map(walkdir::DirEntry::into_path);
    for folder in path.parent().map(Path::to_owned).into_iter().chain(folders) {
        let _ = files::let_owner_write(&folder);
    }
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}
