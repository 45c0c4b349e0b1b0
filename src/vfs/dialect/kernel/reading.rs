//! Reading: a reader keeps the snapshot that it opened.

use std::sync::Arc;

use crate::model::Result;
use crate::vfs::contents::snapshot::{Snapshot, part};
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::Handle;

pub fn read(mount: &MountState, handle: &Handle, offset: usize, size: usize) -> Result<Vec<u8>> {
    let mut state = handle.state.lock();
    if state.draft.is_whole_file() {
        return Ok(part(&[state.draft.bytes()], offset, size));
    }
    let mut snapshot = snapshot_for(mount, handle, state.snapshot.take(), offset)?;
    if let Some(user) = &handle.copy_user {
        mount.copies.note_read(user, Arc::clone(&snapshot.bytes));
    }
    let appended = if state.draft.is_append() { state.draft.bytes() } else { &[] };
    let data = part(&[&snapshot.bytes, appended], offset, size);
    snapshot.position = Some(offset.saturating_add(data.len()));
    state.snapshot = Some(snapshot);
    Ok(data)
}

/// What a read at this offset sees.
fn snapshot_for(
    mount: &MountState,
    handle: &Handle,
    kept: Option<Snapshot>,
    offset: usize,
) -> Result<Snapshot> {
    let fresh = || mount.contents.snapshot(&handle.runner, &handle.file);
    let Some(kept) = kept else {
        return match fresh() {
            Err(_) if handle.is_being_created() => Ok(Snapshot::new(Vec::new())),
            snapshot => snapshot,
        };
    };
    let starts_again = offset == 0 && kept.position.is_some();
    if starts_again {
        return Ok(fresh().unwrap_or(kept));
    }
    let is_at_end = offset > 0 && offset >= kept.bytes.len();
    Ok(if is_at_end { mount.contents.with_appended(&handle.file, kept) } else { kept })
}
