//! Renewing leases, on request and at a session's hooks.

use super::adoption;
use super::claim_check::{self, ClaimCheck};
use crate::model::claim::lease::Holder;
use crate::model::session::{Liveness, Session};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Error, Kind, Result, TaskId};
use crate::ops::session::identity;
use crate::ops::task;
use crate::store::{Reader, Tx};

pub(in crate::ops) fn unclaimed(id: TaskId) -> Error {
    Kind::NotFound.because(format!("nobody holds task {id}"), "claim it first")
}

pub fn heartbeat(tx: &mut Tx, id: TaskId) -> Result<()> {
    adoption::before_write(tx, id)?;
    let task = task::live(tx, id)?;
    let holder = task.state.holder.as_ref().ok_or_else(|| unclaimed(id))?;
    claim_check::check(tx, &task, tx.name())?;
    // Someone goes on in the dead session's place, so the lease decides from now on.
    if ClaimCheck::of_task(tx, id)?.is_gone(id, holder) {
        tx.delete_session_claim(id)?;
    }
    tx.renew_lease(id)
}

/// The claims that this store granted, each with its task.
fn claims(reader: &Reader) -> Result<Vec<(TaskIndexRow, Holder)>> {
    let held = |task: TaskIndexRow| Some((task.clone(), *task.state.holder?));
    Ok(reader.claimed_tasks()?.into_iter().filter_map(held).collect())
}

/// The tasks whose leases are the caller's to renew.
pub fn held(tx: &Tx) -> Result<Vec<TaskId>> {
    let check = ClaimCheck::new(tx)?;
    Ok((claims(tx)?.iter())
        .filter(|(task, holder)| {
            check.is_holder(task.id, holder, tx.name()) && !check.is_gone(task.id, holder)
        })
        .map(|(task, _)| task.id)
        .collect())
}

pub fn heartbeat_all(tx: &mut Tx) -> Result<Vec<TaskId>> {
    let held = held(tx)?;
    held.iter().try_for_each(|id| tx.renew_lease(*id))?;
    Ok(held)
}

/// Renews the leases that a hook's session keeps alive, and returns their tasks. Those are:
///
/// - the claims that it owns, or acts for, or has written to;
/// - claims in its work tree that belong to the name in `CRUMBFS_AGENT`, or else to one of its own names;
/// - if it `is_working` and has no name and no claim, those of the only name in its work tree, unless
///   another session works on them or died doing so. With several names it renews none.
pub fn renew_at_hook(tx: &mut Tx, session: Option<&Session>, is_working: bool) -> Result<Vec<TaskIndexRow>> {
    let acts_for =
        session.map(|session| identity::of(tx, session)).transpose()?.map(|identity| identity.acts_for);
    let (check, all) = (ClaimCheck::new(tx)?, claims(tx)?);
    let tie = |(task, holder): &(TaskIndexRow, Holder)| check.session_claim(task.id, holder);
    let (mut own, mut by_name): (Vec<_>, Vec<_>) = all.iter().partition(|claim| {
        tie(claim).is_some_and(|tie| acts_for.as_ref().is_some_and(|names| names.contains(&tie.session.name)))
    });
    by_name.retain(|(task, holder)| check.owner(task.id, holder).is_none() && check.is_here(task.id, holder));
    let is_named = |holder: &Holder| match tx.name() {
        Some(name) => holder.is_named(name),
        None => session.is_some_and(|session| session.goes_by(&holder.name)),
    };
    let has_no_name = tx.name().is_none() && session.is_none_or(|session| session.labels.is_empty());
    let has_one_name = by_name.windows(2).all(|pair| pair[0].1.is_named(&pair[1].1.name));
    let takes_only_name = is_working && has_no_name && own.is_empty() && has_one_name;
    let is_unattended =
        |claim| tie(claim).is_none_or(|tie| !tie.owns && tie.session.liveness == Liveness::Ended);
    by_name.retain(|claim| is_named(&claim.1) || takes_only_name && is_unattended(claim));
    // A tie lets this session's running calls count for the lease.
    let untied: Vec<_> = by_name.iter().map(|(task, holder)| (task.id, holder.since)).collect();
    if let Some(session) = session {
        untied
            .into_iter()
            .try_for_each(|(id, since)| tx.set_session_claim(id, since, &session.name, false))?;
    }
    own.append(&mut by_name);
    own.into_iter().map(|(task, _)| tx.renew_lease(task.id).map(|()| task.clone())).collect()
}
