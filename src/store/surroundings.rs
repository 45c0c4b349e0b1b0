//! What a store knows of the machine that it is used on.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::clock::Clock;
use super::files::finder_files::FinderFiles;
use crate::local::side_files::SideFiles;
use crate::platform::Machine;

#[derive(Clone)]
pub struct Surroundings {
    pub clock: Clock,
    pub machine: Arc<dyn Machine>,
    pub side_files: SideFiles,
    /// Asks whether the store has a mount that advice may name.
    pub is_mounted: Arc<dyn Fn() -> bool + Send + Sync>,
    /// Runs after each transaction that has closed a task. It must not wait for anything.
    pub after_closing_a_task: Arc<dyn Fn() + Send + Sync>,
}

#[cfg(test)]
impl Surroundings {
    /// For a store with no mount and nothing to do after a closing. Its side files are beside `log`.
    pub fn plain(clock: Clock, machine: Arc<dyn Machine>, log: std::path::PathBuf) -> Self {
        Self {
            clock,
            machine,
            side_files: SideFiles {
                unsaved: log.with_file_name("unsaved"),
                rescued: None,
                snapshots: None,
                log,
            },
            is_mounted: Arc::new(|| false),
            after_closing_a_task: Arc::new(|| {}),
        }
    }
}

/// What only the process that serves a mount has.
pub(super) struct Served {
    /// Whether advice may name this mount's files.
    pub is_advised: bool,
    /// Whether other users can read the mount.
    pub is_shared: AtomicBool,
    pub finder_files: FinderFiles,
}
