//! What a run's agent may do, and what its worker must know of that. Other callers pass through here untouched.
//!
//! Nobody watches such an agent. So it may change the status of its own task and of those that it adds, and no other.

use crate::model::history::change::{Edit, Scope};
use crate::model::run::{Attempt, PROPOSED, is_workers_name};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::State;
use crate::model::{Kind, Result, TaskId};
use crate::store::{Reader, Tx};

/// The attempt that the caller is part of.
pub fn of_caller(reader: &Reader) -> Result<Option<Attempt>> {
    let Some(worker) = reader.caller.worker() else { return Ok(None) };
    Ok(reader.session(worker)?.and_then(|session| session.attempt))
}

/// The attempt that is under way on a task.
pub fn on_task(reader: &Reader, id: TaskId, state: &State) -> Result<Option<Attempt>> {
    let Some(holder) = state.holder.as_ref().filter(|holder| is_workers_name(&holder.name)) else {
        return Ok(None);
    };
    let attempt = reader.session(&holder.name)?.and_then(|session| session.attempt);
    Ok(attempt.filter(|attempt| attempt.task == id))
}

/// Whether the caller is part of the attempt on this task, which has not lost it.
pub fn is_callers(reader: &Reader, task: &TaskIndexRow) -> Result<bool> {
    let is_held =
        task.state.holder.as_ref().is_some_and(|holder| Some(holder.name.as_str()) == reader.caller.worker());
    Ok(is_held && on_task(reader, task.id, &task.state)?.is_some())
}

pub fn change(tx: &mut Tx, worker: &str, change: impl FnOnce(&mut Attempt)) -> Result<()> {
    let Some(mut session) = tx.session_to_change(worker)? else { return Ok(()) };
    let Some(attempt) = &mut session.attempt else { return Ok(()) };
    change(attempt);
    tx.save_session(&session)
}

pub fn change_callers(tx: &mut Tx, changing: impl FnOnce(&mut Attempt)) -> Result<()> {
    let Some(worker) = tx.caller.worker().map(str::to_owned) else { return Ok(()) };
    change(tx, &worker, changing)
}

/// Refuses a run's agent. `deed` is such as `answer a question`.
pub fn forbid(reader: &Reader, deed: &str) -> Result<()> {
    let Some(attempt) = of_caller(reader)? else { return Ok(()) };
    let id = attempt.task;
    Err(Kind::Forbidden.because(
        format!("an agent of `crumbfs run` may not {deed}"),
        format!("work on task {id} alone, and stop when it is finished. If this is needed, say so with `crumbfs ask {id} TEXT`"),
    ))
}

/// For a change of a task's status or of its test.
pub fn check_may_change(reader: &Reader, task: &TaskIndexRow) -> Result<()> {
    let Some(attempt) = of_caller(reader)? else { return Ok(()) };
    if attempt.added.contains(&task.id) || is_callers(reader, task)? {
        return Ok(());
    }
    forbid(reader, &format!("change task {}", task.id))
}

/// For a task that has just been made.
pub fn note_new_task(tx: &mut Tx, id: TaskId) -> Result<()> {
    if of_caller(tx)?.is_none() {
        return Ok(());
    }
    change_callers(tx, |attempt| attempt.added.push(id))?;
    tx.apply(&Scope::Task(id).address(PROPOSED), Edit::Set(Vec::new()))
}

/// For a save that changes a task's `verify` line. The worker puts its own task's back, unless a person changes it last.
pub fn note_new_test(tx: &mut Tx, task: &TaskIndexRow) -> Result<()> {
    check_may_change(tx, task)?;
    let is_by_agent = is_callers(tx, task)?;
    match task.state.holder.as_ref().filter(|holder| is_workers_name(&holder.name)) {
        Some(holder) => change(tx, &holder.name, |attempt| attempt.has_changed_test = is_by_agent),
        None => Ok(()),
    }
}

/// For an answer, which also accepts a task that a run's agent has added.
pub fn note_answer(tx: &mut Tx, task: &TaskIndexRow) -> Result<()> {
    forbid(tx, "answer a question")?;
    let proposed = Scope::Task(task.id).address(PROPOSED);
    if tx.stat(&proposed)?.is_some() {
        tx.apply(&proposed, Edit::Delete)?;
    }
    let Some(holder) = task.state.holder.as_ref().filter(|holder| is_workers_name(&holder.name)) else {
        return Ok(());
    };
    change(tx, &holder.name, |attempt| {
        attempt.has_new_answer = true;
        attempt.finish = None;
    })
}
