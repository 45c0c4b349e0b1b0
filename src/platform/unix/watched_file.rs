//! Looking at a file on which a library in this process holds `fcntl` locks.
//!
//! Closing any descriptor of that file would end those locks. So each file is opened once, and stays open until it has
//! been deleted.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::byte_locks::{ByteLocks, LockKind};

/// By device and inode.
static OPEN: Mutex<BTreeMap<(u64, u64), Arc<WatchedFile>>> = Mutex::new(BTreeMap::new());

pub struct WatchedFile(ByteLocks);

impl WatchedFile {
    /// `None` if the file at `path` is no longer the one with this device and inode.
    pub fn of(path: &Path, identity: (u64, u64)) -> Option<Arc<Self>> {
        let mut open = OPEN.lock();
        if let Some(known) = open.get(&identity) {
            return Some(Arc::clone(known));
        }
        open.retain(|_, file| !file.is_deleted());
        let file = Arc::new(Self(ByteLocks::of(File::open(path).ok()?)));
        if !file.0.file().metadata().is_ok_and(|found| (found.dev(), found.ino()) == identity) {
            // Another file has just taken its place, and that must not be closed either.
            std::mem::forget(file);
            return None;
        }
        open.insert(identity, Arc::clone(&file));
        Some(file)
    }

    fn is_deleted(&self) -> bool {
        self.0.file().metadata().is_ok_and(|file| file.nlink() == 0)
    }

    pub fn first_bytes<const N: usize>(&self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.0.file().read_exact_at(&mut bytes, 0)?;
        Ok(bytes)
    }

    /// Whether any process has a lock on this byte, this one included.
    pub fn is_locked_at(&self, offset: i64) -> io::Result<bool> {
        Ok(self.0.in_the_way(&(offset..=offset), Some(LockKind::Exclusive))?.is_some())
    }
}
