//! Writing to a draft. Whatever can be refused is refused during the `write` call, because a shell's `echo`
//! ignores the result of `close`.

use super::handle::{Handle, HandleState, Reserved};
use super::{HandleId, Vfs, refuse};
use crate::commands::WriteKind;
use crate::model::error::optional;
use crate::model::problem::Outcome;
use crate::model::{Kind, Result, limits};
use crate::ops::Mode;
use crate::ops::graph::links;
use crate::platform::Thread;
use crate::store::{Reservation, Tx};
use crate::tree::{self, File};

/// What a commit needs on disk besides its value.
const COMMIT_BYTES: u64 = 64 << 10;

impl Vfs {
    pub fn write(&self, thread: Thread, id: HandleId, offset: u64, data: &[u8]) -> Result<()> {
        let (handle, writer) = (self.handle(id)?, self.processes.pid(thread));
        if self.is_nfs() {
            return self.write_for_nfs(&handle, offset, data);
        }
        if !handle.opener_holds {
            self.update_handle(id, |handle| (handle.opener, handle.opener_holds) = (writer, true));
        }
        let mut state = handle.state.lock();
        state.check()?;
        if handle.file == File::Command {
            return state.draft.write_at(offset, data);
        }
        (state.writer, state.writer_was_killed, state.was_used, state.untouched) =
            (writer, false, true, None);
        self.apply_write(id, &handle, &mut state, offset, data)
            .map_err(|error| self.fail(&handle, &mut state, Outcome::Refused, error))
    }

    fn apply_write(
        &self,
        id: HandleId,
        handle: &Handle,
        state: &mut HandleState,
        offset: u64,
        data: &[u8],
    ) -> Result<()> {
        let file = &handle.file;
        // The kernel's offset for an append can be stale.
        let is_fresh = file.is_one_value()
            && !state.appends
            && if handle.identity.append { state.written == 0 } else { offset == 0 };
        if is_fresh {
            state.draft.resize(0)?;
            (state.has_draft, state.written, state.committed) = (true, 0, None);
        }
        self.begin_draft(file, state)?;
        let offset = if handle.identity.append { state.draft.bytes().len() as u64 } else { offset };
        state.draft.write_at(offset, data)?;
        state.written = state.written.max(offset as usize + data.len());
        if file.commits_in_write() {
            return self.commit_in_write(id, handle, state);
        }
        let size = state.draft.bytes().len() as u64;
        // An append that was accepted goes on to its end, so that no command adds only its first lines.
        let goes_on = state.appends && state.is_accepted;
        handle.runner.read(|reader| {
            if !goes_on {
                tree::check_writable(reader, file)?;
            }
            let stored = if state.appends { optional(tree::stat(reader, file))? } else { None };
            limits::check_size(size + stored.map_or(0, |stat| stat.size))
        })?;
        self.check_room(size)?;
        let (store, written) = (self.store(), &state.draft.bytes()[..state.written.min(size as usize)]);
        match tree::check_draft(file, written, offset as usize, state.mode())? {
            Some(so_far) => state.reserved = self.try_save(handle, state, so_far)?,
            None if state.is_accepted => store.check_present()?,
            None => store.check_writable(self.runner.caller())?,
        }
        state.is_accepted = true;
        Ok(())
    }

    /// Saves the draft so far and takes that back, but reserves the links that it makes. Returns the file's
    /// reservation.
    fn try_save(&self, handle: &Handle, state: &HandleState, so_far: &[u8]) -> Result<Option<Reserved>> {
        let earlier = state.reserved.as_ref();
        handle.runner.transact(WriteKind::Renewal, |tx| {
            earlier.iter().try_for_each(|earlier| earlier.end(tx))?;
            let save = |tx: &mut Tx| self.save_in(tx, handle, state, so_far).and_then(|_| links::made_in(tx));
            let links = tx.attempt(save, |_| false)??;
            if links.is_empty() && earlier.is_none() {
                return Ok(None);
            }
            let path = earlier.and_then(|earlier| earlier.what.path.clone());
            Reserved::make(tx, earlier, Reservation { path, links }).map(Some)
        })
    }

