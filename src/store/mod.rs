//! The store: a log of changes, its fold, and a little local state. All SQL lives here.
//!
//! [`Store::read`] runs a closure on one snapshot and [`Store::write`] runs one in a transaction. A
//! closure has no effect outside its transaction, so concurrent writes can share one disk sync.

mod actor;
mod clock;
mod driver;
mod erase;
mod index;
mod leases;
mod location;
mod log;
mod postgres;
mod problems;
mod read_cache;
mod replay;
mod schema;
mod scratch;
mod server;
mod sqlite;
mod tx;
mod values;
mod whole_file;
mod writer;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;

pub use self::actor::{Actor, Checkout};
pub use self::clock::Clock;
use self::driver::{Connection, Durability, Engine};
pub use self::index::Stage;
pub use self::location::Location;
use self::postgres::Postgres;
pub use self::problems::{Outcome, Problem};
use self::sqlite::Sqlite;
pub use self::tx::{Reader, Tx, Version};
pub use self::whole_file::{Existing, write_whole};
use self::writer::Writer;
use crate::model::{Error, Kind, Result};

/// How long a call waits for a locked or unreachable store.
const TIMEOUT: Duration = Duration::from_secs(4);
/// Connections kept for the next read. Each holds a page cache.
const IDLE_READERS: usize = 4;

pub struct Store {
    engine: Box<dyn Engine>,
    location: Location,
    clock: Clock,
    readers: Mutex<Vec<Box<dyn Connection>>>,
    writer: Writer,
    /// Problems that could not be recorded, because the store itself was the trouble.
    unrecorded: Mutex<Vec<Problem>>,
    unsaved_folder: Option<PathBuf>,
}

impl Store {
    /// Makes a store unless one is there. Says whether it made one.
    pub fn create(location: &Location) -> Result<bool> {
        match location {
            Location::File(path) => Sqlite::create(path),
            Location::Server(server) => Postgres::new(server).create(),
        }
    }

    pub fn open(location: &Location, clock: Clock) -> Result<Self> {
        let engine: Box<dyn Engine> = match location {
            Location::File(path) => Box::new(Sqlite::open(path)?),
            Location::Server(server) => Box::new(Postgres::new(server)),
        };
        let connection = engine.connect()?;
        schema::check(&*connection)?;
        Ok(Self {
            engine,
            location: location.clone(),
            clock,
            readers: Mutex::new(vec![connection]),
            writer: Writer::default(),
            unrecorded: Mutex::default(),
            unsaved_folder: None,
        })
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Fails once the store has been deleted or replaced.
    pub fn check_present(&self) -> Result<()> {
        self.engine.check_present()
    }

    /// Returns when the store may have changed, and after `patience` at the latest.
    pub fn wait_for_change(&self, timeout: Duration) {
        self.engine.wait_for_change(timeout);
    }

    /// Runs `read` on one snapshot. It never waits for a writer, and succeeds only if the store answers.
    pub fn read<T>(&self, actor: &Actor, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let (connection, ()) = self.begin(idle, |connection| connection.begin_read())?;
        let result = read(&Reader::new(self, &*connection, actor, None));
        let ended = connection.end_read().map(|()| self.keep_reader(connection));
        result.and_then(|value| ended.map(|()| value))
    }

    /// Runs `write` as one transaction, on disk before this returns. An error changes nothing.
    pub fn write<T>(&self, actor: &Actor, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.writer.run(self, actor, Durability::Synced, write)
    }

    /// For what is usually a lease's renewal, which costs no disk sync. If it turns out to change the log,
    /// it is taken back and run again as a [`write`](Self::write).
    pub fn renew<T>(&self, actor: &Actor, write: impl Fn(&mut Tx) -> Result<T>) -> Result<T> {
        let mut needs_sync = false;
        let result = self.writer.run(self, actor, Durability::Unsynced, |tx| {
            let value = write(tx)?;
            needs_sync = tx.has_changes();
            if needs_sync {
                Err(Kind::Unavailable.because("this change needs a disk sync", "run it again"))
            } else {
                Ok(value)
            }
        });
        if needs_sync { self.write(actor, write) } else { result }
    }

    /// Runs `write` and takes it back, to learn what it would say.
    pub fn dry_run<T>(&self, actor: &Actor, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        let taken_back = self.write(actor, |tx| {
            outcome = Some(write(tx).and_then(|value| tx.sql.wait_for_pending().map(|()| value)));
            Err(Kind::Invalid.because("this was a rehearsal", "run it for real"))
        });
        outcome.unwrap_or(taken_back)
    }

    /// Begins a transaction on a kept connection, or on a new one if that has gone stale.
    fn begin<T>(
        &self,
        kept: Option<Box<dyn Connection>>,
        begin: impl Fn(&dyn Connection) -> Result<T>,
    ) -> Result<(Box<dyn Connection>, T)> {
        if let Some(connection) = kept {
            match begin(&*connection) {
                Err(_) if connection.is_broken() => {}
                other => return other.map(|value| (connection, value)),
            }
        }
        let connection = self.engine.connect()?;
        begin(&*connection).map(|value| (connection, value))
    }

    fn keep_reader(&self, connection: Box<dyn Connection>) {
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(connection);
        }
    }

    /// Copies one snapshot of the store into an empty file, while writers carry on.
    pub fn copy_into(&self, target: &Path) -> Result<()> {
        let fix = "use `crumbfs export`, or pg_dump";
        let path = self
            .location
            .file()
            .ok_or_else(|| Kind::Invalid.because("a server's store is not a file to copy", fix))?;
        Sqlite::open(path)?.copy_into(target)
    }

    /// What the database's own integrity check finds.
    pub fn integrity_errors(&self) -> Result<Vec<String>> {
        self.engine.connect()?.integrity_errors()
    }

    /// Rewrites the store's files without the bytes that were deleted from it.
    pub fn compact(&self) -> Result<()> {
        self.engine.connect()?.compact()
    }
}

pub fn random() -> Result<u64> {
    getrandom::u64()
        .map_err(|error| Kind::Unavailable.because(format!("no random numbers: {error}"), "try again"))
}

fn damaged(how: impl Display) -> Error {
    Kind::Unavailable.because(format!("the store is damaged: {how}"), "run `crumbfs doctor`")
}

fn locked() -> Error {
    Kind::Locked.because("another process keeps the store locked", "let it finish or end it, then save again")
}
