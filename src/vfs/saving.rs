//! Writing, and deciding when a save has ended.
//!
//! A flush comes at every close of every copy of a descriptor, and the release only after the command has
//! ended, so neither alone will do. A save ends at the flush after which its opener no longer holds the
//! file; the release is the backstop.

use super::handles::{Open, Slot};
use super::{Caller, HandleId, Life, Pid, Vfs};
use crate::model::error::optional;
use crate::model::time::{Span, Time};
use crate::model::{Error, Kind, Result, limits};
use crate::ops::Mode;
use crate::store::{Outcome, Tx};
use crate::tree::{self, File};

/// A store that took a write this recently is trusted to take the next, so a busy mount never probes.
const TRUST_MILLIS: i64 = 100;
/// What a commit needs on disk besides its value.
const COMMIT_BYTES: u64 = 64 << 10;

impl Open {
    fn mode(&self) -> Mode {
        if self.appends { Mode::Append } else { Mode::Replace }
    }
}

impl Vfs {
    pub fn write(&self, caller: Caller, id: HandleId, offset: u64, data: &[u8]) -> Result<()> {
        let (slot, writer) = (self.slot(id)?, self.processes.pid(caller));
        if !slot.opener_holds {
            self.update_slot(id, |slot| (slot.opener, slot.opener_holds) = (writer, true));
        }
        let mut open = slot.state.lock();
        open.failure.clone().map_or(Ok(()), Err)?;
        (open.writer, open.writer_was_killed, open.was_used) = (writer, false, true);
        self.take_write(id, &slot, &mut open, offset, data)
            .map_err(|error| self.fail(&slot, &mut open, Outcome::Refused, error))
    }

    fn take_write(&self, id: HandleId, slot: &Slot, open: &mut Open, offset: u64, data: &[u8]) -> Result<()> {
        let file = &slot.file;
        // The kernel's offset for an append can be stale.
        let is_fresh = file.is_one_value()
            && !open.appends
            && if slot.mark.append { open.written == 0 } else { offset == 0 };
        if is_fresh {
            open.draft.resize(0)?;
            (open.has_draft, open.written, open.committed) = (true, 0, None);
        }
        let is_first = open.written == 0;
        self.begin_draft(file, open)?;
        let offset = if slot.mark.append { open.draft.bytes().len() as u64 } else { offset };
        open.draft.write_at(offset, data)?;
        open.written = open.written.max(offset as usize + data.len());
        if file.commits_in_write() {
            return self.commit_in_write(id, slot, open);
        }
        let size = open.draft.bytes().len() as u64;
        self.read_store(|reader| {
            tree::check_writable(reader, file)?;
            let stored = if open.appends { optional(tree::stat(reader, file))? } else { None };
            limits::check_size(size + stored.map_or(0, |stat| stat.size))
        })?;
        self.check_room(size)?;
        if is_first {
            self.check_unlocked()?;
        }
        match tree::check_draft(
            file,
            &open.draft.bytes()[..open.written.min(size as usize)],
            offset as usize,
            open.mode(),
        )? {
            Some(so_far) => {
                self.store.rehearse(&self.actor, |tx| tree::save(tx, file, so_far, open.mode())).map(drop)
            }
            None => Ok(()),
        }
    }

    /// A shell's `echo` ignores the result of `close`, so a disk too full for the commit is refused at the write.
    fn check_room(&self, size: u64) -> Result<()> {
        let disk = self.store.location().file().and_then(|file| rustix::fs::statvfs(file).ok());
        // The value is written to the log and to its cell. Some filesystems report no size at all.
        if disk.is_some_and(|disk| {
            disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < 2 * size + COMMIT_BYTES
        }) {
            return Err(Kind::NoSpace.because("the store's disk is full", "free some space and save again"));
        }
        Ok(())
    }

    /// Likewise a store that another process keeps locked.
    fn check_unlocked(&self) -> Result<()> {
        let now = self.store.clock().now();
        let is_trusted = |at: Time| (0..TRUST_MILLIS).contains(&(now.0 - at.0));
        // On a server the probe would take the whole fleet's lock, and reading has shown that it answers.
        if self.store.location().file().is_none() || self.last_writable.lock().is_some_and(is_trusted) {
            return Ok(());
        }
        self.store.rehearse(&self.actor, |_| Ok(()))
    }

    fn begin_draft(&self, file: &File, open: &mut Open) -> Result<()> {
        if !open.has_draft && !open.appends {
            let stored = optional(self.snapshot(file))?;
            stored.map_or(Ok(()), |stored| open.draft.write_at(0, &stored.bytes))?;
        }
        open.has_draft = true;
        open.dirty_since.get_or_insert_with(|| self.store.clock().now());
        Ok(())
    }

