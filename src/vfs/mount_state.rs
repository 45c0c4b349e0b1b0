//! All that a mount keeps in memory between requests.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::callers::Callers;
use super::contents::resume::Git;
use super::contents::{Attr, FileContents};
use super::copies::Copies;
use super::locks::table::Locks;
use super::open::table::OpenFiles;
use super::recent::activity::RecentActivity;
use super::save::settling::Unsettled;
use crate::commands::{Relay, Runner};
use crate::model::Result;
use crate::model::caller::Channel;
use crate::model::time::Time;
use crate::platform::{Processes, Thread};
use crate::store::{Reader, Store};
use crate::tree::File;

pub struct MountState {
    pub callers: Callers,
    pub files: OpenFiles,
    pub contents: FileContents,
    pub copies: Copies,
    pub activity: Mutex<RecentActivity>,
    pub unsettled: Unsettled,
    pub locks: Locks,
    /// Runs what is written to the command file.
    pub relay: Option<Relay>,
    /// The process that notifies watchers.
    pub notifier: OnceLock<Thread>,
}

impl MountState {
    pub fn new(runner: Runner, processes: Box<dyn Processes>, lock_file: PathBuf) -> Self {
        let runner = Arc::new(runner.through(Channel::File));
        Self {
            files: OpenFiles::default(),
            contents: FileContents::new(Arc::clone(&runner)),
            copies: Copies::default(),
            activity: Mutex::default(),
            unsettled: Unsettled::new(Arc::clone(&runner)),
            locks: Locks::new(lock_file),
            relay: None,
            notifier: OnceLock::new(),
            callers: Callers { anonymous: runner, processes },
        }
    }

    /// The runner of a request that comes from no session.
    pub fn runner(&self) -> &Arc<Runner> {
        &self.callers.anonymous
    }

    pub fn store(&self) -> &Store {
        self.runner().store()
    }

    pub fn now(&self) -> Time {
        self.runner().now()
    }

    pub fn read_store<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.runner().read(read)
    }

    /// The file as anyone who has not opened it sees it. This never runs git.
    pub fn current(&self, file: &File) -> Result<Attr> {
        self.contents.attr(self.runner(), file, Git::LastAnswers)
    }
}
