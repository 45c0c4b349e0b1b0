//! A transaction that may keep the write lock for long, such as an import. Other writers wait for as long as its process
//! runs, and not just for a few seconds.

use std::fs;

use super::toucher::Toucher;
use crate::model::Result;
use crate::store::Reader;
use crate::store::database::Database;
use crate::store::driver::{TIMEOUT, params};

/// Beside a SQLite store, this file is touched all the while. So a process that is stopped or killed holds nobody up.
const FILE: &str = "long-write";
/// Fewer tasks or changes than this take no time to speak of.
const MANY: usize = 200;

impl Reader<'_> {
    /// Call it in a write, before working on this many tasks or changes. It lasts until the transaction ends.
    pub fn announce_work(&self, count: usize) -> Result<()> {
        match self.database.engine.file_beside(FILE) {
            _ if count < MANY => {}
            Some(file) => {
                self.database.toucher.lock().get_or_insert_with(|| Toucher::start(file));
            }
            None if !self.is_shared() => {}
            // The server ends the transaction of a client that has gone silent.
            None => {
                self.sql.count("SELECT pg_advisory_xact_lock(hashtext(current_schema()), 0)", params![])?;
            }
        }
        Ok(())
    }

    pub(in crate::store) fn announce_work_on_all(&self) -> Result<()> {
        let count = self
            .sql
            .number("SELECT (SELECT count(*) FROM tasks) + (SELECT count(*) FROM commits)", params![])?;
        self.announce_work(count as usize)
    }
}

impl Database {
    pub(in crate::store) fn is_long_write_running(&self) -> bool {
        let ask_server = || {
            let connection = self.engine.connect()?;
            connection.begin_read()?;
            let select =
                "SELECT count(*) WHERE NOT pg_try_advisory_xact_lock_shared(hashtext(current_schema()), 0)";
            connection.number(select, params![])
        };
        match self.engine.file_beside(FILE) {
            Some(file) => fs::metadata(file)
                .and_then(|file| file.modified())
                .is_ok_and(|at| at.elapsed().is_ok_and(|age| age < TIMEOUT / 2)),
            None => ask_server() == Ok(1),
        }
    }
}