    /// Refuses a disk that is too full for the commit.
    fn check_room(&self, size: u64) -> Result<()> {
        let disk = self.store().location().file().and_then(|file| rustix::fs::statvfs(file).ok());
        // The value is written twice: to the log and as the current value. Some filesystems report no size at
        // all.
        if disk.is_some_and(|disk| {
            disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < 2 * size + COMMIT_BYTES
        }) {
            return Err(Kind::NoSpace.because("the store's disk is full", "free some space and save again"));
        }
        Ok(())
    }

    fn begin_draft(&self, file: &File, state: &mut HandleState) -> Result<()> {
        if !state.has_draft && !state.appends {
            // A shared text is edited as it was read, and merged afterwards.
            let read = state.snapshot.clone().filter(|_| file.merged_address().is_some());
            let stored =
                read.map_or_else(|| optional(self.snapshot(&self.runner, file)), |read| Ok(Some(read)))?;
            stored.map_or(Ok(()), |stored| state.draft.write_at(0, &stored.bytes))?;
        }
        state.has_draft = true;
        state.dirty_since.get_or_insert_with(|| self.now());
        Ok(())
    }

    fn commit_in_write(&self, id: HandleId, handle: &Handle, state: &mut HandleState) -> Result<()> {
        let bytes = state.draft.bytes().to_vec();
        let claimed = self.commit(id, handle, state)?;
        if handle.file == File::Next {
            self.views.next.lock().clone_from(&bytes);
        }
        state.committed = Some((bytes, claimed));
        Ok(())
    }

    /// Truncates through a handle. With no handle, the truncation is a save of its own.
    pub fn truncate(&self, thread: Thread, file: &File, id: Option<HandleId>, size: u64) -> Result<()> {
        if self.is_nfs() && self.truncate_for_nfs(file, id, size)? {
            return Ok(());
        }
        let Some(id) = id else {
            let runner = self.writer_of(thread, file)?;
            let saved = runner.transact(WriteKind::Durable, |tx| {
                limits::check_size(size)?;
                let mut bytes = tree::read(tx, file)?;
                bytes.resize(size as usize, 0);
                tree::save(tx, file, &bytes, Mode::Replace).map(drop)
            });
            return unless_blank(saved.map_err(|error| refuse(&runner, file, error)));
        };
        let handle = self.handle(id)?;
        let mut state = handle.state.lock();
        state.check()?;
        state.untouched = None;
        self.resize(&handle.file, &mut state, size)
            .map_err(|error| self.fail(&handle, &mut state, Outcome::Refused, error))
    }

    fn resize(&self, file: &File, state: &mut HandleState, size: u64) -> Result<()> {
        if state.has_draft && !state.appends && state.draft.bytes().len() as u64 == size {
            return Ok(());
        }
        // An appender that truncates is replacing the value after all.
        let added = if state.appends { state.draft.take_all() } else { Vec::new() };
        (state.has_draft, state.appends) = (state.has_draft && !state.appends || size == 0, false);
        self.begin_draft(file, state)?;
        state.draft.write_at(state.draft.bytes().len() as u64, &added)?;
        state.written = state.written.min(size as usize);
        state.draft.resize(size)
    }

    pub fn touch(&self, thread: Thread, file: &File) -> Result<()> {
        if !file.may_renew() {
            return Ok(());
        }
        let runner = self.writer_of(thread, file)?;
        let renewed = runner.ahead(&mut |tx| tree::touch_ahead(tx, file)).and_then(|done| match done {
            Some(_) => Ok(None),
            None => optional(runner.transact(WriteKind::Renewal, |tx| tree::touch(tx, file))),
        });
        renewed.map(drop).map_err(|error| refuse(&runner, file, error))
    }
}

fn unless_blank(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.kind == Kind::Blank { Ok(()) } else { Err(error) })
}
