//! Deciding when a save has ended, and committing it.
//!
//! The kernel sends a flush at every close of every copy of a descriptor, which can be too early. It sends
//! the release only after the command has ended, which is too late. So a save ends at the first flush after
//! which its opener no longer holds the file. The release is the fallback.

use super::handle::{Handle, HandleState};
use super::{Caller, HandleId, Pid, ProcessState, Vfs, refuse, rewritten};
use crate::commands::{Target, WriteKind};
use crate::model::problem::Outcome;
use crate::model::time::Span;
use crate::model::{Error, Kind, Result};
use crate::ops::Mode;
use crate::tree::{self, File};

impl Vfs {
    pub fn fsync(&self, id: HandleId) -> Result<()> {
        let handle = self.handle(id)?;
        self.finish(id, &handle, &mut handle.state.lock())
    }

    pub fn flush(&self, caller: Caller, id: HandleId) -> Result<()> {
        let (handle, pid) = (self.handle(id)?, self.processes.pid(caller));
        let (is_dirty, has_written, writer) = {
            let mut state = handle.state.lock();
            state.was_used = true;
            state.check()?;
            (state.dirty_since.is_some(), state.written > 0, state.writer)
        };
        let (true, Some(pid), Some(opener)) = (handle.identity.write || is_dirty, pid, handle.opener) else {
            // A process that cannot be seen: any flush that follows a write ends the save.
            return if has_written { self.fsync(id) } else { Ok(()) };
        };
        if pid != opener && (writer != Some(pid) || !is_dirty) {
            return Ok(());
        }
        let process_state = self.processes.process_state(caller);
        if process_state == ProcessState::Killed && is_dirty {
            handle.state.lock().writer_was_killed = true;
        }
        let holds = match process_state {
            _ if pid != opener => true,
            ProcessState::InExec => true,
            ProcessState::Running => self.still_holds(caller, &handle).unwrap_or(!has_written),
            ProcessState::Exiting | ProcessState::Killed => false,
        };
        if holds {
            return Ok(());
        }
        let inheriting_child = if has_written || !is_dirty || process_state == ProcessState::Killed {
            None
        } else {
            self.inheriting_child(opener, &handle)
        };
        self.update_handle(id, |handle| {
            (handle.opener, handle.opener_holds) =
                (inheriting_child.or(handle.opener), inheriting_child.is_some())
        });
        if inheriting_child.is_some() { Ok(()) } else { self.fsync(id) }
    }

    /// A process may have the file open several times over. It still holds this one only if it has a
    /// descriptor for each.
    fn still_holds(&self, caller: Caller, handle: &Handle) -> Option<bool> {
        let same_opens = || {
            let is_same_open = |other: &&Handle| {
                other.opener_holds && other.opener == handle.opener && other.identity == handle.identity
            };
            self.handles.lock().open.values().filter(is_same_open).count().max(1)
        };
        let before = same_opens();
        Some(self.processes.descriptors(caller, handle.identity, before + 1)? >= before.max(same_opens()))
    }

    /// A child that was handed the file before anything was written, as in `{ job & } > file`.
    fn inheriting_child(&self, opener: Pid, handle: &Handle) -> Option<Pid> {
        let holds = |child: &Pid| self.processes.descriptors(Caller(child.0), handle.identity, 1) == Some(1);
        self.processes.children(opener).into_iter().find(holds)
    }

    pub fn release(&self, id: HandleId) {
        // An open that fails late, as when its caller is killed, is released with no flush. It saves nothing.
        // A handle that only reads is never flushed, though it may have created its file.
        if self.handle(id).is_ok_and(|handle| !handle.identity.write || handle.state.lock().was_used) {
            // Nobody is left to receive a refusal, but it is in `errors`.
            let _ = self.fsync(id);
        }
        self.handles.lock().open.remove(&id);
    }

