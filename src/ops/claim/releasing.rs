//! Giving a task up, and freeing one whose holder has stopped.

use super::current;
use crate::model::claim::Claim;
use crate::model::claim::lease::Lease;
use crate::model::claim::refusal::unclaimed;
use crate::model::time::Span;
use crate::model::{Result, TaskId};
use crate::ops::Force;
use crate::ops::run::attempt;
use crate::ops::task::{self, status};
use crate::store::{Reader, Tx};

pub fn release(tx: &mut Tx, id: TaskId, force: Force) -> Result<()> {
    let task = task::live(tx, id)?;
    if task.state.holder.is_none() {
        return Err(unclaimed(id));
    }
    tx.event("released", format!("#{id}"));
    status::change(tx, &task, &task.state.released(), force)
}

/// Which claims to end.
pub struct Reclaiming {
    /// If any tasks are named, only those. One that cannot be freed is then refused.
    pub only: Vec<TaskId>,
    /// How long ago a lease must have expired. Without it, that is the grace period, and a dead agent's claim ends too.
    pub older_than: Option<Span>,
    /// Also claims from other machines, and those of the named tasks in any case.
    pub force: Force,
}

/// Returns the tasks that it has freed.
pub fn reclaim(tx: &mut Tx, which: &Reclaiming) -> Result<Vec<TaskId>> {
    attempt::forbid(tx, "free another's task")?;
    let is_named_only = !which.only.is_empty();
    let mut freed = Vec::new();
    tx.expect_all_claims()?;
    for task in tx.watched_tasks()? {
        if is_named_only && !which.only.contains(&task.id) {
            continue;
        }
        let Some(claim) = current::of(tx, &task)? else { continue };
        if is_due(tx, &claim, which)? {
            tx.event("reclaimed", format!("#{} from {}", task.id, claim.holder.name));
            task::set_state(tx, task.id, &task.state.released())?;
            freed.push(task.id);
        } else if is_named_only {
            return Err(claim.refusal(&tx.caller, tx.zone()));
        }
    }
    Ok(freed)
}

fn is_due(reader: &Reader, claim: &Claim, which: &Reclaiming) -> Result<bool> {
    let is_forced = which.force == Force::Yes;
    if is_forced && !which.only.is_empty() {
        return Ok(true);
    }
    let expires = match claim.lease {
        Lease::Suspended => return Ok(false),
        Lease::Elsewhere => return Ok(is_forced),
        Lease::Local { expires, .. } => expires,
    };
    if claim.dead_session().is_some() && (which.older_than.is_none() || is_forced) {
        return Ok(true);
    }
    let wait = which.older_than.unwrap_or(reader.lease_settings()?.grace);
    Ok(expires.plus(wait) <= reader.now)
}
