//! A copy of a store in this process's memory. It needs no disk that can be written, and leaves nothing behind.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::Sqlite;
use super::connection::{FileAccess, SqliteConnection, translate};
use super::files::beside;
use crate::model::{Kind, Result};
use crate::store::driver::{Connection, Engine};
use crate::store::random;

pub struct MemoryCopy {
    address: String,
    original: PathBuf,
    copied: [Option<(u64, SystemTime)>; 2],
    /// The copy lasts for as long as one connection to it is open.
    _keeper: Mutex<rusqlite::Connection>,
}

/// The sizes and times of a store's file and its write-ahead log. Reading makes an empty log, which does not count.
fn stamps(store: &Path) -> [Option<(u64, SystemTime)>; 2] {
    [store.to_owned(), beside(store, "-wal")].map(|file| {
        let metadata = fs::metadata(file).ok().filter(|metadata| metadata.len() > 0)?;
        Some((metadata.len(), metadata.modified().ok()?))
    })
}

impl MemoryCopy {
    pub fn of(store: &Path) -> Result<Self> {
        let address = format!("file:/crumbfs-{:016x}?vfs=memdb", random()?);
        let keeper = rusqlite::Connection::open(&address).map_err(translate)?;
        let source = Sqlite::open(store)?.connection()?;
        source.raw.execute("VACUUM INTO ?1", [&address]).map_err(translate)?;
        drop(source);
        Ok(Self { address, original: store.to_owned(), copied: stamps(store), _keeper: Mutex::new(keeper) })
    }
}

impl Engine for MemoryCopy {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        let raw = rusqlite::Connection::open(&self.address).map_err(translate)?;
        raw.pragma_update(None, "temp_store", "MEMORY").map_err(translate)?;
        Ok(Box::new(SqliteConnection::new(raw, &self.original, FileAccess::Alone)))
    }

    fn check_present(&self) -> Result<()> {
        if stamps(&self.original) == self.copied {
            return Ok(());
        }
        let cause =
            format!("the store at {} has changed since it was copied for reading", self.original.display());
        Err(Kind::Unavailable.because(cause, "run this again"))
    }

    fn is_shared(&self) -> bool {
        false
    }
}
