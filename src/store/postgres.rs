//! The PostgreSQL engine: the same tables and queries, in a schema of their own.
//!
//! It uses the asynchronous client that the `postgres` crate wraps, on the caller's own thread, because only
//! that can put a deadline on a call. A server that has frozen must not hang a shell.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{AsyncMessage, Client, SimpleQueryMessage, Statement};

use super::driver::{Connection, Durability, Engine, Param, Row, params};
use super::server::Server;
use super::{PATIENCE, schema, tls};
use crate::model::time::Time;
use crate::model::{Error, Kind, Result};

/// A writer that is cut off in mid-transaction loses the fleet's one write lock after this long.
const IDLE_WRITER: &str = "20s";
const NOW: &str = "SELECT CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";

pub struct Postgres {
    server: Server,
    listener: Mutex<Option<Link>>,
    /// When a connection last timed out. Calls just after that fail at once, so that a command which makes
    /// many does not wait for each.
    outage: Arc<Mutex<Option<(Instant, Error)>>>,
}

impl Postgres {
    pub fn new(server: &Server) -> Self {
        Self { server: server.clone(), listener: Mutex::new(None), outage: Arc::default() }
    }

    /// Makes the schema unless it is there. Says whether it made it.
    pub fn create(&self) -> Result<bool> {
        let (link, name) = (self.link()?, &self.server.schema);
        link.batch("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crumbfs'))")?;
        let count = "SELECT count(*) FROM pg_tables WHERE schemaname = ?1";
        if (&link as &dyn Connection).number(count, params![name])? > 0 {
            return Ok(false);
        }
        let types = [
            (" STRICT, WITHOUT ROWID", ""),
            (" STRICT", ""),
            ("INTEGER", "BIGINT"),
            ("BLOB", "BYTEA"),
            ("TEXT", "TEXT COLLATE \"C\""),
        ];
        let tables = types
            .iter()
            .fold(schema::TABLES.to_owned(), |tables, (sqlite, postgres)| tables.replace(sqlite, postgres));
        link.batch(&format!("CREATE SCHEMA IF NOT EXISTS \"{name}\"; {tables}"))?;
        schema::stamp(&link)?;
        link.batch("COMMIT").map(|_| true)
    }

    fn link(&self) -> Result<Link> {
        if let Some((_, error)) = self.outage.lock().as_ref().filter(|(at, _)| at.elapsed() < PATIENCE / 2) {
            return Err(error.clone());
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::io("connect", &error))?;
        let wire = Wire {
            runtime,
            shown: self.server.to_string(),
            is_lost: Cell::new(false),
            outage: Arc::clone(&self.outage),
        };
        let (client, mut connection) =
            wire.wait(PATIENCE, self.server.config.connect(tls::connector(&self.server.trust)?))?;
        let notified = Arc::new(Notify::new());
        let bell = Arc::clone(&notified);
        wire.runtime.spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if matches!(message, AsyncMessage::Notification(_)) {
                    bell.notify_one();
                }
            }
        });
        let link = Link {
            client,
            statements: RefCell::default(),
            notified,
            channel: self.server.schema.clone(),
            wire,
        };
        link.batch(&format!(
            "SET search_path = \"{}\"; SET lock_timeout = {}; SET synchronous_commit = on; SET enable_seqscan = off; SET jit = off",
            self.server.schema,
            (PATIENCE - Duration::from_millis(500)).as_millis(),
        ))?;
        Ok(link)
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.link()?))
    }

    /// A server that is away may come back, so its mount waits for it.
    fn check_present(&self) -> Result<()> {
        Ok(())
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn wait_for_change(&self, patience: Duration) {
        let mut listener = self.listener.lock();
        if listener.as_ref().is_none_or(Link::is_broken) {
            *listener = self
                .link()
                .and_then(|link| link.batch(&format!("LISTEN \"{}\"", link.channel)).map(|_| link))
                .ok();
        }
        match &*listener {
            // Told of each change, it need look again only in case the link has died in silence.
            Some(link) => drop(
                link.wire
                    .runtime
                    .block_on(async { tokio::time::timeout(patience * 10, link.notified.notified()).await }),
            ),
            None => std::thread::sleep(patience),
        }
    }
}

struct Wire {
    runtime: Runtime,
    shown: String,
    is_lost: Cell<bool>,
    outage: Arc<Mutex<Option<(Instant, Error)>>>,
}

