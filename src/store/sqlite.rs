//! The SQLite engine: one file in WAL mode, synced at every commit.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::{ErrorCode, OpenFlags};
use rustix::fs::XattrFlags;

use super::driver::{Connection, Durability, Engine, Param, Row, TIMEOUT, damaged, locked, params};
use super::schema;
use crate::model::{Error, Kind, Result};

/// "CRMB", in the file's header.
const APPLICATION_ID: i64 = 0x4352_4d42;
/// A write-ahead log grows past this size only when readers keep it from restarting. A writer then waits for
/// them.
const WAL_BYTES: u64 = 8 << 20;
/// An extended attribute on the write-ahead log. It holds the [`unique_id`] of the log and that of its store.
const WAL_OWNER: &str = "user.crumbfs.owner";

pub struct Sqlite {
    path: PathBuf,
    identity: (u64, u64),
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        if !exists(path) {
            let cause = format!("there is no store at {}", path.display());
            return Err(Kind::NotFound.because(cause, "make one with `crumbfs mount` or `crumbfs init`"));
        }
        let failed = |error| Error::io(format_args!("open {}", path.display()), &error);
        let path = path.canonicalize().map_err(failed)?;
        let identity = identity(&path).map_err(failed)?;
        set_aside_foreign_wal(&path).map_err(failed)?;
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
        Ok(Self { path, identity })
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
        let lock = File::open(folder).map_err(failed)?;
        lock.lock().map_err(failed)?;
        if exists(&path) {
            return Ok(false);
        }
        let draft = tempfile::Builder::new().prefix(".crumbfs-").tempfile_in(folder).map_err(failed)?;
        let connection = SqliteConnection::new(
            rusqlite::Connection::open(draft.path()).map_err(translate)?,
            PathBuf::new(),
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
            let _ = File::open(made).and_then(|folder| folder.sync_all());
        }
        Ok(true)
    }

    /// Copies one snapshot into a new, empty file while writers carry on.
    pub fn copy_into(&self, target: &Path) -> Result<()> {
        let target_name = target.as_os_str().as_bytes();
        self.connection()?.raw.execute("VACUUM INTO CAST(?1 AS TEXT)", [target_name]).map_err(translate)?;
        let copy = rusqlite::Connection::open(target).map_err(translate)?;
        copy.execute_batch("PRAGMA journal_mode = WAL").map_err(translate)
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
            File::options().write(true).create_new(true).mode(0o600).open(&partial).map_err(|error| {
                match error.kind() {
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => read_only(),
                    _ => failed(error),
                }
            })?;
        self.copy_into(&partial).inspect_err(|_| remove_partial())?;
        file.sync_all()
            .and_then(|()| fs::rename(&partial, &backup))
            .and_then(|()| File::open(folder)?.sync_all())
            .map_err(failed)?;
        Ok(backup)
    }

    fn connection(&self) -> Result<SqliteConnection> {
        self.check_present()?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let configure = |raw: rusqlite::Connection| {
            raw.busy_timeout(TIMEOUT)?;
            raw.set_prepared_statement_cache_capacity(96);
            raw.execute_batch(&format!(
                "PRAGMA synchronous = FULL; PRAGMA cache_size = -1024; PRAGMA journal_size_limit = {WAL_BYTES}"
            ))?;
            Ok(raw)
        };
        let wal = beside(&self.path, "-wal");
        let raw = match rusqlite::Connection::open_with_flags(&self.path, flags)
            .and_then(configure)
            .map_err(translate)
        {
            // On a read-only disk no log can be made. With none there, the file alone is the whole store.
            Err(error) if error.kind == Kind::StoreReadOnly && !wal.exists() => open_immutable(&self.path)?,
            other => other?,
        };
        if let (Ok(()), Some(log), Some(store)) =
            (self.check_present(), unique_id(&wal), unique_id(&self.path))
        {
            // Where there are no extended attributes, a replaced store goes unnoticed.
            let _ = rustix::fs::setxattr(
                &wal,
                WAL_OWNER,
                format!("{log} {store}").as_bytes(),
                XattrFlags::empty(),
            );
        }
        Ok(SqliteConnection::new(raw, wal))
    }
}

impl Engine for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.connection()?))
    }

    fn check_present(&self) -> Result<()> {
        if identity(&self.path).is_ok_and(|identity| identity == self.identity) {
            return Ok(());
        }
        let cause = format!("the store at {} was deleted or replaced", self.path.display());
        Err(Kind::Unavailable.because(cause, "run `crumbfs mount` again"))
    }

    fn is_shared(&self) -> bool {
        false
    }
}

/// An empty file, as `mktemp` leaves, does not count as a store. One may be created in its place.
fn exists(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(metadata) => metadata.len() > 0 || !metadata.is_file(),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}

