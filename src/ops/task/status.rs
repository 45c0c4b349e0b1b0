//! Changing a task's status.

use serde_json::json;

use crate::model::code::Landing;
use crate::model::graph::TaskSource;
use crate::model::history::change::{Edit, Scope};
use crate::model::proof::{Proof, Requirement};
use crate::model::request::{Author, Awaits, Request, labelled};
use crate::model::run::{Finish, Wish};
use crate::model::task::id::TaskRef;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::{State, Status};
use crate::model::task::{id, name};
use crate::model::{Kind, Result, TaskId, limits, text};
use crate::ops::claim::check;
use crate::ops::graph::parents;
use crate::ops::proof::{Closing, Grounds};
use crate::ops::run::attempt;
use crate::ops::session::waking;
use crate::ops::{Force, proof, task};
use crate::store::{Reader, Tx};

/// Closing a task deletes its keys and ends its claim. The reason is kept on one line.
pub fn set(tx: &mut Tx, id: TaskId, status: Status, reason: Option<String>, force: Force) -> Result<()> {
    set_with(tx, id, status, reason, force, Grounds::Usual)
}

/// For a reviewer who has been told that its test fails. Every other rule holds.
pub fn approve_despite_failure(tx: &mut Tx, id: TaskId, reason: Option<String>) -> Result<()> {
    set_with(tx, id, Status::Done, reason, Force::No, Grounds::FailureAccepted)
}

fn set_with(
    tx: &mut Tx,
    id: TaskId,
    status: Status,
    reason: Option<String>,
    force: Force,
    grounds: Grounds,
) -> Result<()> {
    const REASON_BYTES: usize = 4096;
    let reason =
        reason.map(|reason| text::join(reason.split_whitespace(), " ")).filter(|reason| !reason.is_empty());
    if reason.as_ref().is_some_and(|reason| reason.len() > REASON_BYTES) {
        return Err(Kind::TooLarge.because("a status's reason holds at most 4 KiB", "put the rest in notes"));
    }
    // The other statuses end the claim.
    if status != Status::Open && !status.is_closed() {
        check::adopt_quietly(tx, &task::live(tx, id)?)?;
    }
    let task = task::live(tx, id)?;
    let state = task.state.with_status(status, reason);
    let verb = match status {
        Status::Open => "reopened",
        Status::InProgress => "started",
        Status::Done => "finished",
        other => other.name(),
    };
    tx.event(verb, format!("#{id}"));
    let request = tx.request(&task)?;
    if let Some(request) = &request {
        check_may_withdraw(tx, &task, request, status, force)?;
    }
    change_with(tx, &task, &state, force, grounds)?;
    if status.is_closed() {
        return Ok(());
    }
    if status == Status::Blocked && request.is_none() && state != task.state {
        let is_by_agent = tx.caller.is_agent() || tx.caller.name.is_some();
        let blocker = if is_by_agent { Some(json!(tx.author()?)) } else { None };
        return task::set_state_with(tx, id, &state, Author::BLOCKER_KEY, blocker);
    }
    match request.filter(|_| state != task.state) {
        // The request outlasts a new reason. It is stored again, because its text may have been only the old reason.
        Some(request) if status == Status::Blocked => {
            task::set_state_with(tx, id, &state, Request::KEY, Some(json!(request)))
        }
        // Any other status withdraws it.
        Some(_) if state.holder.is_some() => task::restart_lease(tx, id),
        _ => Ok(()),
    }
}

/// Only the one who asked may take a question out of the inbox unanswered. Closing a task has its own rules.
fn check_may_withdraw(
    tx: &Tx,
    task: &TaskIndexRow,
    request: &Request,
    status: Status,
    force: Force,
) -> Result<()> {
    let withdraws = status != Status::Blocked && !status.is_closed();
    if !withdraws || request.awaits != Awaits::Answer || force == Force::Yes {
        return Ok(());
    }
    if request.has_other_askers || !proof::is_requester(tx, task, request)? {
        return Err(Kind::Busy.because(
            format!("task {} awaits an answer to someone else's question", task.id),
            tx.caller.advice(
                format!("reply with `crumbfs answer {} TEXT`, or take another task", task.id),
                "answer it first, on its page or in the inbox",
            ),
        ));
    }
    Ok(())
}

/// For a task that was done before it was entered, which needs no proof.
pub(in crate::ops) fn enter_as_done(tx: &mut Tx, id: TaskId) -> Result<()> {
    tx.has_closed_a_task = true;
    task::set_state(tx, id, &State { status: Status::Done, ..State::default() })?;
    parents::follow_children(tx, task::live(tx, id)?.parent).map(drop)
}

/// Moves a task to a new state, if the rules let it.
pub(in crate::ops) fn change(tx: &mut Tx, task: &TaskIndexRow, state: &State, force: Force) -> Result<()> {
    change_with(tx, task, state, force, Grounds::Usual)
}

/// Closes a task whose work `land` has put on the target. One that was done already only gets that into its record.
pub fn land(tx: &mut Tx, id: TaskId, landing: &Landing, force: Force) -> Result<()> {
    let task = task::find(tx, &TaskRef::Number(id))?;
    if attempt::of_caller(tx)?.is_some_and(|attempt| !attempt.is_settling) {
        attempt::forbid(tx, "land a task")?;
    }
    if task.is_outstanding() {
        return change_with(
            tx,
            &task,
            &task.state.with_status(Status::Done, None),
            force,
            Grounds::Landed(landing),
        );
    }
    let mut proof = tx.proof(&task)?.unwrap_or_default();
    proof.left_behind = proof.left_behind.filter(|left| left.uncommitted_files > 0);
    proof.left_behind.iter_mut().for_each(|left| left.not_on = None);
    proof.not_met.retain(|unmet| *unmet != Requirement::Landed || proof.left_behind.is_some());
    proof.landed = Some(landing.clone());
    let before = tx.record(id)?;
    let mut after = before.clone();
    proof::keep_in(&mut after, &proof);
    tx.apply_record(&before, &after)
}

