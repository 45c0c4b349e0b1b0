//! The content that a reader sees.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::model::Result;
use crate::model::history::change::Seq;
use crate::store::Reader;
use crate::tree::{self, File};

#[derive(Clone)]
pub struct FileImage {
    pub bytes: Arc<Vec<u8>>,
    /// For a view, the last commit that it shows.
    pub head: Seq,
    /// How far the reader has come, once it has begun.
    pub position: Option<usize>,
}

impl FileImage {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: Arc::new(bytes), head: 0, position: None }
    }

    pub fn is_exhausted(&self) -> bool {
        self.position.is_some_and(|position| position >= self.bytes.len())
    }
}

/// The content of each large file that is open, by its path and version. Its readers share one copy.
#[derive(Default)]
pub struct LargeFiles(Mutex<HashMap<String, Weak<Vec<u8>>>>);

impl LargeFiles {
    pub fn read(&self, reader: &Reader, file: &File) -> Result<FileImage> {
        const LARGE_BYTES: u64 = 64 << 10;
        let stat = tree::stat(reader, file)?;
        if stat.size < LARGE_BYTES {
            return Ok(FileImage::new(tree::read(reader, file)?));
        }
        let key = format!("{file}/{}", stat.version);
        let mut open = self.0.lock();
        open.retain(|_, bytes| bytes.strong_count() > 0);
        let bytes = match open.get(&key).and_then(Weak::upgrade) {
            Some(shared) => shared,
            None => Arc::new(tree::read(reader, file)?),
        };
        open.insert(key, Arc::downgrade(&bytes));
        Ok(FileImage { bytes, head: 0, position: None })
    }
}

/// At most `size` bytes from `offset` of the pieces laid end to end.
pub fn part(pieces: &[&[u8]], mut offset: usize, size: usize) -> Vec<u8> {
    let mut data = Vec::new();
    for piece in pieces {
        let rest = piece.get(offset..).unwrap_or_default();
        data.extend_from_slice(&rest[..rest.len().min(size - data.len())]);
        offset = offset.saturating_sub(piece.len());
    }
    data
}
