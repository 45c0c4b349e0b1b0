//! Ending an attempt. Whatever has happened, the worker's session ends and its claim with it.

use serde::{Deserialize, Serialize};

use super::{attempt, change_record};
use crate::model::proof::verify;
use crate::model::request::{Author, Awaits, Message, MessageKind};
use crate::model::run::Attempt;
use crate::model::run::ending::{Ending, ReviewRequest, Setback, Suspect};
use crate::model::session::Liveness;
use crate::model::task::record::TaskFile;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId, text};
use crate::ops::task::{self, requests};
use crate::store::Tx;

const CAUSE_BYTES: usize = 1000;

/// What is known as an attempt ends.
pub struct AttemptEnd<'e> {
    pub ending: &'e Ending,
    pub max_failures: u32,
    pub has_work: bool,
    /// The path of its log, if it has one.
    pub log: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conclusion {
    pub ending: Ending,
    pub failures: u32,
    pub has_given_up: bool,
    pub log: Option<String>,
}

/// Puts back a `verify` line that the caller's agent has changed, and keeps what it wanted in the notes.
pub fn restore_test(tx: &mut Tx) -> Result<()> {
    let Some(attempt) = attempt::of_caller(tx)?.filter(|attempt| attempt.has_changed_test) else {
        return Ok(());
    };
    let id = attempt.task;
    let own = attempt.test.filter(|_| !attempt.is_projects_test).unwrap_or_default();
    if tx.task(id)?.is_some_and(|task| task.is_outstanding()) {
        tx.event("restored", format!("the test of #{id}"));
        task::edit(tx, id, |_, record| {
            let source = record.file(TaskFile::Definition).unwrap_or_default();
            record.keep_original_text(TaskFile::Definition, &verify::with_command(&source, &own));
            Ok(())
        })?;
        let note =
            "Its agent changed its verify line, and the run has put that back. `crumbfs history` has both.";
        task::add_signed_note(tx, id, note)?;
    }
    attempt::change_callers(tx, |attempt| attempt.has_changed_test = false)
}

/// The caller must be the worker. `None` if the attempt has been ended already.
pub fn conclude(tx: &mut Tx, end: &AttemptEnd) -> Result<Option<Conclusion>> {
    let Some(worker) = tx.caller.worker().map(str::to_owned) else { return Ok(None) };
    let Some(mut session) = tx.session_to_change(&worker)? else { return Ok(None) };
    let Some(attempt) = session.attempt.take() else { return Ok(None) };
    // From here on, the caller is bound by no rule for a run's agent.
    tx.save_session(&session)?;
    let conclusion = settle_task(tx, &worker, &attempt, end)?;
    session.liveness = Liveness::Ended;
    session.is_in_turn = false;
    session.seen = tx.now;
    tx.save_session(&session)?;
    Ok(Some(conclusion))
}

fn settle_task(tx: &mut Tx, worker: &str, attempt: &Attempt, end: &AttemptEnd) -> Result<Conclusion> {
    let id = attempt.task;
    let mut conclusion =
        Conclusion { ending: end.ending.clone(), failures: 0, has_given_up: false, log: end.log.clone() };
    let state = tx.task(id)?.map(|task| task.state).unwrap_or_default();
    let is_held = state.holder.as_ref().is_some_and(|holder| holder.is_named(worker));
    conclusion.ending = match end.ending {
        Ending::Landed { .. } => return Ok(conclusion),
        // An agent that gives its task up each time must not be started for ever.
        _ if state.status == Status::Open => Ending::setback("it was freed while its agent worked"),
        _ if !is_held => return Ok(Conclusion { ending: Ending::Lost, ..conclusion }),
        _ if state.status != Status::InProgress => Ending::Waiting,
        ending => ending.clone(),
    };
    match &conclusion.ending {
        Ending::Review(review) => ask_for_review(tx, id, review)?,
        Ending::Doubted(reason) => {
            let question = format!(
                "Its agent would cancel it. `crumbfs cancel {id}` does that, and an answer starts it again.\n{reason}"
            );
            requests::send(tx, id, &Message::new(MessageKind::Request(Awaits::Answer), &question))?;
        }
        Ending::Failed(setback) => {
            conclusion.failures = count_failure(tx, id, setback, end)?;
            conclusion.has_given_up = conclusion.failures >= end.max_failures;
        }
        _ => {}
    }
    tx.event("released", format!("#{id}"));
    let state = task::live(tx, id)?.state;
    task::set_state(tx, id, &state.released())?;
    change_record(tx, id, |record| {
        record.is_empty = !end.has_work;
        if state.status == Status::Blocked {
            record.failures = 0;
            record.finished = None;
        }
    })?;
    Ok(conclusion)
}

fn ask_for_review(tx: &mut Tx, id: TaskId, review: &ReviewRequest) -> Result<()> {
    let words = if review.words.is_empty() { "Its agent has finished." } else { &review.words };
    let mut lines = vec![words.to_owned()];
    lines.extend(review.doubts.iter().cloned());
    if !review.changed_tests.is_empty() {
        lines.push(format!("It changes or deletes existing tests: {}.", review.changed_tests.join(", ")));
    }
    lines.extend(
        review.obstacle.iter().map(|obstacle| format!("The run could not land it: {}.", obstacle.cause)),
    );
    requests::send(tx, id, &Message::new(MessageKind::Request(Awaits::Review), &lines.join("\n")))?;
    change_record(tx, id, |record| {
        record.reviewed = Some(review.commit.clone());
        record.needs_review = true;
        record.doubts.clear();
    })
    .map(drop)
}

/// Returns how many there now are. With the last, the task is blocked.
fn count_failure(tx: &mut Tx, id: TaskId, setback: &Setback, end: &AttemptEnd) -> Result<u32> {
    let cause = text::shorten(&text::one_line(&setback.cause), CAUSE_BYTES).into_owned();
    let failures = tx.run_record(id)?.unwrap_or_default().failures.saturating_add(1);
    let is_last = failures >= end.max_failures;
    tx.event(if is_last { "blocked" } else { "failed" }, format!("#{id}"));
    change_record(tx, id, |record| {
        record.failures = failures;
        if setback.suspect != Suspect::Worker {
            record.finished = None;
        }
    })?;
    task::add_signed_note(tx, id, &format!("Attempt {failures} failed: {cause}"))?;
    if is_last {
        let mut reason = format!("given up after {}: {cause}", text::count(failures as usize, "attempt"));
        reason.extend(end.log.iter().map(|log| format!(". The log is {log}")));
        let state = task::live(tx, id)?.state.with_status(Status::Blocked, Some(reason));
        task::set_state_with(tx, id, &state, Author::BLOCKER_KEY, Some(serde_json::json!(tx.author()?)))?;
    }
    Ok(failures)
}

/// Forgets a task's failures, since the fault was not its own.
pub fn pardon(tx: &mut Tx, id: TaskId, was_given_up: bool) -> Result<()> {
    let Some(task) = tx.task(id)?.filter(|task| task.is_outstanding() && task.state.holder.is_none()) else {
        return Ok(());
    };
    tx.event("reopened", format!("#{id}"));
    if was_given_up && tx.blocker(&task)?.is_some() {
        task::set_state(tx, id, &task.state.with_status(Status::Open, None))?;
    }
    change_record(tx, id, |record| record.failures = 0).map(drop)
}
