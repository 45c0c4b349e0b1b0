//! Clearing up after attempts: those whose worker has died, and the worktrees whose work has landed.

use std::path::{Path, PathBuf};

use super::{Conclusion, Yard, job};
use crate::commands::{Runner, WriteKind};
use crate::git::Repository;
use crate::model::run::ending::Ending;
use crate::model::run::{RunRecord, WORKER_HOST};
use crate::model::session::{Liveness, Session};
use crate::model::{Result, TaskId};
use crate::ops::run::ending::{self, AttemptEnd};
use crate::ops::session::{hooks, liveness, tracing};
use crate::store::Reader;
use crate::work::run::TaskWorktree;

/// An attempt in this yard that has not been concluded, whichever run it belongs to.
pub struct OpenAttempt {
    /// The id of its worker's session.
    pub id: String,
    pub task: TaskId,
    pub tree: PathBuf,
    pub has_died: bool,
}

pub fn open_attempts(runner: &Runner, yard: &Yard) -> Result<Vec<OpenAttempt>> {
    runner.read(|reader| {
        let mut sessions = [reader.live_sessions()?, reader.sessions_here(Liveness::Gone)?].concat();
        sessions.retain(|session| yard.has(&session.tree));
        let lease = reader.lease_settings()?;
        let open = |session: Session| {
            // A worker in another container cannot be seen to die, but stops renewing.
            let has_lapsed = !session.machine.shares_processes_with(reader.machine().id())
                && session.seen.plus(lease.lease).plus(lease.grace) < reader.now;
            let has_died = has_lapsed || liveness::of(reader, &session) == Liveness::Gone;
            Some(OpenAttempt {
                task: session.attempt?.task,
                has_died,
                tree: session.tree.into(),
                id: session.id,
            })
        };
        Ok(sessions.into_iter().filter_map(open).collect())
    })
}

/// In the place of a worker that has died. `None` if its attempt has been concluded, or had never begun.
pub fn conclude_for(
    runner: &Runner,
    id: &str,
    ending: &Ending,
    max_failures: u32,
) -> Result<Option<Conclusion>> {
    let worker = runner.read(|reader| {
        reader
            .session_with_id(WORKER_HOST, id)?
            .map(|session| tracing::as_caller(reader, &session))
            .transpose()
    })?;
    if worker.is_none() {
        return Ok(None);
    }
    job::conclude(&runner.in_session(worker), &AttemptEnd { ending, max_failures, has_work: true, log: None })
}

/// Forgets a task's failures, since the fault was not its own.
pub fn pardon(runner: &Runner, id: TaskId, was_given_up: bool) -> Result<()> {
    runner.transact(WriteKind::Durable, |tx| ending::pardon(tx, id, was_given_up))
}

/// With no hooks, nothing else would.
pub fn forget_old_attempts(runner: &Runner) -> Result<()> {
    runner.store().side_files().run_logs().expire(runner.now());
    runner.transact(WriteKind::Renewal, hooks::forget_old_sessions)
}

/// What has become of a worktree that no outstanding task has.
pub enum Tidied {
    /// With the ignored files that went with it.
    Removed(PathBuf, Vec<String>),
    Kept(PathBuf, String),
}

/// `target` is for a worktree that no task knows of. `is_in_use` says that one must stay for now.
pub fn tidy(
    runner: &Runner,
    yard: &Yard,
    target: &str,
    is_in_use: &dyn Fn(&Path) -> bool,
) -> Result<Vec<Tidied>> {
    let turn = yard.wait_for_turn()?;
    let busy = open_attempts(runner, yard)?;
    let mut tidied = Vec::new();
    for (number, repository) in turn.worktrees() {
        let top = repository.top.clone();
        if busy.iter().any(|attempt| attempt.tree == top) {
            continue;
        }
        let Some(worktree) = runner.read(|reader| unless_needed(reader, number, repository, target))? else {
            continue;
        };
        let remove = || -> Result<Tidied> {
            if let Some(why) = reason_to_keep(&worktree, is_in_use)? {
                return Ok(Tidied::Kept(top.clone(), why));
            }
            let ignored = worktree.ignored_files()?;
            turn.remove(&worktree)?;
            Ok(Tidied::Removed(top.clone(), ignored))
        };
        tidied.push(remove().unwrap_or_else(|error| Tidied::Kept(top.clone(), error.cause)));
    }
    Ok(tidied)
}

/// `None` while its task is outstanding.
fn unless_needed(
    reader: &Reader,
    number: TaskId,
    repository: Repository,
    target: &str,
) -> Result<Option<TaskWorktree>> {
    let record = reader.run_record(number)?.filter(|record| Path::new(&record.tree) == repository.top);
    if record.is_some() && reader.task(number)?.is_some_and(|task| task.is_outstanding()) {
        return Ok(None);
    }
    // A worker was killed before its claim, or a sync has renumbered the task.
    let name = repository.top.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let record =
        record.unwrap_or(RunRecord { branch: name, target: target.to_owned(), ..RunRecord::default() });
    Ok(Some(TaskWorktree { repository, branch: record.branch, target: record.target }))
}

fn reason_to_keep(worktree: &TaskWorktree, is_in_use: &dyn Fn(&Path) -> bool) -> Result<Option<String>> {
    Ok(if worktree.has_work()? {
        Some(format!("it has work that is not on {}", worktree.target))
    } else if worktree.has_submodule_commits()? {
        Some("a submodule there has commits that are not pushed".to_owned())
    } else if worktree.is_locked() || is_in_use(&worktree.repository.top) {
        Some("it is in use".to_owned())
    } else {
        None
    })
}
