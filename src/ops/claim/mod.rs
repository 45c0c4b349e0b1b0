//! Claims: taking a task, keeping it, and giving it up.

pub mod adoption;
pub mod ahead;
pub mod claim_check;
pub mod renewal;

use self::claim_check::ClaimCheck;
use super::graph::queue;
use super::task::{self, status};
use super::{Force, blank};
use crate::model::claim::lease::{ClaimTerms, Holder, Lease};
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::TaskFile;
use crate::model::task::state::{State, Status};
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

/// A save of `owner`.
pub fn save(tx: &mut Tx, id: TaskId, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return task::live(tx, id)?.state.holder.map_or(Ok(()), |_| Err(blank("owner")));
    }
    let written = text::utf8(bytes)?;
    let request = parse(tx, written)?;
    claim(tx, id, &request)?;
    // A session that gives no label keeps the one that it had, and the file must show that.
    let holder = task::live(tx, id)?.state.holder;
    if text::trim(written).is_empty() || holder.is_some_and(|holder| !holder.is_named(&request.name)) {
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

/// Claims a task and starts it. If the holder claims again, that renews the lease. Another agent can take the
/// task if its holder is gone, or once the lease and its grace period have run out.
pub fn claim(tx: &mut Tx, id: TaskId, claim: &ClaimTerms) -> Result<()> {
    let task = claimable(tx, id)?;
    let (mut new, mut is_renewal) = (holder_here(tx, claim)?, false);
    let (claims, name) = (ClaimCheck::of_task(tx, id)?, Some(claim.name.as_str()));
    let is_unnamed = claims.is_session_name(name);
    if let Some(holder) = &task.state.holder {
        let is_gone = claims.is_gone(id, holder);
        let follows_ended_session = is_unnamed && claims.was_left_by_ended_session(id, holder)?;
        is_renewal = !is_gone && (claims.is_holder(id, holder, name) || follows_ended_session);
        if is_renewal {
            new.since = holder.since;
            if is_unnamed && claims.is_own(id, holder) {
                new.name.clone_from(&holder.name);
            }
        } else if is_gone || claims.has_lapsed(&task)? {
            tx.event("reclaimed", format!("#{id} from {}", holder.name));
        } else {
            return Err(claims.refusal(&task, holder, name)?);
        }
    }
    if !is_renewal {
        status::check_not_waiting(tx, &task)?;
        tx.delete_session_claim(id)?;
    }
    if !is_unnamed {
        tx.act_as(&claim.name);
    }
    tx.event("claimed", format!("#{id}"));
    adoption::give_to_session(tx, id, &new)?;
    grant(tx, &task, new)
}

/// Corrects a claim that was written in pieces. `before` made the claim, and `written` is the text so far.
pub fn amend(tx: &mut Tx, id: TaskId, before: &[u8], written: &[u8]) -> Result<()> {
    let (task, first) = (claimable(tx, id)?, parse(tx, text::utf8(before)?)?);
    claim_check::check(tx, &task, Some(&first.name))?;
    let name = parse(tx, text::utf8(written)?)?.name;
    if let Some(holder) = task.state.holder.clone().filter(|_| name != first.name) {
        task::set_state(tx, id, &State { holder: Some(Holder { name, ..*holder }.into()), ..task.state })?;
    }
    save(tx, id, written)
}

/// Gives a task to a name in this work tree, whoever holds it now.
pub fn assign(tx: &mut Tx, id: TaskId, claim: &ClaimTerms) -> Result<()> {
    let task = claimable(tx, id)?;
    if task.state.holder.is_none() {
        status::check_not_waiting(tx, &task)?;
    }
    tx.event("assigned", format!("#{id} to {}", claim.name));
    tx.delete_session_claim(id)?;
    tx.set_last_claim(&claim.name, id, None)?;
    let holder = holder_here(tx, claim)?;
    grant(tx, &task, holder)
}

fn claimable(reader: &Reader, id: TaskId) -> Result<TaskIndexRow> {
    let task = task::live(reader, id)?;
    if let Some(status) = &task.state.unknown_status {
        return Err(Kind::Busy.because(
            format!("task {id} has the status {}, which this crumbfs does not know", text::quote(status)),
            format!("upgrade crumbfs, or reopen the task with `crumbfs write tasks/{id}/status open`"),
        ));
    }
    if task.is_outstanding() {
        return Ok(task);
    }
    Err(Kind::Busy
        .because(format!("task {id} is {}", task.state.status.name()), "take another task from ready"))
}

fn holder_here(reader: &Reader, claim: &ClaimTerms) -> Result<Holder> {
    let (tree, host) = (reader.caller.tree().into_owned(), reader.caller.host.clone());
    Ok(Holder {
        name: claim.name.clone(),
        tree,
        host,
        origin: reader.origin()?,
        since: reader.now,
        lease: claim.lease,
    })
}

fn grant(tx: &mut Tx, task: &TaskIndexRow, holder: Holder) -> Result<()> {
    // What blocked or paused a held task does not go away when its lease is renewed, or its holder changes.
    let keeps_status =
        task.state.status == Status::InProgress || task.state.holder.is_some() || tx.request(task)?.is_some();
    let state = State {
        status: if keeps_status { task.state.status } else { Status::InProgress },
        reason: task.state.reason.clone().filter(|_| keeps_status),
        holder: Some(holder.into()),
        was_claimed: true,
        ..State::default()
    };
    task::set_state(tx, task.id, &state)?;
    tx.renew_lease(task.id)
}

pub fn claim_next(tx: &mut Tx, request: &ClaimTerms, filter: &Filter) -> Result<TaskId> {
    let Some(id) = queue::ready(tx, filter, 1)?.pop().map(|first| first.task.id) else {
        return Err(queue::none_ready(tx)?);
    };
    claim(tx, id, request).map(|()| id)
}

pub fn release(tx: &mut Tx, id: TaskId, force: Force) -> Result<()> {
    let task = task::live(tx, id)?;
    if task.state.holder.is_none() {
        return Err(renewal::unclaimed(id));
    }
    tx.event("released", format!("#{id}"));
    status::change(tx, &task, &task.state.released(), force)
}

/// Frees each task whose lease expired at least `older_than` ago, which defaults to the grace period. By
/// default it also frees those whose holder is gone. With `force` it also frees tasks that were claimed on
/// another machine, and any task that is named in `only`.
pub fn reclaim(tx: &mut Tx, only: &[TaskId], older_than: Option<Span>, force: Force) -> Result<Vec<TaskId>> {
    let grace = older_than.unwrap_or(super::config::lease_settings(tx)?.grace);
    let (claims, tasks, mut due) = (ClaimCheck::new(tx)?, tx.watched_tasks()?, Vec::new());
    for task in tasks.iter().filter(|task| only.is_empty() || only.contains(&task.id)) {
        let Some(holder) = &task.state.holder else { continue };
        let lease = claims.lease(task, holder)?;
        let is_due = match lease.expires() {
            _ if lease == Lease::Suspended => force == Force::Yes && !only.is_empty(),
            _ if claims.is_gone(task.id, holder) && (older_than.is_none() || force == Force::Yes) => true,
            Some(expires) => expires.plus(grace) <= tx.now || force == Force::Yes && !only.is_empty(),
            None => force == Force::Yes,
        };
        if is_due {
            due.push((task, holder));
        } else if !only.is_empty() {
            return Err(claims.refusal(task, holder, tx.name())?);
        }
    }
    for (task, holder) in &due {
        tx.event("reclaimed", format!("#{} from {}", task.id, holder.name));
        task::set_state(tx, task.id, &task.state.released())?;
    }
    Ok(due.iter().map(|(task, _)| task.id).collect())
}
