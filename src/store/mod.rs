//! The store: a log of changes, the current state replayed from it, and some local state. All SQL lives here.
//!
//! [`Store::read`] runs a closure on one snapshot and [`Store::write`] runs one in a transaction. A
//! closure has no effect outside its transaction, so concurrent writes can share one disk sync.

mod claim;
mod clock;
mod database;
mod driver;
mod files;
mod graph;
mod history;
mod location;
mod observations;
mod outside;
#[cfg_attr(not(feature = "postgres"), path = "postgres/disabled.rs")]
mod postgres;
mod random;
mod read_cache;
mod schema;
mod session;
mod sqlite;
mod surroundings;
mod task;
mod together;
mod tx;
mod writer;

use std::io::Write;
use std::path::{Path, PathBuf};

pub use self::claim::{Holding, NewTie};
pub use self::clock::Clock;
use self::database::Database;
use self::driver::Durability;
pub use self::driver::{Reads, StoreMark};
use self::files::finder_files::FinderFiles;
pub use self::files::reservations::Reservation;
pub use self::graph::{Queued, Totals};
pub use self::history::secrets::Secret;
pub use self::history::versions::History;
pub use self::location::Location;
pub use self::observations::Observations;
pub use self::random::random;
pub use self::read_cache::ClaimRow;
pub use self::schema::FORMAT;
pub use self::schema::upgrade::Upgrade;
use self::sqlite::Sqlite;
use self::surroundings::Served;
pub use self::surroundings::{Surroundings, Transcripts};
pub use self::task::index::Stage;
pub use self::task::search::IndexEntry;
use self::tx::Locking;
pub use self::tx::{Reader, StoreVersion, Tx};
use self::writer::Writer;
use crate::local::side_files::SideFiles;
use crate::model::caller::Caller;
use crate::model::{Error, Kind, Result};

pub struct Store {
    database: Database,
    location: Location,
    writer: Writer,
    opened: Opened,
}

/// What opening a store had to do about its format.
enum Opened {
    AsItWas,
    Upgraded(Upgrade),
    /// Every write gets the refusal.
    AsCopy {
        refusal: Error,
    },
}

impl Store {
    /// Makes a store unless one is there. Returns whether it made one.
    pub fn create(location: &Location) -> Result<bool> {
        match location {
            Location::File(path) => Sqlite::create(path),
            Location::Server(server) => server.create_store(),
        }
    }

    /// For the process that serves a mount. `is_advised` says whether advice may name that mount's files.
    pub fn begin_serving(&self, is_advised: bool) {
        self.database.served.get_or_init(|| Served {
            is_advised,
            is_shared: false.into(),
            finder_files: FinderFiles::default(),
        });
    }

    /// For a mount that other users can read. It then shows no snapshot's files.
    pub fn share_with_other_users(&self) {
        if let Some(served) = self.database.served.get() {
            served.is_shared.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }

    pub fn surroundings(&self) -> &Surroundings {
        &self.database.surroundings
    }

    pub fn side_files(&self) -> &SideFiles {
        &self.surroundings().side_files
    }

    /// The store and the files beside it. They may lie in the work tree, and are no part of its code.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.side_files().log.clone(), self.side_files().trail().0];
        files.extend(self.location.file().map(Path::to_owned));
        files
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn clock(&self) -> &Clock {
        &self.surroundings().clock
    }

    /// Fails once the store has been deleted or replaced.
    pub fn check_present(&self) -> Result<()> {
        self.database.engine.check_present()
    }

    /// Runs `read` on one snapshot. It never waits for a writer, and succeeds only if the store answers.
    pub fn read<T>(&self, caller: &Caller, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        tracing::trace!("read transaction");
        let idle = self.database.idle.lock().pop();
        let (connection, ()) = self.database.begin(idle, |connection| connection.begin_read())?;
        let result = read(&Reader::new(&self.database, &*connection, caller, Locking::Snapshot));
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
        let mut has_closed_a_task = false;
        let value = self.transact(caller, Durability::Synced, |tx| {
            let value = write(tx)?;
            has_closed_a_task = tx.has_closed_a_task;
            Ok(value)
        })?;
        if has_closed_a_task {
            (self.surroundings().after_closing_a_task)();
        }
        Ok(value)
    }

    /// Runs `write` as one transaction with no disk sync, which is enough for a lease or a temporary file. If it
    /// turns out to change the log, it is rolled back, and this returns `None`.
    pub fn write_unsynced<T>(
        &self,
        caller: &Caller,
        write: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<Option<T>> {
        let mut needs_sync = false;
        let result = self.transact(caller, Durability::Unsynced, |tx| {
            let value = write(tx)?;
            needs_sync = tx.has_changes();
            if needs_sync {
                return Err(Kind::Unavailable.because("this change needs a disk sync", "run it again"));
            }
            Ok(value)
        });
        if needs_sync { Ok(None) } else { result.map(Some) }
    }

    fn transact<T>(
        &self,
        caller: &Caller,
        durability: Durability,
        write: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<T> {
        if let Opened::AsCopy { refusal } = &self.opened {
            return Err(refusal.clone());
        }
        self.writer.run(&self.database, caller, durability, |tx| {
            // A server's tables can be restored from an old backup while this process runs.
            schema::check_is_upgraded(tx.log_end()?.format)?;
            write(tx)
        })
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
        if self.writer.has_lock() {
            return self.check_present();
        }
        if self.writer.got_lock_last_time() && self.database.engine.is_write_lock_free() {
            return self.check_present();
        }
        self.dry_run(caller, |_| Ok(()))
    }

    /// Whether a write would have to wait for an import or the like.
    pub fn is_in_long_write(&self) -> bool {
        self.database.is_long_write_running()
    }

    /// The store's state now. `None` where only a transaction can show that, as on a server.
    pub fn mark(&self) -> Option<StoreMark> {
        self.database.engine.mark()
    }

    /// Answers the questions that a transaction has noted.
    pub fn observe(&self, observations: &mut Observations) {
        observations.answer(self.surroundings(), &self.own_files());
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
