//! What each process has done in the last two seconds. That distinguishes a wipe (`rm -rf` of `tasks/` or of
//! the whole tree) from the removal of one task. It also distinguishes a recursive removal from a single
//! unlink.

use std::collections::HashMap;
use std::sync::Arc;

use super::HandleId;
use crate::commands::Runner;
use crate::model::history::change::Seq;
use crate::model::task::record::TaskFile;
use crate::model::time::{Span, Time};
use crate::platform::Pid;
use crate::tree::{Dir, EntryKind, File};

pub const WINDOW: Span = Span(2);

/// A process is identified by its name too, because `bash -c` runs its last command under its own pid.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamedProcess {
    pub pid: Pid,
    pub name: String,
}

pub type DirListing = Arc<Vec<(String, EntryKind)>>;

pub struct OpenDir {
    pub dir: Dir,
    pub process: Option<NamedProcess>,
    pub listing: Option<DirListing>,
    /// Whether the process is known to have it open. Over NFS a listing's handle lingers for a minute.
    pub is_held: bool,
}

impl OpenDir {
    fn is_held_by(&self, process: &NamedProcess) -> bool {
        self.is_held && self.process.as_ref() == Some(process)
    }
}

/// An unlink that has been reported as done, but is held back until its directory's `rmdir`.
pub struct StagedUnlink {
    pub file: File,
    pub runner: Arc<Runner>,
    /// Only this version may be deleted, not one saved since.
    pub version: u64,
    pub process: NamedProcess,
    pub dir: String,
}

/// A save whose stored size is not the one that was written.
#[derive(Clone, Copy)]
pub struct RewrittenSave {
    pub version: u64,
    /// The size that was written.
    pub size: u64,
}

#[derive(Default)]
pub struct ProcessActivity {
    pub last: Time,
    /// When it last tried a removal that only a wipe would.
    pub wiping: Option<Time>,
    /// When it last listed each directory.
    pub listed: HashMap<String, Time>,
    pub unlinked_in: HashMap<String, Time>,
    /// Files that the store still has, but that this process believes are gone.
    pub hidden: HashMap<String, Time>,
    pub rewritten: HashMap<String, (Time, RewrittenSave)>,
    pub staged: HashMap<String, (Time, Vec<StagedUnlink>)>,
    /// The commits of its unlinks in each task's directory. Its `rmdir` there undoes them first.
    pub applied: HashMap<String, Vec<Seq>>,
}

impl ProcessActivity {
    /// Whether it has unlinked a file of this task that only a recursive removal would. A listing begins with those.
    pub fn is_emptying(&self, dir: &str, now: Time) -> bool {
        let has_unlinked =
            |file: TaskFile| is_recent(self.hidden.get(&format!("{dir}/{}", file.name())), now);
        self.staged.contains_key(dir) || has_unlinked(TaskFile::Definition) || has_unlinked(TaskFile::Status)
    }

    /// Whether it is wiping, or has listed each directory from the root down to this path's. Listing only the
    /// root does not lead to a task: Python does that for its imports. The listings of callers that cannot be
    /// seen show nothing, because they may be anyone's.
    pub fn may_be_wiping(&self, pid: Pid, path: &str, now: Time) -> bool {
        let has_listed = |dir: Dir| is_recent(self.listed.get(&dir.to_string()), now);
        is_recent(self.wiping.as_ref(), now)
            || pid != Pid::UNSEEN
                && has_listed(Dir::Root)
                && (!path.starts_with("tasks/") || has_listed(Dir::Tasks))
    }
}

#[derive(Default)]
pub struct RecentActivity {
    pub dirs: HashMap<HandleId, OpenDir>,
    pub processes: HashMap<NamedProcess, ProcessActivity>,
}

pub fn is_recent(at: Option<&Time>, now: Time) -> bool {
    at.is_some_and(|at| now < at.plus(WINDOW))
}

impl RecentActivity {
    pub fn of(&mut self, process: &NamedProcess, now: Time) -> &mut ProcessActivity {
        let recent = self.processes.entry(process.clone()).or_default();
        recent.last = now;
        recent
    }

    pub fn has_dir_open(&self, process: &NamedProcess, wanted: impl Fn(&OpenDir) -> bool) -> bool {
        self.dirs.values().any(|open| open.is_held_by(process) && wanted(open))
    }

    pub fn is_staged(&self, file: &File) -> bool {
        let mut staged =
            self.processes.values().flat_map(|recent| recent.staged.values()).flat_map(|(_, staged)| staged);
        staged.any(|staged| staged.file.to_string() == file.to_string())
    }

    /// The processes from which this file is hidden.
    pub fn hidden_from(&self, path: &str, now: Time) -> Vec<NamedProcess> {
        let hides = |recent: &ProcessActivity| is_recent(recent.hidden.get(path), now);
        self.processes
            .iter()
            .filter(|(_, recent)| hides(recent))
            .map(|(process, _)| process.clone())
            .collect()
    }

    pub fn unhide(&mut self, pid: Option<Pid>, path: &str) {
        for (_, recent) in
            self.processes.iter_mut().filter(|(process, _)| process.pid == pid.unwrap_or(Pid::UNSEEN))
        {
            recent.hidden.remove(path);
        }
    }

    /// Forgets what is past the window, and returns the staged unlinks whose `rmdir` never came.
    pub fn expire(&mut self, now: Time) -> Vec<StagedUnlink> {
        let mut expired = Vec::new();
        let dirs = &self.dirs;
        self.processes.retain(|process, recent| {
            let is_open =
                |dir: &str| dirs.values().any(|open| open.is_held_by(process) && open.dir.to_string() == dir);
            expired.extend(
                recent
                    .staged
                    .extract_if(|_, (at, _)| !is_recent(Some(at), now))
                    .flat_map(|(_, (_, staged))| staged),
            );
            for times in [&mut recent.listed, &mut recent.unlinked_in, &mut recent.hidden] {
                times.retain(|_, at| is_recent(Some(at), now));
            }
            recent.applied.retain(|dir, _| recent.unlinked_in.contains_key(dir) || is_open(dir));
            recent.rewritten.retain(|_, (at, _)| is_recent(Some(at), now));
            is_recent(Some(&recent.last), now) || !recent.applied.is_empty()
        });
        expired
    }
}
