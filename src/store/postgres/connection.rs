//! One connection to the server, as the store's driver.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use tokio::sync::Notify;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, Statement};

use super::pipeline::{Outage, Pipeline};
use super::server::Server;
use super::tls;
use crate::model::Result;
use crate::model::time::Time;
use crate::store::driver::{Connection, Durability, Param, Row, TIMEOUT, damaged, params};
use crate::store::schema::Versions;

/// How long one statement may take. A long job, such as an import, is many statements.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(8);
/// A writer that is cut off in mid-transaction loses the write lock, which all machines share, after this
/// long.
const IDLE_WRITER_TIMEOUT: &str = "20s";
/// How long the server's time is cached. Meanwhile it is advanced by this machine's clock.
const CLOCK_CACHE: Duration = Duration::from_secs(1);

pub struct PostgresConnection {
    client: Arc<Client>,
    statements: RefCell<HashMap<String, Statement>>,
    clock_sample: Cell<Option<ClockSample>>,
    notified: Arc<Notify>,
    channel: String,
    pipeline: Pipeline,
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
    pub fn open(server: &Server, outage: &Outage) -> Result<Self> {
        let pipeline = Pipeline::new(server.to_string(), outage)?;
        let (client, mut socket) =
            pipeline.call(TIMEOUT, server.config.connect(tls::connector(&server.trust)?))?;
        let notified = Arc::new(Notify::new());
        let notifier = Arc::clone(&notified);
        pipeline.runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    notifier.notify_one();
                }
            }
        });
        let connection = Self {
            client: Arc::new(client),
            statements: RefCell::default(),
            clock_sample: Cell::new(None),
            notified,
            channel: server.schema.clone(),
            pipeline,
        };
        connection.control_later(format!(
            "SET search_path = \"{}\"; SET lock_timeout = {}; SET synchronous_commit = on;
             SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan",
            server.schema,
            (TIMEOUT - Duration::from_millis(500)).as_millis(),
        ))?;
        Ok(connection)
    }

    pub fn listen(self) -> Result<Self> {
        self.control(&format!("LISTEN \"{}\"", self.channel)).map(|()| self)
    }

    pub fn wait_for_notification(&self, timeout: Duration) {
        let _ = self
            .pipeline
            .runtime
            .block_on(async { tokio::time::timeout(timeout, self.notified.notified()).await });
    }

    /// If the connection died while it was idle, this fails at once, while the caller can still open another.
    fn begin(&self, sql: String) -> Result<()> {
        self.pipeline.poll_socket();
        self.check_open()?;
        if !self.clock_sample.get().is_some_and(|sample| sample.is_fresh()) {
            let select =
                self.prepare("SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)", &[])?;
            let server = Time(self.pipeline.call(TIMEOUT, self.client.query_one(&select, &[]))?.int(0)?);
            self.clock_sample.set(Some(ClockSample {
                server,
                monotonic: Instant::now(),
                wall: SystemTime::now(),
            }));
        }
        self.control_later(sql)
    }

    fn check_open(&self) -> Result<()> {
        if self.is_broken() { Err(self.pipeline.unreachable("the connection was lost")) } else { Ok(()) }
    }

    fn control_later(&self, sql: String) -> Result<()> {
        let client = Arc::clone(&self.client);
        self.pipeline.send_later(TIMEOUT, async move { client.batch_execute(&sql).await })
    }

    fn prepare(&self, sql: &str, params: &[Param]) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let types: Vec<Type> = params.iter().map(type_of).collect();
        let statement =
            self.pipeline.call(TIMEOUT, self.client.prepare_typed(&sql.replace('?', "$"), &types))?;
        self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }

    /// The request that runs a statement. It borrows nothing, so it can outlive the call that makes it.
    fn request(
        &self,
        sql: &str,
        params: &[Param],
    ) -> Result<impl Future<Output = std::result::Result<u64, tokio_postgres::Error>> + use<>> {
        let (client, statement) = (Arc::clone(&self.client), self.prepare(sql, params)?);
        let values: Vec<Value> = params.iter().map(value_of).collect();
        Ok(async move { client.execute_raw(&statement, values).await })
    }
}

