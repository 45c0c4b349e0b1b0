//! The PostgreSQL engine: the same tables and queries, in a schema of their own.
//!
//! It uses `tokio-postgres` on the caller's own thread. The blocking `postgres` crate, which wraps that
//! client, cannot put a deadline on a call. A server that has frozen must not hang a shell.

mod connection;
mod pipeline;
mod server;
mod tls;

use std::time::Duration;

use parking_lot::Mutex;

use self::connection::PostgresConnection;
use self::pipeline::Outage;
pub use self::server::Server;
use super::driver::{Connection, Engine, params};
use super::schema;
use crate::model::Result;

impl Server {
    /// Makes the store unless it is there. Returns whether it made one.
    pub fn create_store(&self) -> Result<bool> {
        Postgres::new(self).create()
    }

    pub fn engine(&self) -> Box<dyn Engine> {
        Box::new(Postgres::new(self))
    }
}

struct Postgres {
    server: Server,
    listener: Mutex<Option<PostgresConnection>>,
    outage: Outage,
}

impl Postgres {
    fn new(server: &Server) -> Self {
        Self { server: server.clone(), listener: Mutex::new(None), outage: Outage::default() }
    }

    fn create(&self) -> Result<bool> {
        let (connection, name) = (self.connection()?, &self.server.schema);
        connection.control("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crumbfs'))")?;
        let count = "SELECT count(*) FROM pg_tables WHERE schemaname = ?1";
        if (&connection as &dyn Connection).number(count, params![name])? > 0 {
            return Ok(false);
        }
        connection.control(&format!("CREATE SCHEMA IF NOT EXISTS \"{name}\""))?;
        connection.change_schema(schema::TABLES)?;
        schema::initialize(&connection)?;
        connection.control("COMMIT").map(|()| true)
    }

    fn connection(&self) -> Result<PostgresConnection> {
        PostgresConnection::open(&self.server, &self.outage)
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.connection()?))
    }

    /// A server that is unreachable may come back, so its mount waits for it.
    fn check_present(&self) -> Result<()> {
        Ok(())
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn wait_for_change(&self, timeout: Duration) {
        let mut listener = self.listener.lock();
        if listener.as_ref().is_none_or(PostgresConnection::is_broken) {
            *listener = self.connection().and_then(PostgresConnection::listen).ok();
        }
        match &*listener {
            // The server notifies each change, so polling is needed only in case the connection has died
            // silently.
            Some(connection) => connection.wait_for_notification(timeout * 10),
            None => std::thread::sleep(timeout),
        }
    }
}
