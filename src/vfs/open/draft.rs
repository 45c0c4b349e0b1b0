//! What a writer has given an open file, and how far that is from being saved.

use super::buffer::Buffer;
use crate::model::time::Time;
use crate::model::{Error, Result, TaskId};
use crate::ops::Mode;
use crate::platform::Pid;

pub struct Draft {
    /// The whole value, or for an appender only what it adds.
    pub buffer: Buffer,
    pub mode: Mode,
    pub phase: Phase,
    /// The end of the furthest write. The buffer may go on past it with old content that the writer has yet to
    /// truncate.
    pub written: usize,
    /// The process of the latest write.
    pub writer: Option<Pid>,
    pub saved_so_far: Option<SavedSoFar>,
}

pub enum Phase {
    /// Nothing has been written, so a read gives the stored value.
    NotBegun,
    /// The open created or truncated the file, and nothing has been done since.
    Emptied(Emptied),
    /// That emptiness was not allowed to replace the stored text. The new text may yet be written.
    AwaitingText,
    /// It has differed from the stored value since this time.
    Changed(Time),
    /// The same, and a `write` call has found that it may be saved.
    Accepted(Time),
    /// An accepted append's whole lines have been committed, and this is its unfinished one. It may be saved as it
    /// is, but the next write is checked afresh.
    Remainder(Time),
    /// Its writer was killed. It is abandoned unless another process writes on.
    Orphaned { since: Time, was_accepted: bool },
    /// Nothing is left to save.
    Clean,
    /// It was refused or abandoned. Later writes fail with the same error.
    Failed(Error),
}

#[derive(Clone, Copy)]
pub struct Emptied {
    pub at: Time,
    /// Otherwise the open only created the file.
    pub is_truncation: bool,
    /// The version that was stored then. If someone has saved since, closing this file saves nothing. A disk would
    /// have emptied the file at the open, and kept that later save.
    pub version: Option<u64>,
    /// A flush shows that the `open` call returned. One that fails late, as when its caller is killed, gets none.
    pub was_flushed: bool,
}

/// What the earlier writes have saved, in a file that [commits at each write](crate::tree::File::commits_in_write).
pub struct SavedSoFar {
    pub bytes: Vec<u8>,
    /// The task that they newly claimed.
    pub claimed: Option<TaskId>,
}

impl Draft {
    pub fn new(buffer: Buffer, mode: Mode, phase: Phase) -> Self {
        Self { buffer, mode, phase, written: 0, writer: None, saved_so_far: None }
    }

    pub fn bytes(&self) -> &[u8] {
        self.buffer.bytes()
    }

    pub fn size(&self) -> usize {
        self.bytes().len()
    }

    /// The part that writes have reached.
    pub fn written_bytes(&self) -> &[u8] {
        &self.bytes()[..self.written.min(self.size())]
    }

    pub fn is_append(&self) -> bool {
        self.mode == Mode::Append
    }

    pub fn size_when_saved(&self, stored_size: u64) -> u64 {
        let kept = if self.is_append() { stored_size } else { 0 };
        kept + self.size() as u64
    }

    pub fn has_begun(&self) -> bool {
        !matches!(self.phase, Phase::NotBegun | Phase::Failed(_))
    }

    /// Whether the buffer is the whole file, as its writer would read it back.
    pub fn is_whole_file(&self) -> bool {
        self.has_begun() && !self.is_append()
    }

    pub fn unsaved_since(&self) -> Option<Time> {
        match self.phase {
            Phase::Emptied(emptied) => Some(emptied.at),
            Phase::Changed(since) | Phase::Accepted(since) | Phase::Remainder(since) => Some(since),
            Phase::Orphaned { since, .. } => Some(since),
            Phase::NotBegun | Phase::AwaitingText | Phase::Clean | Phase::Failed(_) => None,
        }
    }

    pub fn is_unsaved(&self) -> bool {
        self.unsaved_since().is_some()
    }

    pub fn is_accepted(&self) -> bool {
        matches!(self.phase, Phase::Accepted(_) | Phase::Remainder(_))
    }

    pub fn is_orphaned(&self) -> bool {
        matches!(self.phase, Phase::Orphaned { .. })
    }

    /// Whether the open truncated the file, and its new value is yet to be written.
    pub fn awaits_text(&self) -> bool {
        matches!(self.phase, Phase::AwaitingText | Phase::Emptied(Emptied { is_truncation: true, .. }))
    }

    /// Whether the `open` call may have failed after it reached the mount.
    pub fn may_be_a_failed_open(&self) -> bool {
        matches!(self.phase, Phase::Emptied(Emptied { was_flushed: false, .. }))
    }

    /// Repeats the refusal, if there has been one.
    pub fn check(&self) -> Result<()> {
        match &self.phase {
            Phase::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub fn write_at(&mut self, offset: u64, data: &[u8]) -> Result<()> {
        self.buffer.write_at(offset, data)?;
        self.written = self.written.max(offset as usize + data.len());
        Ok(())
    }

    pub fn resize(&mut self, size: u64) -> Result<()> {
        self.written = self.written.min(size as usize);
        self.buffer.resize(size)
    }

    /// Takes all the bytes out.
    pub fn take(&mut self) -> Vec<u8> {
        self.written = 0;
        self.buffer.take_all()
    }

    /// Throws the draft away, so that the next write starts from the stored value. A refusal still stands.
    pub fn discard(&mut self) {
        self.take();
        if self.has_begun() {
            self.phase = Phase::NotBegun;
        }
    }

    pub fn note_change(&mut self, now: Time) {
        let since = self.unsaved_since().unwrap_or(now);
        self.phase = match self.phase {
            Phase::Accepted(_) | Phase::Orphaned { was_accepted: true, .. } => Phase::Accepted(since),
            _ => Phase::Changed(since),
        };
    }

    pub fn note_accepted(&mut self) {
        if let Some(since) = self.unsaved_since() {
            self.phase = Phase::Accepted(since);
        }
    }

    pub fn note_writer_killed(&mut self) {
        if let Some(since) = self.unsaved_since()
            && !self.is_orphaned()
        {
            self.phase = Phase::Orphaned { since, was_accepted: self.is_accepted() };
        }
    }

    pub fn note_flush(&mut self) {
        if let Phase::Emptied(emptied) = &mut self.phase {
            emptied.was_flushed = true;
        }
    }

    pub fn forget_refusal(&mut self) {
        if matches!(self.phase, Phase::Failed(_)) {
            self.phase = Phase::NotBegun;
        }
    }
}
