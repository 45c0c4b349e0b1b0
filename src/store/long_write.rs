//! A transaction that may keep the write lock for long, such as an import. Other writers wait for as long as its process
//! runs, and not just for a few seconds.

use std::fs::{self, File};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use super::Tx;
use super::database::Database;
use super::driver::{TIMEOUT, params};
use crate::model::Result;

/// Beside a SQLite store, this file is touched all the while. So a process that is stopped or killed holds nobody up.
const FILE: &str = "long-write";
const TOUCH_EVERY: Duration = Duration::from_millis(500);

/// Keep it until the transaction has ended.
pub struct LongWrite(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Tx<'_> {
    pub fn announce_long_write(&self) -> Result<LongWrite> {
        let Some(file) = self.database.engine.file_beside(FILE) else {
            // The server ends the transaction of a client that has gone silent.
            let lock = "SELECT pg_advisory_xact_lock(hashtext(current_schema()), 0)";
            return self.sql.count(lock, params![]).map(|_| LongWrite(None));
        };
        let (stop, stopped) = mpsc::channel();
        Ok(LongWrite(Some((stop, thread::spawn(move || keep_touching(&file, &stopped))))))
    }
}

/// A write that ends soon makes no file. If none can be made, other writers only give up sooner.
fn keep_touching(file: &Path, stopped: &mpsc::Receiver<()>) {
    while stopped.recv_timeout(TOUCH_EVERY) == Err(RecvTimeoutError::Timeout) {
        let _ = File::create(file).and_then(|file| file.set_modified(SystemTime::now()));
    }
    let _ = fs::remove_file(file);
}

impl Drop for LongWrite {
    fn drop(&mut self) {
        if let Some((stop, toucher)) = self.0.take() {
            drop(stop);
            let _ = toucher.join();
        }
    }
}

impl Database {
    pub(super) fn is_long_write_running(&self) -> bool {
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