impl Wire {
    fn wait<T>(
        &self,
        patience: Duration,
        call: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let unreachable = |why: String| {
            self.is_lost.set(true);
            Kind::Unavailable.because(
                format!("cannot reach {}: {why}", self.shown),
                "check the server; a mount reconnects by itself",
            )
        };
        let error = match self.runtime.block_on(async { tokio::time::timeout(patience, call).await }) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error,
            Err(_) => {
                let error = unreachable("it does not answer".to_owned());
                *self.outage.lock() = Some((Instant::now(), error.clone()));
                return Err(error);
            }
        };
        let Some(said) = error.as_db_error() else {
            return Err(unreachable(
                std::error::Error::source(&error)
                    .map_or(error.to_string(), |source| format!("{error}: {source}")),
            ));
        };
        Err(match *said.code() {
            SqlState::LOCK_NOT_AVAILABLE => super::locked(),
            SqlState::DISK_FULL => {
                Kind::NoSpace.because("the server's disk is full", "free some space and save again")
            }
            SqlState::UNDEFINED_TABLE => Kind::NotFound.because(
                format!("there is no store at {}", self.shown),
                "make one with `crumbfs mount` or `crumbfs init`",
            ),
            _ if said.severity() != "ERROR" => unreachable(said.message().to_owned()),
            _ => Kind::Unavailable.because(
                format!("the server refused: {}", said.message()),
                "check its log and your role's rights",
            ),
        })
    }
}

struct Link {
    client: Client,
    statements: RefCell<HashMap<String, Statement>>,
    notified: Arc<Notify>,
    channel: String,
    wire: Wire,
}

/// How long one statement may take. A whole import is many.
const STATEMENT: Duration = Duration::from_secs(8);

impl Link {
    /// Runs statements in one round trip. Gives the first value of the last row.
    fn batch(&self, sql: &str) -> Result<Option<i64>> {
        let messages = self.wire.wait(PATIENCE, self.client.simple_query(sql))?;
        Ok(messages.iter().rev().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.get(0)?.parse().ok(),
            _ => None,
        }))
    }

    fn prepare(&self, sql: &str, params: &[Param]) -> Result<Statement> {
        if let Some(statement) = self.statements.borrow().get(sql) {
            return Ok(statement.clone());
        }
        let types: Vec<Type> = params.iter().map(|param| typed(param).1).collect();
        let statement =
            self.wire.wait(PATIENCE, self.client.prepare_typed(&sql.replace('?', "$"), &types))?;
        self.statements.borrow_mut().insert(sql.to_owned(), statement.clone());
        Ok(statement)
    }
}

fn typed<'p>(param: &'p Param) -> (&'p (dyn ToSql + Sync), Type) {
    match param {
        Param::Int(value) => (value, Type::INT8),
        Param::Text(value) => (value, Type::TEXT),
        Param::Blob(value) => (value, Type::BYTEA),
    }
}

fn values<'p>(params: &'p [Param]) -> Vec<&'p (dyn ToSql + Sync)> {
    params.iter().map(|param| typed(param).0).collect()
}

impl Connection for Link {
    fn begin_read(&self) -> Result<Option<Time>> {
        Ok(self.batch(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {NOW}"))?.map(Time))
    }

    /// Locking one row first makes the log's order the order of commits.
    fn begin_write(&self, durability: Durability, _: Instant) -> Result<Option<Time>> {
        let sync = if durability == Durability::Synced { "" } else { "SET LOCAL synchronous_commit = off;" };
        let begun = self.batch(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '{IDLE_WRITER}'; {sync}
             SELECT 1 FROM meta WHERE name = 'format' FOR UPDATE; NOTIFY \"{}\"; {NOW}",
            self.channel
        ));
        Ok(begun?.map(Time))
    }

    fn execute(&self, sql: &str, params: &[Param]) -> Result<u64> {
        self.wire.wait(STATEMENT, self.client.execute(&self.prepare(sql, params)?, &values(params)))
    }

    fn query(&self, sql: &str, params: &[Param], each: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        let rows =
            self.wire.wait(STATEMENT, self.client.query(&self.prepare(sql, params)?, &values(params)))?;
        rows.iter().try_for_each(|row| each(row))
    }

    fn control(&self, sql: &str) -> Result<()> {
        if self.is_broken() {
            return Err(
                Kind::Unavailable.because(format!("the link to {} is lost", self.wire.shown), "try again")
            );
        }
        self.batch(sql).map(drop)
    }

    fn is_broken(&self) -> bool {
        self.wire.is_lost.get() || self.client.is_closed()
    }

    /// The server keeps its own pages sound.
    fn faults(&self) -> Result<Vec<String>> {
        schema::check(self).map(|_| Vec::new())
    }

    fn compact(&self) -> Result<()> {
        let rewrite = self.client.batch_execute("VACUUM FULL changes, cells, tasks, scratch, problems");
        self.wire.wait(Duration::from_secs(600), rewrite)
    }
}

impl Row for tokio_postgres::Row {
    fn maybe_int(&self, column: usize) -> Result<Option<i64>> {
        let narrow = || self.try_get::<_, Option<i32>>(column).map(|value| value.map(i64::from));
        self.try_get(column).or_else(|_| narrow()).map_err(super::damaged)
    }

    fn maybe_text(&self, column: usize) -> Result<Option<&str>> {
        self.try_get(column).map_err(super::damaged)
    }

    fn maybe_blob(&self, column: usize) -> Result<Option<&[u8]>> {
        self.try_get(column).map_err(super::damaged)
    }
}
