//! Claiming a task, and assigning one.

use super::{check, current};
use crate::model::claim::holder::{ClaimTerms, Holder};
use crate::model::claim::{Claim, Relation, Tie};
use crate::model::session::Liveness;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::TaskFile;
use crate::model::task::state::{State, Status};
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::blank;
use crate::ops::graph::queue;
use crate::ops::run::attempt;
use crate::ops::session::labels;
use crate::ops::task::{self, status};
use crate::store::{NewTie, Reader, Tx};

/// A save of `owner`.
pub fn save(tx: &mut Tx, id: TaskId, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        let is_held = task::live(tx, id)?.state.holder.is_some();
        return if is_held { Err(blank("owner")) } else { Ok(()) };
    }
    let written = text::utf8(bytes)?;
    let terms = parse(tx, written)?;
    let holder = claim(tx, id, &terms)?;
    // A session that gives no label keeps the one that the claim had, and the file must show that.
    if text::trim(written).is_empty() || !holder.is_named(&terms.name) {
        return Ok(());
    }
    task::keep_original_text(tx, id, TaskFile::Owner, written)
}

/// What was written to `owner` or `next`. In a session, a blank line will do.
pub fn parse(reader: &Reader, written: &str) -> Result<ClaimTerms> {
    match &reader.caller.session {
        Some(session) if text::trim(written).is_empty() => ClaimTerms::new(&session.principal, None),
        _ => ClaimTerms::parse(written),
    }
}

/// Claims a task and starts it. Claiming it again renews the lease. Returns the holder as it is afterwards.
pub fn claim(tx: &mut Tx, id: TaskId, terms: &ClaimTerms) -> Result<Holder> {
    let task = claimable(tx, id)?;
    // The claim stays its worker's, whatever name the agent gives.
    if attempt::is_callers(tx, &task)?
        && let Some(holder) = task.state.holder
    {
        return Ok(*holder);
    }
    attempt::forbid(tx, "claim a task")?;
    let mut holder = holder_here(tx, terms)?;
    let continued = claim_to_continue(tx, &task, terms)?;
    match &continued {
        Some(earlier) => {
            holder.since = earlier.holder.since;
            if keeps_its_name(tx, earlier, terms)? {
                holder.name.clone_from(&earlier.holder.name);
            }
        }
        None => status::check_not_waiting(tx, &task)?,
    }
    if !tx.caller.is_session_name(&terms.name) {
        tx.act_as(&terms.name);
    }
    tx.event("claimed", format!("#{id}"));
    let owner = labels::claim_as(tx, &holder.name)?;
    let tie = match &owner {
        Some(owner) => Some((owner.as_str(), Tie::Owns)),
        None => continued.as_ref().and_then(live_tie),
    };
    grant(tx, &task, &holder)?;
    tx.save_claim(id, &holder, tie, false)?;
    Ok(holder)
}

/// The claim that a new one only renews. `None` if the task has none, or is taken over.
fn claim_to_continue(tx: &mut Tx, task: &TaskIndexRow, terms: &ClaimTerms) -> Result<Option<Claim>> {
    let Some(claim) = current::of(tx, task)? else { return Ok(None) };
    let claimant = tx.caller.named(Some(&terms.name));
    // Under the holder's own name, a session may take the task from another. That is no mere renewal.
    let displaces_worker = claimant.session.is_some()
        && claim.live_worker().is_some_and(|worker| !claimant.is_session_name(&worker.name));
    match claim.relation_to(&claimant) {
        Relation::Rival => Err(claim.refusal(&claimant, tx.zone())),
        Relation::Mine | Relation::Adoptable if !claim.is_gone() && !displaces_worker => Ok(Some(claim)),
        Relation::Mine | Relation::Adoptable | Relation::Free => {
            tx.event("reclaimed", format!("#{} from {}", task.id, claim.holder.name));
            Ok(None)
        }
    }
}

/// A session that gives no label leaves a claim's label as it is. The name of an earlier session is no label.
fn keeps_its_name(reader: &Reader, earlier: &Claim, terms: &ClaimTerms) -> Result<bool> {
    if !reader.caller.is_session_name(&terms.name) {
        return Ok(false);
    }
    Ok(reader.caller.is_session_name(&earlier.holder.name) || reader.session(&earlier.holder.name)?.is_none())
}

