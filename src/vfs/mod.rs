//! The behaviour of open files: drafts, snapshots, staged unlinks and exact times.
//!
//! Callers are opaque here and the clock is the store's, so all of it is tested with no mount. No lock that
//! another file needs is held while the store is written or a process is examined.

mod activity;
mod attrs;
mod copies;
mod draft;
mod generating;
mod handle;
mod listing;
mod locking;
mod locks;
mod mtimes;
mod nfs;
mod opening;
mod reading;
mod relay;
mod remembering;
mod removal;
mod renaming;
mod reserving;
mod resume;
mod rewritten;
mod saving;
mod settling;
mod snapshot;
mod summaries;
mod views;
mod writing;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use self::attrs::Attr;
pub use self::handle::{HandleId, OpenMode};
pub use self::locks::LockRequest;
use crate::commands::session::TendSessions;
use crate::commands::{Relay, Runner, Target, WriteKind};
use crate::model::caller::Channel;
use crate::model::problem::Outcome;
use crate::model::session::Clues;
use crate::model::session::machine::Process;
use crate::model::time::Time;
use crate::model::{Error, Result};
use crate::platform::{Client, Processes, Thread};
use crate::store::{Reader, Store};
use crate::tree::{self, Dir, File, Node};

pub struct Vfs {
    /// The runner of a request that comes from no session.
    runner: Arc<Runner>,
    client: Client,
    processes: Box<dyn Processes>,
    handles: Mutex<handle::Handles>,
    draft_bytes: Arc<draft::DraftBytes>,
    activity: Mutex<activity::RecentActivity>,
    mtimes: Mutex<mtimes::Mtimes>,
    views: views::Views,
    copies: Mutex<copies::Copies>,
    /// Who saved each file that has yet to settle, and when.
    authors: Mutex<HashMap<String, (Arc<Runner>, Time)>>,
    /// The files that an NFS client has emptied while they were closed, and when. It may be about to write them.
    emptied: Mutex<HashMap<File, Time>>,
    locks: locks::Locks,
    relay: Option<Relay>,
    /// The process that notifies watchers.
    notifier: OnceLock<Thread>,
}

impl Vfs {
    /// Mounts that share a `lock_file` respect each other's locks.
    pub fn new(runner: Runner, client: Client, processes: Box<dyn Processes>, lock_file: PathBuf) -> Self {
        runner.store().begin_serving(client == Client::Kernel);
        Self {
            runner: Arc::new(runner.through(Channel::File)),
            client,
            processes,
            handles: Mutex::default(),
            draft_bytes: Arc::default(),
            activity: Mutex::default(),
            mtimes: Mutex::default(),
            views: views::Views::default(),
            copies: Mutex::default(),
            authors: Mutex::default(),
            emptied: Mutex::default(),
            locks: locks::Locks::new(lock_file),
            relay: None,
            notifier: OnceLock::new(),
        }
    }

    pub fn set_notifier(&self, notifier: Thread) {
        self.notifier.get_or_init(|| notifier);
    }

    pub fn client(&self) -> Client {
        self.client
    }

    fn is_nfs(&self) -> bool {
        self.client == Client::Nfs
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

    /// The runner for the caller's session. It reads the store and `/proc`, so no lock may be held.
    fn runner_for(&self, thread: Thread) -> Result<Arc<Runner>> {
        let traced = self.runner.traced_and_read(|hosts| self.clues(thread, hosts), |_| ());
        traced.map(|(runner, ())| Arc::new(runner))
    }

    fn clues(&self, thread: Thread, hosts: &[&Process]) -> Clues {
        let seen = self.processes.pid(thread).map(|pid| self.processes.clues(pid, hosts));
        seen.unwrap_or_default()
    }

    /// The same for a write. If the store fails here, `errors` names the file.
    fn writer_of(&self, thread: Thread, file: &File) -> Result<Arc<Runner>> {
        self.runner_for(thread).map_err(|error| refuse(&self.runner, file, error))
    }

    /// The node with this name. A file that is found may have no value; [`attr`](Self::attr) tells.
    pub fn find(&self, thread: Thread, dir: &Dir, name: &str) -> Result<Node> {
        // What needs no store is found without it, so `errors` can be reached when the store cannot.
        match (dir.fixed_child(name), tree::file_in(dir, name)) {
            (Some(fixed), _) => Ok(Node::Dir(fixed)),
            (None, Ok(file)) => Ok(Node::File(file)),
            // `@alice` can mean another task in each session.
            (None, Err(_)) if name.starts_with('@') => {
                self.runner_for(thread)?.read(|reader| tree::child(reader, dir, name))
            }
            (None, Err(_)) => self.read_store(|reader| tree::child(reader, dir, name)),
        }
    }

    pub fn mkdir(&self, thread: Thread, dir: &Dir, name: &str) -> Result<Dir> {
        let make = |runner: Arc<Runner>| runner.transact(WriteKind::Durable, |tx| tree::mkdir(tx, dir, name));
        self.runner_for(thread)
            .and_then(make)
            .map(Dir::Task)
            .map_err(|error| self.refuse_name(thread, dir, name, error))
    }

    pub fn is_idle(&self) -> bool {
        let has_open_files = !self.handles.lock().open.is_empty();
        !has_open_files && self.activity.lock().processes.is_empty()
    }

    /// Does the periodic work. Call it a few times a second, or once a second if idle.
    pub fn tick(&self) {
        self.commit_lines();
        self.renew_reservations();
        if self.is_nfs() {
            self.expire_for_nfs();
        }
        self.apply_expired_unlinks();
        self.store().record_held(self.runner.caller());
        self.mtimes.lock().trim(self.now());
    }

    /// Does the periodic work that asks the store even when the mount is idle. Call it once a second.
    pub fn tend_store(&self) -> Result<()> {
        self.tend_copies().and(self.runner.run(TendSessions)).and_then(|()| self.settle_old_files())
    }

    /// Explains a refusal that concerns a name and no open file.
    pub fn refuse_name(&self, thread: Thread, dir: &Dir, name: &str, error: Error) -> Error {
        // Editors probe for places to put scratch files and cope with a refusal, so it is not recorded. But
        // for an agent's file tool, `f.tmp.1` or `f.1.tmp` is the whole save.
        let is_probe = crate::model::task::name::may_be_scratch(name) && !error.kind.is_system_failure();
        let runner = self.reporter(thread, &error);
        if is_probe && (runner.caller().session.is_none() || !name.contains(".tmp")) {
            return error;
        }
        let path = if *dir == Dir::Root { name.to_owned() } else { format!("{dir}/{name}") };
        runner.report(Outcome::Refused, Target::new(path, dir.live_task().map(|task| task.id)), error)
    }

    /// The runner that records this error of the caller's. A store that has just failed is not asked again.
    fn reporter(&self, thread: Thread, error: &Error) -> Arc<Runner> {
        let traced = (!error.kind.is_system_failure()).then(|| self.runner_for(thread).ok()).flatten();
        traced.unwrap_or_else(|| Arc::clone(&self.runner))
    }
}

fn refuse(runner: &Runner, file: &File, error: Error) -> Error {
    runner.report(Outcome::Refused, Target::file(file), error)
}

#[cfg(test)]
mod tests;
