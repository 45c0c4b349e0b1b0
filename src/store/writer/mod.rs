//! Group commit. Writers take turns in one open transaction, each under its own savepoint. The last of them
//! commits for all. None returns before that commit is on disk.

pub mod ahead;
pub mod long_write;
pub mod toucher;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;

use super::database::Database;
use super::driver::{Connection, Durability, TIMEOUT};
use super::read_cache::LogEnd;
use super::tx::Locking;
use super::{Reader, Tx};
use crate::model::caller::Caller;
use crate::model::history::change::CommitId;
use crate::model::{Error, Kind, Result};

/// Bounds how long the first writer of a batch waits for the others.
const BATCH_WRITERS: usize = 32;

#[derive(Default)]
pub struct Writer {
    state: Mutex<WriterState>,
    /// Writers that are about to lock `state`, and so will finish any batch left open for them.
    queued: AtomicUsize,
    has_lock: AtomicBool,
    got_lock_last_time: AtomicBool,
}

#[derive(Default)]
struct WriterState {
    batch: Option<GroupCommit>,
    /// Why the last transaction could not begin, and when.
    failure: Option<(Instant, Error)>,
    /// When a long write was last seen to have the lock. The time before that does not count against a writer.
    waited_until: Option<Instant>,
}

struct GroupCommit {
    connection: Box<dyn Connection>,
    /// The log end when the transaction began. The first writer takes it.
    log_end: Option<LogEnd>,
    writers: usize,
    /// The id of one of its commits. If the reply to `COMMIT` is lost, looking it up shows whether the batch
    /// was saved.
    commit_id: Option<CommitId>,
    outcome: Arc<OnceLock<Result<()>>>,
}

impl Writer {
    /// Whether this process holds the store's write lock at this moment.
    pub fn has_lock(&self) -> bool {
        self.has_lock.load(Ordering::Relaxed)
    }

    /// Whether its latest write could begin. So the store is not read-only.
    pub fn got_lock_last_time(&self) -> bool {
        self.got_lock_last_time.load(Ordering::Relaxed)
    }