/// A shell that renews a live session's claim does not take it from that session.
fn live_tie(claim: &Claim) -> NewTie<'_> {
    let tied = claim.tied.as_ref().filter(|tied| tied.session.liveness == Liveness::Live)?;
    Some((&tied.session.name, tied.tie))
}

/// Corrects a claim that was written in pieces. `before` made the claim, and `written` is the text so far.
pub fn amend(tx: &mut Tx, id: TaskId, before: &[u8], written: &[u8]) -> Result<()> {
    let task = claimable(tx, id)?;
    let first_name = parse(tx, text::utf8(before)?)?.name;
    let name = parse(tx, text::utf8(written)?)?.name;
    let first_claimant = tx.caller.named(Some(&first_name));
    if let Some(claim) = check::check(&tx.for_caller(&first_claimant), &task)?
        && name != first_name
    {
        let holder = Holder { name, ..claim.holder.clone() };
        task::set_state(tx, id, &State { holder: Some(holder.clone().into()), ..task.state })?;
        tx.save_claim(id, &holder, live_tie(&claim), false)?;
    }
    save(tx, id, written)
}

/// Gives a task to a session, or else to a name in this work tree, whoever holds it now.
pub fn assign(tx: &mut Tx, id: TaskId, terms: &ClaimTerms) -> Result<()> {
    attempt::forbid(tx, "assign a task")?;
    let task = claimable(tx, id)?;
    if task.state.holder.is_none() {
        status::check_not_waiting(tx, &task)?;
    }
    tx.event("assigned", format!("#{id} to {}", terms.name));
    let mut holder = holder_here(tx, terms)?;
    let assignee = labels::session_called(tx, &terms.name)?;
    if let Some(session) = &assignee {
        holder.tree.clone_from(&session.tree);
        holder.host = session.machine_name.clone().unwrap_or(holder.host);
    }
    grant(tx, &task, &holder)?;
    tx.save_claim(id, &holder, assignee.as_ref().map(|session| (session.name.as_str(), Tie::Owns)), true)
}

pub fn claim_next(tx: &mut Tx, terms: &ClaimTerms, filter: &Filter) -> Result<TaskId> {
    let Some(first) = queue::ready(tx, filter, 1)?.pop() else {
        return Err(queue::none_ready(tx)?);
    };
    claim(tx, first.task.id, terms)?;
    Ok(first.task.id)
}

fn claimable(reader: &Reader, id: TaskId) -> Result<TaskIndexRow> {
    let task = task::live(reader, id)?;
    if let Some(status) = &task.state.unknown_status {
        return Err(Kind::Busy.because(
            format!("task {id} has the status {}, which this crumbfs does not know", text::quote(status)),
            format!("upgrade crumbfs, or reopen the task with `crumbfs write tasks/{id}/status open`"),
        ));
    }
    if !task.is_outstanding() {
        let cause = format!("task {id} is {}", task.state.status.name());
        return Err(Kind::Busy.because(cause, "take another task from ready"));
    }
    Ok(task)
}

fn holder_here(reader: &Reader, terms: &ClaimTerms) -> Result<Holder> {
    Ok(Holder {
        name: terms.name.clone(),
        tree: reader.caller.tree().into_owned(),
        host: reader.caller.host.clone(),
        origin: reader.origin()?,
        since: reader.now,
        lease: terms.lease,
    })
}

/// Puts the holder in the log.
fn grant(tx: &mut Tx, task: &TaskIndexRow, holder: &Holder) -> Result<()> {
    let mut state = State {
        status: Status::InProgress,
        holder: Some(holder.clone().into()),
        was_claimed: true,
        ..State::default()
    };
    // What blocked or paused a held task does not go away when its lease is renewed, or its holder changes.
    if task.state.status == Status::InProgress || task.state.holder.is_some() || tx.request(task)?.is_some() {
        state.status = task.state.status;
        state.reason.clone_from(&task.state.reason);
    }
    task::set_state(tx, task.id, &state)
}
