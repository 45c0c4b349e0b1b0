//! One connection to the file, as the store's driver.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::ErrorCode;

use super::files::{LogFiles, QuietStore, beside};
use crate::model::{Error, Kind, Result};
use crate::platform::MOUNTS_BY_DEFAULT;
use crate::store::driver::{Connection, Durability, Param, Row, TIMEOUT, damaged, locked, params};

/// A write-ahead log grows past this size only when readers keep it from restarting. A writer then waits for
/// them.
pub const WAL_BYTES: u64 = 8 << 20;

/// How a connection learns of others' writes.
pub enum FileAccess {
    /// Through the write-ahead log. The `Arc` counts the open connections, because SQLite deletes the log
    /// when the last one closes.
    ThroughLog(#[allow(dead_code, reason = "only its count is read")] Arc<LogFiles>),
    /// It does not. It is good only while the store stays as it was.
    Immutable(QuietStore),
    /// Nobody else knows of the file.
    Alone,
}

pub struct SqliteConnection {
    /// It is dropped before `raw` closes.
    access: FileAccess,
    pub raw: rusqlite::Connection,
    path: PathBuf,
    durability: Cell<Durability>,
    commits: Cell<u32>,
}

impl SqliteConnection {
    pub fn new(raw: rusqlite::Connection, path: &Path, access: FileAccess) -> Self {
        Self {
            access,
            raw,
            path: path.to_owned(),
            durability: Cell::new(Durability::Synced),
            commits: Cell::new(0),
        }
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

    fn check_current(&self) -> Result<()> {
        if !self.is_broken() {
            return Ok(());
        }
        Err(Kind::Locked.because(
            "the store is read-only here, and was changed from outside during this read",
            "try again",
        ))
    }

    /// Moves the whole write-ahead log into the database file. Returns `false` if readers prevented that.
    fn checkpoint(&self, mode: &str) -> Result<bool> {
        let busy = (self as &dyn Connection).number(&format!("PRAGMA wal_checkpoint({mode})"), params![])?;
        Ok(busy == 0)
    }

    fn try_emptying_log(&self) -> Result<()> {
        if self.checkpoint("TRUNCATE")? {
            return Ok(());
        }
        Err(Kind::Locked
            .because("a reader keeps old pages in the write-ahead log", "end it, then run this again"))
    }
}

/// Repeats a step for as long as others' use of the store defeats it.
fn insist(step: impl Fn() -> Result<()>) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(12);
    loop {
        match step() {
            Err(error) if error.kind == Kind::Locked && Instant::now() < deadline => {
                std::thread::sleep(Duration::from_millis(50));
            }
            result => return result,
        }
    }
}

/// SQLite's own wait backs off to 100 ms between tries, so a busy mount would starve whoever waits with it.
fn pause_briefly() {
    std::thread::sleep(Duration::from_micros(fastrand::u64(100..1500)));
}

impl Connection for SqliteConnection {
    fn begin_read(&self) -> Result<()> {
        self.check_current().and_then(|()| self.control("BEGIN"))
    }

    fn end_read(&self) -> Result<()> {
        self.roll_back("ROLLBACK").and(self.check_current())
    }

    fn is_broken(&self) -> bool {
        matches!(&self.access, FileAccess::Immutable(then) if *then != QuietStore::of(&self.path))
    }

    fn begin_write(&self, durability: Durability, deadline: Instant) -> Result<()> {
        self.check_current()?;
        if durability != self.durability.get() {
            let level = if durability == Durability::Synced { "FULL" } else { "NORMAL" };
            self.raw.pragma_update(None, "synchronous", level).map_err(translate)?;
            self.durability.set(durability);
        }
        self.raw.busy_timeout(Duration::ZERO).map_err(translate)?;
        loop {
            match self.control("BEGIN IMMEDIATE") {
                Err(error) if error.kind == Kind::Locked && Instant::now() < deadline => pause_briefly(),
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

    fn create_gram_index(&self) -> Result<()> {
        self.change_schema(
            "CREATE VIRTUAL TABLE search_grams USING fts5(grams, content = '', contentless_delete = 1, detail = none, tokenize = ascii)",
        )
    }

    fn has_all_grams(&self) -> &'static str {
        "search_grams MATCH ?1"
    }

    fn empty_gram_index(&self) -> Result<()> {
        self.control("INSERT INTO search_grams (search_grams) VALUES ('delete-all')")
    }

    fn tidy(&self) {
        self.commits.set(self.commits.get().wrapping_add(1));
        if self.commits.get().is_multiple_of(64)
            && fs::metadata(beside(&self.path, "-wal")).is_ok_and(|wal| wal.len() > WAL_BYTES)
        {
            let _ = self.raw.busy_timeout(Duration::from_millis(250));
            let _ = self.checkpoint("RESTART");
        }
    }

    fn integrity_errors(&self) -> Result<Vec<String>> {
        let found =
            (self as &dyn Connection).all("PRAGMA integrity_check(10)", params![], |row| row.string(0))?;
        Ok(found.into_iter().filter(|line| line != "ok").collect())
    }

    fn compact(&mut self) -> Result<()> {
        // A checkpoint keeps writers out while it waits for readers. So each try gives up within about a second, long
        // before a save would.
        let poll_again = |polls: i32| {
            pause_briefly();
            polls < 1000
        };
        self.raw.busy_handler(Some(poll_again)).map_err(translate)?;
        let rewritten = insist(|| self.control("VACUUM")).and_then(|()| insist(|| self.try_emptying_log()));
        rewritten.map_err(|error| Error {
            cause: format!("what was erased is still in the store's files: {}", error.cause),
            fix: format!("{}; the same command then finishes the job", error.fix),
            ..error
        })
    }

    fn copy_into(&self, target: &Path) -> Result<()> {
        self.raw
            .execute("VACUUM INTO CAST(?1 AS TEXT)", [target.as_os_str().as_encoded_bytes()])
            .map_err(translate)?;
        let copy = rusqlite::Connection::open(target).map_err(translate)?;
        copy.execute_batch("PRAGMA journal_mode = WAL").map_err(translate)
    }

    fn empty_log(&self) -> Result<()> {
        self.raw.busy_timeout(TIMEOUT).map_err(translate)?;
        self.try_emptying_log()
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

pub fn translate(error: rusqlite::Error) -> Error {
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

pub fn read_only() -> Error {
    let way_out = match MOUNTS_BY_DEFAULT {
        true => {
            "Once `crumbfs mount` has run outside it, the CLI's everyday commands write through the mount"
        }
        false => "An agent in one can use the MCP tools, which `crumbfs setup HOST --mcp` registers",
    };
    Kind::StoreReadOnly.because(
        "the store cannot be written from here, as in a sandbox that protects .git",
        format!("run this outside the sandbox, or check the store's permissions. {way_out}"),
    )
}
