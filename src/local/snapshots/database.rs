//! The SQLite file of snapshots. It has a rollback journal and no write-ahead log, so that a sandbox which cannot
//! write beside it can still read it.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, Params, Row, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, text};

const TABLES: &str = include_str!("tables.sql");
const FORMAT: i64 = 1;
const PATIENCE: Duration = Duration::from_secs(3);
const SETTINGS: &str =
    "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON";
/// The `until` of a version that the work tree still has.
pub(super) const CURRENT: i64 = i64::MAX;

pub struct Snapshots(Connection);

impl Snapshots {
    pub(super) fn open(file: &Path) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(file, flags).map_err(failure)?;
        connection.busy_timeout(PATIENCE).map_err(failure)?;
        connection.execute_batch(SETTINGS).map_err(failure)?;
        Self(connection).with_tables()
    }

    pub fn none() -> Result<Self> {
        Self(Connection::open_in_memory().map_err(failure)?).with_tables()
    }

    fn with_tables(self) -> Result<Self> {
        if self.format()? == 0 {
            // The file then shrinks when snapshots are deleted.
            self.0.execute_batch("PRAGMA auto_vacuum = FULL").map_err(failure)?;
            self.change(|| {
                if self.format()? == 0 { self.0.execute_batch(TABLES).map_err(failure) } else { Ok(()) }
            })?;
        }
        if self.format()? != FORMAT {
            return Err(Kind::Outdated.because("a later release took the snapshots", "upgrade crumbfs"));
        }
        Ok(self)
    }

    fn format(&self) -> Result<i64> {
        self.0.pragma_query_value(None, "user_version", |row| row.get(0)).map_err(failure)
    }

    pub fn check(&self) -> Result<()> {
        let verdict: Option<String> = self.one("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        match verdict.filter(|verdict| verdict != "ok") {
            Some(fault) => Err(damaged(text::one_line(&fault))),
            None => Ok(()),
        }
    }

    /// Runs `work` as one transaction.
    pub fn change<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(&self.0, TransactionBehavior::Immediate).map_err(failure)?;
        let value = work()?;
        transaction.commit().map_err(failure)?;
        Ok(value)
    }

    /// Returns the number of rows that it changed.
    pub(super) fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.0.prepare_cached(sql).and_then(|mut statement| statement.execute(params)).map_err(failure)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let mut statement = self.0.prepare_cached(sql).map_err(failure)?;
        statement.query_map(params, read).and_then(Iterator::collect).map_err(failure)
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    pub(super) fn last_inserted(&self) -> i64 {
        self.0.last_insert_rowid()
    }
}

pub(super) fn to_json(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}

pub(super) fn json_in<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    let json: String = row.get(column)?;
    serde_json::from_str(&json).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

pub(super) fn to_list(paths: &[WorkPath]) -> Vec<u8> {
    Vec::from_iter(paths.iter().map(|path| path.0.as_slice())).join(&0)
}

pub(super) fn paths_in(row: &Row, column: &str) -> rusqlite::Result<Vec<WorkPath>> {
    let list: Vec<u8> = row.get(column)?;
    let paths = list.split(|byte| *byte == 0).filter(|path| !path.is_empty());
    Ok(paths.map(|path| WorkPath(path.to_vec())).collect())
}

fn failure(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            Kind::Locked.because("another process is using the snapshots", "try again")
        }
        Some(ErrorCode::DiskFull) => Kind::NoSpace.because("the disk is full", "free some space"),
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            Kind::StoreReadOnly.because(
                "the snapshots cannot be written from here",
                "run this outside any sandbox, as their owner",
            )
        }
        Some(ErrorCode::SystemIoFailure) => {
            Kind::Unavailable.because(format!("the snapshots' file failed: {error}"), "check its disk")
        }
        _ => damaged(error),
    }
}

fn damaged(fault: impl std::fmt::Display) -> Error {
    Kind::Unavailable.because(
        format!("the snapshots are damaged: {fault}"),
        "to erase them and start afresh, run `crumbfs config snapshots off`, and then the same with `on`",
    )
}
