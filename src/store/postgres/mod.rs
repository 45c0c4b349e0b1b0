//! The PostgreSQL engine: the same tables and queries, in a schema of their own.
//!
//! It uses the asynchronous client that the `postgres` crate wraps, on the caller's own thread, because only
//! that can put a deadline on a call. A server that has frozen must not hang a shell.

mod link;
pub mod tls;
mod wire;

use std::time::Duration;

use parking_lot::Mutex;

use self::link::Link;
use self::wire::Outage;
use super::driver::{Connection, Engine, params};
use super::schema;
use super::server::Server;
use crate::model::Result;

pub struct Postgres {
    server: Server,
    listener: Mutex<Option<Link>>,
    outage: Outage,
}

impl Postgres {
    pub fn new(server: &Server) -> Self {
        Self { server: server.clone(), listener: Mutex::new(None), outage: Outage::default() }
    }

    /// Makes the schema unless it is there. Says whether it made it.
    pub fn create(&self) -> Result<bool> {
        let (link, name) = (self.link()?, &self.server.schema);
        link.control("BEGIN; SELECT pg_advisory_xact_lock(hashtext('crumbfs'))")?;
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
        link.control(&format!("CREATE SCHEMA IF NOT EXISTS \"{name}\"; {tables}"))?;
        schema::stamp(&link)?;
        link.control("COMMIT").map(|()| true)
    }

    fn link(&self) -> Result<Link> {
        Link::open(&self.server, &self.outage)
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
            *listener = self.link().and_then(Link::listen).ok();
        }
        match &*listener {
            // Told of each change, it need look again only in case the link has died in silence.
            Some(link) => link.wait_for_notice(patience * 10),
            None => std::thread::sleep(patience),
        }
    }
}
