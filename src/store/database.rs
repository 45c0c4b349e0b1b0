//! What every transaction of one store shares: its engine, its surroundings and its idle connections.

use std::sync::OnceLock;

use parking_lot::Mutex;

use super::driver::{Connection, Engine};
use super::surroundings::{Served, Surroundings};
use super::writer::toucher::Toucher;
use crate::model::Result;
use crate::model::problem::Problem;

/// Each holds a page cache, which another connection's write empties. So the one that was used last is used next.
const MAX_IDLE: usize = 5;

pub(super) struct Database {
    pub engine: Box<dyn Engine>,
    pub surroundings: Surroundings,
    pub served: OnceLock<Served>,
    pub idle: Mutex<Vec<Box<dyn Connection>>>,
    /// Problems that could not be recorded, because the store itself had failed.
    pub unrecorded: Mutex<Vec<Problem>>,
    /// During a [long write](super::writer::long_write).
    pub toucher: Mutex<Option<Toucher>>,
}

impl Database {
    pub fn new(engine: Box<dyn Engine>, surroundings: Surroundings) -> Self {
        Self {
            engine,
            surroundings,
            served: OnceLock::new(),
            idle: Mutex::default(),
            unrecorded: Mutex::default(),
            toucher: Mutex::default(),
        }
    }

    /// Begins a transaction on a kept connection, or on a new one if that has gone stale.
    pub fn begin<T>(
        &self,
        kept: Option<Box<dyn Connection>>,
        begin: impl Fn(&dyn Connection) -> Result<T>,
    ) -> Result<(Box<dyn Connection>, T)> {
        if let Some(connection) = kept {
            match begin(&*connection) {
                Err(_) if connection.is_broken() => {}
                other => return other.map(|value| (connection, value)),
            }
        }
        let connection = self.engine.connect()?;
        begin(&*connection).map(|value| (connection, value))
    }

    pub fn keep(&self, connection: Box<dyn Connection>) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE {
            idle.push(connection);
        }
    }

    /// Copies of the unrecorded problems, without their drafts.
    pub fn unrecorded(&self) -> Vec<Problem> {
        let bare = |problem: &Problem| Problem {
            path: problem.path.clone(),
            cause: problem.cause.clone(),
            fix: problem.fix.clone(),
            draft: Vec::new(),
            session: None,
            ..*problem
        };
        self.unrecorded.lock().iter().map(bare).collect()
    }
}
