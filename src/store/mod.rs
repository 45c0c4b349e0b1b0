//! The store: a log of changes, the current state replayed from it, and some local state. All SQL lives here.
//!
//! [`Store::read`] runs a closure on one snapshot and [`Store::write`] runs one in a transaction. A
//! closure has no effect outside its transaction, so concurrent writes can share one disk sync.

mod caller;
mod claim;
mod clock;
mod database;
mod driver;
mod files;
mod graph;
mod history;
mod location;
#[cfg_attr(not(feature = "postgres"), path = "postgres/disabled.rs")]
mod postgres;
mod random;
mod read_cache;
mod schema;
mod session;
mod sqlite;
mod task;
mod tx;
mod writer;

use std::io::Write;
use std::path::Path;

use parking_lot::Mutex;

pub use self::caller::Caller;
pub use self::clock::Clock;
use self::database::Database;
pub use self::driver::Reads;
use self::driver::{Durability, Engine};
pub use self::files::reservations::Reservation;
pub use self::graph::{Queued, Totals};
pub use self::history::secrets::Secret;
pub use self::history::versions::History;
pub use self::location::Location;
pub use self::random::random;
pub use self::schema::FORMAT;
use self::schema::Versions;
pub use self::schema::upgrade::Upgrade;
use self::sqlite::Sqlite;
pub use self::task::index::Stage;
pub use self::task::timelines::FEW_TASKS;
pub use self::tx::{FileHashes, Reader, StoreVersion, Tx};
use self::writer::Writer;
pub use crate::local::side_files::SideFiles;
pub use crate::local::trail::TrailFolder;
use crate::model::{Error, Kind, Result};

pub struct Store {
    database: Database,
    location: Location,
    writer: Writer,
    versions_at_open: Versions,
    side_files: Option<SideFiles>,
    after_closing: Box<dyn Fn() + Send + Sync>,
}

impl Store {
    /// Makes a store unless one is there. Returns whether it made one.
    pub fn create(location: &Location) -> Result<bool> {
        match location {
            Location::File(path) => Sqlite::create(path),
            Location::Server(server) => server.create_store(),
        }
    }

    pub fn open(location: &Location, clock: Clock) -> Result<Self> {
        let engine: Box<dyn Engine> = match location {
            Location::File(path) => Box::new(Sqlite::open(path)?),
            Location::Server(server) => server.engine(),
        };
        let connection = engine.connect()?;
        let versions_at_open = Versions::read_alone(&*connection)?;
        let database = Database {
            engine,
            clock,
            idle: Mutex::new(vec![connection]),
            unrecorded: Mutex::default(),
            toucher: Mutex::default(),
        };
        Ok(Self {
            database,
            location: location.clone(),
            writer: Writer::default(),
            versions_at_open,
            side_files: None,
            after_closing: Box::new(|| {}),
        })
    }

    pub fn with_side_files(self, side_files: SideFiles) -> Self {
        Self { side_files: Some(side_files), ..self }
    }

    /// `call` runs after each transaction that has closed a task. It must not wait for anything.
    pub fn after_closing_a_task(self, call: impl Fn() + Send + Sync + 'static) -> Self {
        Self { after_closing: Box::new(call), ..self }
    }

    pub fn side_files(&self) -> Option<&SideFiles> {
        self.side_files.as_ref()
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn clock(&self) -> &Clock {
        &self.database.clock
    }

    /// Fails once the store has been deleted or replaced.
    pub fn check_present(&self) -> Result<()> {
        self.database.engine.check_present()
    }

    /// Runs `read` on one snapshot. It never waits for a writer, and succeeds only if the store answers.
    pub fn read<T>(&self, caller: &Caller, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let idle = self.database.idle.lock().pop();
        let (connection, ()) = self.database.begin(idle, |connection| connection.begin_read())?;
        let result = read(&Reader::new(&self.database, &*connection, caller, None));
        match connection.end_read() {
            // That explains any failure of the read, too.
            Err(error) if error.kind == Kind::Locked => return Err(error),
            Err(error) => return result.and(Err(error)),
            Ok(()) => self.database.keep(connection),
        }
        result
    }

    /// Runs `write` as one transaction, on disk before this returns. An error changes nothing.
    pub fn write<T>(&self, caller: &Caller, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let write = |tx: &mut Tx| Ok((write(tx)?, tx.has_closed_a_task));
        let (value, has_closed_a_task) =
            self.writer.run(&self.database, caller, Durability::Synced, write)?;
        if has_closed_a_task {
            (self.after_closing)();
        }
        Ok(value)
    }

    /// Runs a write that usually only renews a lease, and so needs no disk sync. If it turns out to change
    /// the log, it is rolled back and run again as a [`write`](Self::write).
    pub fn renew<T>(&self, caller: &Caller, mut write: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        let mut needs_sync = false;
        let result = self.writer.run(&self.database, caller, Durability::Unsynced, |tx| {
            let value = write(tx)?;
            needs_sync = tx.has_changes();
            if needs_sync {
                Err(Kind::Unavailable.because("this change needs a disk sync", "run it again"))
            } else {
                Ok(value)
            }
        });
        if needs_sync { self.write(caller, write) } else { result }
    }

    /// Runs `write` and rolls it back, to learn what its result would be.
    pub fn dry_run<T>(&self, caller: &Caller, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        let mut outcome = None;
        let rolled_back = self.write(caller, |tx| {
            outcome = Some(write(tx).and_then(|value| tx.sql.wait_for_pending().map(|()| value)));
            Err(Kind::Invalid.because("this was a dry run", "run it for real"))
        });
        outcome.unwrap_or(rolled_back)
    }

    /// Fails as a write would if the store is gone, read-only, or kept locked by another process.
    pub fn check_writable(&self, caller: &Caller) -> Result<()> {
        // Taking a turn in a batch would mean waiting for its disk sync.
        if self.writer.has_lock() { self.check_present() } else { self.dry_run(caller, |_| Ok(())) }
    }

    /// Fails if a SQLite store's disk is full. The write-ahead log reuses its space, so small saves may still succeed.
    pub fn check_room(&self) -> Result<()> {
        let Some(folder) = self.location.file().and_then(Path::parent) else { return Ok(()) };
        let fill = || {
            let mut file = tempfile::tempfile_in(folder)?;
            file.write_all(&vec![1; 1 << 20])?;
            file.sync_data()
        };
        fill().map_err(|error| Error::io("write 1 MiB to the store's disk", &error))
    }

    /// Copies one snapshot of the store into an empty file, while writers carry on.
    pub fn copy_into(&self, target: &Path) -> Result<()> {
        self.database.engine.connect()?.copy_into(target)
    }

    /// What the database's own integrity check finds.
    pub fn integrity_errors(&self) -> Result<Vec<String>> {
        self.database.engine.connect()?.integrity_errors()
    }

    /// Rewrites the store's files without the bytes that were deleted from it.
    pub fn compact(&self) -> Result<()> {
        self.database.engine.connect()?.compact()
    }
}
