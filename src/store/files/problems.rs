//! Refusals, abandoned saves and merge conflicts, with the bytes that were not saved. They are never exported
//! or synced.

use crate::model::caller::Caller;
use crate::model::problem::{Outcome, Problem, UNMOUNTED};
use crate::model::session::push_bounded;
use crate::model::task::record::TaskFile;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId, limits};
use crate::store::driver::{Row, params};
use crate::store::{Reader, Store, Tx};

/// A problem with no draft is dropped once there are this many newer ones. Drafts stay until `gc`.
const MAX_KEPT: i64 = 1000;

macro_rules! select_problems {
    ($rest:literal) => {
        concat!("SELECT id, at, task, path, outcome, cause, fix, length(draft) FROM problems ", $rest)
    };
}

fn problem_at(row: &dyn Row) -> Result<Problem> {
    Ok(Problem {
        id: row.int(0)?,
        at: Time(row.int(1)?),
        task: row.task(2).ok(),
        path: row.string(3)?,
        outcome: row.text(4)?.parse().unwrap_or(Outcome::Warning),
        cause: row.string(5)?,
        fix: row.string(6)?,
        has_draft: row.maybe_int(7)?.is_some(),
        draft: Vec::new(),
        session: None,
    })
}

impl Reader<'_> {
    /// The latest problems, oldest first.
    pub fn problems(&self, limit: i64) -> Result<Vec<Problem>> {
        let mut problems =
            self.sql.all(select_problems!("ORDER BY id DESC LIMIT ?1"), params![limit], problem_at)?;
        problems.reverse();
        problems.extend(self.database.unrecorded());
        Ok(problems)
    }

    pub fn all_problems(&self) -> Result<Vec<Problem>> {
        self.sql.all(select_problems!("ORDER BY id"), params![], problem_at)
    }

    pub fn problem(&self, id: i64) -> Result<Option<Problem>> {
        self.sql.first(select_problems!("WHERE id = ?1"), params![id], problem_at)
    }

    /// The files that were found under the mount point since this time, newest first.
    pub fn unmounted_drafts(&self, since: Time) -> Result<Vec<Problem>> {
        let select = select_problems!("WHERE at >= ?1 AND cause LIKE ?2 ORDER BY id DESC");
        self.sql.all(select, params![since, format!("{UNMOUNTED}%")], problem_at)
    }

    /// The conflicts that were recorded after this time, oldest first.
    pub fn conflicts_after(&self, time: Time) -> Result<Vec<Problem>> {
        self.sql.all(
            select_problems!("WHERE at > ?1 AND outcome = 'conflict' ORDER BY id"),
            params![time],
            problem_at,
        )
    }

    pub fn last_problem(&self, task: TaskId) -> Result<Option<Problem>> {
        self.sql.first(
            select_problems!("WHERE task = ?1 AND outcome <> 'warning' ORDER BY id DESC LIMIT 1"),
            params![task],
            problem_at,
        )
    }

    /// The problems that kept a draft, for each path that starts with `prefix`.
    pub fn drafts_under(&self, prefix: &str) -> Result<Vec<Problem>> {
        let select = select_problems!("WHERE path >= ?1 AND path < ?2 AND draft IS NOT NULL ORDER BY id");
        self.sql.all(select, params![prefix, crate::store::history::values::prefix_end(prefix)], problem_at)
    }

    pub fn draft(&self, problem: i64) -> Result<Option<Vec<u8>>> {
        let select = "SELECT draft FROM problems WHERE id = ?1 AND draft IS NOT NULL";
        self.sql.first(select, params![problem], |row| row.blob(0).map(<[u8]>::to_vec))
    }
}

