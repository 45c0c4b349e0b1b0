//! Open files: opening them, and the table of who has what open.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use super::reading::Snapshot;
use super::{Caller, Mark, Pid, Vfs};
use crate::model::error::optional;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result};
use crate::ops::Mode;
use crate::tree::{self, File};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HandleId(pub u64);

#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub mark: Mark,
    pub truncate: bool,
    pub create: bool,
    pub exclusive: bool,
}

#[derive(Default)]
pub(super) struct Handles {
    pub open: BTreeMap<HandleId, Slot>,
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
pub(super) struct Slot {
    pub file: File,
    pub path: Arc<str>,
    pub mark: Mark,
    /// The process whose last close ends the save.
    pub opener: Option<Pid>,
    pub opener_holds: bool,
    /// It made the file, which has no value until the first commit.
    pub is_creating: bool,
    /// A scratch file that was unlinked while open, whose draft goes nowhere.
    pub is_unlinked: bool,
    pub state: Arc<Mutex<Open>>,
}

pub(super) struct Open {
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

impl Open {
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
        let (mark, opener) = (access.mark, self.processes.pid(caller));
        let path: Arc<str> = file.to_string().into();
        let was_hidden = access.create && self.is_hidden(caller, &path);
        let (mut snapshot, mut exists) = (None, true);
        if mark.write || access.truncate || access.create {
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
        let state = Open {
            snapshot,
            draft: Draft::new(&self.budget),
            appends: mark.append && !access.truncate && !was_hidden && !file.commits_in_write(),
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
            && (exists || handles.open.values().any(|slot| slot.is_creating && slot.path == path))
        {
            return Err(Kind::Exists.because(format!("{file} exists"), "choose another name"));
        }
        let (id, state) = (handles.next_id(), Arc::new(Mutex::new(state)));
        let slot = Slot {
            file: file.clone(),
            path: Arc::clone(&path),
            mark,
            opener,
            opener_holds: true,
            is_creating: !exists,
            is_unlinked: false,
            state,
        };
        handles.open.insert(id, slot);
        drop(handles);
        if mark.write {
            self.traces.lock().unhide(opener, &path);
        }
        Ok(id)
    }

    pub(super) fn slot(&self, id: HandleId) -> Result<Slot> {
        let slot = self.handles.lock().open.get(&id).cloned();
        slot.ok_or_else(|| Kind::Invalid.because("the file is not open", "open it again"))
    }

    pub(super) fn update_slot(&self, id: HandleId, update: impl FnOnce(&mut Slot)) {
        self.handles.lock().open.get_mut(&id).map(update);
    }

    /// The open files that are `wanted`, newest first.
    pub(super) fn slots(&self, wanted: impl Fn(&Slot) -> bool) -> Vec<(HandleId, Slot)> {
        self.handles
            .lock()
            .open
            .iter()
            .rev()
            .filter(|(_, slot)| wanted(slot))
            .map(|(id, slot)| (*id, slot.clone()))
            .collect()
    }

    /// An open file that the caller can see although the store has no value for it: one that it holds, or
    /// a scratch file that anyone is writing.
    pub(super) fn pending(&self, caller: Caller, file: &File) -> Option<Slot> {
        let path = file.to_string();
        let mut slots =
            self.slots(|slot| slot.is_creating && *slot.path == path).into_iter().map(|(_, slot)| slot);
        slots.find(|slot| file.is_scratch() || self.holds(caller, slot))
    }

    pub(super) fn holds(&self, caller: Caller, slot: &Slot) -> bool {
        slot.opener_holds && slot.opener == self.processes.pid(caller)
            || self.processes.descriptors(caller, slot.mark, 1) == Some(1)
    }
}
