//! Deciding when a save has ended, and committing it.
//!
//! The kernel sends a flush at every close of every copy of a descriptor, which can be too early. It sends
//! the release only after the command has ended, which is too late. So a save ends at the first flush after
//! which its opener no longer holds the file. The release is the fallback.

use super::handle::{Handle, HandleState, Handles};
use super::opening::stored_version;
use super::{HandleId, Vfs, refuse, rewritten};
use crate::commands::{Target, WriteKind};
use crate::model::problem::Outcome;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::Mode;
use crate::ops::claim::taking;
use crate::platform::{Pid, ProcessState, Thread};
use crate::store::Tx;
use crate::tree::{self, File};

impl Vfs {
    pub fn fsync(&self, id: HandleId) -> Result<()> {
        let handle = self.handle(id)?;
        let state = &mut handle.state.lock();
        if self.is_nfs() { self.sync_for_nfs(id, &handle, state) } else { self.finish(id, &handle, state) }
    }

    pub fn flush(&self, thread: Thread, id: HandleId) -> Result<()> {
        let (handle, pid) = (self.handle(id)?, self.processes.pid(thread));
        if self.is_nfs() {
            return self.flush_for_nfs(id, &handle);
        }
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
        let process_state = self.processes.process_state(thread);
        if process_state == ProcessState::Killed && is_dirty {
            handle.state.lock().writer_was_killed = true;
        }
        let holds = match process_state {
            _ if pid != opener => true,
            ProcessState::InExec => true,
            ProcessState::Running => self.still_holds(thread, id, &handle).unwrap_or(!has_written),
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
    /// descriptor for each. Its other threads go on while the descriptors are counted, so every open that
    /// lasted for any part of that time counts.
    fn still_holds(&self, thread: Thread, id: HandleId, handle: &Handle) -> Option<bool> {
        let later_opens = |handles: &Handles| handles.open.get(&id).map_or(0, |own| own.later_opens);
        let (opens, later_before) = {
            let handles = self.handles.lock();
            let alike = handles.open.values().filter(|other| other.opener_holds && other.looks_like(handle));
            (alike.count().max(1), later_opens(&handles))
        };
        let descriptors = self.processes.descriptors(thread, handle.identity, opens + 1)?;
        Some(descriptors + later_before >= opens + later_opens(&self.handles.lock()))
    }

    /// A child that was handed the file before anything was written, as in `{ job & } > file`.
    fn inheriting_child(&self, opener: Pid, handle: &Handle) -> Option<Pid> {
        let holds = |child: &Pid| self.processes.descriptors(Thread(child.0), handle.identity, 1) == Some(1);
        self.processes.children(opener).into_iter().find(holds)
    }

    pub fn release(&self, id: HandleId) {
        // An open that fails late, as when its caller is killed, is released with no flush. It saves nothing.
        // A handle that only reads is never flushed, though it may have created its file.
        if let Ok(handle) = self.handle(id) {
            let state = &mut handle.state.lock();
            match !handle.identity.write || state.was_used {
                true if self.is_nfs() => self.end_for_nfs(id, &handle, state),
                // Nobody is left to receive a refusal, but it is in `errors`.
                true => drop(self.finish(id, &handle, state)),
                false => {}
            }
            self.end_reservation(&handle, state);
        }
        self.locks.release_handle(id);
        self.handles.lock().open.remove(&id);
    }

    /// Commits the draft, or abandons it if its writer was killed.
    pub(super) fn finish(&self, id: HandleId, handle: &Handle, state: &mut HandleState) -> Result<()> {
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
        match self.commit(id, handle, state).map(drop) {
            // More may yet be written through this handle.
            Err(error) if error.kind == Kind::Blank => {
                state.dirty_since = None;
                refuse(&handle.runner, &handle.file, error);
                Ok(())
            }
            other => other.map_err(|error| self.fail(handle, state, Outcome::Refused, error)),
        }
    }

    /// Returns the task that a save of `next` or `owner` newly claimed.
    pub(super) fn commit(
        &self,
        id: HandleId,
        handle: &Handle,
        state: &mut HandleState,
    ) -> Result<Option<TaskId>> {
        let claimed = self.save(handle, state, state.draft.bytes().len())?;
        state.dirty_since = None;
        // What an appender writes next is added to whatever the value is by then.
        state.appends |= handle.identity.append && !handle.file.is_one_value();
        if state.appends {
            state.draft.take_all();
            state.written = 0;
        }
        if handle.is_creating {
            self.update_handle(id, |handle| handle.is_creating = false);
        }
        Ok(claimed)
    }

    /// Saves the first `length` bytes of the draft.
    fn save(&self, handle: &Handle, state: &mut HandleState, length: usize) -> Result<Option<TaskId>> {
        let (file, bytes, is_whole) = (&handle.file, &state.draft.bytes()[..length], !state.appends);
        let is_first_claim = *file == File::Next && state.committed.is_none() && state.reserved.is_none();
        let early = is_first_claim
            .then(|| handle.runner.ahead(&mut |tx| tree::claim_ahead(tx, bytes)))
            .transpose()?;
        let save = |tx: &mut Tx| {
            state.reserved.iter().try_for_each(|reserved| reserved.end(tx))?;
            if let Some(untouched) = state.untouched
                && stored_version(tx, file)? != untouched.version
            {
                return Ok(None);
            }
            let claimed = self.save_in(tx, handle, state, bytes)?;
            Ok(Some((claimed, if is_whole { rewritten::detect(tx, file, bytes)? } else { None })))
        };
        let saved = match early.flatten() {
            Some(id) => Some((Some(id), None)),
            None => handle.runner.transact(WriteKind::of_save(file), save)?,
        };
        match handle.copy_user.as_ref().filter(|_| saved.is_some()) {
            Some(user) if is_whole => self.remember_written(user, bytes),
            Some(user) => self.remember_appended(user, bytes),
            None => {}
        }
        let (claimed, rewritten) = saved.unwrap_or_default();
        self.remember_rewritten(state.writer, file, rewritten);
        self.remember_author(&handle.runner, file);
        (state.snapshot, state.reserved, state.untouched, state.is_accepted) = (None, None, None, false);
        Ok(claimed)
    }

    pub(super) fn save_in(
        &self,
        tx: &mut Tx,
        handle: &Handle,
        state: &HandleState,
        bytes: &[u8],
    ) -> Result<Option<TaskId>> {
        let (file, mode) = (&handle.file, state.mode());
        if let Some((before, Some(id))) = &state.committed {
            return taking::amend(tx, *id, before, bytes).map(|()| Some(*id));
        }
        if let Some((before, None)) = &state.committed
            && tree::amend_message(tx, file, before, bytes)?
        {
            return Ok(None);
        }
        let bytes = match mode {
            Mode::Replace => tree::merged(tx, file, bytes, &self.copies_of(handle.copy_user.as_ref()))?,
            Mode::Append => bytes.into(),
        };
        let save = if state.is_accepted { tree::save_accepted } else { tree::save };
        // A name can arrive in several writes, as `al` and then `ice`. Only a claim that the first write made may be
        // amended by the next. One that it only renewed may be that of another agent, named `al`.
        let claimed_at = |tx: &Tx| -> Result<Option<Time>> {
            let task = file.task().filter(|_| file.may_renew()).map(|id| tx.task(id)).transpose()?;
            Ok(task.flatten().and_then(|task| task.state.holder).map(|holder| holder.since))
        };
        let before = claimed_at(tx)?;
        let from_next = save(tx, file, &bytes, mode)?;
        Ok(if claimed_at(tx)? == before { from_next } else { file.task() })
    }

    /// Gives up a draft, keeping its bytes. Later writes through its handle fail too.
    pub(super) fn fail(
        &self,
        handle: &Handle,
        state: &mut HandleState,
        outcome: Outcome,
        error: Error,
    ) -> Error {
        if !error.kind.is_system_failure() {
            self.end_reservation(handle, state);
        }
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
            match self.save(&handle, &mut state, last + 1) {
                Ok(_) => {
                    state.draft.take(last + 1);
                    state.written = state.draft.bytes().len();
                    state.dirty_since = (state.written > 0).then_some(now);
                    self.update_handle(id, |handle| handle.is_creating = false);
                }
                Err(error) => drop(self.fail(&handle, &mut state, Outcome::Refused, error)),
            }
        }
    }

    pub(super) fn abandon_at_end(&self, handle: &Handle, state: &mut HandleState) {
        let ended = Kind::Invalid
            .because("the mount ended while the file was open, so the old value stays", "save it again");
        self.fail(handle, state, Outcome::Abandoned, ended);
    }

    /// Keeps every unfinished draft as abandoned, when the mount ends while files are open for writing.
    pub fn shut_down(&self) {
        for (_, handle) in self.handles_where(|handle| handle.identity.write) {
            let mut state = handle.state.lock();
            if state.dirty_since.is_some() {
                self.abandon_at_end(&handle, &mut state);
            }
        }
        self.store().record_held(self.runner.caller());
        if !self.authors.lock().is_empty() {
            // Failing that, the next mount does it.
            let _ = self.settle(|_, _| true);
        }
    }
}
