//! What a session's write does to a claim that is not yet its own.

use super::claim_check::ClaimCheck;
use crate::model::claim::lease::Holder;
use crate::model::task::state::State;
use crate::model::{Result, TaskId};
use crate::ops::{session, task};
use crate::store::Tx;

/// Call it before a write that the claim check covers. A session adopts the task of one that died in its work
/// tree. If the claim belongs to a name, the session keeps that lease alive from now on.
pub fn before_write(tx: &mut Tx, id: TaskId) -> Result<()> {
    let Some(identity) = tx.caller.session.clone() else { return Ok(()) };
    let Some(task) = tx.task(id)? else { return Ok(()) };
    let Some(holder) = &task.state.holder else { return Ok(()) };
    let claims = ClaimCheck::of_task(tx, id)?;
    let Some(owner) = claims.owner(id, holder) else {
        let is_holder = claims.is_holder(id, holder, tx.name());
        return if is_holder {
            tx.set_session_claim(id, holder.since, &identity.name, false)
        } else {
            Ok(())
        };
    };
    if !claims.may_adopt(id, holder) {
        return Ok(());
    }
    // A label stays, so that `tasks/@alice` goes on working.
    let label = Some(holder.name.as_str()).filter(|_| !holder.is_named(&owner.name));
    let name = tx.name().or(label).unwrap_or(&identity.principal).to_owned();
    let from = owner.name.clone();
    tx.event("adopted", format!("#{id} from {from}"));
    let (tree, host) = (tx.caller.tree().into_owned(), tx.caller.host.clone());
    let holder = Holder { name, tree, host, ..(**holder).clone() };
    give_to_session(tx, id, &holder)?;
    task::set_state(tx, id, &State { holder: Some(holder.into()), ..task.state })?;
    tx.renew_lease(id)
}

/// Makes a claim that of the caller's session, if it has one.
pub(in crate::ops) fn give_to_session(tx: &mut Tx, id: TaskId, holder: &Holder) -> Result<()> {
    let owner = session::owner_of_claim(tx, &holder.name)?;
    tx.set_last_claim(&holder.name, id, owner.as_deref())?;
    owner.map_or(Ok(()), |owner| tx.set_session_claim(id, holder.since, &owner, true))
}
