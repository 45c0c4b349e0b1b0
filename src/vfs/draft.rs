//! The bytes that a writer has not yet committed.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::{Kind, Result, limits};

/// The total size of all open drafts.
#[derive(Default)]
pub struct DraftBytes(AtomicUsize);

pub struct Draft {
    bytes: Vec<u8>,
    draft_bytes: Arc<DraftBytes>,
}

impl Draft {
    pub fn new(draft_bytes: &Arc<DraftBytes>) -> Self {
        Self { bytes: Vec::new(), draft_bytes: Arc::clone(draft_bytes) }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn resize(&mut self, size: u64) -> Result<()> {
        limits::check_size(size)?;
        let (size, now) = (size as usize, self.bytes.len());
        let fit = |used: usize| Some(used + size - now).filter(|used| *used <= limits::DRAFT_BYTES);
        if self.draft_bytes.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_err() {
            return Err(Kind::NoSpace
                .because("files open for writing hold 256 MiB in all", "close some, then save again"));
        }
        self.bytes.resize(size, 0);
        if size < now / 2 {
            self.bytes.shrink_to_fit();
        }
        Ok(())
    }

    pub fn write_at(&mut self, offset: u64, data: &[u8]) -> Result<()> {
        let end = offset.saturating_add(data.len() as u64);
        self.resize(end.max(self.bytes.len() as u64))?;
        self.bytes[offset as usize..end as usize].copy_from_slice(data);
        Ok(())
    }

    /// Takes the first `length` bytes out.
    pub fn take(&mut self, length: usize) -> Vec<u8> {
        self.draft_bytes.0.fetch_sub(length, Ordering::Relaxed);
        let rest = self.bytes.split_off(length);
        std::mem::replace(&mut self.bytes, rest)
    }

    pub fn take_all(&mut self) -> Vec<u8> {
        self.take(self.bytes.len())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.take_all();
    }
}
