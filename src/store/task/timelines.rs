//! What the log says about tasks: their times, their changes, and who wrote their notes.

use std::collections::{BTreeSet, HashMap};

use super::source::{AT_ONCE, placeholders};
use crate::model::history::change::{Address, Commit, Scope, Seq};
use crate::model::history::timeline::Timeline;
use crate::model::task::name;
use crate::model::task::notes::NotesEdit;
use crate::model::task::record::{DEFINITION, NOTES, STATE};
use crate::model::task::state::State;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::store::driver::{ToParam, params};
use crate::store::history::log::{POSITIONS_PER_COMMIT, address_at, edit_at};
use crate::store::history::values::prefix_end;

/// For more tasks than this, it is quicker to read every task's keys at once.
const FEW_TASKS: usize = 50;

impl Reader<'_> {
    pub fn timelines(&self, ids: &[TaskId]) -> Result<HashMap<TaskId, Timeline>> {
        let ids = Vec::from_iter(BTreeSet::from_iter(ids.iter().copied()));
        let found = self.each(&Vec::from_iter(ids.chunks(AT_ONCE)), |ids| self.own_timelines(ids))?;
        let mut found: HashMap<TaskId, Timeline> = HashMap::from_iter(found.into_iter().flatten());
        let prefixes = match ids.len() > FEW_TASKS {
            true => vec!["task_#".to_owned()],
            false => ids.iter().map(|id| name::key_prefix(*id)).collect(),
        };
        for (address, at) in self.each(&prefixes, |prefix| self.times_of_keys(prefix))?.into_iter().flatten()
        {
            if let Some(timeline) = address.task().and_then(|id| found.get_mut(&id)) {
                timeline.add_change(at, false);
            }
        }
        Ok(found)
    }

    fn times_of_keys(&self, prefix: &str) -> Result<Vec<(Address, Time)>> {
        let select = "SELECT scope, name, at FROM cells WHERE scope = ?1 AND name >= ?2 AND name < ?3";
        self.sql.all(select, params![Scope::Context.to_string(), prefix, prefix_end(prefix)], |row| {
            Ok((address_at(row, 0)?, Time(row.int(2)?)))
        })
    }

    /// Without the changes of their keys.
    pub(super) fn own_timelines(&self, ids: &[TaskId]) -> Result<HashMap<TaskId, Timeline>> {
        // An import's `task.md` comes first in its commit, because it has the times for the rest.
        let select = format!(
            "SELECT scope, name, at, verb, CASE WHEN name = '{STATE}' OR name = '{DEFINITION}' AND verb = '{}' THEN value END
             FROM changes JOIN commits ON seq = position / {POSITIONS_PER_COMMIT} WHERE scope IN ({})
             ORDER BY id, name <> '{DEFINITION}', position",
            Commit::IMPORT_VERB,
            placeholders(1..=ids.len())
        );
        let scopes = Vec::from_iter(ids.iter().map(|id| Scope::Task(*id).to_string()));
        let mut found: HashMap<TaskId, Timeline> = HashMap::new();
        self.sql.query(&select, &Vec::from_iter(scopes.iter().map(ToParam::to_param)), &mut |row| {
            let address = address_at(row, 0)?;
            let at = Time(row.int(2)?);
            let verb = row.text(3)?;
            let Some(timeline) = address.task().map(|id| found.entry(id).or_default()) else { return Ok(()) };
            match row.maybe_blob(4)? {
                Some(json) if address.name == STATE => {
                    timeline.add_status(at, State::decode(json).status, verb)
                }
                Some(source) => timeline.add_imported_definition(&text::decode(source), self.zone()),
                None => {}
            }
            timeline.add_change(at, verb == Commit::IMPORT_VERB);
            Ok(())
        })?;
        Ok(found)
    }

    /// The commits that changed a task or its keys, oldest first.
    pub fn seqs_of_task(&self, id: TaskId) -> Result<Vec<Seq>> {
        let mut seqs = Vec::from_iter(self.changes_of_task(id)?.into_iter().map(|(seq, _)| seq));
        seqs.dedup();
        Ok(seqs)
    }

    /// The same, once for each value that they changed.
    pub fn changes_of_task(&self, id: TaskId) -> Result<Vec<(Seq, Address)>> {
        let select = "SELECT position / ?1, scope, name FROM changes WHERE scope = ?2 UNION
                      SELECT position / ?1, scope, name FROM changes WHERE scope = ?3 AND name >= ?4 AND name < ?5
                      ORDER BY 1, 2 DESC, 3";
        let (scope, context, keys) =
            (Scope::Task(id).to_string(), Scope::Context.to_string(), name::key_prefix(id));
        self.sql.all(select, params![POSITIONS_PER_COMMIT, scope, context, keys, prefix_end(&keys)], |row| {
            Ok((row.int(0)?, address_at(row, 1)?))
        })
    }

    /// Whether commit `seq` changed anything but this task and its keys.
    pub fn changes_more_than(&self, seq: Seq, id: TaskId) -> Result<bool> {
        let select = "SELECT 1 FROM changes WHERE position >= ?1 AND position < ?2 AND scope <> ?3
                      AND NOT (scope = ?4 AND name >= ?5 AND name < ?6) LIMIT 1";
        let (scope, context, keys) =
            (Scope::Task(id).to_string(), Scope::Context.to_string(), name::key_prefix(id));
        let (from, to) = (seq * POSITIONS_PER_COMMIT, (seq + 1) * POSITIONS_PER_COMMIT);
        Ok(self.sql.number(select, params![from, to, scope, context, keys, prefix_end(&keys)])? > 0)
    }

    /// In replay order. A merge's repair is left out, since every line in it has another author.
    pub fn notes_edits(&self, id: TaskId) -> Result<Vec<NotesEdit>> {
        let select = "SELECT actor, at, edit, value FROM changes JOIN commits ON seq = position / ?3
                      WHERE scope = ?1 AND name = ?2 AND origin <> ?4 ORDER BY id, position";
        let scope = Scope::Task(id).to_string();
        self.sql.all(select, params![scope, NOTES, POSITIONS_PER_COMMIT, Commit::REPAIRER], |row| {
            Ok(NotesEdit { author: row.string(0)?, at: Time(row.int(1)?), edit: edit_at(row, 2)? })
        })
    }
}
