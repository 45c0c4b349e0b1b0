//! One open file.

use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use super::reservation::Reserved;
use crate::commands::{Runner, WriteKind};
use crate::platform::{FdIdentity, Pid, Thread};
use crate::store::StoreMark;
use crate::tree::{File, Stat};
use crate::vfs::callers::Callers;
use crate::vfs::contents::image::FileImage;
use crate::vfs::copies::table::CopyUser;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HandleId(pub u64);

#[derive(Clone, Copy, Debug)]
pub struct OpenMode {
    pub identity: FdIdentity,
    pub truncate: bool,
    pub create: bool,
    pub exclusive: bool,
}

impl OpenMode {
    pub fn may_change_the_file(&self) -> bool {
        self.identity.write || self.truncate || self.create
    }
}

/// What other requests can learn about an open file without locking its state, which a commit keeps locked.
#[derive(Clone)]
pub struct Handle {
    pub id: HandleId,
    pub file: File,
    pub path: Arc<str>,
    pub identity: FdIdentity,
    /// The runner for its opener's session. It is found at the open, since the opener may exit before the commit.
    pub runner: Arc<Runner>,
    /// What the open found when it let a writer in.
    pub admission: Option<Admission>,
    pub opener: Opener,
    pub existence: Existence,
    pub copy_user: Option<CopyUser>,
    pub state: Arc<Mutex<HandleState>>,
}

/// That the caller may save the file. It holds for as long as the store has the same mark.
#[derive(Clone, Copy)]
pub struct Admission {
    pub mark: Option<StoreMark>,
    /// `None` if the file has no value.
    pub stored: Option<Stat>,
}

/// The process whose last close ends the save.
#[derive(Clone, Copy)]
pub struct Opener {
    /// `None` if it cannot be seen.
    pub pid: Option<Pid>,
    pub has_descriptor: bool,
    /// How often it has opened the file in the same way since.
    pub later_opens: usize,
}

impl Opener {
    pub fn new(pid: Option<Pid>) -> Self {
        Self { pid, has_descriptor: true, later_opens: 0 }
    }

    pub fn is_held_by(&self, pid: Option<Pid>) -> bool {
        self.has_descriptor && self.pid == pid
    }

    pub fn hand_over_to(&mut self, pid: Option<Pid>) {
        self.pid = pid;
        self.has_descriptor = true;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Existence {
    Stored,
    /// This open created the file, which has no value until the first commit.
    BeingCreated,
    /// A scratch file or a new one that was unlinked while open. Its draft is never saved.
    Unlinked,
}

pub struct HandleState {
    /// What a read gives, until a draft takes its place.
    pub image: Option<FileImage>,
    pub draft: Draft,
    pub reserved: Option<Reserved>,
}

impl Handle {
    pub fn is_being_created(&self) -> bool {
        self.existence == Existence::BeingCreated
    }

    pub fn is_unlinked(&self) -> bool {
        self.existence == Existence::Unlinked
    }

    /// A file that is open only for reading is saved too, if that open created it.
    pub fn may_save(&self) -> bool {
        self.identity.write || self.is_being_created()
    }

    /// Whether the descriptors of the two cannot be told apart.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.opener.pid == other.opener.pid && self.identity == other.identity
    }

    /// Whether the caller has a descriptor for this file.
    pub fn is_held_by(&self, callers: &Callers, thread: Thread) -> bool {
        self.opener.is_held_by(callers.pid(thread))
            || callers.processes.descriptors(thread, self.identity, 1) == Some(1)
    }

    /// For a draft that will not be saved.
    pub fn end_reservation(&self, state: &mut HandleState) {
        if let Some(reserved) = state.reserved.take() {
            // Failing that, it runs out.
            let _ = self.runner.transact(WriteKind::Renewal, |tx| reserved.end(tx));
        }
    }
}
