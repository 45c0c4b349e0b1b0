//! Opening a file, and finding who has it open.

use std::sync::Arc;

use parking_lot::Mutex;

use super::draft::Draft;
use super::handle::{Handle, HandleState, Reserved, Untouched};
use super::nfs::state::NfsState;
use super::snapshot::Snapshot;
use super::{HandleId, OpenMode, Vfs, refuse};
use crate::commands::{Runner, WriteKind};
use crate::model::error::optional;
use crate::model::{Error, Kind, Result};
use crate::platform::{FdIdentity, Thread};
use crate::store::{Reader, Reservation};
use crate::tree::{self, File};

impl Vfs {
    pub fn open(&self, thread: Thread, file: &File, access: OpenMode) -> Result<HandleId> {
        // The client would answer the read of a reply from its cache of the request.
        if self.is_nfs() && *file == File::Command {
            return Err(Kind::NotFound.because("an NFS mount runs no command", "use MCP from a sandbox"));
        }
        let identity = FdIdentity { append: access.identity.append && !self.is_nfs(), ..access.identity };
        let opener = self.processes.pid(thread);
        let path: Arc<str> = file.to_string().into();
        self.forget_rewritten(opener, &path);
        let was_hidden = access.create && self.is_hidden(thread, &path);
        let (mut snapshot, mut exists, mut version) = (None, true, None);
        let is_writer = identity.write || access.truncate || access.create;
        let is_command = *file == File::Command && !access.truncate && !identity.append;
        // `next` is always there, and tracing the caller shows that the store answers.
        let runner = if is_command || is_writer && *file == File::Next {
            snapshot = is_command.then(|| Snapshot::new(Vec::new(), 0));
            if is_writer && !is_command {
                self.writer_of(thread, file)?
            } else {
                self.reader_of(thread, file)?
            }
        } else if is_writer {
            // A creator saves before it clears `is_creating`. So asking the handles and then the store misses no file.
            let is_being_created = self.handles.lock().is_being_created(&path);
            let runner;
            (runner, version) = self.check_writer(thread, file)?;
            exists = version.is_some() && !was_hidden;
            if !exists && !access.create && !is_being_created {
                return Err(Kind::NotFound.because(format!("there is no {file}"), "create it"));
            }
            runner
        } else {
            let runner = self.reader_of(thread, file)?;
            let stored = self.snapshot(&runner, file);
            snapshot = Some(stored.or_else(|error| self.pending_snapshot(thread, file).ok_or(error))?);
            runner
        };
        let starts_empty = access.truncate || !exists;
        let state = HandleState {
            snapshot,
            draft: Draft::new(&self.draft_bytes),
            appends: identity.append && !access.truncate && !was_hidden && !file.commits_in_write(),
            has_draft: starts_empty,
            dirty_since: starts_empty.then(|| self.now()),
            written: 0,
            writer: None,
            writer_was_killed: false,
            was_used: false,
            failure: None,
            committed: None,
            is_accepted: false,
            untouched: starts_empty
                .then_some(Untouched { truncates: access.truncate || was_hidden, version }),
            reserved: None,
            nfs: NfsState::default(),
        };
        let copy_user = self.copy_user(thread, file, is_writer.then_some(&runner));
        let mut handles = self.handles.lock();
        if access.exclusive && (exists || handles.is_being_created(&path)) {
            return Err(already_exists(file));
        }
        let handle = Handle {
            file: file.clone(),
            path: Arc::clone(&path),
            identity,
            runner,
            opener,
            opener_holds: true,
            later_opens: 0,
            is_creating: !exists,
            is_unlinked: false,
            copy_user,
            state: Arc::new(Mutex::new(state)),
        };
        let id = handles.insert(handle.clone());
        drop(handles);
        let close = |_: &Error| drop(self.handles.lock().open.remove(&id));
        if access.exclusive && !was_hidden {
            self.reserve_name(&handle).inspect_err(close)?;
        }
        if self.is_nfs() {
            self.opened_for_nfs(&handle).inspect_err(close)?;
        }
        if identity.write {
            self.activity.lock().unhide(opener, &path);
        }
        Ok(id)
    }

    /// Checks that the caller may save the file. Returns its runner, and the version that is stored.
    fn check_writer(&self, thread: Thread, file: &File) -> Result<(Arc<Runner>, Option<u64>)> {
        let check =
            |reader: &Reader| tree::check_writable(reader, file).and_then(|()| stored_version(reader, file));
        let traced = self.runner.traced_and_read(|hosts| self.clues(thread, hosts), check);
        let (runner, checked) = traced.map_err(|error| refuse(&self.runner, file, error))?;
        let version = checked.map_err(|error| refuse(&runner, file, error))?;
        Ok((Arc::new(runner), version))
    }

    /// Decides who wins an exclusive create. A rival may have saved the file since it was looked for, or may be
    /// creating it in another mount. A rival in this mount is stopped by the handle, which is in the table by now.
    fn reserve_name(&self, handle: &Handle) -> Result<()> {
        let (file, path) = (&handle.file, Some(handle.path.to_string()));
        let check_missing =
            |reader: &Reader| stored_version(reader, file)?.map_or(Ok(()), |_| Err(already_exists(file)));
        // Tools make these names unique, and their saves should not wait for the write lock twice.
        if file.is_scratch() {
            return handle.runner.read(check_missing);
        }
        let reserved = handle.runner.transact(WriteKind::Renewal, |tx| {
            check_missing(tx)?;
            if tx.reservations()?.iter().any(|other| other.path == path) {
                return Err(already_exists(file));
            }
            Reserved::make(tx, None, Reservation { path: path.clone(), links: Vec::new() })
        });
        let report = |error: Error| {
            if error.kind == Kind::Exists { error } else { refuse(&handle.runner, file, error) }
        };
        handle.state.lock().reserved = Some(reserved.map_err(report)?);
        Ok(())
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
    pub(super) fn pending(&self, thread: Thread, file: &File) -> Option<Handle> {
        let path = file.to_string();
        let mut handles = self
            .handles_where(|handle| handle.is_creating && *handle.path == path)
            .into_iter()
            .map(|(_, handle)| handle);
        handles.find(|handle| file.is_scratch() || self.holds(thread, handle))
    }

    pub(super) fn holds(&self, thread: Thread, handle: &Handle) -> bool {
        handle.opener_holds && handle.opener == self.processes.pid(thread)
            || self.processes.descriptors(thread, handle.identity, 1) == Some(1)
    }
}

/// `None` if the file has no value.
pub(super) fn stored_version(reader: &Reader, file: &File) -> Result<Option<u64>> {
    Ok(optional(tree::stat(reader, file))?.map(|stat| stat.version))
}

pub(super) fn already_exists(file: &File) -> Error {
    Kind::Exists.because(format!("{file} exists"), "choose another name")
}
