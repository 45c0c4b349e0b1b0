//! The draft is the whole file as the client sees it. It is saved at a sync, and never while it is empty.

use crate::model::error::optional;
use crate::model::problem::Outcome;
use crate::model::task::name::TaskEntry;
use crate::model::{Error, Result, text};
use crate::ops::blank;
use crate::tree::{self, File};
use crate::vfs::activity::is_recent;
use crate::vfs::handle::{Handle, HandleState};
use crate::vfs::{HandleId, Vfs, refuse};

impl Vfs {
    pub(in crate::vfs) fn opened_for_nfs(&self, handle: &Handle) -> Result<()> {
        if !handle.identity.write {
            return Ok(());
        }
        let mut state = handle.state.lock();
        // An append may come with no request for the size before it.
        if let Ok(current) = self.current(&handle.file) {
            self.show(handle, &mut state, current);
        }
        let was_emptied = self.emptied.lock().remove(&handle.file).is_some();
        if was_emptied { self.resize_for_nfs(handle, &mut state, 0) } else { Ok(()) }
    }

    fn begin_draft_for_nfs(&self, handle: &Handle, state: &mut HandleState) -> Result<()> {
        (state.was_used, state.untouched, state.nfs.closed) = (true, None, None);
        if state.dirty_since.is_some() {
            return Ok(());
        }
        if state.snapshot.is_none() {
            state.snapshot = optional(self.snapshot(&handle.runner, &handle.file))?;
        }
        state.draft.resize(0)?;
        state.snapshot.iter().try_for_each(|seen| state.draft.write_at(0, &seen.bytes))?;
        (state.has_draft, state.written, state.dirty_since) = (true, 0, Some(self.now()));
        (state.nfs.first_written, state.nfs.was_truncated) = (None, false);
        Ok(())
    }

    pub(in crate::vfs) fn write_for_nfs(&self, handle: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        let mut state = handle.state.lock();
        // The client hides a refused sync, and writes the same again to learn the outcome. After that, an append is
        // another writer's.
        if !is_recent(state.nfs.refused.as_ref(), self.now()) && state.nfs.is_latest_size(offset as usize) {
            state.failure = None;
        }
        state.check()?;
        let mut write = || {
            self.begin_draft_for_nfs(handle, &mut state)?;
            state.draft.write_at(offset, data)?;
            let offset = offset as usize;
            state.written = state.written.max(offset + data.len());
            state.nfs.first_written = Some(state.nfs.first_written.map_or(offset, |first| first.min(offset)));
            handle.runner.read(|reader| tree::check_writable(reader, &handle.file))
        };
        write().map_err(|error| self.refuse_for_nfs(handle, &mut state, error))
    }

    fn refuse_for_nfs(&self, handle: &Handle, state: &mut HandleState, error: Error) -> Error {
        state.nfs.refused = Some(self.now());
        self.fail(handle, state, Outcome::Refused, error)
    }

