//! The PostgreSQL engine: the same tables and queries, in a schema of their own.
//!
//! It uses `tokio-postgres` on the caller's own thread. The blocking `postgres` crate, which wraps that
//! client, cannot put a deadline on a call. A server that has frozen must not hang a shell.

mod connection;
mod erasing;
mod link;
mod options;
mod passfile;
mod pipeline;
mod prepared;
mod private_ca;
mod server;
mod statement;
mod tls;
mod verifier;

use std::sync::Arc;

use self::connection::PostgresConnection;
use self::pipeline::Outage;
pub use self::server::Server;
use super::driver::{Connection, Engine, params};
use super::schema;
use crate::model::{Kind, Result, text};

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
    server: Arc<Server>,
    outage: Outage,
}

impl Postgres {
    fn new(server: &Server) -> Self {
        Self { server: Arc::new(server.clone()), outage: Outage::default() }
    }

    /// The schema may be there already, with another program's tables in it.
    fn create(&self) -> Result<bool> {
        let (connection, name) = (PostgresConnection::open(&self.server, &self.outage)?, &self.server.schema);
        connection.begin(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtext('crumbfs'))",
        )?;
        let sql: &dyn Connection = &connection;
        let namespace =
            sql.number("SELECT CAST(oid AS BIGINT) FROM pg_namespace WHERE nspname = ?1", params![name])?;
        let select =
            "SELECT CAST(relname AS TEXT) FROM pg_class WHERE relnamespace = CAST(?1 AS oid) ORDER BY 1";
        let mut taken = sql.all(select, params![namespace], |row| row.string(0))?;
        if ["meta", "commits", "changes_by_cell"].iter().all(|own| taken.iter().any(|name| name == own)) {
            return sql.control("ROLLBACK").map(|()| false);
        }
        let encoding =
            sql.all("SELECT current_setting('server_encoding')", params![], |row| row.string(0))?.concat();
        if encoding != "UTF8" {
            return Err(Kind::Invalid.because(
                format!("this database's encoding is {encoding}, so it cannot hold every task's text"),
                "use one that is made with `createdb --encoding=UTF8 --template=template0 --locale=C NAME`",
            ));
        }
        taken.retain(|name| schema::names().any(|own| own == name));
        if !taken.is_empty() {
            return Err(Kind::Exists.because(
                format!(
                    "the schema {name} already has {}, and crumbfs needs those names",
                    text::join(taken, ", ")
                ),
                "give it a schema of its own, with ?schema=NAME in the URL",
            ));
        }
        // `CREATE SCHEMA IF NOT EXISTS` would need the right to create schemas even when this one exists.
        if namespace == 0 {
            sql.control(&format!("CREATE SCHEMA \"{name}\"")).map_err(|error| {
                match connection.is_broken() {
                    true => error,
                    false => Kind::Forbidden.because(
                        error.cause,
                        format!(
                            "have an administrator run `CREATE SCHEMA \"{name}\" AUTHORIZATION YOUR_ROLE`"
                        ),
                    ),
                }
            })?;
        }
        sql.change_schema(schema::TABLES)?;
        schema::initialize(sql)?;
        sql.control("COMMIT").map(|()| true)
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(PostgresConnection::open(&self.server, &self.outage)?))
    }

    /// A server that is unreachable may come back, so its mount waits for it.
    fn check_present(&self) -> Result<()> {
        Ok(())
    }

    fn is_shared(&self) -> bool {
        true
    }
}
