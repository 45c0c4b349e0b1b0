//! What a store knows of the machine that it is used on.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::clock::Clock;
use super::files::finder_files::FinderFiles;
use crate::local::side_files::SideFiles;
use crate::model::code::{Code, CodeClues};
use crate::model::session::Session;
use crate::model::time::Time;
use crate::model::trail::transcript::Transcript;
use crate::platform::Machine;

#[derive(Clone)]
pub struct Surroundings {
    pub clock: Clock,
    pub machine: Arc<dyn Machine>,
    pub side_files: SideFiles,
    pub transcripts: Arc<dyn Transcripts>,
    /// Asks whether the store has a mount that advice may name.
    pub is_mounted: Arc<dyn Fn() -> bool + Send + Sync>,
    pub examine_code: ExamineCode,
    /// Runs after each transaction that has closed a task. It must not wait for anything.
    pub after_closing_a_task: Arc<dyn Fn() + Send + Sync>,
}

/// Asks git about a task's code, and gives `None` if that does not answer.
pub type ExamineCode = Arc<dyn Fn(&CodeClues) -> Option<Code> + Send + Sync>;

/// Only a host's own module knows what its transcripts look like.
pub trait Transcripts: Send + Sync {
    /// The end of a session's transcript. One that has not changed since `since` is absent.
    fn read(&self, session: &Session, since: Time) -> Transcript;

    /// Whether this host's transcript shows a usage limit, and none of its hooks does.
    fn alone_show_limits(&self, host: &str) -> bool;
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
            transcripts: Arc::new(NoTranscripts),
            is_mounted: Arc::new(|| false),
            examine_code: Arc::new(|_| Some(Code::default())),
            after_closing_a_task: Arc::new(|| {}),
        }
    }
}

#[cfg(test)]
struct NoTranscripts;

#[cfg(test)]
impl Transcripts for NoTranscripts {
    fn read(&self, _: &Session, _: Time) -> Transcript {
        Transcript::Absent
    }

    fn alone_show_limits(&self, _: &str) -> bool {
        false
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