    fn commit_in_write(&self, id: HandleId, slot: &Slot, open: &mut Open) -> Result<()> {
        let bytes = open.draft.bytes().to_vec();
        // A newline that follows the name in a write of its own must not claim a second task.
        if slot.file != File::Next
            || open.committed.as_ref().is_none_or(|before| before.trim_ascii() != bytes.trim_ascii())
        {
            self.commit(id, slot, open)?;
        }
        if slot.file == File::Next {
            self.views.next.lock().clone_from(&bytes);
        }
        (open.committed, open.dirty_since) = (Some(bytes), None);
        Ok(())
    }

    /// Truncates through a handle, or with none as a save of its own.
    pub fn truncate(&self, file: &File, id: Option<HandleId>, size: u64) -> Result<()> {
        let Some(id) = id else {
            let saved = self.store.write(&self.actor, |tx| {
                limits::check_size(size)?;
                let mut bytes = tree::read(tx, file)?;
                bytes.resize(size as usize, 0);
                tree::save(tx, file, &bytes, Mode::Replace).map(drop)
            });
            let explain =
                |error| self.explain(Outcome::Refused, file.to_string(), file.task(), error, Vec::new());
            return unless_blank(saved.map_err(explain));
        };
        let slot = self.slot(id)?;
        let mut open = slot.state.lock();
        open.failure.clone().map_or(Ok(()), Err)?;
        self.resize(&slot.file, &mut open, size)
            .map_err(|error| self.fail(&slot, &mut open, Outcome::Refused, error))
    }

    fn resize(&self, file: &File, open: &mut Open, size: u64) -> Result<()> {
        if open.has_draft && !open.appends && open.draft.bytes().len() as u64 == size {
            return Ok(());
        }
        // An appender that truncates is replacing the value after all.
        let added = if open.appends { open.draft.take_all() } else { Vec::new() };
        (open.has_draft, open.appends) = (open.has_draft && !open.appends || size == 0, false);
        self.begin_draft(file, open)?;
        open.draft.write_at(open.draft.bytes().len() as u64, &added)?;
        open.written = open.written.min(size as usize);
        open.draft.resize(size)
    }

    pub fn touch(&self, file: &File) -> Result<()> {
        if !file.may_renew() {
            return Ok(());
        }
        let renewed = optional(self.store.renew(&self.actor, |tx| tree::touch(tx, file)));
        renewed
            .map(drop)
            .map_err(|error| self.explain(Outcome::Refused, file.to_string(), file.task(), error, Vec::new()))
    }

    pub fn fsync(&self, id: HandleId) -> Result<()> {
        let slot = self.slot(id)?;
        self.finish(id, &slot, &mut slot.state.lock())
    }

    pub fn flush(&self, caller: Caller, id: HandleId) -> Result<()> {
        let (slot, pid) = (self.slot(id)?, self.processes.pid(caller));
        let (is_dirty, has_written, writer) = {
            let mut open = slot.state.lock();
            open.was_used = true;
            open.failure.clone().map_or(Ok(()), Err)?;
            (open.dirty_since.is_some(), open.written > 0, open.writer)
        };
        let (true, Some(pid), Some(opener)) = (slot.mark.write || is_dirty, pid, slot.opener) else {
            // A process that cannot be seen: any flush that follows a write ends the save.
            return if has_written { self.fsync(id) } else { Ok(()) };
        };
        if pid != opener && (writer != Some(pid) || !is_dirty) {
            return Ok(());
        }
        let life = self.processes.life(caller);
        if life == Life::Killed && is_dirty {
            slot.state.lock().writer_was_killed = true;
        }
        let holds = match life {
            _ if pid != opener => true,
            Life::Replacing => true,
            Life::Running => self.still_holds(caller, &slot).unwrap_or(!has_written),
            Life::Exiting | Life::Killed => false,
        };
        if holds {
            return Ok(());
        }
        let heir =
            if has_written || !is_dirty || life == Life::Killed { None } else { self.heir(opener, &slot) };
        self.update_slot(id, |slot| {
            (slot.opener, slot.opener_holds) = (heir.or(slot.opener), heir.is_some())
        });
        if heir.is_some() { Ok(()) } else { self.fsync(id) }
    }

    /// A process may have the file open several times over. It still holds this one only if it has a
    /// descriptor for each.
    fn still_holds(&self, caller: Caller, slot: &Slot) -> Option<bool> {
        let twins = || {
            let is_twin =
                |other: &&Slot| other.opener_holds && other.opener == slot.opener && other.mark == slot.mark;
            self.handles.lock().open.values().filter(is_twin).count().max(1)
        };
        let before = twins();
        Some(self.processes.descriptors(caller, slot.mark, before + 1)? >= before.max(twins()))
    }

    /// A child that was handed the file before anything was written, as in `{ job & } > file`.
    fn heir(&self, opener: Pid, slot: &Slot) -> Option<Pid> {
        let holds = |child: &Pid| self.processes.descriptors(Caller(child.0), slot.mark, 1) == Some(1);
        self.processes.children(opener).into_iter().find(holds)
    }

