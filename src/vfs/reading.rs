//! Reading: a reader keeps the snapshot that it opened.

use std::sync::Arc;

use super::handle::HandleState;
use super::resume::Git;
use super::snapshot::{Snapshot, part};
use super::{HandleId, Vfs};
use crate::commands::Runner;
use crate::model::Result;
use crate::model::task::name::{IGNORE_ALL, TaskEntry};
use crate::platform::Thread;
use crate::tree::{self, File};
use crate::view::View;
use crate::view::history::log::Log;

impl Vfs {
    /// Only `resume` depends on the reader's session.
    pub(super) fn reader_of(&self, thread: Thread, file: &File) -> Result<Arc<Runner>> {
        if *file == File::View(View::Resume) { self.runner_for(thread) } else { Ok(Arc::clone(&self.runner)) }
    }

    pub(super) fn snapshot(&self, runner: &Runner, file: &File) -> Result<Snapshot> {
        match file {
            File::View(view) => Ok(self.generate(runner, *view, Git::Fresh)?.snapshot),
            File::Task(dir, TaskEntry::Summary) => {
                Ok(Snapshot::new(self.views.summaries.generate(runner, dir, Git::Fresh)?.0, 0))
            }
            File::Format => Ok(Snapshot::new(tree::format_file(), 0)),
            File::Ignore(_) => Ok(Snapshot::new(IGNORE_ALL.into(), 0)),
            File::Next => Ok(Snapshot::new(self.views.next.lock().clone(), 0)),
            _ => self.read_store(|reader| self.views.large_files.read(reader, file)),
        }
    }

    /// Until a new scratch file is committed, reading it gives its writer's draft.
    pub(super) fn pending_snapshot(&self, thread: Thread, file: &File) -> Option<Snapshot> {
        let handle = self.pending(thread, file).filter(|_| file.is_scratch())?;
        Some(Snapshot::new(handle.state.lock().draft.bytes().to_vec(), 0))
    }

    pub fn read(&self, id: HandleId, offset: u64, size: usize) -> Result<Vec<u8>> {
        let handle = self.handle(id)?;
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        if self.is_nfs() {
            return self.read_for_nfs(handle, offset, size);
        }
        let mut state = handle.state.lock();
        if handle.file == File::Command {
            self.answer(&handle, &mut state);
            return Ok(state
                .snapshot
                .as_ref()
                .map_or_else(Vec::new, |reply| part(&[&reply.bytes], offset, size)));
        }
        if state.has_draft && !state.appends {
            return Ok(part(&[state.draft.bytes()], offset, size));
        }
        let mut snapshot = match state.snapshot.take() {
            None => self.snapshot(&handle.runner, &handle.file).or_else(|error| {
                if handle.is_creating { Ok(Snapshot::new(Vec::new(), 0)) } else { Err(error) }
            })?,
            Some(kept) if offset == 0 && kept.position.is_some() => {
                self.snapshot(&handle.runner, &handle.file).unwrap_or(kept)
            }
            Some(kept) if offset >= kept.bytes.len() && offset > 0 => self.with_appended(&handle.file, kept),
            Some(kept) => kept,
        };
        if let Some(user) = &handle.copy_user {
            self.remember_read(user, Arc::clone(&snapshot.bytes));
        }
        let added = if state.appends { state.draft.bytes() } else { &[] };
        let data = part(&[&snapshot.bytes, added], offset, size);
        snapshot.position = Some(offset.saturating_add(data.len()));
        state.snapshot = Some(snapshot);
        Ok(data)
    }

    /// The snapshot with whatever has since been added to its end. A file that changed otherwise adds
    /// nothing.
    fn with_appended(&self, file: &File, kept: Snapshot) -> Snapshot {
        let current = match file {
            // The log shows only recent commits, but a reader such as `tail -f` must miss none.
            File::View(View::Log) => self.read_store(|reader| {
                let more = Log::after(reader, kept.head)?.to_string();
                let bytes = if more.is_empty() {
                    Arc::clone(&kept.bytes)
                } else {
                    Arc::new([&kept.bytes, more.as_bytes()].concat())
                };
                Ok(Snapshot { bytes, head: reader.head()?, position: None })
            }),
            // Generating a large view twice for one `cat` would double its cost.
            File::View(view) if *view != View::Errors => return kept,
            File::Task(_, TaskEntry::Summary) => return kept,
            _ => self.snapshot(&self.runner, file),
        };
        match current {
            Ok(current) if current.bytes.starts_with(&kept.bytes) => {
                Snapshot { position: kept.position, ..current }
            }
            _ => kept,
        }
    }

    /// The size that the process with this open file should see, if that is not the current one.
    pub(super) fn own_size(&self, file: &File, state: &mut HandleState, stored: u64) -> Option<u64> {
        if state.has_draft && (state.dirty_since.is_some() || !file.is_one_value()) && state.failure.is_none()
        {
            return Some(state.draft.bytes().len() as u64 + if state.appends { stored } else { 0 });
        }
        if *file == File::View(View::Log) {
            state.snapshot = state
                .snapshot
                .take()
                .map(|kept| if kept.is_exhausted() { self.with_appended(file, kept) } else { kept });
            return state.snapshot.as_ref().map(|snapshot| snapshot.bytes.len() as u64);
        }
        // An empty snapshot has no end to reach: `tail -f` must still see it grow.
        let snapshot = state
            .snapshot
            .as_ref()
            .filter(|snapshot| !snapshot.is_exhausted() && !snapshot.bytes.is_empty())?;
        Some(snapshot.bytes.len() as u64)
    }
}
