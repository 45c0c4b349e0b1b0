//! Refusals, abandoned saves and merge conflicts, with the bytes that did not land. Local to the store.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::driver::{Row, params, required};
use super::{Actor, Reader, Store, Tx};
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId, limits, text};

/// A problem with no draft is dropped once this many have followed it. Drafts stay until `gc`.
const KEPT: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Refused,
    Abandoned,
    Conflict,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Abandoned => "abandoned",
            Self::Conflict => "conflict",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Problem {
    /// 0 until it is recorded.
    pub id: i64,
    pub at: Time,
    pub task: Option<TaskId>,
    pub path: String,
    pub outcome: Outcome,
    pub cause: String,
    pub fix: String,
    pub has_draft: bool,
    /// The bytes to keep. A problem that is read back leaves them in the store.
    #[serde(skip)]
    pub draft: Vec<u8>,
}

impl Problem {
    pub fn new(outcome: Outcome, path: String, task: Option<TaskId>, error: &Error, at: Time) -> Self {
        let [path, cause, fix] =
            [&path, &error.cause, &error.fix].map(|said| text::one_line(said).into_owned());
        Self { id: 0, at, task, path, outcome, cause, fix, has_draft: false, draft: Vec::new() }
    }

    pub fn keeping(self, draft: Vec<u8>) -> Self {
        Self { has_draft: !draft.is_empty(), draft, ..self }
    }
}

macro_rules! select_problems {
    ($rest:literal) => {
        concat!("SELECT id, at, task, path, outcome, cause, fix, length(draft) FROM problems ", $rest)
    };
}

fn problem_at(row: &dyn Row) -> Result<Problem> {
    let outcomes = [Outcome::Refused, Outcome::Abandoned, Outcome::Conflict];
    let outcome = row.text(4)?;
    Ok(Problem {
        id: row.int(0)?,
        at: Time(row.int(1)?),
        task: row.task(2).ok(),
        path: row.string(3)?,
        outcome: required(outcomes.into_iter().find(|known| known.name() == outcome))?,
        cause: row.string(5)?,
        fix: row.string(6)?,
        has_draft: row.maybe_int(7)?.is_some(),
        draft: Vec::new(),
    })
}

impl Reader<'_> {
    /// The latest problems, oldest first.
    pub fn problems(&self, limit: i64) -> Result<Vec<Problem>> {
        let mut problems =
            self.sql.all(select_problems!("ORDER BY id DESC LIMIT ?1"), params![limit], problem_at)?;
        problems.reverse();
        problems.extend(self.store.unrecorded());
        Ok(problems)
    }

    pub fn last_problem(&self, task: TaskId) -> Result<Option<Problem>> {
        self.sql.first(
            select_problems!("WHERE task = ?1 ORDER BY id DESC LIMIT 1"),
            params![task],
            problem_at,
        )
    }

    /// The problems that kept a draft, for each path that starts with `prefix`.
    pub fn drafts_under(&self, prefix: &str) -> Result<Vec<Problem>> {
        let select = select_problems!("WHERE path >= ?1 AND path < ?2 AND draft IS NOT NULL ORDER BY id");
        self.sql.all(select, params![prefix, super::values::past(prefix)], problem_at)
    }

    pub fn draft(&self, problem: i64) -> Result<Option<Vec<u8>>> {
        let select = "SELECT draft FROM problems WHERE id = ?1 AND draft IS NOT NULL";
        self.sql.first(select, params![problem], |row| row.blob(0).map(<[u8]>::to_vec))
    }
}

impl Tx<'_> {
    pub fn record_problem(&mut self, problem: &Problem) -> Result<()> {
        let id = self.sql.number("SELECT max(id) FROM problems", params![])? + 1;
        let Problem { at, task, path, outcome, cause, fix, has_draft, draft, .. } = problem;
        let insert = "INSERT INTO problems (id, at, task, path, outcome, cause, fix, draft)
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        let draft = has_draft.then_some(draft.as_slice());
        self.sql.execute(insert, params![id, at, task, path, outcome.name(), cause, fix, draft])?;
        self.sql.execute("DELETE FROM problems WHERE id = ?1 AND draft IS NULL", params![id - KEPT])
    }
}

/// Keeps a draft on the local disk, where it outlives the mount.
fn save_to_disk(folder: &Path, problem: &Problem) -> io::Result<PathBuf> {
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .prefix(&format!("{}-", text::slug(&problem.path, 100)))
        .tempfile_in(folder)?;
    file.write_all(&problem.draft)?;
    file.as_file().sync_all()?;
    Ok(file.keep()?.1)
}

impl Store {
    /// Names a local folder for saves that the store could not take.
    pub fn with_unsaved_folder(self, folder: PathBuf) -> Self {
        Self { unsaved_folder: Some(folder), ..self }
    }

    /// Records a problem that an error of this kind caused, or holds it until the store can take it. A store
    /// that has just failed is not waited on again.
    pub fn report(&self, actor: &Actor, problem: Problem, kind: Kind) {
        if kind.is_system_failure() || self.write(actor, |tx| tx.record_problem(&problem)).is_err() {
            self.hold(problem);
        }
    }

    /// For [`record_held`](Self::record_held).
    fn hold(&self, mut problem: Problem) {
        if let Some(file) = self
            .unsaved_folder
            .as_ref()
            .filter(|_| problem.has_draft)
            .and_then(|folder| save_to_disk(folder, &problem).ok())
        {
            problem.fix = format!("{}; what was written is in {}", problem.fix, file.display());
        }
        let mut held = self.unrecorded.lock();
        held.push(problem);
        while held.len() > 200
            || held.iter().map(|held| held.draft.len()).sum::<usize>() > 4 * limits::FILE_BYTES
        {
            held.remove(0);
        }
    }

    /// The problems being held, without their drafts.
    pub fn unrecorded(&self) -> Vec<Problem> {
        let bare = |problem: &Problem| Problem {
            path: problem.path.clone(),
            cause: problem.cause.clone(),
            fix: problem.fix.clone(),
            draft: Vec::new(),
            ..*problem
        };
        self.unrecorded.lock().iter().map(bare).collect()
    }

    pub fn record_held(&self, actor: &Actor) {
        if self.unrecorded.lock().is_empty() {
            return;
        }
        let recorded = self.write(actor, |tx| {
            let held = self.unrecorded.lock().clone();
            held.iter().try_for_each(|problem| tx.record_problem(problem)).map(|()| held)
        });
        if let Ok(recorded) = recorded {
            self.unrecorded.lock().retain(|problem| !recorded.contains(problem));
        }
    }
}
