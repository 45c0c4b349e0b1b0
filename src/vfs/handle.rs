//! The table of open files, and the state of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::copies::CopyUser;
use super::draft::Draft;
use super::nfs::state::NfsState;
use super::snapshot::Snapshot;
use crate::commands::Runner;
use crate::model::time::Time;
use crate::model::{Error, Result, TaskId};
use crate::ops::Mode;
use crate::platform::{FdIdentity, Pid};
use crate::store::{self, Reservation, Tx};
use crate::tree::File;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HandleId(pub u64);

#[derive(Clone, Copy, Debug)]
pub struct OpenMode {
    pub identity: FdIdentity,
    pub truncate: bool,
    pub create: bool,
    pub exclusive: bool,
}

#[derive(Default)]
pub(super) struct Handles {
    pub open: BTreeMap<HandleId, Handle>,
    last: u64,
}

impl Handles {
    pub fn is_being_created(&self, path: &str) -> bool {
        self.open.values().any(|handle| handle.is_creating && *handle.path == *path)
    }

    pub fn insert(&mut self, handle: Handle) -> HandleId {
        for earlier in self.open.values_mut().filter(|earlier| earlier.looks_like(&handle)) {
            earlier.later_opens += 1;
        }
        let id = self.next_id();
        self.open.insert(id, handle);
        id
    }

    pub fn next_id(&mut self) -> HandleId {
        self.last += 1;
        HandleId(self.last)
    }
}

/// What other requests can learn about an open file without locking its state, which a commit keeps locked.
#[derive(Clone)]
pub(super) struct Handle {
    pub file: File,
    pub path: Arc<str>,
    pub identity: FdIdentity,
    /// The runner for its opener's session. It is found at the open, since the opener may exit before the commit.
    pub runner: Arc<Runner>,
    /// The process whose last close ends the save.
    pub opener: Option<Pid>,
    /// Whether the opener still has a descriptor for the file.
    pub opener_holds: bool,
    /// How often its opener has opened the file in the same way since.
    pub later_opens: usize,
    /// This open created the file, which has no value until the first commit.
    pub is_creating: bool,
    /// A scratch file or a new one that was unlinked while open, whose draft is discarded.
    pub is_unlinked: bool,
    pub copy_user: Option<CopyUser>,
    pub state: Arc<Mutex<HandleState>>,
}

impl Handle {
    /// Whether the descriptors of the two cannot be told apart.
    pub fn looks_like(&self, other: &Self) -> bool {
        self.opener == other.opener && self.identity == other.identity
    }
}

/// An open that created or truncated its file, and has done nothing since.
#[derive(Clone, Copy)]
pub(super) struct Untouched {
    pub truncates: bool,
    /// The stored version at the time of the open. If someone has saved since, closing this file saves nothing. A
    /// disk would have emptied the file at the open, and kept that later save.
    pub version: Option<u64>,
}

pub(super) struct HandleState {
    pub snapshot: Option<Snapshot>,
    /// The whole value, or for an appender only what it adds.
    pub draft: Draft,
    pub appends: bool,
    /// Whether `draft` has been started, from nothing or from the stored value.
    pub has_draft: bool,
    /// When the draft first differed from what was committed.
    pub dirty_since: Option<Time>,
    /// The end of the furthest write. The draft may go on past it with old content that the writer has yet to
    /// truncate.
    pub written: usize,
    pub writer: Option<Pid>,
    pub writer_was_killed: bool,
    /// Whether it has been written or flushed, which shows that its `open` returned.
    pub was_used: bool,
    /// Why the draft was refused or abandoned. Later writes fail with the same error.
    pub failure: Option<Error>,
    /// What this handle last committed during a `write` call, and the task that this claimed.
    pub committed: Option<(Vec<u8>, Option<TaskId>)>,
    /// Whether a `write` call has found that the draft may be saved.
    pub is_accepted: bool,
    pub untouched: Option<Untouched>,
    pub reserved: Option<Reserved>,
    pub nfs: NfsState,
}

impl HandleState {
    pub fn mode(&self) -> Mode {
        if self.appends { Mode::Append } else { Mode::Replace }
    }

    /// Repeats the refusal, if there has been one.
    pub fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }
}

/// An open file's reservation in the store.
#[derive(Clone)]
pub(super) struct Reserved {
    token: u64,
    pub what: Reservation,
    pub at: Time,
}

impl Reserved {
    /// Makes a reservation in place of the `earlier` one.
    pub fn make(tx: &mut Tx, earlier: Option<&Self>, what: Reservation) -> Result<Self> {
        let token = earlier.map_or_else(store::random, |earlier| Ok(earlier.token))?;
        tx.set_reservation(token, Some(&what)).map(|()| Self { token, what, at: tx.now })
    }

    pub fn end(&self, tx: &mut Tx) -> Result<()> {
        tx.set_reservation(self.token, None)
    }
}
