//! The behaviour of open files: drafts, snapshots, staged unlinks and exact times.
//!
//! Callers are opaque here and the clock is the store's, so all of it is tested with no mount. No lock that
//! another file needs is held while the store is written or a process is examined.

mod activity;
mod attrs;
mod caller;
mod draft;
mod handle;
mod listing;
mod mtimes;
mod opening;
mod reading;
mod removal;
mod renaming;
mod rewritten;
mod saving;
mod snapshot;
mod writing;

use std::sync::Arc;

use parking_lot::Mutex;

pub use self::attrs::Attr;
pub use self::caller::{Caller, FdIdentity, Pid, ProcessState, Processes};
pub use self::handle::{Access, HandleId};
use crate::commands::{Runner, Target, WriteKind};
use crate::model::problem::Outcome;
use crate::model::time::Time;
use crate::model::{Error, Result};
use crate::store::{Reader, Store};
use crate::tree::{self, Dir, File, Node};

pub struct Vfs {
    runner: Runner,
    processes: Box<dyn Processes>,
    handles: Mutex<handle::Handles>,
    draft_bytes: Arc<draft::DraftBytes>,
    activity: Mutex<activity::Activity>,
    mtimes: Mutex<mtimes::Mtimes>,
    views: snapshot::Views,
    /// When the store last showed that it takes writes.
    last_writable: Mutex<Option<Time>>,
}

impl Vfs {
    pub fn new(runner: Runner, processes: Box<dyn Processes>) -> Self {
        Self {
            runner,
            processes,
            handles: Mutex::default(),
            draft_bytes: Arc::default(),
            activity: Mutex::default(),
            mtimes: Mutex::default(),
            views: snapshot::Views::default(),
            last_writable: Mutex::default(),
        }
    }

    pub fn store(&self) -> &Store {
        self.runner.store()
    }

    pub fn now(&self) -> Time {
        self.store().clock().now()
    }

    pub fn read_store<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.runner.read(read)
    }

    /// The node with this name. A file that is found may have no value; [`attr`](Self::attr) tells.
    pub fn find(&self, dir: &Dir, name: &str) -> Result<Node> {
        // What needs no store is found without it, so `errors` can be reached when the store cannot.
        match (dir.fixed_child(name), tree::file_in(dir, name)) {
            (Some(fixed), _) => Ok(Node::Dir(fixed)),
            (None, Ok(file)) => Ok(Node::File(file)),
            (None, Err(_)) => self.read_store(|reader| tree::child(reader, dir, name)),
        }
    }

    pub fn mkdir(&self, dir: &Dir, name: &str) -> Result<Dir> {
        let made = self.runner.transact(WriteKind::Durable, |tx| tree::mkdir(tx, dir, name));
        made.map(Dir::Task).map_err(|error| self.refuse_name(dir, name, error))
    }

    pub fn is_idle(&self) -> bool {
        let has_open_files = !self.handles.lock().open.is_empty();
        !has_open_files && self.activity.lock().processes.is_empty()
    }

    /// Does the periodic work. Call it a few times a second, or once a second if idle.
    pub fn tick(&self) {
        self.commit_lines();
        self.apply_expired_unlinks();
        self.store().record_held(self.runner.actor());
        self.mtimes.lock().trim(self.now());
    }

    /// Explains a refusal that concerns a name and no open file.
    pub fn refuse_name(&self, dir: &Dir, name: &str, error: Error) -> Error {
        // Editors probe for places to put scratch files and cope with a refusal, so it is not recorded.
        if crate::model::name::is_scratch(name) && !error.kind.is_system_failure() {
            return error;
        }
        let path = if *dir == Dir::Root { name.to_owned() } else { format!("{dir}/{name}") };
        self.runner.report(Outcome::Refused, Target::new(path, dir.live_task().map(|task| task.id)), error)
    }

    fn refuse(&self, file: &File, error: Error) -> Error {
        self.runner.report(Outcome::Refused, Target::file(file), error)
    }
}

#[cfg(test)]
mod tests;
