//! Reading: a reader keeps the image that it opened.

use std::sync::Arc;

use crate::model::Result;
use crate::vfs::contents::image::{FileImage, part};
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::Handle;

pub fn read(mount: &MountState, handle: &Handle, offset: usize, size: usize) -> Result<Vec<u8>> {
    let mut state = handle.state.lock();
    if state.draft.is_whole_file() {
        return Ok(part(&[state.draft.bytes()], offset, size));
    }
    let mut image = image_for(mount, handle, state.image.take(), offset)?;
    if let Some(user) = &handle.copy_user {
        mount.copies.note_read(user, Arc::clone(&image.bytes));
    }
    let appended = if state.draft.is_append() { state.draft.bytes() } else { &[] };
    let data = part(&[&image.bytes, appended], offset, size);
    image.position = Some(offset.saturating_add(data.len()));
    state.image = Some(image);
    Ok(data)
}

/// What a read at this offset sees.
fn image_for(
    mount: &MountState,
    handle: &Handle,
    kept: Option<FileImage>,
    offset: usize,
) -> Result<FileImage> {
    let fresh = || mount.contents.image(&handle.runner, &handle.file);
    let Some(kept) = kept else {
        return match fresh() {
            Err(_) if handle.is_being_created() => Ok(FileImage::new(Vec::new())),
            image => image,
        };
    };
    let starts_again = offset == 0 && kept.position.is_some();
    if starts_again {
        return Ok(fresh().unwrap_or(kept));
    }
    let is_at_end = offset > 0 && offset >= kept.bytes.len();
    Ok(if is_at_end { mount.contents.with_appended(&handle.file, kept) } else { kept })
}