    pub fn run<T>(
        &self,
        database: &Database,
        caller: &Caller,
        durability: Durability,
        write: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<T> {
        tracing::trace!("write transaction");
        let arrived = Instant::now();
        self.queued.fetch_add(1, Ordering::SeqCst);
        let mut state = self.state.lock();
        self.queued.fetch_sub(1, Ordering::SeqCst);

        let (mut batch, may_share) = match state.batch.take() {
            Some(batch) => (batch, true),
            None => {
                let begun = state.begin(database, durability, arrived);
                self.got_lock_last_time.store(begun.is_ok(), Ordering::Relaxed);
                (begun?, durability == Durability::Synced)
            }
        };
        let outcome = Arc::clone(&batch.outcome);
        self.has_lock.store(true, Ordering::Relaxed);
        let mut result = batch.run_writer(database, caller, write);
        let has_next_writer =
            may_share && batch.writers < BATCH_WRITERS && self.queued.load(Ordering::SeqCst) > 0;
        // Wait for pipelined statements in two cases. If another writer follows, it must not receive this
        // writer's failure. If there is no commit id, the statements must not be sent together with `COMMIT`:
        // after a lost reply, nobody could find out whether they were saved.
        if has_next_writer || batch.commit_id.is_none() {
            result = result.and_then(|value| batch.connection.wait_for_pending().map(|()| value));
        }
        match &result {
            Ok(_) if has_next_writer => state.batch = Some(batch),
            Ok(_) => batch.commit(database, caller),
            Err(error) => batch.abort(database, error),
        }
        self.has_lock.store(state.batch.is_some(), Ordering::Relaxed);
        database.toucher.lock().take_if(|_| state.batch.is_none());
        drop(state);
        // Even a refusal waits, since it may depend on what an earlier writer of the batch did.
        outcome.wait().clone()?;
        result?
    }
}

impl WriterState {
    fn begin(
        &mut self,
        database: &Database,
        durability: Durability,
        arrived: Instant,
    ) -> Result<GroupCommit> {
        // Writers that queued behind a lock timeout get the same error, instead of each waiting for its own
        // timeout.
        if let Some((_, error)) = self.failure.as_ref().filter(|(at, _)| *at > arrived + TIMEOUT / 4) {
            return Err(error.clone());
        }
        database.engine.check_present()?;
        let begun = loop {
            let deadline = self.waited_until.map_or(arrived, |until| until.max(arrived)) + TIMEOUT;
            let kept = database.idle.lock().pop();
            match database.begin(kept, |connection| {
                connection.begin_write(durability, deadline).and_then(|()| LogEnd::read(connection))
            }) {
                Err(error) if error.kind == Kind::Locked && database.is_long_write_running() => {
                    self.waited_until = Some(Instant::now())
                }
                other => break other,
            }
        };
        self.failure = begun.as_ref().err().map(|error| (Instant::now(), error.clone()));
        let (connection, log_end) = begun?;
        Ok(GroupCommit {
            connection,
            log_end: Some(log_end),
            writers: 0,
            commit_id: None,
            outcome: Arc::default(),
        })
    }
}

impl GroupCommit {
    /// The outer error fails the whole batch; the inner one fails only this writer.
    fn run_writer<T>(
        &mut self,
        database: &Database,
        caller: &Caller,
        write: impl FnOnce(&mut Tx) -> Result<T>,
    ) -> Result<Result<T>> {
        let connection = &*self.connection;
        // The first writer needs no savepoint: if it fails, nobody else's work is in the transaction.
        let is_first = self.writers == 0;
        self.writers += 1;
        if !is_first {
            connection.control("SAVEPOINT turn")?;
        }
        let mut tx = Tx::new(Reader::new(database, connection, caller, Locking::Held));
        tx.cache.borrow_mut().log_end = self.log_end.take();
        let work = || {
            let done = (write(&mut tx)?, tx.finish()?);
            if is_first { Ok(done) } else { connection.wait_for_pending().map(|()| done) }
        };
        let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
            Err(Kind::Unavailable.because("crumbfs hit a bug; nothing was saved", "please report it"))
        });
        match &result {
            Ok((_, commit)) => self.commit_id = commit.or(self.commit_id),
            Err(error) if is_first => return Err(error.clone()),
            Err(error) => connection.roll_back("ROLLBACK TO turn").map_err(|rollback_error| {
                // Every writer in the batch gets this error, so it must not be this writer's own refusal.
                if error.kind.is_system_failure() { error.clone() } else { rollback_error }
            })?,
        }
        if !is_first {
            connection.control("RELEASE turn")?;
        }
        Ok(result.map(|(value, _)| value))
    }

    fn abort(self, database: &Database, error: &Error) {
        let _ = self.outcome.set(Err(error.clone()));
        if self.connection.roll_back("ROLLBACK").is_ok() {
            database.keep(self.connection);
        }
    }

    fn commit(self, database: &Database, caller: &Caller) {
        let result = match (self.connection.control("COMMIT"), self.commit_id) {
            (Ok(()), _) => {
                let _ = self.outcome.set(Ok(()));
                self.connection.tidy();
                return database.keep(self.connection);
            }
            (Err(error), Some(commit_id)) if self.connection.is_broken() => {
                check_committed(database, caller, commit_id, error)
            }
            (Err(error), _) => Err(error),
        };
        let _ = self.outcome.set(result);
    }
}

/// Finds out whether a commit whose reply was lost was saved. It takes the write lock first, which waits
/// until that transaction has either committed or rolled back.
pub(super) fn check_committed(
    database: &Database,
    caller: &Caller,
    commit_id: CommitId,
    error: Error,
) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while Instant::now() < deadline {
        let found = database.engine.connect().and_then(|connection| {
            connection.begin_write(Durability::Synced, deadline)?;
            Reader::new(database, &*connection, caller, Locking::Held).seq_of(commit_id)
        });
        match found {
            Ok(seq) => return seq.map(drop).ok_or(error),
            Err(_) => std::thread::sleep(TIMEOUT / 40),
        }
    }
    Err(Kind::Unavailable.because(
        "the server became unreachable before it confirmed the save",
        "when it is back, read the file before you save again",
    ))
}