type Value = Box<dyn ToSql + Send + Sync>;

fn type_of(param: &Param) -> Type {
    match param {
        Param::Int(_) => Type::INT8,
        Param::Text(_) => Type::TEXT,
        Param::Blob(_) => Type::BYTEA,
    }
}

fn value_of(param: &Param) -> Value {
    match *param {
        Param::Int(value) => Box::new(value),
        Param::Text(value) => Box::new(value.map(str::to_owned)),
        Param::Blob(value) => Box::new(value.map(<[u8]>::to_vec)),
    }
}

impl Connection for PostgresConnection {
    fn begin_read(&self) -> Result<()> {
        self.begin("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY".to_owned())
    }

    fn end_read(&self) -> Result<()> {
        // A read that ran no query must still prove that the server answers.
        if self.pipeline.has_pending() {
            return self.control("ROLLBACK");
        }
        // Send this now, because a snapshot that is left open would hold up the server's vacuuming.
        self.control_later("ROLLBACK".to_owned()).map(|()| self.pipeline.poll_socket())
    }

    /// Every writer first locks the same row, so the log's order is the order in which transactions commit.
    fn begin_write(&self, durability: Durability, _: Instant) -> Result<()> {
        let sync = if durability == Durability::Synced { "" } else { "SET LOCAL synchronous_commit = off;" };
        self.begin(format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {sync}
             SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITER_TIMEOUT}'; NOTIFY \"{}\"",
            self.channel
        ))?;
        self.execute("SELECT 1 FROM meta WHERE name = 'format' FOR UPDATE", params![])
    }

    fn server_time(&self) -> Option<Time> {
        self.clock_sample
            .get()
            .map(|sample| Time(sample.server.0 + sample.monotonic.elapsed().as_millis() as i64))
    }

    fn execute(&self, sql: &str, params: &[Param]) -> Result<()> {
        let request = self.request(sql, params)?;
        self.pipeline.send_later(STATEMENT_TIMEOUT, async { request.await.map(drop) })
    }

    fn wait_for_pending(&self) -> Result<()> {
        self.pipeline.wait_for_pending()
    }

    fn count(&self, sql: &str, params: &[Param]) -> Result<u64> {
        self.pipeline.call(STATEMENT_TIMEOUT, self.request(sql, params)?)
    }

    fn query(&self, sql: &str, params: &[Param], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let (statement, values) = (self.prepare(sql, params)?, Vec::from_iter(params.iter().map(value_of)));
        let values: Vec<&(dyn ToSql + Sync)> = values.iter().map(|value| &**value as _).collect();
        let rows = self.pipeline.call(STATEMENT_TIMEOUT, self.client.query(&statement, &values))?;
        rows.iter().try_for_each(|row| each(row))
    }

    fn control(&self, sql: &str) -> Result<()> {
        self.check_open()?;
        self.pipeline.call(TIMEOUT, self.client.batch_execute(sql))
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

    fn roll_back(&self, sql: &str) -> Result<()> {
        self.pipeline.discard_pending();
        self.control(sql)
    }

    fn is_broken(&self) -> bool {
        self.pipeline.is_lost() || self.client.is_closed()
    }

    /// The server looks after the integrity of its own files, so this only checks the format.
    fn integrity_errors(&self) -> Result<Vec<String>> {
        Versions::read(self).map(|_| Vec::new())
    }

    fn compact(&self) -> Result<()> {
        let rewrite =
            self.client.batch_execute("VACUUM FULL commits, changes, cells, tasks, scratch, problems");
        self.pipeline.call(Duration::from_secs(600), rewrite)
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
