//! Current values: the result of replaying the log. They are kept in the `cells` table.

use serde::de::DeserializeOwned;

use crate::model::history::change::{Address, Edit, Scope, Seq};
use crate::model::proof::Proof;
use crate::model::request::{Author, Request};
use crate::model::run::RunRecord;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::record::{NOTES, STATE, TaskRecord};
use crate::model::task::state::{self, Status};
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::store::driver::params;
use crate::store::{Reader, Tx};

/// An append is added to the value's last piece while that piece is smaller than this.
const PIECE_BYTES: i64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueStat {
    pub size: u64,
    /// The commit that last changed the value, and its time.
    pub seq: Seq,
    pub at: Time,
}

/// An upper bound for the names that start with `prefix`. A range is used because `LIKE` treats `_` as a
/// wildcard.
pub(in crate::store) fn prefix_end(prefix: &str) -> String {
    format!("{prefix}\u{10ffff}\u{10ffff}")
}

impl Reader<'_> {
    pub fn value(&self, address: &Address) -> Result<Option<Vec<u8>>> {
        let mut value: Option<Vec<u8>> = None;
        let select = "SELECT value FROM cells WHERE scope = ?1 AND name = ?2 ORDER BY start";
        self.sql.query(select, params![address.scope.to_string(), address.name], &mut |row| {
            row.blob(0).map(|piece| value.get_or_insert_default().extend_from_slice(piece))
        })?;
        Ok(value)
    }

    /// The value as text, whatever its bytes are.
    pub fn text(&self, address: &Address) -> Result<Option<String>> {
        Ok(self.value(address)?.map(|bytes| text::decode(&bytes).into_owned()))
    }

    pub fn stat(&self, address: &Address) -> Result<Option<ValueStat>> {
        Ok(self.last_piece(address)?.map(|(_, stat)| stat))
    }

    fn last_piece(&self, address: &Address) -> Result<Option<(i64, ValueStat)>> {
        let select = "SELECT start, start + length(value), seq, at FROM cells
                      WHERE scope = ?1 AND name = ?2 ORDER BY start DESC LIMIT 1";
        self.sql.first(select, params![address.scope.to_string(), address.name], |row| {
            Ok((
                row.int(0)?,
                ValueStat { size: row.int(1)?.unsigned_abs(), seq: row.int(2)?, at: Time(row.int(3)?) },
            ))
        })
    }

    /// The names in a scope that start with `prefix`, in order.
    pub fn names(&self, scope: Scope, prefix: &str) -> Result<Vec<String>> {
        let select = "SELECT name FROM cells WHERE scope = ?1 AND name >= ?2 AND name < ?3 AND start = 0 ORDER BY name";
        self.sql.all(select, params![scope.to_string(), prefix, prefix_end(prefix)], |row| row.string(0))
    }

    /// Empty if there is no such task.
    pub fn record(&self, id: TaskId) -> Result<TaskRecord> {
        if let Some(record) = self.cache.borrow().record.as_ref().filter(|record| record.id == id) {
            return Ok(record.clone());
        }
        let mut record = TaskRecord::empty(id);
        let select = "SELECT name, value FROM cells WHERE scope = ?1 AND name <> ?2 AND start = 0";
        self.sql.query(select, params![Scope::Task(id).to_string(), NOTES], &mut |row| {
            record.values.insert(row.string(0)?, String::from_utf8_lossy(row.blob(1)?).into_owned());
            Ok(())
        })?;
        self.cache.borrow_mut().record = Some(record.clone());
        Ok(record)
    }

    /// What a blocked task awaits, if anything.
    pub fn request(&self, task: &TaskIndexRow) -> Result<Option<Request>> {
        if task.state.status != Status::Blocked {
            return Ok(None);
        }
        let mut request: Option<Request> = self.state_detail(task.id, Request::KEY)?;
        if let Some(request) = request.as_mut().filter(|request| request.text.is_empty()) {
            request.text = task.state.reason.clone().unwrap_or_default();
        }
        Ok(request)
    }

    /// The agent that has blocked a task with no question, if one has.
    pub fn blocker(&self, task: &TaskIndexRow) -> Result<Option<Author>> {
        if task.state.status == Status::Blocked {
            self.state_detail(task.id, Author::BLOCKER_KEY)
        } else {
            Ok(None)
        }
    }

    /// `None` if no run has taken the task.
    pub fn run_record(&self, id: TaskId) -> Result<Option<RunRecord>> {
        let stored = self.value(&Scope::Task(id).address(RunRecord::NAME))?;
        Ok(stored.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// What a done task had to show, if anything.
    pub fn proof(&self, task: &TaskIndexRow) -> Result<Option<Proof>> {
        if task.state.status == Status::Done { self.state_detail(task.id, Proof::KEY) } else { Ok(None) }
    }

    fn state_detail<T: DeserializeOwned>(&self, id: TaskId, key: &str) -> Result<Option<T>> {
        Ok(self.value(&Scope::Task(id).address(STATE))?.and_then(|json| state::detail(&json, key)))
    }

    /// When a task's own values last changed, counting only the names that `include` accepts.
    pub fn changed_at(&self, id: TaskId, include: impl Fn(&str) -> bool) -> Result<Time> {
        let mut latest = Time::default();
        let select = "SELECT name, at FROM cells WHERE scope = ?1 AND start = 0";
        self.sql.query(select, params![Scope::Task(id).to_string()], &mut |row| {
            if include(row.text(0)?) {
                latest = latest.max(Time(row.int(1)?));
            }
            Ok(())
        })?;
        Ok(latest)
    }

    /// The full names of a task's context keys.
    pub fn keys_of(&self, id: TaskId) -> Result<Vec<String>> {
        self.names(Scope::Context, &name::key_prefix(id))
    }

    /// Visits every stored value, one scope after another.
    #[cfg(test)]
    pub fn each_value(&self, mut visit: impl FnMut(&Address, &[u8]) -> Result<()>) -> Result<()> {
        let mut current: Option<(Address, Vec<u8>)> = None;
        let select = "SELECT scope, name, start, value FROM cells ORDER BY scope, name, start";
        self.sql.query(select, params![], &mut |row| match &mut current {
            Some((_, value)) if row.int(2)? > 0 => row.blob(3).map(|piece| value.extend_from_slice(piece)),
            _ => match current.replace((super::log::address_at(row, 0)?, row.blob(3)?.to_vec())) {
                Some((address, value)) => visit(&address, &value),
                None => Ok(()),
            },
        })?;
        current.map_or(Ok(()), |(address, value)| visit(&address, &value))
    }
}

impl Tx<'_> {
    /// Returns the value's new size.
    pub(in crate::store) fn update_value(
        &self,
        address: &Address,
        edit: &Edit,
        seq: Seq,
        at: Time,
    ) -> Result<u64> {
        self.cache.borrow_mut().follow_edit(address, edit);
        let (scope, name) = (address.scope.to_string(), &address.name);
        let put = |start: i64, bytes: &[u8]| {
            let upsert = "INSERT INTO cells (scope, name, start, seq, at, value)
                          VALUES (?1, ?2, ?3, coalesce(?4, (SELECT max(seq) + 1 FROM commits)), ?5, ?6)
                          ON CONFLICT (scope, name, start)
                          DO UPDATE SET seq = excluded.seq, at = excluded.at, value = excluded.value";
            self.sql.execute(upsert, params![scope, name, start, self.known_seq(seq), at, bytes])?;
            Ok(start.unsigned_abs() + bytes.len() as u64)
        };
        let delete_from = |start: i64| {
            self.sql.execute(
                "DELETE FROM cells WHERE scope = ?1 AND name = ?2 AND start >= ?3",
                params![scope, name, start],
            )
        };
        match edit {
            Edit::Set(bytes) => delete_from(1).and_then(|()| put(0, bytes)),
            Edit::Delete => delete_from(0).map(|()| 0),
            Edit::Erased => Ok(0),
            Edit::Append(bytes) => match self.last_piece(address)? {
                None => put(0, bytes),
                Some((start, stat)) if stat.size as i64 - start >= PIECE_BYTES => {
                    put(stat.size as i64, bytes)
                }
                Some((start, _)) => {
                    let select = "SELECT value FROM cells WHERE scope = ?1 AND name = ?2 AND start = ?3";
                    let joined = self.sql.first(select, params![scope, name, start], |row| {
                        Ok([row.blob(0)?, bytes].concat())
                    })?;
                    put(start, &joined.unwrap_or_default())
                }
            },
        }
    }
}
