//! What the index of a write-ahead log shows with no transaction. SQLite documents its layout as the WAL-index format.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::platform::{ByteLocks, FileIdentity, LockKind};
use crate::store::driver::StoreMark;

/// A writer locks this byte.
const WRITE_LOCK: i64 = 120;

/// Closing any descriptor of an index would end all of this process's SQLite locks on it. So each stays open until it
/// has been deleted.
static OPEN: Mutex<BTreeMap<FileIdentity, Arc<LogIndex>>> = Mutex::new(BTreeMap::new());

pub struct LogIndex(ByteLocks);

impl LogIndex {
    /// `None` if the file at `path` is no longer the one with this identity.
    pub fn of(path: &Path, identity: FileIdentity) -> Option<Arc<Self>> {
        let mut open = OPEN.lock();
        if let Some(index) = open.get(&identity) {
            return Some(Arc::clone(index));
        }
        open.retain(|_, index| !index.is_deleted());
        let file = File::open(path).ok()?;
        let found = file.metadata().ok()?;
        let index = Arc::new(Self(ByteLocks::of(file)));
        if let Some(duplicate) = open.insert((found.dev(), found.ino()), index) {
            std::mem::forget(duplicate);
        }
        open.get(&identity).cloned()
    }

    fn is_deleted(&self) -> bool {
        self.0.file().metadata().is_ok_and(|file| file.nlink() == 0)
    }

    /// Its header, in which every commit moves a counter.
    pub fn mark(&self) -> Option<StoreMark> {
        let mut header = [0; 48];
        self.0.file().read_exact_at(&mut header, 0).ok()?;
        Some(StoreMark(header))
    }

    pub fn is_write_lock_free(&self) -> bool {
        let in_the_way = self.0.in_the_way(&(WRITE_LOCK..=WRITE_LOCK), Some(LockKind::Exclusive));
        in_the_way.is_ok_and(|lock| lock.is_none())
    }
}
