//! The table of open files.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::buffer::{Buffer, BufferTotal};
use super::handle::{Existence, Handle, HandleId};
use crate::model::time::Time;
use crate::model::{Kind, Result};
use crate::platform::Thread;
use crate::tree::File;
use crate::vfs::callers::Callers;

type Table = BTreeMap<HandleId, Handle>;

#[derive(Default)]
pub struct OpenFiles {
    table: Mutex<Table>,
    last_id: AtomicU64,
    buffer_total: Arc<BufferTotal>,
}

/// How often one process has a file open in one way.
pub struct AlikeOpens {
    pub held_now: usize,
    /// Those that came after a given open, whether or not they are still held.
    pub made_later: usize,
}

impl OpenFiles {
    /// Open directories take their ids from here too.
    pub fn next_id(&self) -> HandleId {
        HandleId(self.last_id.fetch_add(1, Ordering::Relaxed) + 1)
    }

    pub fn new_buffer(&self) -> Buffer {
        Buffer::new(&self.buffer_total)
    }

    pub fn is_empty(&self) -> bool {
        self.table.lock().is_empty()
    }

    pub fn insert(&self, handle: Handle) {
        insert(&mut self.table.lock(), handle);
    }

    /// Returns `false`, and adds nothing, if another open is creating the file.
    pub fn insert_exclusive(&self, handle: Handle) -> bool {
        let mut table = self.table.lock();
        if is_being_created(&table, &handle.path) {
            return false;
        }
        insert(&mut table, handle);
        true
    }

    pub fn remove(&self, id: HandleId) {
        self.table.lock().remove(&id);
    }

    /// The handle as it is now. Change it with [`update`](Self::update).
    pub fn get(&self, id: HandleId) -> Result<Handle> {
        let handle = self.table.lock().get(&id).cloned();
        handle.ok_or_else(|| Kind::Invalid.because("the file is not open", "open it again"))
    }

    pub fn update(&self, id: HandleId, update: impl FnOnce(&mut Handle)) {
        if let Some(handle) = self.table.lock().get_mut(&id) {
            update(handle);
        }
    }

    /// Newest first.
    pub fn matching(&self, is_wanted: impl Fn(&Handle) -> bool) -> Vec<Handle> {
        self.table.lock().values().rev().filter(|handle| is_wanted(handle)).cloned().collect()
    }

    pub fn is_being_created(&self, path: &str) -> bool {
        is_being_created(&self.table.lock(), path)
    }

    /// A new file that the caller can see before it is saved: one that it holds, or anyone's scratch file.
    pub fn being_created_for(&self, callers: &Callers, thread: Thread, file: &File) -> Option<Handle> {
        let path = file.to_string();
        let creators = self.matching(|handle| handle.is_being_created() && *handle.path == path);
        creators.into_iter().find(|handle| file.is_scratch() || handle.is_held_by(callers, thread))
    }

    pub fn note_saved(&self, id: HandleId) {
        self.update(id, |handle| {
            if handle.is_being_created() {
                handle.existence = Existence::Stored;
            }
        });
    }

    pub fn opens_like(&self, handle: &Handle) -> AlikeOpens {
        let table = self.table.lock();
        let held = table.values().filter(|other| other.opener.has_descriptor && other.looks_like(handle));
        let made_later = table.get(&handle.id).map_or(0, |own| own.opener.later_opens);
        AlikeOpens { held_now: held.count().max(1), made_later }
    }

    pub fn renew_reservations(&self, now: Time) {
        for handle in self.matching(Handle::may_save) {
            if let Some(mut state) = handle.state.try_lock()
                && let Some(reserved) = &mut state.reserved
            {
                reserved.renew_if_due(&handle.runner, now);
            }
        }
    }
}

fn insert(table: &mut Table, handle: Handle) {
    for earlier in table.values_mut().filter(|earlier| earlier.looks_like(&handle)) {
        earlier.opener.later_opens += 1;
    }
    table.insert(handle.id, handle);
}

fn is_being_created(table: &Table, path: &str) -> bool {
    table.values().any(|handle| handle.is_being_created() && *handle.path == *path)
}
