//! One connection to the server, as the store's driver.
//!
//! A pooler may run each transaction on another session, and share that session with other programs. So nothing here
//! outlives a transaction: every setting is `SET LOCAL`, nothing listens, and no statement has a name unless the
//! URL asks for that.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use super::erasing;
use super::link::ServerLink;
use super::pipeline::{Outage, ServerRequest};
use super::server::Server;
use super::statement::Statement;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, text};
use crate::store::driver::{Connection, Durability, Param, Reads, Row, TIMEOUT, damaged, params};
use crate::store::schema;

const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// How long one statement may take. A long job, such as an import, is many statements.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);
/// A writer that is cut off in mid-transaction must not keep the write lock, which all machines share.
const BEGIN_WRITE: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ";
/// Such a write locks rows in an order of its own. So it gives up long before the server would look for a deadlock, and
/// perhaps fail the other writer.
const GIVE_WAY: &str = "SET LOCAL lock_timeout = 100; SET LOCAL idle_in_transaction_session_timeout = '20s'";
const LOCK: &str = "SELECT 1 FROM meta WHERE name = 'format' FOR UPDATE";
/// How long the server's time is cached. Meanwhile it is advanced by this machine's clock.
const CLOCK_CACHE: Duration = Duration::from_secs(1);

pub struct PostgresConnection {
    server: Arc<Server>,
    outage: Outage,
    link: RefCell<ServerLink>,
    clock_sample: Cell<Option<ClockSample>>,
    /// Whether a read has begun, and the server has yet to answer anything in it.
    is_read_unconfirmed: Cell<bool>,
    asking: Cell<Asking>,
    deferrals: Cell<u64>,
    /// By query and parameters. Each is filled when its answer arrives.
    prefetched: RefCell<HashMap<String, Arc<OnceLock<Vec<tokio_postgres::Row>>>>>,
    /// The writes of a transaction that began ahead of the lock.
    held_back: RefCell<Option<Vec<ServerRequest>>>,
}

/// What a query does once it is sent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Asking {
    Waits,
    FindsNothing,
    Fails,
}

/// The server's time, and this machine's clocks at the moment that it arrived.
#[derive(Clone, Copy)]
struct ClockSample {
    server: Time,
    monotonic: Instant,
    /// Unlike the monotonic clock, this keeps running while a laptop sleeps.
    wall: SystemTime,
}

impl ClockSample {
    fn is_fresh(&self) -> bool {
        self.monotonic.elapsed() < CLOCK_CACHE && self.wall.elapsed().is_ok_and(|age| age < CLOCK_CACHE)
    }
}

impl PostgresConnection {
    pub fn open(server: &Arc<Server>, outage: &Outage) -> Result<Self> {
        Ok(Self {
            link: RefCell::new(ServerLink::open(server, outage)?),
            server: Arc::clone(server),
            outage: outage.clone(),
            clock_sample: Cell::new(None),
            is_read_unconfirmed: Cell::new(false),
            asking: Cell::new(Asking::Waits),
            deferrals: Cell::new(0),
            prefetched: RefCell::default(),
            held_back: RefCell::default(),
        })
    }

    /// If the connection died while it was idle, this fails at once, while the caller can still open another.
    pub fn begin(&self, begin: &str) -> Result<()> {
        let link = self.link.borrow();
        link.pipeline.poll_socket();
        self.prefetched.take();
        self.check_open()?;
        if !self.clock_sample.get().is_some_and(|sample| sample.is_fresh()) {
            let select = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
            let server = Time(link.pipeline.call(TIMEOUT, link.client.query_typed_one(select, &[]))?.int(0)?);
            self.clock_sample.set(Some(ClockSample {
                server,
                monotonic: Instant::now(),
                wall: SystemTime::now(),
            }));
        }
        self.control_later(format!(
            "{begin}; SET LOCAL search_path = \"{}\", pg_temp; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;
             SET LOCAL lock_timeout = {}",
            self.server.schema,
            (TIMEOUT - Duration::from_millis(500)).as_millis(),
        ))
    }

    fn check_open(&self) -> Result<()> {
        let link = self.link.borrow();
        if link.is_broken() { Err(link.pipeline.unreachable("the connection was lost")) } else { Ok(()) }
    }

    fn control_later(&self, sql: String) -> Result<()> {
        let link = self.link.borrow();
        let client = Arc::clone(&link.client);
        link.pipeline.send_later(TIMEOUT, async move { client.batch_execute(&sql).await })
    }