impl Tx<'_> {
    /// Warns the writer of something that does not stop the change. The warning goes into `errors` too.
    pub fn warn(&mut self, path: String, task: Option<TaskId>, warning: Error) -> Result<()> {
        self.tell_writer(Outcome::Warning, path, task, warning)
    }

    pub fn tell_writer(
        &mut self,
        outcome: Outcome,
        path: String,
        task: Option<TaskId>,
        warning: Error,
    ) -> Result<()> {
        let session = self.caller.session_to_tell();
        self.record_problem(&Problem { session, ..Problem::new(outcome, path, task, &warning, self.now) })?;
        self.warnings.push(warning);
        Ok(())
    }

    pub fn record_problem(&mut self, problem: &Problem) -> Result<()> {
        let id = self.sql.number("SELECT max(id) FROM problems", params![])? + 1;
        let Problem { at, task, path, outcome, cause, fix, has_draft, draft, .. } = problem;
        self.delete_repeat(problem, id)?;
        let insert = "INSERT INTO problems (id, at, task, path, outcome, cause, fix, draft)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        let draft = has_draft.then_some(draft.as_slice());
        self.sql.execute(insert, params![id, at, task, path, outcome.name(), cause, fix, draft])?;
        if let Some(mut session) =
            problem.session.as_deref().map(|name| self.session_to_change(name)).transpose()?.flatten()
        {
            push_bounded(&mut session.told.pending_problems, id);
            self.save_session(&session)?;
        }
        self.sql.execute("DELETE FROM problems WHERE id = ?1 AND draft IS NULL", params![id - MAX_KEPT])
    }

    /// Deletes an earlier refusal that this one repeats, so that a polling script does not crowd other
    /// problems out. One with a draft stays, so that the draft's path keeps working. Drafts of `owner` are
    /// the exception, because scripts poll by claiming.
    fn delete_repeat(&mut self, problem: &Problem, new_id: i64) -> Result<()> {
        let Problem { path, outcome, cause, has_draft, draft, .. } = problem;
        if *outcome != Outcome::Refused
            || *has_draft && !path.ends_with(&format!("/{}", TaskFile::Owner.name()))
        {
            return Ok(());
        }
        let select = "SELECT max(id) FROM problems
                      WHERE path = ?1 AND outcome = ?2 AND cause = ?3 AND (draft = ?4 OR draft IS NULL AND length(?4) = 0)";
        let old_id = self.sql.number(select, params![path, outcome.name(), cause, draft[..]])?;
        let mut untold = if old_id > 0 { self.live_sessions()? } else { Vec::new() };
        untold.retain(|session| session.told.pending_problems.contains(&old_id));
        for session in untold {
            let mut session = self.reread_to_change(session)?;
            session.told.pending_problems.iter_mut().filter(|id| **id == old_id).for_each(|id| *id = new_id);
            self.save_session(&session)?;
        }
        self.sql.execute("DELETE FROM problems WHERE id = ?1", params![old_id])
    }
}

impl Store {
    /// Records a problem that an error of this kind caused, or holds it until the store can take it. A store
    /// that has just failed is not waited on again.
    pub fn report(&self, caller: &Caller, problem: Problem, kind: Kind) {
        if kind.is_system_failure() || self.write(caller, |tx| tx.record_problem(&problem)).is_err() {
            self.hold(problem);
        }
    }

    /// Keeps a problem in memory until [`record_held`](Self::record_held) can store it.
    fn hold(&self, mut problem: Problem) {
        // A store on this machine's own disk is back soon, or has no room for this either.
        if problem.has_draft
            && self.location.file().is_none()
            && let Ok(file) = self.side_files().keep_unsaved(&problem.path, &problem.draft)
        {
            problem.fix = format!("{}; what was written is in {}", problem.fix, file.display());
        }
        let mut held = self.database.unrecorded.lock();
        held.push(problem);
        while held.len() > 200
            || held.iter().map(|held| held.draft.len()).sum::<usize>() > 4 * limits::FILE_BYTES
        {
            held.remove(0);
        }
    }

    /// The problems being held, without their drafts.
    pub fn unrecorded(&self) -> Vec<Problem> {
        self.database.unrecorded()
    }

    pub fn record_held(&self, caller: &Caller) {
        if self.database.unrecorded.lock().is_empty() {
            return;
        }
        let recorded = self.write(caller, |tx| {
            let held = self.database.unrecorded.lock().clone();
            held.iter().try_for_each(|problem| tx.record_problem(problem)).map(|()| held)
        });
        if let Ok(recorded) = recorded {
            self.database.unrecorded.lock().retain(|problem| !recorded.contains(problem));
        }
    }
}
