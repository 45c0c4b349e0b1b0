//! What an NFS client has been told of an open file, and has done to it.

use crate::model::time::Time;

/// How many of a file's recent sizes an append can begin at.
const MAX_SIZES: usize = 16;

#[derive(Default)]
pub struct ClientCache {
    /// The mtime that goes with the handle's image, once the client has been given both.
    pub mtime: Option<Time>,
    /// When that image was taken or last read.
    pub used: Time,
    /// Since when a newer one has been kept from the client.
    pub outdated: Option<Time>,
    /// Where the client may take the file to end, the latest last.
    sizes: Vec<usize>,
    /// The lowest offset that has been written since the last save.
    pub first_written: Option<usize>,
    /// Whether the file has been truncated since then.
    pub was_truncated: bool,
    /// When its last writer closed it, if none has come since.
    pub closed: Option<Time>,
    /// When a write or a sync was last refused.
    pub refused: Option<Time>,
}

impl ClientCache {
    pub fn note_size(&mut self, size: usize) {
        self.sizes.retain(|known| *known != size);
        self.sizes.push(size);
        self.sizes.drain(..self.sizes.len().saturating_sub(MAX_SIZES));
    }

    /// The client has written up to this size, so it knows of no earlier one.
    pub fn set_size(&mut self, size: usize) {
        self.sizes = vec![size];
    }

    pub fn note_write(&mut self, offset: usize) {
        self.first_written = Some(self.first_written.map_or(offset, |first| first.min(offset)));
    }

    pub fn is_latest_size(&self, size: usize) -> bool {
        self.sizes.last() == Some(&size)
    }

    /// If the writes only added to the file, where the addition begins in `draft`, which ends with the last of them.
    /// The client may have sent the end of `base` again, with the rest of its page.
    pub fn start_of_append(&self, base: &[u8], draft: &[u8]) -> Option<usize> {
        let first = self.first_written.filter(|_| !self.was_truncated)?;
        let has_resent = first <= base.len() && draft.len() > base.len() && draft.starts_with(base);
        if self.sizes.contains(&first) { Some(first) } else { has_resent.then_some(base.len()) }
    }
}
