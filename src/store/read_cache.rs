//! A cache of what one transaction reads repeatedly. On a server each read would be a round trip.

use std::collections::HashMap;

use super::driver::{Connection, params, required};
use super::schema::Versions;
use crate::model::history::change::{CommitId, Seq};
use crate::model::session::SessionClaim;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};

/// Code that changes one of these values must update its cached copy or drop it.
#[derive(Default)]
pub(super) struct ReadCache {
    pub log_end: Option<LogEnd>,
    /// Some of the tasks that have been read.
    pub tasks: HashMap<TaskId, Option<TaskIndexRow>>,
    /// The children of some, each with whether it is outstanding.
    pub children: HashMap<TaskId, Vec<(TaskId, bool)>>,
    /// The task whose tie to a session was read last.
    pub session_claim: Option<(TaskId, Option<SessionClaim>)>,
}

impl ReadCache {
    pub const MAX_TASKS: usize = 16_384;

    pub fn keep_task(&mut self, id: TaskId, task: Option<TaskIndexRow>) {
        if self.tasks.len() >= Self::MAX_TASKS {
            self.tasks.clear();
            self.children.clear();
        }
        self.tasks.insert(id, task);
    }
}

/// What a new commit needs to know: the end of the log, and the store's origin and versions.
#[derive(Clone)]
pub(super) struct LogEnd {
    pub versions: Versions,
    pub origin: String,
    pub head: Seq,
    pub latest: CommitId,
    pub has_sessions: bool,
}

impl LogEnd {
    /// Checks the format too. Every write begins with this, because a newer CLI may upgrade the store while
    /// an older mount is running.
    pub fn read(connection: &dyn Connection) -> Result<Self> {
        let select = "SELECT (SELECT value FROM meta WHERE name = 'format'),
                             (SELECT value FROM meta WHERE name = 'origin'),
                             (SELECT max(seq) FROM commits), (SELECT max(id) FROM commits),
                             (SELECT value FROM meta WHERE name = 'index'),
                             (SELECT value FROM meta WHERE name = 'sessions')";
        required(connection.first(select, params![], |row| {
            let versions = Versions::parse(row.maybe_text(0)?, row.maybe_text(4)?)?;
            let latest = row.maybe_text(3)?.map_or(Some(CommitId::default()), CommitId::parse);
            Ok(Self {
                versions,
                origin: row.string(1)?,
                head: row.maybe_int(2)?.unwrap_or(0),
                latest: required(latest)?,
                has_sessions: row.maybe_text(5)?.is_some(),
            })
        })?)
    }
}
