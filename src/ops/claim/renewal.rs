//! Renewing leases: on request, with a breadcrumb, and at a session's hooks.

use super::{check, current};
use crate::model::claim::refusal::unclaimed;
use crate::model::claim::{Claim, Tie, TiedSession};
use crate::model::history::change::Scope;
use crate::model::session::{Liveness, Session};
use crate::model::task::record::STATE;
use crate::model::{Result, TaskId};
use crate::ops::task;
use crate::store::{Reader, Tx};

pub fn heartbeat(tx: &mut Tx, id: TaskId) -> Result<()> {
    let task = task::live(tx, id)?;
    let claim = check::admit(tx, &task)?.ok_or_else(|| unclaimed(id))?;
    // Someone goes on in the dead session's place, so the lease decides from now on.
    if claim.is_gone() {
        tx.tie_claim(id, None)?;
    }
    renew(tx, &claim)
}

/// Renews a claim that the caller has just shown to be at work on.
pub fn renew(tx: &mut Tx, claim: &Claim) -> Result<()> {
    if outlives_its_session(claim) {
        tx.tie_claim(claim.task, None)?;
    }
    tx.renew_lease(claim.task, &claim.holder)
}

/// Whether the claim belongs to a name, and the session that was at work on it is no longer. That session then says
/// nothing about whoever renews the claim.
pub(super) fn outlives_its_session(claim: &Claim) -> bool {
    claim.owning_session().is_none()
        && claim.session().is_some_and(|session| session.liveness != Liveness::Live)
}

/// The claims that are the caller's to renew.
pub fn held(reader: &Reader) -> Result<Vec<Claim>> {
    let mut held = Vec::new();
    for task in reader.claimed_tasks()? {
        if let Some(claim) = current::of(reader, &task)?
            && claim.relation_to(&reader.caller).may_write()
            && !claim.is_gone()
        {
            held.push(claim);
        }
    }
    Ok(held)
}

pub fn heartbeat_all(tx: &mut Tx) -> Result<Vec<TaskId>> {
    let mut renewed = Vec::new();
    for claim in held(tx)? {
        renew(tx, &claim)?;
        renewed.push(claim.task);
    }
    Ok(renewed)
}

/// Renews the leases that a hook keeps alive, and returns those claims. `session` is the hook's, if its host gave an id.
///
/// Those are the claims that are tied to the session, and those in its work tree that belong to one of its names. A
/// session that `is_working` with no name and no claim also takes the only name in its work tree for its own.
pub fn at_hook(tx: &mut Tx, session: Option<&Session>, is_working: bool) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    for task in tx.claimed_tasks_near_caller()? {
        claims.extend(current::of(tx, &task)?);
    }
    let (mut kept, mut of_names): (Vec<Claim>, Vec<Claim>) =
        claims.into_iter().partition(|claim| is_tied_to_caller(tx, claim));
    of_names.retain(|claim| claim.owning_session().is_none() && claim.is_here);
    let has_name = tx.caller.name.is_some() || session.is_some_and(|session| !session.labels.is_empty());
    let may_guess = is_working && !has_name && kept.is_empty() && have_one_name(&of_names);
    for mut claim in of_names {
        if let Some(tie) = tie_for(tx, session, &claim, may_guess)? {
            tie_to(tx, session, &mut claim, tie)?;
            kept.push(claim);
        }
    }
    for claim in &kept {
        tx.renew_lease(claim.task, &claim.holder)?;
    }
    Ok(kept)
}

fn is_tied_to_caller(reader: &Reader, claim: &Claim) -> bool {
    claim.session().is_some_and(|tied| reader.caller.is_session_name(&tied.name))
}

/// What the hook's session has to do with a name's claim in its work tree.
fn tie_for(
    reader: &Reader,
    session: Option<&Session>,
    claim: &Claim,
    may_guess: bool,
) -> Result<Option<Tie>> {
    if goes_by_name_of(reader, session, claim) {
        return Ok(Some(Tie::WorksOn));
    }
    let is_guess = may_guess && may_be_guessed(claim) && !was_assigned_by_caller(reader, claim)?;
    Ok(is_guess.then_some(Tie::KeepsAlive))
}

/// A session that gives a task to a name is that agent's lead, and not the agent.
fn was_assigned_by_caller(reader: &Reader, claim: &Claim) -> Result<bool> {
    if !claim.is_assigned {
        return Ok(false);
    }
    let Some(state) = reader.stat(&Scope::Task(claim.task).address(STATE))? else { return Ok(false) };
    Ok(reader.commit(state.seq)?.is_some_and(|commit| reader.caller.is_session_name(&commit.actor)))
}

fn tie_to(tx: &mut Tx, session: Option<&Session>, claim: &mut Claim, tie: Tie) -> Result<()> {
    let Some(session) = session else { return Ok(()) };
    // A session that is ending must not take the tie from one that works on.
    if session.liveness != Liveness::Live && claim.session_at_work().is_some() {
        return Ok(());
    }
    claim.tied = Some(TiedSession { tie, session: session.clone() });
    tx.tie_claim(claim.task, Some((&session.name, tie)))
}

fn goes_by_name_of(reader: &Reader, session: Option<&Session>, claim: &Claim) -> bool {
    match &reader.caller.name {
        Some(name) => claim.holder.is_named(name),
        None => session.is_some_and(|session| session.goes_by(&claim.holder.name)),
    }
}

fn have_one_name(claims: &[Claim]) -> bool {
    claims.windows(2).all(|pair| pair[0].holder.is_named(&pair[1].holder.name))
}

/// Whether a session with no name may take this claim for its own.
fn may_be_guessed(claim: &Claim) -> bool {
    let Some(tied) = &claim.tied else { return true };
    match (tied.tie, tied.session.liveness) {
        // An agent claimed it for itself, so no script claimed it for this one.
        (Tie::Owns, _) => false,
        // Another session works on it, or died doing so.
        (_, Liveness::Live | Liveness::Gone) => false,
        (_, Liveness::Ended) => true,
    }
}

/// The claims that another machine renewed before the server's clock was set back. Their age is unknown.
pub fn renewed_in_the_future(reader: &Reader) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    if !reader.is_shared() {
        return Ok(claims);
    }
    for task in reader.claimed_tasks()? {
        if let Some(row) = reader.claim_row(task.id)?
            && current::renewed_at(reader, &row) > reader.now.plus(current::CLOCK_JITTER)
        {
            claims.extend(current::of(reader, &task)?);
        }
    }
    Ok(claims)
}

pub fn restart_those_in_the_future(tx: &mut Tx) -> Result<()> {
    for claim in renewed_in_the_future(tx)? {
        tx.renew_lease(claim.task, &claim.holder)?;
    }
    Ok(())
}
