//! The client reads only as far as the size that it was last given, and drops its cache when a size or a time
//! changes. So while a file is open, its attributes and its content come from one image.

use std::sync::Arc;

use super::file::NfsFile;
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::vfs::contents::Attr;
use crate::vfs::contents::image::part;

/// An image that was read this recently may have a reader in the middle of it. That reader gets this long to finish.
const IN_USE: Span = Span(1);

/// The attributes to give the client, in place of the `current` ones.
pub fn show(file: &mut NfsFile, current: Attr) -> Attr {
    if let Some(mtime) = file.state.draft.unsaved_since() {
        return Attr { size: file.state.draft.size() as u64, mtime };
    }
    if file.state.image.is_none() || file.cache.mtime != Some(current.mtime) {
        refresh_unless_in_use(file, current.mtime);
    }
    let size = file.state.image.as_ref().map_or(current.size as usize, |image| image.bytes.len());
    file.cache.note_size(size);
    Attr { size: size as u64, mtime: file.cache.mtime.unwrap_or(current.mtime) }
}

fn refresh_unless_in_use(file: &mut NfsFile, mtime: Time) {
    let Ok(fresh) = file.fresh_image() else { return };
    let now = file.mount.now();
    let outdated_since = *file.cache.outdated.get_or_insert(now);
    let was_shown = file.state.image.is_some() && file.cache.mtime.is_some();
    let has_waited = file.cache.used.min(outdated_since).plus(IN_USE) <= now;
    let has_only_grown = fresh.bytes.starts_with(file.seen());
    if !was_shown || has_waited || has_only_grown {
        file.state.image = Some(fresh);
        file.cache.mtime = Some(mtime);
        file.cache.used = now;
        file.cache.outdated = None;
    }
}

pub fn read(file: &mut NfsFile, offset: usize, size: usize) -> Result<Vec<u8>> {
    if file.state.draft.is_unsaved() {
        return Ok(part(&[file.state.draft.bytes()], offset, size));
    }
    let image = match file.state.image.take() {
        Some(kept) => kept,
        None => file.fresh_image()?,
    };
    if let Some(user) = &file.handle.copy_user {
        file.mount.copies.note_read(user, Arc::clone(&image.bytes));
    }
    file.cache.used = file.mount.now();
    file.state.image = Some(image);
    Ok(part(&[file.seen()], offset, size))
}
