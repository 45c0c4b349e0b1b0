//! What the index of a write-ahead log shows with no transaction. SQLite documents its layout as the WAL-index format.

use std::path::Path;
use std::sync::Arc;

use crate::platform::{FileIdentity, WatchedFile};
use crate::store::driver::StoreMark;

/// A writer locks this byte.
const WRITE_LOCK: i64 = 120;

pub struct WalIndex(Arc<WatchedFile>);

impl WalIndex {
    /// `None` if the file at `path` is no longer the one with this identity.
    pub fn of(path: &Path, identity: FileIdentity) -> Option<Self> {
        WatchedFile::of(path, identity).map(Self)
    }

    /// Its header, in which every commit moves a counter.
    pub fn mark(&self) -> Option<StoreMark> {
        self.0.first_bytes().ok().map(StoreMark)
    }

    pub fn is_write_lock_free(&self) -> bool {
        matches!(self.0.is_locked_at(WRITE_LOCK), Ok(false))
    }
}