fn change_with(
    tx: &mut Tx,
    task: &TaskIndexRow,
    state: &State,
    force: Force,
    grounds: Grounds,
) -> Result<()> {
    if *state != task.state {
        attempt::check_may_change(tx, task)?;
    }
    if state.status.is_closed() && grounds.landing().is_none() && attempt::is_callers(tx, task)? {
        let wish = if state.status == Status::Cancelled { Wish::Cancel } else { Wish::Close };
        return note_finish(tx, task.id, Finish { wish, words: state.reason.clone().unwrap_or_default() });
    }
    let is_reviewer = state.status.is_closed() && proof::is_reviewer(tx, task)?;
    if force == Force::No && *state != task.state {
        if !is_reviewer {
            check::check(tx, task)?;
        }
        check_transition(tx, task, state.status)?;
    }
    let finishes = state.status == Status::Done && task.state.status != Status::Done;
    let closing = Closing { is_approval: is_reviewer, force, grounds };
    let proof = finishes.then(|| proof::check(tx, task, closing)).transpose()?;
    if finishes && is_reviewer {
        tx.event("approved", format!("#{}", task.id));
        task::add_signed_note(
            tx,
            task.id,
            &labelled("Approved", state.reason.as_deref().unwrap_or_default()),
        )?;
    }
    if let Some(request) = tx.request(task)?.filter(|_| is_reviewer) {
        waking::note_reply(tx, task.id, &request)?;
    }
    if state.status.is_closed() {
        delete_keys_of(tx, task)?;
        tx.has_closed_a_task = true;
    }
    match proof.filter(|proof| *proof != Proof::default()) {
        Some(proof) => task::set_state_with(tx, task.id, state, Proof::KEY, Some(json!(proof))),
        None => task::set_state(tx, task.id, state),
    }?;
    let has_closed_or_opened = state.status.is_closed() == task.is_outstanding();
    parents::follow_children(tx, task.parent.filter(|_| has_closed_or_opened)).map(drop)
}

/// A run's agent closes nothing. It only tells its worker that it has finished, so the tasks that need this one go on
/// waiting.
pub(super) fn note_finish(tx: &mut Tx, id: TaskId, finish: Finish) -> Result<()> {
    tx.set_summary("noted", format!("#{id}: its agent has finished"));
    // The words of a request reach the notes when the worker makes it.
    if finish.wish == Wish::Close && !finish.words.is_empty() {
        task::add_signed_note(tx, id, &labelled("Finished", &finish.words))?;
    }
    tx.warnings.push(Kind::Busy.because(
        format!("task {id} stays open until `crumbfs run` has tested its work"),
        "stop now, and leave the rest to it",
    ));
    attempt::change_callers(tx, |attempt| {
        attempt.has_new_answer = false;
        // `rm -r` may follow any of the others.
        if attempt.finish.is_none() || finish.wish != Wish::Close {
            attempt.finish = Some(finish);
        }
    })
}

fn check_transition(reader: &Reader, task: &TaskIndexRow, status: Status) -> Result<()> {
    if status == task.state.status {
        return Ok(());
    }
    if matches!(status, Status::InProgress | Status::Done) {
        check_not_waiting(reader, task)?;
    }
    let children = if status.is_closed() { reader.outstanding_children(task.id)? } else { Vec::new() };
    if children.is_empty() {
        return Ok(());
    }
    let cause =
        format!("task {} has outstanding children: {}", task.id, text::shorten(&id::numbers(&children), 200));
    Err(Kind::Busy.because(
        cause,
        reader.caller.advice("close them first, or use the CLI's --force", "close them first"),
    ))
}

pub(in crate::ops) fn check_not_waiting(reader: &Reader, task: &TaskIndexRow) -> Result<()> {
    let needs = reader.unmet_needs(task)?;
    if needs.is_empty() {
        return Ok(());
    }
    let cause = format!("task {} waits for {}", task.id, text::shorten(&id::numbers(&needs), 200));
    let fix = reader.caller.advice(
        "finish that first or drop the need; see ready for what can be taken",
        "finish that first, or edit the task to drop the need",
    );
    Err(Kind::Busy.because(cause, fix))
}

/// Deletes the keys of a task that is closing. A scratch file that has yet to become a key is logged as one.
fn delete_keys_of(tx: &mut Tx, task: &TaskIndexRow) -> Result<()> {
    let folder = format!("tasks/{}", task.id);
    let unsettled = if task.is_outstanding() { tx.scratch_names(&folder)? } else { Vec::new() };
    for file in unsettled.iter().filter(|file| name::is_ambiguous(file)) {
        let key = Scope::Context.address(name::task_key(task.id, file));
        if let (Some((bytes, _)), Ok(())) = (tx.scratch(&folder, file)?, limits::check_name(&key.name)) {
            tx.apply(&key, Edit::Set(bytes))?;
        }
    }
    tx.keys_of(task.id)?.into_iter().try_for_each(|key| tx.apply(&Scope::Context.address(key), Edit::Delete))
}
