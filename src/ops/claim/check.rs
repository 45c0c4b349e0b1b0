//! The claim check: only its holder may change a claimed task. So a worker that wakes after its task was reclaimed
//! cannot overwrite the new holder's work.

use super::current;
use crate::model::Result;
use crate::model::caller::CallerSession;
use crate::model::claim::holder::Holder;
use crate::model::claim::{Claim, Relation, Tie};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::State;
use crate::ops::session::labels;
use crate::ops::task;
use crate::store::{Reader, Tx};

/// Refuses a caller who may not change the task. Returns its claim, if it has one.
pub fn check(reader: &Reader, task: &TaskIndexRow) -> Result<Option<Claim>> {
    let Some(claim) = current::of(reader, task)? else { return Ok(None) };
    match claim.relation_to(&reader.caller) {
        Relation::Mine | Relation::Adoptable => Ok(Some(claim)),
        Relation::Rival | Relation::Free => Err(claim.refusal(&reader.caller, reader.zone())),
    }
}

/// The same for a write that carries the work on, and so adopts the claim. Returns the claim as it is afterwards.
pub fn admit(tx: &mut Tx, task: &TaskIndexRow) -> Result<Option<Claim>> {
    match check(tx, task)? {
        Some(claim) => adopt_if_adoptable(tx, claim),
        None => Ok(None),
    }
}

/// For a write that carries the work on, and has its own rule for whom to refuse.
pub fn adopt_quietly(tx: &mut Tx, task: &TaskIndexRow) -> Result<()> {
    if let Some(claim) = current::of(tx, task)? {
        adopt_if_adoptable(tx, claim)?;
    }
    Ok(())
}

fn adopt_if_adoptable(tx: &mut Tx, claim: Claim) -> Result<Option<Claim>> {
    let is_adoptable = claim.relation_to(&tx.caller) == Relation::Adoptable;
    let session = match &tx.caller.session {
        Some(session) if is_adoptable => session.clone(),
        _ => return Ok(Some(claim)),
    };
    match claim.owning_session() {
        Some(dead_owner) => inherit(tx, &claim, &dead_owner.name, &session)?,
        None => tx.tie_claim(claim.task, Some((&session.principal, Tie::WorksOn)))?,
    }
    current::of(tx, &task::live(tx, claim.task)?)
}

fn inherit(tx: &mut Tx, claim: &Claim, dead_owner: &str, heir: &CallerSession) -> Result<()> {
    let id = claim.task;
    let name = match &tx.caller.name {
        Some(name) => name.clone(),
        None if claim.holder.is_named(dead_owner) => heir.principal.clone(),
        // A label stays, so that `tasks/@alice` goes on working.
        None => claim.holder.name.clone(),
    };
    let holder = Holder {
        name,
        tree: tx.caller.tree().into_owned(),
        host: tx.caller.host.clone(),
        ..claim.holder.clone()
    };
    tx.event("adopted", format!("#{id} from {dead_owner}"));
    let state = task::live(tx, id)?.state;
    task::set_state(tx, id, &State { holder: Some(holder.clone().into()), ..state })?;
    let owner = labels::claim_as(tx, &holder.name)?;
    tx.save_claim(id, &holder, owner.as_deref().map(|owner| (owner, Tie::Owns)), false)
}
