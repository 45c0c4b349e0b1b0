//! The SQLite engine: one file in WAL mode, synced at every commit.

mod connection;
mod files;
mod memory_copy;
pub mod rescue;
#[cfg(feature = "mount")]
mod wal_index;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rusqlite::OpenFlags;
use rusqlite::config::DbConfig;

use self::connection::{FileAccess, SqliteConnection, WAL_BYTES, read_only, translate};
use self::files::{LogFiles, QuietStore, REPLACED_WAL, beside, exists};
pub use self::memory_copy::MemoryCopy;
use super::driver::{Connection, Engine, TIMEOUT};
use super::schema;
use crate::model::{Error, Kind, Result};
use crate::platform::files::{Lock, private, sync_folder};
use crate::platform::{FileIdentity, KeptFile, MOUNTS_BY_DEFAULT, file_identity, paths};

/// "CRMB", in the file's header.
const APPLICATION_ID: i64 = 0x4352_4d42;

pub struct Sqlite {
    path: PathBuf,
    identity: FileIdentity,
    file: KeptFile,
    log: Mutex<Weak<LogFiles>>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        if !exists(path) {
            let cause = format!("there is no store at {}", path.display());
            let by_mounting = if MOUNTS_BY_DEFAULT { "`crumbfs mount` or " } else { "" };
            return Err(Kind::NotFound.because(
                cause,
                format!("run `crumbfs setup`, or make only the store with {by_mounting}`crumbfs init`"),
            ));
        }
        let failed = |error| Error::io(format_args!("open {}", path.display()), &error);
        let path = paths::canonical(path).map_err(failed)?;
        let identity = file_identity(&path).map_err(failed)?;
        files::set_aside_foreign_wal(&path).map_err(failed)?;
        files::wait_for_users_of_deleted_log(&path)?;
        // An immutable connection takes no lock and makes no file, so another program's database stays
        // untouched.
        let header =
            open_immutable(&path)?.query_row("PRAGMA application_id", [], |row| row.get::<_, i64>(0));
        // A checkpoint in another process can make the file look torn to a reader that takes no lock.
        let is_in_use = || header.is_err() && beside(&path, "-wal").exists();
        if header.as_ref().ok() != Some(&APPLICATION_ID) && !is_in_use() {
            let cause = format!("{} is not a crumbfs store, or is damaged", path.display());
            return Err(
                Kind::Invalid.because(cause, "name another file with --db, or put a backup in its place")
            );
        }
        let file = KeptFile::open(&path).map_err(failed)?;
        Ok(Self { path, identity, file, log: Mutex::default() })
    }

    /// Makes a store unless one is there. It appears whole or not at all. Returns whether it made one.
    pub fn create(path: &Path) -> Result<bool> {
        if exists(path) {
            return Ok(false);
        }
        let failed = |error| Error::io(format_args!("create {}", path.display()), &error);
        let path = std::path::absolute(path).map_err(failed)?;
        let folder = path.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder).map_err(failed)?;
        let _lock = Lock::wait_for(folder).map_err(failed)?;
        if exists(&path) {
            return Ok(false);
        }
        let draft = tempfile::Builder::new().prefix(".crumbfs-").tempfile_in(folder).map_err(failed)?;
        let connection = SqliteConnection::new(
            rusqlite::Connection::open(draft.path()).map_err(translate)?,
            draft.path(),
            FileAccess::Alone,
        );
        let setup = format!(
            "PRAGMA page_size = 2048; PRAGMA application_id = {APPLICATION_ID}; BEGIN; {}",
            schema::TABLES
        );
        connection.raw.execute_batch(&setup).map_err(translate)?;
        schema::initialize(&connection)?;
        connection.raw.execute_batch("COMMIT; PRAGMA journal_mode = WAL").map_err(translate)?;
        drop(connection);
        // The log of a deleted store would be replayed into this one.
        for leftover in ["-wal", "-shm"] {
            let _ = fs::remove_file(beside(&path, leftover));
        }
        draft.persist(&path).map_err(|error| failed(error.error))?.sync_all().map_err(failed)?;
        for made in folder.ancestors().take(2) {
            let _ = sync_folder(made);
        }
        Ok(true)
    }

    /// Where the log of a replaced store is put.
    pub fn replaced_log_path(store: &Path) -> PathBuf {
        beside(store, REPLACED_WAL)
    }

    pub fn backup_path(store: &Path, format: u32) -> PathBuf {
        beside(store, &format!(".format-{format}.bak"))
    }

    /// Copies the store before an upgrade. The caller holds the write lock, so the unfinished copy can have a
    /// fixed name, and one that a killed upgrade left is replaced.
    pub fn back_up(&self, format: u32) -> Result<PathBuf> {
        let backup = Self::backup_path(&self.path, format);
        let (partial, folder) = (beside(&backup, ".partial"), backup.parent().unwrap_or(Path::new("/")));
        let failed = |error| Error::io(format_args!("write {}", backup.display()), &error);
        let remove_partial = || {
            for suffix in ["", "-journal", "-wal", "-shm"] {
                let _ = fs::remove_file(beside(&partial, suffix));
            }
        };
        remove_partial();
        let file =
            private().write(true).create_new(true).open(&partial).map_err(|error| match error.kind() {
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => read_only(),
                _ => failed(error),
            })?;
        self.connection()?.copy_into(&partial).inspect_err(|_| remove_partial())?;
        file.sync_all()
            .and_then(|()| fs::rename(&partial, &backup))
            .and_then(|()| sync_folder(folder))
            .map_err(failed)?;
        Ok(backup)
    }

    fn connection(&self) -> Result<SqliteConnection> {
        self.check_present()?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let configure = |raw: rusqlite::Connection| {
            raw.busy_timeout(TIMEOUT)?;
            raw.set_prepared_statement_cache_capacity(128);
            // Otherwise some statements are compiled again for each value of a parameter.
            raw.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
            // On macOS only `fullfsync` empties the drive's own cache. Elsewhere it does nothing.
            raw.execute_batch(&format!(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON;
                 PRAGMA cache_size = -1024; PRAGMA journal_size_limit = {WAL_BYTES}"
            ))?;
            Ok(raw)
        };
        let quiet = QuietStore::of(&self.path);
        let raw = match rusqlite::Connection::open_with_flags(&self.path, flags)
            .and_then(configure)
            .map_err(translate)
        {
            // On a read-only disk no log can be made. With none there, the file alone is the whole store.
            Err(error) if error.kind == Kind::StoreReadOnly && !beside(&self.path, "-wal").exists() => {
                return Ok(SqliteConnection::new(
                    open_immutable(&self.path)?,
                    &self.path,
                    FileAccess::Immutable(quiet),
                ));
            }
            other => other?,
        };
        self.check_present()?;
        files::mark_wal(&self.path);
        let mut known = self.log.lock();
        let log = known.upgrade().unwrap_or_else(|| Arc::new(LogFiles::of(&self.path)));
        *known = Arc::downgrade(&log);
        Ok(SqliteConnection::new(raw, &self.path, FileAccess::ThroughLog(log)))
    }

    fn has_own_file(&self) -> bool {
        file_identity(&self.path).is_ok_and(|identity| identity == self.identity)
    }

    /// The index that this process's connections use.
    #[cfg(feature = "mount")]
    fn wal_index(&self) -> Option<wal_index::WalIndex> {
        let log = self.log.lock().upgrade()?;
        let identity = log.index()?;
        wal_index::WalIndex::of(&beside(&self.path, "-shm"), identity)
    }

    /// The log that this process's connections use, if it is no longer on the disk.
    fn lost_log(&self) -> Option<LogFiles> {
        let log = self.log.lock().upgrade()?;
        // The last connection may have closed just now.
        (*log != LogFiles::of(&self.path) && Arc::strong_count(&log) > 1).then_some(*log)
    }
}

