//! The files that crumbfs keeps about a store, on this machine's disk and outside the store.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::listing::files_in;
use super::run_logs::RunLogs;
use super::snapshots::SnapshotFolder;
use super::trail::TrailFolder;
use crate::model::{Error, Result, text};

const RANDOM_LETTERS: usize = 6;
/// These settings are about this machine, so each is a file with this ending, which exists or does not.
const AUTO_SYNC: &str = "auto-sync";
const NO_WAKE: &str = "no-wake";
const GUARDED: &str = "guarded";

#[derive(Clone)]
pub struct SideFiles {
    /// The mount's log file.
    pub log: PathBuf,
    /// A folder of saves that a server could not take.
    pub unsaved: PathBuf,
    /// A folder, outside the project, for copies of a store that was deleted while it was mounted.
    pub rescued: Option<PathBuf>,
    /// There are none outside git.
    pub snapshots: Option<SnapshotFolder>,
}

fn unsaved_prefix(path: &str) -> String {
    format!("{}-", text::slug(path, 100))
}

impl SideFiles {
    pub fn trail(&self) -> TrailFolder {
        TrailFolder(self.log.with_extension("trail"))
    }

    pub fn run_logs(&self) -> RunLogs {
        RunLogs(self.log.with_extension("runs"))
    }

    /// Where the log goes when it is full.
    pub fn older_log(log: &Path) -> PathBuf {
        log.with_extension("log.1")
    }

    /// How the paths begin of all that is kept beside the log, the trail and the board's token included.
    pub fn all_beside_log(&self) -> Vec<PathBuf> {
        let endings =
            ["log", "trail", "runs", "locks", AUTO_SYNC, NO_WAKE, GUARDED, "board", "read-only-board"];
        endings.iter().map(|ending| self.log.with_extension(ending)).collect()
    }

    pub fn syncs_by_itself(&self) -> bool {
        self.log.with_extension(AUTO_SYNC).exists()
    }

    pub fn set_syncs_by_itself(&self, is_on: bool) -> Result<()> {
        self.set_switch(AUTO_SYNC, is_on)
    }

    pub fn wakes_sessions(&self) -> bool {
        !self.log.with_extension(NO_WAKE).exists()
    }

    pub fn set_wakes_sessions(&self, is_on: bool) -> Result<()> {
        self.set_switch(NO_WAKE, !is_on)
    }

    /// When a hook last saw to the mount point of every worktree.
    pub fn worktrees_guarded_at(&self) -> Option<SystemTime> {
        fs::metadata(self.log.with_extension(GUARDED)).and_then(|file| file.modified()).ok()
    }

    /// If that fails, the next hook only looks again.
    pub fn note_worktrees_guarded(&self) {
        let _ = fs::write(self.log.with_extension(GUARDED), "\n");
    }

    fn set_switch(&self, ending: &str, must_exist: bool) -> Result<()> {
        let file = self.log.with_extension(ending);
        let changed = match must_exist {
            true => file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&file, "")),
            false if file.exists() => fs::remove_file(&file),
            false => Ok(()),
        };
        changed.map_err(|error| Error::io(format_args!("change {}", file.display()), &error))
    }

    /// Keeps a draft on the local disk, where it outlives the mount.
    pub fn keep_unsaved(&self, path: &str, draft: &[u8]) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.unsaved)?;
        let mut file = tempfile::Builder::new()
            .prefix(&unsaved_prefix(path))
            .rand_bytes(RANDOM_LETTERS)
            .tempfile_in(&self.unsaved)?;
        file.write_all(draft)?;
        file.as_file().sync_all()?;
        Ok(file.keep()?.1)
    }

    pub fn unsaved_files(&self) -> Vec<PathBuf> {
        files_in(&self.unsaved)
    }

    /// The kept drafts of one path in the tree.
    pub fn unsaved_drafts_of(&self, path: &str) -> Vec<PathBuf> {
        let prefix = unsaved_prefix(path);
        let is_draft = |file: &PathBuf| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.strip_prefix(&prefix).is_some_and(|rest| rest.len() == RANDOM_LETTERS && !rest.contains('-'))
        };
        self.unsaved_files().into_iter().filter(is_draft).collect()
    }

    /// Oldest first.
    pub fn rescue_copies(&self) -> Vec<PathBuf> {
        let files = self.rescued.iter().flat_map(|folder| files_in(folder));
        files.filter(|file| file.extension().is_some_and(|end| end == "db")).collect()
    }

    /// Takes the lines that `is_unwanted` out of the log files. Returns the files that it could not change.
    pub fn filter_log(&self, is_unwanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let filter = |file: &PathBuf| {
            let lines = String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
            let kept: String = lines.split_inclusive('\n').filter(|line| !is_unwanted(line)).collect();
            if kept == lines { Ok(()) } else { fs::write(file, kept) }
        };
        [self.log.clone(), Self::older_log(&self.log)]
            .into_iter()
            .filter(|file| filter(file).is_err())
            .collect()
    }
}