    /// Commits the draft, or abandons it if its writer was killed.
    fn finish(&self, id: HandleId, handle: &Handle, state: &mut HandleState) -> Result<()> {
        state.check()?;
        if state.dirty_since.is_none() || handle.is_unlinked {
            return Ok(());
        }
        if state.writer_was_killed {
            let killed = Kind::Invalid.because(
                "the writer was killed before it closed the file, so the old value stays",
                "save it again",
            );
            self.fail(handle, state, Outcome::Abandoned, killed);
            return Ok(());
        }
        match self.commit(id, handle, state) {
            // More may yet be written through this handle.
            Err(error) if error.kind == Kind::Blank => {
                state.dirty_since = None;
                refuse(&handle.runner, &handle.file, error);
                Ok(())
            }
            other => other.map_err(|error| self.fail(handle, state, Outcome::Refused, error)),
        }
    }

    pub(super) fn commit(&self, id: HandleId, handle: &Handle, state: &mut HandleState) -> Result<()> {
        self.save(state.writer, handle, state.draft.bytes(), state.mode())?;
        (state.dirty_since, state.snapshot) = (None, None);
        // What an appender writes next is added to whatever the value is by then.
        state.appends |= handle.identity.append && !handle.file.is_one_value();
        if state.appends {
            state.draft.take_all();
            state.written = 0;
        }
        if handle.is_creating {
            self.update_handle(id, |handle| handle.is_creating = false);
        }
        Ok(())
    }

    fn save(&self, writer: Option<Pid>, handle: &Handle, bytes: &[u8], mode: Mode) -> Result<()> {
        let file = &handle.file;
        let rewritten = handle.runner.transact(WriteKind::of_save(file), |tx| {
            tree::save(tx, file, bytes, mode)?;
            if mode == Mode::Replace { rewritten::detect(tx, file, bytes) } else { Ok(None) }
        })?;
        self.remember_rewritten(writer, file, rewritten);
        *self.last_writable.lock() = Some(self.now());
        Ok(())
    }

    /// Gives up a draft, keeping its bytes. Later writes through its handle fail too.
    pub(super) fn fail(
        &self,
        handle: &Handle,
        state: &mut HandleState,
        outcome: Outcome,
        error: Error,
    ) -> Error {
        let draft = state.draft.take_all();
        (state.failure, state.dirty_since, state.has_draft) = (Some(error.clone()), None, false);
        // Keeping what was refused for its size would defeat the limit.
        let is_too_big = matches!(error.kind, Kind::NoSpace | Kind::TooLarge) && draft.len() > 1 << 20;
        // `next` has no history to keep a draft in.
        let draft = if is_too_big || handle.file == File::Next { Vec::new() } else { draft };
        handle.runner.report(
            outcome,
            Target::new(handle.path.to_string(), handle.file.task()).keeping(draft),
            error,
        )
    }

    /// An appender that stays open commits its whole lines once a second.
    pub(super) fn commit_lines(&self) {
        let now = self.now();
        for (id, handle) in self
            .handles_where(|handle| handle.identity.append && handle.identity.write && !handle.is_unlinked)
        {
            let Some(mut state) = handle.state.try_lock() else { continue };
            let is_due = state.appends
                && !state.writer_was_killed
                && state.dirty_since.is_some_and(|since| since.plus(Span(1)) <= now);
            let Some(last) =
                is_due.then(|| state.draft.bytes().iter().rposition(|byte| *byte == b'\n')).flatten()
            else {
                continue;
            };
            match self.save(state.writer, &handle, &state.draft.bytes()[..=last], Mode::Append) {
                Ok(()) => {
                    state.draft.take(last + 1);
                    (state.written, state.snapshot) = (state.draft.bytes().len(), None);
                    state.dirty_since = (state.written > 0).then_some(now);
                    self.update_handle(id, |handle| handle.is_creating = false);
                }
                Err(error) => drop(self.fail(&handle, &mut state, Outcome::Refused, error)),
            }
        }
    }

    /// Keeps every unfinished draft as abandoned, when the mount ends while files are open for writing.
    pub fn shut_down(&self) {
        for (_, handle) in self.handles_where(|handle| handle.identity.write) {
            let mut state = handle.state.lock();
            let ended = Kind::Invalid
                .because("the mount ended while the file was open, so the old value stays", "save it again");
            if state.dirty_since.is_some() {
                self.fail(&handle, &mut state, Outcome::Abandoned, ended);
            }
        }
        self.store().record_held(self.runner.actor());
    }
}