impl Engine for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.connection()?))
    }

    fn check_present(&self) -> Result<()> {
        let lost = match self.has_own_file() {
            true if self.lost_log().is_none() => return Ok(()),
            true => "the write-ahead log of the store",
            false => "the store",
        };
        let cause = format!("{lost} at {} was deleted or replaced", self.path.display());
        let fix = if MOUNTS_BY_DEFAULT { "run `crumbfs mount` again" } else { "start this program again" };
        Err(Kind::Unavailable.because(cause, fix))
    }

    fn can_be_made_whole(&self) -> bool {
        match self.has_own_file() {
            true => self.lost_log().is_some_and(|log| !log.were_replaced(&self.path)),
            // It was moved along with its log.
            false => self.file.has_a_name() && !beside(&self.path, "-wal").exists(),
        }
    }

    #[cfg(feature = "mount")]
    fn mark(&self) -> Option<super::driver::StoreMark> {
        self.wal_index()?.mark()
    }

    #[cfg(feature = "mount")]
    fn is_write_lock_free(&self) -> bool {
        self.wal_index().is_some_and(|index| index.is_write_lock_free())
    }

    fn is_shared(&self) -> bool {
        false
    }

    fn file_beside(&self, suffix: &str) -> Option<PathBuf> {
        Some(beside(&self.path, &format!("-{suffix}")))
    }
}

fn open_immutable(path: &Path) -> Result<rusqlite::Connection> {
    let escaped: String =
        path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    rusqlite::Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).map_err(|_| {
        Kind::Unavailable
            .because(format!("cannot open {}", path.display()), "check that it is a file that you may read")
    })
}
