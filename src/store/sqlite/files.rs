//! A store's three files: the database, its write-ahead log, and that log's index. Any of them can be deleted or
//! replaced while it is in use, and SQLite would not notice.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use crate::model::{Kind, Result};
use crate::platform::files::{self, Lock};
use crate::platform::{FileIdentity, file_identity};
use crate::store::driver::TIMEOUT;

/// An extended attribute on the write-ahead log. It holds the [`unique_id`] of the log and that of its store.
const WAL_OWNER: &str = "user.crumbfs.owner";
pub const REPLACED_WAL: &str = "-wal.replaced";

/// An empty file, as `mktemp` leaves, does not count as a store. One may be created in its place.
pub fn exists(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(metadata) => metadata.len() > 0 || !metadata.is_file(),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}

/// Distinguishes a file from a copy of it, and from a later file that reuses its inode number.
fn unique_id(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    let created = metadata.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!("{}@{}", file_identity(path).ok()?.1, created.unwrap_or_default().as_nanos()))
}

/// SQLite would replay the write-ahead log of a replaced store into the new one, and corrupt it. A log that
/// was copied along with its store is kept: the copy has a new id, so its attribute no longer names it.
pub fn set_aside_foreign_wal(path: &Path) -> std::io::Result<()> {
    let wal = beside(path, "-wal");
    let is_foreign = || {
        let owner = files::attribute(&wal, WAL_OWNER)?;
        let (log, store) = owner.split_once(' ')?;
        Some(log == unique_id(&wal)? && store != unique_id(path)?)
    };
    if is_foreign() != Some(true) {
        return Ok(());
    }
    let _lock = Lock::wait_for(path.parent().unwrap_or(path))?;
    if is_foreign() == Some(true) {
        let _ = fs::remove_file(beside(path, "-shm"));
        fs::rename(&wal, beside(path, REPLACED_WAL))?;
    }
    Ok(())
}

pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Where there are no extended attributes, a replaced store goes unnoticed.
pub fn mark_wal(path: &Path) {
    let wal = beside(path, "-wal");
    if let Some((log, store)) = unique_id(&wal).zip(unique_id(path)) {
        files::set_attribute(&wal, WAL_OWNER, &format!("{log} {store}"));
    }
}

/// The write-ahead log and its index, as they were at one time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LogFiles([Option<FileIdentity>; 2]);

impl LogFiles {
    pub fn of(path: &Path) -> Self {
        Self(["-wal", "-shm"].map(|suffix| file_identity(&beside(path, suffix)).ok()))
    }

    #[cfg(feature = "mount")]
    pub fn index(self) -> Option<FileIdentity> {
        let Self([_, index]) = self;
        index
    }

    /// Whether either file has been made anew since, and not only deleted.
    pub fn were_replaced(self, path: &Path) -> bool {
        Self::of(path).0.iter().zip(self.0).any(|(now, then)| now.is_some() && *now != then)
    }
}

/// Waits for any process that still uses a log which has been deleted. A new log beside it would corrupt the store.
pub fn wait_for_users_of_deleted_log(path: &Path) -> Result<()> {
    // Each connection locks these bytes for as long as it is open. This process has no such lock to lose where there
    // is no log.
    let user = || files::lock_holder(path, 0x4000_0002, 510);
    let deadline = Instant::now() + TIMEOUT;
    while let Some(process) = LogFiles::of(path).0.contains(&None).then(user).flatten() {
        if Instant::now() > deadline {
            return Err(Kind::Locked.because(
                format!("the write-ahead log of {} was deleted, and {process} still uses it", path.display()),
                "let that process end, or stop it with SIGTERM, so that it moves the log into the store",
            ));
        }
        std::thread::sleep(TIMEOUT / 2000);
    }
    Ok(())
}

/// Differs once anyone has begun to write a store that had no log.
#[derive(PartialEq, Eq)]
pub struct QuietStore(Option<(u64, SystemTime)>, bool);

impl QuietStore {
    pub fn of(path: &Path) -> Self {
        let file = fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?)));
        Self(file.ok(), beside(path, "-wal").exists())
    }
}
