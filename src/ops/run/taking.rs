//! Beginning an attempt: a worker registers as a session, and claims its task.

use super::referring;
use crate::model::claim::holder::ClaimTerms;
use crate::model::run::{Attempt, RunRecord, WORKER_HOST};
use crate::model::session::Session;
use crate::model::session::machine::Process;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::claim::{self, taking};
use crate::ops::proof::Evidence;
use crate::ops::session::{hooks, tracing};
use crate::ops::task;
use crate::store::{Reader, Tx};

pub struct NewWorker<'w> {
    /// Its session's id.
    pub id: &'w str,
    pub process: Option<Process>,
    pub agent: &'w str,
    /// Where its work is. The rest stays as an earlier attempt has left it.
    pub place: &'w RunRecord,
}

/// The queue was read a moment ago, and the task may have been closed, blocked or taken since.
pub fn check_still_ready(reader: &Reader, id: TaskId) -> Result<()> {
    let task = task::live(reader, id)?;
    let is_free = match claim::of(reader, &task)? {
        Some(claim) => claim.has_lapsed && task.state.status == Status::InProgress,
        None => task.state.status == Status::Open,
    };
    if is_free && referring::question_about(reader, id)?.is_none() {
        return Ok(());
    }
    Err(Kind::NoneReady.because(format!("task {id} is no longer ready"), "take another"))
}

/// The caller must be in the task's worktree.
pub fn take(tx: &mut Tx, id: TaskId, worker: &NewWorker) -> Result<Session> {
    check_still_ready(tx, id)?;
    let evidence = Evidence::of(tx, id)?;
    let mut session = hooks::new_session(tx, WORKER_HOST, worker.id)?;
    session.tree = tx.caller.tree().into_owned();
    session.machine = tx.machine().id().clone();
    session.machine_name = Some(tx.caller.host.clone());
    session.processes.extend(worker.process.clone());
    session.seen = tx.now;
    session.is_in_turn = true;
    tx.note_alive(&session.processes);
    tx.save_session(&session)?;
    tx.act_in(tracing::as_caller(tx, &session)?);
    taking::claim(tx, id, &ClaimTerms::new(&session.name, None)?)?;

    session.attempt = Some(Attempt {
        task: id,
        agent: worker.agent.to_owned(),
        test: evidence.command,
        is_projects_test: evidence.is_projects_command,
        ..Attempt::default()
    });
    tx.save_session(&session)?;
    let host = tx.caller.host.clone();
    super::change_record(tx, id, |record| {
        if !record.target.is_empty() && record.target != worker.place.target {
            record.add_doubt(&format!("It was begun on {}, which is gone.", text::as_name(&record.target)));
        }
        record.target.clone_from(&worker.place.target);
        record.branch.clone_from(&worker.place.branch);
        record.tree.clone_from(&worker.place.tree);
        record.host = host;
        record.is_empty = false;
    })?;
    Ok(session)
}
