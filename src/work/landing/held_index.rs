//! git's lock on a work tree's index, and a copy of the index to work on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use crate::git::{self, Repository};
use crate::model::{Error, Kind, Result, text};
use crate::platform::files;

/// What our lock holds, so that it can be told from git's.
const LOCK_MARK: &str = "crumbfs land holds this. If that was killed, run it again.\n";

pub(super) struct HeldIndex<'t> {
    pub tree: &'t Repository,
    copy: PathBuf,
}

impl<'t> HeldIndex<'t> {
    pub fn take(tree: &'t Repository) -> Result<Self> {
        let lock = tree.dir.join("index.lock");
        let take_lock = || {
            let mut mark = tempfile::NamedTempFile::new_in(&tree.dir)?;
            mark.write_all(LOCK_MARK.as_bytes())?;
            files::sync(mark.as_file())?;
            mark.persist_noclobber(&lock).map(drop).map_err(|failure| failure.error)
        };
        // An editor's `git status` holds it for a moment, again and again.
        let mut tries_left = 40;
        while let Err(error) = take_lock() {
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(Error::io(format_args!("make {}", lock.display()), &error));
            }
            if tries_left == 0 {
                let fix = format!(
                    "wait for it and run this again; if no git is running, first `rm {}`",
                    text::shell_word(&lock.to_string_lossy())
                );
                return Err(Kind::Busy.because(format!("git is at work in {}", tree.top.display()), fix));
            }
            tries_left -= 1;
            std::thread::sleep(Duration::from_millis(50));
        }
        let held = Self { tree, copy: Self::copy_in(tree) };
        held.make_copy().map_err(|error| Error::io("copy git's index", &error))?;
        Ok(held)
    }

    fn copy_in(tree: &Repository) -> PathBuf {
        tree.dir.join("index.crumbfs")
    }

    /// git trusts a file's time only if that is before the index's, so the copy keeps that.
    fn make_copy(&self) -> io::Result<()> {
        let index = self.tree.dir.join("index");
        let Ok(found) = index.metadata() else { return Ok(()) };
        fs::copy(&index, &self.copy)?;
        File::options().write(true).open(&self.copy)?.set_modified(found.modified()?)
    }

    pub fn git(&self, arguments: &[&str], input: &[u8]) -> Result<()> {
        git::run_with_index(&self.tree.top, &self.copy, arguments, input).map(drop)
    }

    pub fn install(&self) -> Result<()> {
        fs::rename(&self.copy, self.tree.dir.join("index"))
            .map_err(|error| Error::io("write git's index", &error))
    }

    pub fn drop_leftovers(tree: &Repository) {
        let copy = Self::copy_in(tree);
        let _ = fs::remove_file(copy.with_extension("crumbfs.lock"));
        let _ = fs::remove_file(copy);
        let lock = tree.dir.join("index.lock");
        if fs::read(&lock).is_ok_and(|content| content == LOCK_MARK.as_bytes()) {
            let _ = fs::remove_file(lock);
        }
    }
}

impl Drop for HeldIndex<'_> {
    fn drop(&mut self) {
        Self::drop_leftovers(self.tree);
    }
}