    /// A connection that was reset may look open until it is used. So the first request of a read is repeated on a
    /// new one. A write learns of that as it begins.
    fn confirming<T>(&self, request: impl Fn() -> Result<T>) -> Result<T> {
        let may_repeat = self.is_read_unconfirmed.replace(false);
        request().or_else(|error| {
            if !may_repeat || !self.is_broken() {
                return Err(error);
            }
            self.link.replace(ServerLink::open(&self.server, &self.outage)?);
            self.begin(BEGIN_READ).and_then(|()| request())
        })
    }

    fn send_query(&self, key: String, sql: &str, params: &[Param]) -> Result<()> {
        let statement = self.statement(sql, params)?;
        let answer = Arc::<OnceLock<_>>::default();
        self.prefetched.borrow_mut().insert(key, Arc::clone(&answer));
        let request = async move { statement.query().await.map(|rows| drop(answer.set(rows))) };
        self.link.borrow().pipeline.send_later(STATEMENT_TIMEOUT, request)
    }

    fn deferral(&self) -> Error {
        self.deferrals.set(self.deferrals.get() + 1);
        Kind::Unavailable.because("the server has yet to answer", "try again")
    }

    fn statement(&self, sql: &str, params: &[Param]) -> Result<Statement> {
        Statement::new(&self.link.borrow(), sql, params)
    }
}

fn sync_setting(durability: Durability) -> &'static str {
    match durability {
        Durability::Synced => "SET LOCAL synchronous_commit = on",
        Durability::Unsynced => "SET LOCAL synchronous_commit = off",
    }
}

impl Connection for PostgresConnection {
    fn begin_read(&self) -> Result<()> {
        self.begin(BEGIN_READ).map(|()| self.is_read_unconfirmed.set(true))
    }

    fn end_read(&self) -> Result<()> {
        // A read that ran no query must still prove that the server answers.
        if self.is_read_unconfirmed.get() {
            return self.confirming(|| self.control("ROLLBACK"));
        }
        // Send this now, because a snapshot that is left open would hold up the server's vacuuming.
        self.control_later("ROLLBACK".to_owned()).map(|()| self.link.borrow().pipeline.poll_socket())
    }

    /// Every writer first locks the same row, so the log's order is the order in which transactions commit.
    fn begin_write(&self, durability: Durability, _: Instant) -> Result<()> {
        self.begin(&format!("{BEGIN_WRITE}; {}", sync_setting(durability)))?;
        self.execute(LOCK, params![])
    }

    fn prefetch(&self, reads: &mut dyn FnMut()) {
        // The first request of a read may have to be repeated.
        if !self.is_read_unconfirmed.get() {
            let before = self.asking.replace(Asking::FindsNothing);
            reads();
            self.asking.set(before);
        }
    }

    fn deferring(&self, read: &mut dyn FnMut()) -> bool {
        let deferrals = self.deferrals.get();
        let before = self.asking.replace(Asking::Fails);
        read();
        self.asking.set(before);
        self.deferrals.get() != deferrals
    }

    fn await_deferred(&self) -> Result<()> {
        if self.asking.get() == Asking::Fails { Err(self.deferral()) } else { self.wait_for_pending() }
    }

    fn forget_deferred(&self) {
        if self.asking.get() != Asking::Fails {
            self.prefetched.take();
        }
    }

    fn begin_ahead(&self, reads: Reads) -> Result<()> {
        match reads {
            Reads::Latest => self.begin(BEGIN_WRITE),
            Reads::Snapshot => {
                self.begin(BEGIN_SNAPSHOT).and_then(|()| self.control_later(GIVE_WAY.to_owned()))
            }
        }?;
        self.held_back.replace(Some(Vec::new()));
        Ok(())
    }

    fn commit_ahead(&self, durability: Durability) -> Result<()> {
        let writes = self.held_back.take().unwrap_or_default();
        let lock = if durability == Durability::Synced { LOCK } else { "" };
        self.control_later(format!("{}; {lock}", sync_setting(durability)))?;
        for write in writes {
            self.link.borrow().pipeline.send_later(STATEMENT_TIMEOUT, write)?;
        }
        self.control("COMMIT")
    }

    fn server_time(&self) -> Option<Time> {
        self.clock_sample
            .get()
            .map(|sample| Time(sample.server.0 + sample.monotonic.elapsed().as_millis() as i64))
    }

