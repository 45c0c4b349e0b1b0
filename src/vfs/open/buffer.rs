//! A draft's bytes, which count against a limit for the whole mount.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::{Kind, Result, limits};

/// The total size of all open drafts.
#[derive(Default)]
pub struct BufferTotal(AtomicUsize);

pub struct Buffer {
    bytes: Vec<u8>,
    total: Arc<BufferTotal>,
}

impl Buffer {
    pub fn new(total: &Arc<BufferTotal>) -> Self {
        Self { bytes: Vec::new(), total: Arc::clone(total) }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn resize(&mut self, size: u64) -> Result<()> {
        limits::check_size(size)?;
        let size = size as usize;
        let old_size = self.bytes.len();
        let fit = |total: usize| Some(total + size - old_size).filter(|total| *total <= limits::DRAFT_BYTES);
        if self.total.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, fit).is_err() {
            return Err(Kind::NoSpace
                .because("files open for writing hold 256 MiB in all", "close some, then save again"));
        }
        self.bytes.resize(size, 0);
        if size < old_size / 2 {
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
        self.total.0.fetch_sub(length, Ordering::Relaxed);
        let rest = self.bytes.split_off(length);
        std::mem::replace(&mut self.bytes, rest)
    }

    pub fn take_all(&mut self) -> Vec<u8> {
        self.take(self.bytes.len())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.take_all();
    }
}