    /// Returns `false` for a truncation that is a save of its own: one of a closed file that leaves some of it.
    pub(in crate::vfs) fn truncate_for_nfs(
        &self,
        file: &File,
        id: Option<HandleId>,
        size: u64,
    ) -> Result<bool> {
        let writers = self.handles_where(|handle| handle.identity.write && handle.file == *file);
        let open = id
            .map(|id| self.handle(id))
            .transpose()?
            .or(writers.into_iter().next().map(|(_, handle)| handle));
        if let Some(handle) = open {
            let mut state = handle.state.lock();
            let stays_closed = id.is_none() && state.nfs.closed.is_some();
            self.resize_for_nfs(&handle, &mut state, size)?;
            state.nfs.closed = stays_closed.then(|| self.now());
        } else if size == 0 {
            let checked = self.read_store(|reader| tree::check_writable(reader, file));
            checked.map_err(|error| refuse(&self.runner, file, error))?;
            self.emptied.lock().insert(file.clone(), self.now());
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn resize_for_nfs(&self, handle: &Handle, state: &mut HandleState, size: u64) -> Result<()> {
        // A new save begins, perhaps another process's.
        if size == 0 {
            state.failure = None;
        }
        state.check()?;
        let resized = self.begin_draft_for_nfs(handle, state).and_then(|()| state.draft.resize(size));
        (state.written, state.nfs.was_truncated) = (state.written.min(size as usize), true);
        resized.map_err(|error| self.refuse_for_nfs(handle, state, error))
    }

    /// An empty draft waits for its writes.
    pub(in crate::vfs) fn sync_for_nfs(
        &self,
        id: HandleId,
        handle: &Handle,
        state: &mut HandleState,
    ) -> Result<()> {
        state.check()?;
        if state.dirty_since.is_none() || state.draft.bytes().is_empty() || handle.is_unlinked {
            return Ok(());
        }
        let (file, size) = (&handle.file, state.draft.bytes().len());
        let (base, written) = (state.snapshot.as_ref().map_or(&[][..], |seen| &seen.bytes), state.written);
        // `>` and `>>` look the same on an empty file. It counts as an append where that could save someone's text.
        let has_text_now =
            || file.address().is_some() && self.current(file).is_ok_and(|stored| stored.size > 0);
        let start = (state.nfs.start_of_append(base, &state.draft.bytes()[..written]))
            .filter(|start| *start > 0 || matches!(file, File::Task(_, TaskEntry::Notes)) || has_text_now());
        if start.is_some() || file.is_one_value() && !state.nfs.was_truncated {
            state.draft.resize(written as u64)?;
        }
        state.draft.take(start.unwrap_or(0));
        state.appends = start.is_some();
        let for_next = (*file == File::Next).then(|| state.draft.bytes().to_vec());
        // The newline of a claim that has been synced already must not make another.
        let is_only_newline = state.appends && file.commits_in_write() && text::is_blank(state.draft.bytes());
        let saved = if is_only_newline { Ok(()) } else { self.finish(id, handle, state) };
        if let Some(bytes) = for_next.filter(|_| saved.is_ok()) {
            *self.views.next.lock() = bytes;
        }
        state.nfs.set_size(if start.is_some() { written } else { size });
        state.nfs.refused = saved.is_err().then(|| self.now());
        forget_draft(state);
        saved
    }

    /// The last writer has closed the file, though a reader may keep the handle open. No error from here reaches anyone.
    pub(in crate::vfs) fn flush_for_nfs(&self, id: HandleId, handle: &Handle) -> Result<()> {
        let mut state = handle.state.lock();
        // A close syncs first. So with writes that are not synced, this is a forced unmount.
        if state.dirty_since.is_some() && state.nfs.first_written.is_some() && !handle.is_unlinked {
            self.abandon_at_end(handle, &mut state);
        }
        let saved = self.sync_for_nfs(id, handle, &mut state);
        (state.was_used, state.failure, state.nfs.closed) = (true, None, Some(self.now()));
        saved
    }

    /// No more writes will come. An empty draft makes a new file, as `touch` does, and never replaces a value.
    pub(in crate::vfs) fn end_for_nfs(&self, id: HandleId, handle: &Handle, state: &mut HandleState) {
        // Each refusal is in `errors`.
        let _ = self.sync_for_nfs(id, handle, state);
        if handle.is_creating || handle.file.is_scratch() {
            let _ = self.finish(id, handle, state);
        } else if state.dirty_since.is_some() {
            self.refuse_emptying(&handle.file);
        }
        forget_draft(state);
    }

    /// Gives up on the truncations that no write has followed.
    pub(in crate::vfs) fn expire_for_nfs(&self) {
        let now = self.now();
        let expired = Vec::from_iter(self.emptied.lock().extract_if(|_, at| !is_recent(Some(at), now)));
        expired.iter().for_each(|(file, _)| self.refuse_emptying(file));
        for (id, handle) in self.handles_where(|handle| handle.identity.write) {
            let Some(mut state) = handle.state.try_lock() else { continue };
            if state.dirty_since.is_some() && state.nfs.closed.is_some_and(|at| !is_recent(Some(&at), now)) {
                self.end_for_nfs(id, &handle, &mut state);
            }
        }
    }

    fn refuse_emptying(&self, file: &File) {
        if *file != File::Next && self.current(file).is_ok_and(|stored| stored.size > 0) {
            refuse(&self.runner, file, blank(&file.to_string()));
        }
    }
}

fn forget_draft(state: &mut HandleState) {
    state.draft.take_all();
    (state.has_draft, state.appends, state.dirty_since, state.snapshot) = (false, false, None, None);
}
