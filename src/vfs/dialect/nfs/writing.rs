//! The draft is the whole file as the client sees it. It is saved at a sync, and never while it is empty.

use super::file::NfsFile;
use crate::model::error::optional;
use crate::model::task::name::TaskEntry;
use crate::model::{Error, Result, text};
use crate::ops::{Mode, blank};
use crate::tree::File;
use crate::vfs::callers::refuse;
use crate::vfs::mount_state::MountState;
use crate::vfs::recent::activity::is_recent;
use crate::vfs::save::{admission, commit, failure};

pub fn write(file: &mut NfsFile, offset: u64, data: &[u8]) -> Result<()> {
    // The client hides a refused sync, and writes the same again to learn the outcome. After that, an append is
    // another writer's.
    let may_be_retry = is_recent(file.cache.refused.as_ref(), file.mount.now());
    if !may_be_retry && file.cache.is_latest_size(offset as usize) {
        file.state.draft.forget_refusal();
    }
    file.state.draft.check()?;
    add_to_draft(file, offset, data).map_err(|error| refuse_draft(file, error))
}

fn add_to_draft(file: &mut NfsFile, offset: u64, data: &[u8]) -> Result<()> {
    begin_change(file)?;
    file.state.draft.write_at(offset, data)?;
    file.cache.note_write(offset as usize);
    admission::still_admitted(file.handle)?;
    Ok(())
}

/// The first change since a save starts from what the client has seen.
fn begin_change(file: &mut NfsFile) -> Result<()> {
    file.cache.closed = None;
    if !file.state.draft.is_unsaved() {
        if file.state.image.is_none() {
            file.state.image = optional(file.fresh_image())?;
        }
        file.state.draft.take();
        if let Some(seen) = &file.state.image {
            file.state.draft.buffer.write_at(0, &seen.bytes)?;
        }
        file.cache.first_written = None;
        file.cache.was_truncated = false;
    }
    file.state.draft.note_change(file.mount.now());
    Ok(())
}

fn refuse_draft(file: &mut NfsFile, error: Error) -> Error {
    file.cache.refused = Some(file.mount.now());
    failure::refuse_draft(file.handle, file.state, error)
}

pub fn truncate(file: &mut NfsFile, size: u64) -> Result<()> {
    // A new save begins, perhaps another process's.
    if size == 0 {
        file.state.draft.forget_refusal();
    }
    file.state.draft.check()?;
    let resized = begin_change(file).and_then(|()| file.state.draft.resize(size));
    file.cache.was_truncated = true;
    resized.map_err(|error| refuse_draft(file, error))
}

/// It does not show that a writer has come, so a file that was closed stays so.
pub fn truncate_by_name(file: &mut NfsFile, size: u64) -> Result<()> {
    let was_closed = file.cache.closed.is_some();
    truncate(file, size)?;
    file.cache.closed = was_closed.then(|| file.mount.now());
    Ok(())
}

/// An empty draft waits for its writes.
pub fn sync(file: &mut NfsFile) -> Result<()> {
    let draft = &file.state.draft;
    draft.check()?;
    if !draft.is_unsaved() || draft.size() == 0 || file.handle.is_unlinked() {
        return Ok(());
    }
    let size_for_client = trim_to_what_is_saved(file)?;
    let draft = &file.state.draft;
    // The newline of a claim that has been synced already must not make another.
    let is_only_newline =
        draft.is_append() && file.handle.file.commits_in_write() && text::is_blank(draft.bytes());
    let saved = if is_only_newline { Ok(()) } else { commit::finish(file.mount, file.handle, file.state) };
    file.cache.set_size(size_for_client);
    file.cache.refused = saved.is_err().then(|| file.mount.now());
    forget_draft(file);
    saved
}

/// Turns the draft into an append, if that is what the writes were. Returns the size that the client has for the file.
fn trim_to_what_is_saved(file: &mut NfsFile) -> Result<usize> {
    let start_of_append = start_of_append(file);
    let draft = &mut file.state.draft;
    let whole_size = draft.size();
    let written = draft.written;
    if let Some(start) = start_of_append {
        draft.resize(written as u64)?;
        draft.buffer.take(start);
        draft.mode = Mode::Append;
        return Ok(written);
    }
    if file.handle.file.is_one_value() && !file.cache.was_truncated {
        draft.resize(written as u64)?;
    }
    Ok(whole_size)
}

fn start_of_append(file: &NfsFile) -> Option<usize> {
    let start = file.cache.start_of_append(file.seen(), file.state.draft.written_bytes())?;
    let target = &file.handle.file;
    // `>` and `>>` look the same on an empty file. It counts as an append where that could save someone's text.
    let is_append = start > 0
        || matches!(target, File::Task(_, TaskEntry::Notes))
        || target.address().is_some() && has_text(file.mount, target);
    is_append.then_some(start)
}

fn has_text(mount: &MountState, file: &File) -> bool {
    mount.current(file).is_ok_and(|stored| stored.size > 0)
}

/// The last writer has closed the file, though a reader may keep the handle open. No error from here reaches anyone.
pub fn close(file: &mut NfsFile) -> Result<()> {
    // A close syncs first. So with writes that are not synced, this is a forced unmount.
    if file.state.draft.is_unsaved() && file.cache.first_written.is_some() && !file.handle.is_unlinked() {
        failure::abandon_at_end_of_mount(file.handle, file.state);
    }
    let saved = sync(file);
    file.state.draft.note_flush();
    file.state.draft.forget_refusal();
    file.cache.closed = Some(file.mount.now());
    saved
}

/// No more writes will come. An empty draft makes a new file, as `touch` does, and never replaces a value.
pub fn end(file: &mut NfsFile) {
    // Each refusal is in `errors`.
    let _ = sync(file);
    if file.handle.is_being_created() || file.handle.file.is_scratch() {
        let _ = commit::finish(file.mount, file.handle, file.state);
    } else if file.state.draft.is_unsaved() {
        refuse_emptying(file.mount, &file.handle.file);
    }
    forget_draft(file);
}

pub fn refuse_emptying(mount: &MountState, file: &File) {
    if *file != File::Next && has_text(mount, file) {
        refuse(mount.runner(), file, blank(&file.to_string()));
    }
}

fn forget_draft(file: &mut NfsFile) {
    file.state.draft.discard();
    file.state.draft.mode = Mode::Replace;
    file.state.image = None;
}