    fn execute(&self, sql: &str, params: &[Param]) -> Result<()> {
        let statement = self.statement(sql, params)?;
        let request = async { statement.execute().await.map(drop) };
        if let Some(held_back) = &mut *self.held_back.borrow_mut() {
            held_back.push(Box::pin(request));
            return Ok(());
        }
        self.prefetched.take();
        self.link.borrow().pipeline.send_later(STATEMENT_TIMEOUT, request)
    }

    fn wait_for_pending(&self) -> Result<()> {
        self.link.borrow().pipeline.wait_for_pending()
    }

    fn count(&self, sql: &str, params: &[Param]) -> Result<u64> {
        self.prefetched.take();
        self.link.borrow().pipeline.call(STATEMENT_TIMEOUT, self.statement(sql, params)?.execute())
    }

    fn query(&self, sql: &str, params: &[Param], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let key = || format!("{sql} {params:?}");
        if self.asking.get() == Asking::FindsNothing {
            return self.send_query(key(), sql, params);
        }
        let answer = Some(self.prefetched.borrow())
            .filter(|all| !all.is_empty())
            .and_then(|all| all.get(&key()).cloned());
        if let Some(answer) = answer {
            if answer.get().is_none() {
                self.await_deferred()?;
            }
            return answer.get().into_iter().flatten().try_for_each(|row| each(row));
        }
        // The first request of a read may have to be repeated.
        if self.asking.get() == Asking::Fails && !self.is_read_unconfirmed.get() {
            self.send_query(key(), sql, params)?;
            return Err(self.deferral());
        }
        let rows = self.confirming(|| {
            self.link.borrow().pipeline.call(STATEMENT_TIMEOUT, self.statement(sql, params)?.query())
        })?;
        rows.iter().try_for_each(|row| each(row))
    }

    fn control(&self, sql: &str) -> Result<()> {
        self.check_open()?;
        let link = self.link.borrow();
        link.pipeline.call(TIMEOUT, link.client.batch_execute(sql))
    }

    fn change_schema(&self, statements: &str) -> Result<()> {
        const TYPES: [(&str, &str); 5] = [
            (" STRICT, WITHOUT ROWID", ""),
            (" STRICT", ""),
            ("INTEGER", "BIGINT"),
            ("BLOB", "BYTEA"),
            ("TEXT", "TEXT COLLATE \"C\""),
        ];
        self.control(
            &TYPES.iter().fold(statements.to_owned(), |sql, (sqlite, ours)| sql.replace(sqlite, ours)),
        )
    }

    /// An index of arrays needs no extension.
    fn create_gram_index(&self) -> Result<()> {
        self.control(
            "CREATE TABLE search_grams (rowid BIGINT PRIMARY KEY, grams TEXT COLLATE \"C\" NOT NULL);
             CREATE INDEX search_grams_by_gram ON search_grams USING gin (string_to_array(grams, ' '));
             ALTER TABLE search_grams ALTER grams SET STATISTICS 0;
             ALTER INDEX search_grams_by_gram ALTER 1 SET STATISTICS 0",
        )?;
        self.change_schema(&text::join(erasing::without_samples(), "; "))
    }

    fn has_all_grams(&self) -> &'static str {
        "string_to_array(grams, ' ') @> string_to_array(?1, ' ')"
    }

    fn empty_gram_index(&self) -> Result<()> {
        self.execute("DELETE FROM search_grams", params![])
    }

    fn roll_back(&self, sql: &str) -> Result<()> {
        self.link.borrow().pipeline.discard_pending();
        self.prefetched.take();
        self.held_back.take();
        self.control(sql)
    }

    fn is_broken(&self) -> bool {
        self.link.borrow().is_broken()
    }

    /// The server looks after the integrity of its own files, so this only checks the format.
    fn integrity_errors(&self) -> Result<Vec<String>> {
        schema::read_format(self)?;
        Ok(Vec::new())
    }

    fn compact(&mut self) -> Result<()> {
        let vacuum = |sql: &str| {
            let link = self.link.borrow();
            link.pipeline.call(Duration::from_secs(600), link.client.batch_execute(sql))
        };
        erasing::rewrite_tables(self, &self.server.schema, vacuum)
    }
}

impl Row for tokio_postgres::Row {
    fn maybe_int(&self, column: usize) -> Result<Option<i64>> {
        let narrow = || self.try_get::<_, Option<i32>>(column).map(|value| value.map(i64::from));
        self.try_get(column).or_else(|_| narrow()).map_err(damaged)
    }

    fn maybe_text(&self, column: usize) -> Result<Option<&str>> {
        self.try_get(column).map_err(damaged)
    }

    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>> {
        self.try_get(column).map_err(damaged)
    }
}
