//! A cache of what one transaction reads repeatedly. On a server each read would be a round trip.

use std::collections::{HashMap, HashSet};

use super::driver::{Connection, Row, params, required};
use super::schema;
use crate::model::claim::TiedSession;
use crate::model::claim::lease::LeaseSettings;
use crate::model::history::change::{Address, CommitId, Edit, Scope, Seq};
use crate::model::session::machine::Moment;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{NOTES, TaskRecord};
use crate::model::{Result, TaskId};

/// Code that changes one of these values must update its cached copy or drop it.
#[derive(Default)]
pub(super) struct ReadCache {
    pub log_end: Option<LogEnd>,
    /// Some of the tasks that have been read.
    pub tasks: HashMap<TaskId, Option<TaskIndexRow>>,
    /// The one that was read last.
    pub record: Option<TaskRecord>,
    /// The children of some, each with whether it is outstanding.
    pub children: HashMap<TaskId, Vec<(TaskId, bool)>>,
    /// Some tasks of which neither they nor any ancestor needs an outstanding task.
    pub unhindered: HashSet<TaskId>,
    /// The local rows of some claims. `None` is for a task that has none.
    pub claims: HashMap<TaskId, Option<ClaimRow>>,
}

impl ReadCache {
    pub const MAX_TASKS: usize = 16_384;

    pub fn follow_edit(&mut self, address: &Address, edit: &Edit) {
        let is_edited =
            |record: &&mut TaskRecord| address.scope == Scope::Task(record.id) && address.name != NOTES;
        let Some(record) = self.record.as_mut().filter(is_edited) else { return };
        match edit {
            Edit::Set(bytes) => record.set(&address.name, Some(String::from_utf8_lossy(bytes).into_owned())),
            Edit::Delete => record.set(&address.name, None),
            Edit::Append(_) | Edit::Erased => self.record = None,
        }
    }

    pub fn keep_task(&mut self, id: TaskId, task: Option<TaskIndexRow>) {
        if self.tasks.len() >= Self::MAX_TASKS {
            self.tasks.clear();
            self.children.clear();
        }
        self.tasks.insert(id, task);
    }
}

/// What nearly every transaction needs, read in one query: the end of the log, and the store's format, origin and
/// settings for leases.
#[derive(Clone)]
pub(super) struct LogEnd {
    pub format: u32,
    pub origin: String,
    pub head: Seq,
    pub latest: CommitId,
    pub lease_settings: LeaseSettings,
}

impl LogEnd {
    /// Refuses a newer format. Every write begins with this, because a newer CLI may upgrade the store while this
    /// process runs.
    pub fn read(connection: &dyn Connection) -> Result<Self> {
        let select = "SELECT (SELECT value FROM meta WHERE name = 'format'),
                             (SELECT value FROM meta WHERE name = 'origin'),
                             (SELECT max(seq) FROM commits), (SELECT max(id) FROM commits),
                             (SELECT value FROM cells WHERE scope = 'config' AND name = 'lease' AND start = 0),
                             (SELECT value FROM cells WHERE scope = 'config' AND name = 'grace' AND start = 0)";
        required(connection.first(select, params![], Self::of_row)?)
    }

    fn of_row(row: &dyn Row) -> Result<Self> {
        let format = schema::parse_format(row.maybe_text(0)?)?;
        let latest = match row.maybe_text(3)? {
            Some(id) => required(CommitId::parse(id))?,
            None => CommitId::default(),
        };
        Ok(Self {
            format,
            origin: row.string(1)?,
            head: row.maybe_int(2)?.unwrap_or(0),
            latest,
            lease_settings: LeaseSettings::from_stored(row.maybe_blob(4)?, row.maybe_blob(5)?),
        })
    }
}

/// The local row of a claim, as it is stored.
#[derive(Clone)]
pub struct ClaimRow {
    pub renewed: Moment,
    pub is_assigned: bool,
    /// Its session has the liveness that was last recorded.
    pub tied: Option<TiedSession>,
}
