//! What a transaction asks again and again. On a server each question is a round trip.

use super::driver::{Connection, params, required};
use super::{Reader, schema};
use crate::model::Result;
use crate::model::change::{CommitId, Seq};
use crate::model::index_row::TaskIndexRow;

/// Whatever changes one of these answers must mend it or drop it.
#[derive(Default)]
pub(super) struct ReadCache {
    pub log_end: Option<LogEnd>,
    /// The last one read.
    pub task: Option<TaskIndexRow>,
}

/// What a new commit follows on from.
#[derive(Clone)]
pub(super) struct LogEnd {
    pub origin: String,
    pub head: Seq,
    pub latest: CommitId,
}

impl LogEnd {
    /// Checks the format too. Every write begins with this, because an old mount outlives an upgraded CLI.
    pub fn read(connection: &dyn Connection) -> Result<Self> {
        let select = "SELECT (SELECT value FROM meta WHERE name = 'format'),
                             (SELECT value FROM meta WHERE name = 'origin'),
                             (SELECT max(seq) FROM commits), (SELECT max(id) FROM commits)";
        required(connection.first(select, params![], |row| {
            schema::check_format(row.maybe_text(0)?)?;
            let latest = row.maybe_text(3)?.map_or(Some(CommitId::default()), CommitId::parse);
            Ok(Self {
                origin: row.string(1)?,
                head: row.maybe_int(2)?.unwrap_or(0),
                latest: required(latest)?,
            })
        })?)
    }
}

impl Reader<'_> {
    pub(super) fn log_end(&self) -> Result<LogEnd> {
        let mut cache = self.cache.borrow_mut();
        let log_end = cache.log_end.take().map_or_else(|| LogEnd::read(self.sql), Ok)?;
        Ok(cache.log_end.insert(log_end).clone())
    }

    /// The random id that tells this store from its replicas.
    pub fn origin(&self) -> Result<String> {
        Ok(self.log_end()?.origin)
    }

    /// The last commit's seq, or 0.
    pub fn head(&self) -> Result<Seq> {
        Ok(self.log_end()?.head)
    }
}