    pub fn release(&self, id: HandleId) {
        // An open that fails late, as when its caller is killed, is released with no flush. It saves nothing.
        // A handle that only reads is never flushed, though it may have created its file.
        if self.slot(id).is_ok_and(|slot| !slot.mark.write || slot.state.lock().was_used) {
            // Nobody is left to hear a refusal, but it is in `errors`.
            let _ = self.fsync(id);
        }
        self.handles.lock().open.remove(&id);
    }

    /// Commits the draft, or abandons it if its writer was killed.
    fn finish(&self, id: HandleId, slot: &Slot, open: &mut Open) -> Result<()> {
        open.failure.clone().map_or(Ok(()), Err)?;
        if open.dirty_since.is_none() || slot.is_unlinked {
            return Ok(());
        }
        if open.writer_was_killed {
            let killed = Kind::Invalid.because(
                "the writer was killed before it closed the file, so the old value stays",
                "save it again",
            );
            self.fail(slot, open, Outcome::Abandoned, killed);
            return Ok(());
        }
        match self.commit(id, slot, open) {
            // More may yet be written through this handle.
            Err(error) if error.kind == Kind::Blank => {
                open.dirty_since = None;
                self.explain(Outcome::Refused, slot.path.to_string(), slot.file.task(), error, Vec::new());
                Ok(())
            }
            other => other.map_err(|error| self.fail(slot, open, Outcome::Refused, error)),
        }
    }

    fn commit(&self, id: HandleId, slot: &Slot, open: &mut Open) -> Result<()> {
        self.save(&slot.file, open.draft.bytes(), open.mode())?;
        (open.dirty_since, open.snapshot) = (None, None);
        // What an appender writes next joins the value as it stands then.
        open.appends |= slot.mark.append && !slot.file.is_one_value();
        if open.appends {
            open.draft.take_all();
            open.written = 0;
        }
        if slot.is_creating {
            self.update_slot(id, |slot| slot.is_creating = false);
        }
        Ok(())
    }

    fn save(&self, file: &File, bytes: &[u8], mode: Mode) -> Result<()> {
        let save = |tx: &mut Tx| tree::save(tx, file, bytes, mode).map(drop);
        if file.may_renew() {
            self.store.renew(&self.actor, save)?;
        } else {
            self.store.write(&self.actor, save)?;
        }
        *self.last_writable.lock() = Some(self.store.clock().now());
        Ok(())
    }

    /// Gives up a draft, keeping its bytes. Later writes through its handle fail too.
    fn fail(&self, slot: &Slot, open: &mut Open, outcome: Outcome, error: Error) -> Error {
        let draft = open.draft.take_all();
        (open.failure, open.dirty_since, open.has_draft) = (Some(error.clone()), None, false);
        // Keeping what was refused for its size would defeat the limit.
        let is_too_big = matches!(error.kind, Kind::NoSpace | Kind::TooLarge) && draft.len() > 1 << 20;
        self.explain(
            outcome,
            slot.path.to_string(),
            slot.file.task(),
            error,
            if is_too_big { Vec::new() } else { draft },
        )
    }

    /// An appender that stays open commits its whole lines once a second.
    pub(super) fn commit_lines(&self) {
        let now = self.store.clock().now();
        for (id, slot) in self.slots(|slot| slot.mark.append && slot.mark.write && !slot.is_unlinked) {
            let Some(mut open) = slot.state.try_lock() else { continue };
            let is_due = open.appends
                && !open.writer_was_killed
                && open.dirty_since.is_some_and(|since| since.plus(Span(1)) <= now);
            let Some(last) =
                is_due.then(|| open.draft.bytes().iter().rposition(|byte| *byte == b'\n')).flatten()
            else {
                continue;
            };
            match self.save(&slot.file, &open.draft.bytes()[..=last], Mode::Append) {
                Ok(()) => {
                    open.draft.take(last + 1);
                    (open.written, open.snapshot) = (open.draft.bytes().len(), None);
                    open.dirty_since = (open.written > 0).then_some(now);
                    self.update_slot(id, |slot| slot.is_creating = false);
                }
                Err(error) => drop(self.fail(&slot, &mut open, Outcome::Refused, error)),
            }
        }
    }

    /// Keeps every unfinished draft as abandoned, when the mount ends under its writers.
    pub fn shut_down(&self) {
        for (_, slot) in self.slots(|slot| slot.mark.write) {
            let mut open = slot.state.lock();
            let ended = Kind::Invalid
                .because("the mount ended while the file was open, so the old value stays", "save it again");
            if open.dirty_since.is_some() {
                self.fail(&slot, &mut open, Outcome::Abandoned, ended);
            }
        }
        self.store.record_held(&self.actor);
    }
}

fn unless_blank(result: Result<()>) -> Result<()> {
    result.or_else(|error| if error.kind == Kind::Blank { Ok(()) } else { Err(error) })
}
