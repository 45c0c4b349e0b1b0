//! What the log says about tasks: their times, their changes, and who wrote their notes.

use std::collections::{BTreeSet, HashMap};

use crate::model::history::change::{Address, Commit, Scope, Seq};
use crate::model::history::timeline::Timeline;
use crate::model::task::name;
use crate::model::task::notes::NotesEdit;
use crate::model::task::record::{DEFINITION, NOTES, STATE};
use crate::model::task::state::State;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::store::driver::params;
use crate::store::history::log::{POSITIONS_PER_COMMIT, address_at, edit_at};
use crate::store::history::values::prefix_end;
use crate::store::{Reader, Stage};

/// For more tasks than this, it is quicker to read every task's changes at once.
pub const FEW_TASKS: usize = 50;

impl Reader<'_> {
    /// The timelines of these tasks. With more than [`FEW_TASKS`] ids, the result has every task's.
    pub fn timelines(&self, ids: &[TaskId]) -> Result<HashMap<TaskId, Timeline>> {
        let mut found = HashMap::new();
        if ids.len() > FEW_TASKS {
            return self.read_timelines(("task/", "task0"), "task_#", &mut found).map(|()| found);
        }
        for id in BTreeSet::from_iter(ids) {
            let scope = Scope::Task(*id).to_string();
            self.read_timelines((&scope, &scope), &name::key_prefix(*id), &mut found)?;
        }
        Ok(found)
    }

    fn read_timelines(
        &self,
        (first_scope, last_scope): (&str, &str),
        key_prefix: &str,
        found: &mut HashMap<TaskId, Timeline>,
    ) -> Result<()> {
        // An import's `task.md` comes first in its commit, because it has the times for the rest.
        let select =
            "SELECT scope, name, at, verb, CASE WHEN name = ?4 OR name = ?5 AND verb = ?6 THEN value END
                      FROM changes JOIN commits ON seq = position / ?3 WHERE scope >= ?1 AND scope <= ?2
                      ORDER BY id, name <> ?5, position";
        let values =
            params![first_scope, last_scope, POSITIONS_PER_COMMIT, STATE, DEFINITION, Commit::IMPORT_VERB];
        self.sql.query(select, values, &mut |row| {
            let (address, at, is_imported) =
                (address_at(row, 0)?, Time(row.int(2)?), row.text(3)? == Commit::IMPORT_VERB);
            let Some(timeline) = address.task().map(|id| found.entry(id).or_default()) else { return Ok(()) };
            match row.maybe_blob(4)? {
                Some(json) if address.name == STATE => {
                    timeline.add_status(at, State::decode(json).status, row.text(3)?)
                }
                Some(source) => timeline.add_imported_definition(&text::decode(source), self.zone()),
                None => {}
            }
            timeline.add_change(at, is_imported);
            Ok(())
        })?;
        let select = "SELECT scope, name, at FROM cells WHERE scope = ?1 AND name >= ?2 AND name < ?3";
        self.sql.query(
            select,
            params![Scope::Context.to_string(), key_prefix, prefix_end(key_prefix)],
            &mut |row| {
                if let Some(timeline) = address_at(row, 0)?.task().and_then(|id| found.get_mut(&id)) {
                    timeline.add_change(Time(row.int(2)?), false);
                }
                Ok(())
            },
        )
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

    /// Closed and archived tasks, each with the time of its last change of state, the latest first. That is
    /// when it closed, or later if it was archived or imported afterwards.
    pub fn latest_closed(&self, limit: usize) -> Result<Vec<(TaskId, Time)>> {
        let select = "SELECT number, coalesce((SELECT at FROM cells WHERE scope = 'task/' || number AND name = ?1 AND start = 0), 0)
                      FROM tasks WHERE stage IN (?2, ?3) ORDER BY 2 DESC, 1 DESC LIMIT ?4";
        let (closed, archived, limit) =
            (Stage::Closed.name(), Stage::Archived.name(), i64::try_from(limit).unwrap_or(i64::MAX));
        self.sql
            .all(select, params![STATE, closed, archived, limit], |row| Ok((row.task(0)?, Time(row.int(1)?))))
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