fn identity(path: &Path) -> std::io::Result<(u64, u64)> {
    fs::metadata(path).map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Distinguishes a file from a copy of it, and from a later file that reuses its inode number.
fn unique_id(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    let created = metadata.created().ok().and_then(|at| at.duration_since(std::time::UNIX_EPOCH).ok());
    Some(format!("{}@{}", metadata.ino(), created.unwrap_or_default().as_nanos()))
}

/// SQLite would replay the write-ahead log of a replaced store into the new one, and corrupt it. A log that
/// was copied along with its store is kept: the copy has a new id, so its attribute no longer names it.
fn set_aside_foreign_wal(path: &Path) -> std::io::Result<()> {
    let wal = beside(path, "-wal");
    let is_foreign = || {
        let mut owner = [0; 128];
        let length = rustix::fs::getxattr(&wal, WAL_OWNER, &mut owner).ok()?;
        let (log, store) = str::from_utf8(&owner[..length]).ok()?.split_once(' ')?;
        Some(log == unique_id(&wal)? && store != unique_id(path)?)
    };
    if is_foreign() != Some(true) {
        return Ok(());
    }
    let folder_lock = File::open(path.parent().unwrap_or(path))?;
    folder_lock.lock()?;
    if is_foreign() == Some(true) {
        let _ = fs::remove_file(beside(path, "-shm"));
        fs::rename(&wal, beside(path, "-wal.replaced"))?;
    }
    Ok(())
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn open_immutable(path: &Path) -> Result<rusqlite::Connection> {
    let escaped: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    rusqlite::Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags).map_err(|_| {
        Kind::Unavailable
            .because(format!("cannot open {}", path.display()), "check that it is a file that you may read")
    })
}

struct SqliteConnection {
    raw: rusqlite::Connection,
    wal: PathBuf,
    durability: Cell<Durability>,
    commits: Cell<u32>,
}

impl SqliteConnection {
    fn new(raw: rusqlite::Connection, wal: PathBuf) -> Self {
        Self { raw, wal, durability: Cell::new(Durability::Synced), commits: Cell::new(0) }
    }

    fn prepare(&self, sql: &str, params: &[Param]) -> rusqlite::Result<rusqlite::CachedStatement<'_>> {
        let mut statement = self.raw.prepare_cached(sql)?;
        for (param, index) in params.iter().zip(1..) {
            match param {
                Param::Int(value) => statement.raw_bind_parameter(index, value),
                Param::Text(value) => statement.raw_bind_parameter(index, value),
                Param::Blob(value) => statement.raw_bind_parameter(index, value),
            }?;
        }
        Ok(statement)
    }

    /// Moves the whole write-ahead log into the database file. Returns `false` if readers prevented that.
    fn checkpoint(&self, mode: &str, timeout: Duration) -> Result<bool> {
        self.raw.busy_timeout(timeout).map_err(translate)?;
        let busy = (self as &dyn Connection).number(&format!("PRAGMA wal_checkpoint({mode})"), params![])?;
        Ok(busy == 0)
    }
}

impl Connection for SqliteConnection {
    fn begin_read(&self) -> Result<()> {
        self.control("BEGIN")
    }

    fn begin_write(&self, durability: Durability, deadline: Instant) -> Result<()> {
        if durability != self.durability.get() {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.raw.pragma_update(None, "synchronous", level).map_err(translate)?;
            self.durability.set(durability);
        }
        // SQLite's own wait backs off to 100 ms between tries, so a busy mount would starve this writer. Poll
        // quickly instead.
        self.raw.busy_timeout(Duration::ZERO).map_err(translate)?;
        loop {
            match self.control("BEGIN IMMEDIATE") {
                Err(error) if error.kind == Kind::Locked && Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_micros(fastrand::u64(100..1500)));
                }
                other => return other,
            }
        }
    }

    fn count(&self, sql: &str, params: &[Param]) -> Result<u64> {
        self.prepare(sql, params)
            .and_then(|mut statement| statement.raw_execute())
            .map(|rows| rows as u64)
            .map_err(translate)
    }

    fn query(&self, sql: &str, params: &[Param], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let mut statement = self.prepare(sql, params).map_err(translate)?;
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next().map_err(translate)? {
            each(row)?;
        }
        Ok(())
    }

    fn control(&self, sql: &str) -> Result<()> {
        self.execute(sql, params![])
    }

    fn change_schema(&self, statements: &str) -> Result<()> {
        self.raw.execute_batch(statements).map_err(translate)
    }

    fn tidy(&self) {
        self.commits.set(self.commits.get().wrapping_add(1));
        if self.commits.get().is_multiple_of(64)
            && fs::metadata(&self.wal).is_ok_and(|wal| wal.len() > WAL_BYTES)
        {
            let _ = self.checkpoint("RESTART", Duration::from_millis(250));
        }
    }

    fn integrity_errors(&self) -> Result<Vec<String>> {
        let found =
            (self as &dyn Connection).all("PRAGMA integrity_check(10)", params![], |row| row.string(0))?;
        Ok(found.into_iter().filter(|line| line != "ok").collect())
    }

    fn compact(&self) -> Result<()> {
        self.control("VACUUM")?;
        if self.checkpoint("TRUNCATE", TIMEOUT)? {
            return Ok(());
        }
        Err(Kind::Locked
            .because("a reader keeps old pages in the write-ahead log", "end it, then run this again"))
    }
}

impl Row for rusqlite::Row<'_> {
    fn maybe_int(&self, column: usize) -> Result<Option<i64>> {
        self.get_ref(column).map_err(translate)?.as_i64_or_null().map_err(damaged)
    }

    fn maybe_text(&self, column: usize) -> Result<Option<&str>> {
        self.get_ref(column).map_err(translate)?.as_str_or_null().map_err(damaged)
    }

    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>> {
        self.get_ref(column).map_err(translate)?.as_blob_or_null().map_err(damaged)
    }
}

fn translate(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => locked(),
        Some(ErrorCode::DiskFull) => {
            Kind::NoSpace.because("the store's disk is full", "free some space and save again")
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => read_only(),
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        _ => Kind::Unavailable
            .because(format!("the store failed: {error}"), "check its disk, and run `crumbfs doctor`"),
    }
}

fn read_only() -> Error {
    Kind::StoreReadOnly.because(
        "the store cannot be written from here, as in a sandbox that protects .git",
        "run this outside the sandbox, or check the store's permissions. Once `crumbfs mount` has run outside \
        it, the CLI's everyday commands write through the mount",
    )
}
