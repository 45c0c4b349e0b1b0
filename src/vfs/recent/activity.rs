//! The record of each process's latest requests. It tells a wipe of the whole tree from the removal of one task, and
//! that from a single unlink.

use std::collections::HashMap;
use std::sync::Arc;

use crate::commands::Runner;
use crate::model::history::change::Seq;
use crate::model::time::{Span, Time};
use crate::platform::Pid;
use crate::tree::{Dir, EntryKind, File};
use crate::vfs::callers::NamedProcess;
use crate::vfs::open::handle::HandleId;

const WINDOW: Span = Span(2);

pub fn is_recent(at: Option<&Time>, now: Time) -> bool {
    at.is_some_and(|at| now < at.plus(WINDOW))
}

pub type DirListing = Arc<Vec<(String, EntryKind)>>;

#[derive(Clone)]
pub struct OpenDir {
    pub dir: Dir,
    /// Known for a directory that a removal could pass through.
    pub process: Option<NamedProcess>,
    pub listing: Option<DirListing>,
    pub dir_use: DirUse,
}

/// What a directory's handle shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DirUse {
    /// Its process has the directory open.
    Held,
    /// Nothing: the handle may linger long after its listing.
    Unknown,
}

impl OpenDir {
    fn is_held_by(&self, process: &NamedProcess) -> bool {
        self.dir_use == DirUse::Held && self.process.as_ref() == Some(process)
    }
}

/// One process's unlinks in one task's directory. They have been reported as done, and wait for its `rmdir`.
pub struct StagedUnlinks {
    pub process: NamedProcess,
    pub dir: String,
    pub runner: Arc<Runner>,
    pub latest: Time,
    pub files: Vec<StagedFile>,
}

pub struct StagedFile {
    pub file: File,
    /// Only this version may be deleted, not one saved since.
    pub version: u64,
}

/// A save whose stored size is not the one that was written.
#[derive(Clone, Copy)]
pub struct RewrittenSave {
    pub version: u64,
    /// The size that was written.
    pub size: u64,
}

/// Each map is by path.
#[derive(Default)]
pub struct ProcessActivity {
    last: Time,
    /// When it last tried a removal that only a wipe would.
    pub wiping: Option<Time>,
    /// When it last listed each directory.
    pub listed: HashMap<String, Time>,
    pub unlinked_in: HashMap<String, Time>,
    /// Files that the store still has, but that this process believes are gone.
    pub hidden: HashMap<String, Time>,
    pub rewritten: HashMap<String, (Time, RewrittenSave)>,
    pub staged: HashMap<String, StagedUnlinks>,
    /// The commits of its unlinks in each task's directory. Its `rmdir` there undoes them first.
    pub applied: HashMap<String, Vec<Seq>>,
}

impl ProcessActivity {
    pub fn has_listed(&self, dir: &Dir, now: Time) -> bool {
        is_recent(self.listed.get(&dir.to_string()), now)
    }

    pub fn has_hidden(&self, path: &str, now: Time) -> bool {
        is_recent(self.hidden.get(path), now)
    }

    fn forget_old(&mut self, now: Time, is_open: impl Fn(&str) -> bool) {
        for times in [&mut self.listed, &mut self.unlinked_in, &mut self.hidden] {
            times.retain(|_, at| is_recent(Some(at), now));
        }
        self.applied.retain(|dir, _| self.unlinked_in.contains_key(dir) || is_open(dir));
        self.rewritten.retain(|_, (at, _)| is_recent(Some(at), now));
    }
}

#[derive(Default)]
pub struct RecentActivity {
    pub dirs: HashMap<HandleId, OpenDir>,
    pub processes: HashMap<NamedProcess, ProcessActivity>,
}

impl RecentActivity {
    pub fn of(&mut self, process: &NamedProcess, now: Time) -> &mut ProcessActivity {
        let recent = self.processes.entry(process.clone()).or_default();
        recent.last = now;
        recent
    }

    /// Under whatever name it has run.
    fn of_pid(&mut self, pid: Option<Pid>) -> impl Iterator<Item = &mut ProcessActivity> {
        let pid = pid.unwrap_or(Pid::UNSEEN);
        self.processes.iter_mut().filter(move |(process, _)| process.pid == pid).map(|(_, recent)| recent)
    }

    pub fn has_dir_open(&self, process: &NamedProcess, is_wanted: impl Fn(&OpenDir) -> bool) -> bool {
        self.dirs.values().any(|open| open.is_held_by(process) && is_wanted(open))
    }

    pub fn is_staged(&self, file: &File) -> bool {
        let path = file.to_string();
        let unlinks = self.processes.values().flat_map(|recent| recent.staged.values());
        unlinks.flat_map(|unlinks| &unlinks.files).any(|staged| staged.file.to_string() == path)
    }

    /// The processes from which this file is hidden.
    pub fn hidden_from(&self, path: &str, now: Time) -> Vec<NamedProcess> {
        let hiding = self.processes.iter().filter(|(_, recent)| recent.has_hidden(path, now));
        hiding.map(|(process, _)| process.clone()).collect()
    }

    pub fn unhide(&mut self, pid: Option<Pid>, path: &str) {
        for recent in self.of_pid(pid) {
            recent.hidden.remove(path);
        }
    }

    pub fn forget_rewritten(&mut self, pid: Option<Pid>, path: &str) {
        for recent in self.of_pid(pid) {
            recent.rewritten.remove(path);
        }
    }

    /// Forgets what is past the window, and returns the staged unlinks whose `rmdir` never came.
    pub fn expire(&mut self, now: Time) -> Vec<StagedUnlinks> {
        let mut expired = Vec::new();
        for (process, recent) in &mut self.processes {
            let old = recent.staged.extract_if(|_, unlinks| !is_recent(Some(&unlinks.latest), now));
            expired.extend(old.map(|(_, unlinks)| unlinks));
            let is_open = |dir: &str| {
                self.dirs.values().any(|open| open.is_held_by(process) && open.dir.to_string() == dir)
            };
            recent.forget_old(now, is_open);
        }
        self.processes.retain(|_, recent| is_recent(Some(&recent.last), now) || !recent.applied.is_empty());
        expired
    }
}
