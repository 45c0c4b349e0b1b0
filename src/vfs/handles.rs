//! Open files: opening them, and the table of who has what open.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use super::reading::Snapshot;
use super::{Caller, FdIdentity, Pid, Vfs};
use crate::model::error::optional;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result};
use crate::ops::Mode;
use crate::tree::{self, File};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HandleId(pub u64);

#[derive(Clone, Copy, Debug)]
pub struct Access {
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
    pub fn next_id(&mut self) -> HandleId {
        self.last += 1;
        HandleId(self.last)
    }
}

/// What others may need to know of an open file without waiting for its commit.
#[derive(Clone)]
pub(super) struct Handle {
    pub file: File,
    pub path: Arc<str>,
    pub identity: FdIdentity,
    /// The process whose last close ends the save.
    pub opener: Option<Pid>,
    pub opener_holds: bool,
    /// It made the file, which has no value until the first commit.
    pub is_creating: bool,
    /// A scratch file that was unlinked while open, whose draft goes nowhere.
    pub is_unlinked: bool,
    pub state: Arc<Mutex<HandleState>>,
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
    /// The end of the furthest write, short of any old tail that the writer has yet to truncate.
    pub written: usize,
    pub writer: Option<Pid>,
    pub writer_was_killed: bool,
    /// Whether it has been written or flushed, which shows that its `open` returned.
    pub was_used: bool,
    /// A draft that was refused or abandoned takes no more.
    pub failure: Option<Error>,
    /// What this handle last committed in a write.
    pub committed: Option<Vec<u8>>,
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

impl Vfs {
    pub fn open(&self, caller: Caller, file: &File, access: Access) -> Result<HandleId> {
        let (identity, opener) = (access.identity, self.processes.pid(caller));
        let path: Arc<str> = file.to_string().into();
        let was_hidden = access.create && self.is_hidden(caller, &path);
        let (mut snapshot, mut exists) = (None, true);
        if identity.write || access.truncate || access.create {
            exists = self
                .read_store(|reader| {
                    tree::check_writable(reader, file)?;
                    Ok(*file == File::Next || optional(tree::stat(reader, file))?.is_some())
                })
                .map_err(|error| self.refuse(file, error))?;
            exists &= !was_hidden;
            if !exists && !access.create && self.pending(caller, file).is_none() {
                return Err(Kind::NotFound.because(format!("there is no {file}"), "create it"));
            }
        } else {
            snapshot =
                Some(self.snapshot(file).or_else(|error| self.pending_snapshot(caller, file).ok_or(error))?);
        }
        let starts_empty = access.truncate || !exists;
        let state = HandleState {
            snapshot,
            draft: Draft::new(&self.draft_bytes),
            appends: identity.append && !access.truncate && !was_hidden && !file.commits_in_write(),
            has_draft: starts_empty,
            dirty_since: starts_empty.then(|| self.store.clock().now()),
            written: 0,
            writer: None,
            writer_was_killed: false,
            was_used: false,
            failure: None,
            committed: None,
        };
        let mut handles = self.handles.lock();
        if access.exclusive
            && (exists || handles.open.values().any(|handle| handle.is_creating && handle.path == path))
        {
            return Err(Kind::Exists.because(format!("{file} exists"), "choose another name"));
        }
        let (id, state) = (handles.next_id(), Arc::new(Mutex::new(state)));
        let handle = Handle {
            file: file.clone(),
            path: Arc::clone(&path),
            identity,
            opener,
            opener_holds: true,
            is_creating: !exists,
            is_unlinked: false,
            state,
        };
        handles.open.insert(id, handle);
        drop(handles);
        if identity.write {
            self.activity.lock().unhide(opener, &path);
        }
        Ok(id)
    }

    pub(super) fn handle(&self, id: HandleId) -> Result<Handle> {
        let handle = self.handles.lock().open.get(&id).cloned();
        handle.ok_or_else(|| Kind::Invalid.because("the file is not open", "open it again"))
    }

    pub(super) fn update_handle(&self, id: HandleId, update: impl FnOnce(&mut Handle)) {
        self.handles.lock().open.get_mut(&id).map(update);
    }

    /// The open files that are `wanted`, newest first.
    pub(super) fn handles_where(&self, wanted: impl Fn(&Handle) -> bool) -> Vec<(HandleId, Handle)> {
        self.handles
            .lock()
            .open
            .iter()
            .rev()
            .filter(|(_, handle)| wanted(handle))
            .map(|(id, handle)| (*id, handle.clone()))
            .collect()
    }

    /// An open file that the caller can see although the store has no value for it: one that it holds, or
    /// a scratch file that anyone is writing.
    pub(super) fn pending(&self, caller: Caller, file: &File) -> Option<Handle> {
        let path = file.to_string();
        let mut handles_where = self
            .handles_where(|handle| handle.is_creating && *handle.path == path)
            .into_iter()
            .map(|(_, handle)| handle);
        handles_where.find(|handle| file.is_scratch() || self.holds(caller, handle))
    }

    pub(super) fn holds(&self, caller: Caller, handle: &Handle) -> bool {
        handle.opener_holds && handle.opener == self.processes.pid(caller)
            || self.processes.descriptors(caller, handle.identity, 1) == Some(1)
    }
}
