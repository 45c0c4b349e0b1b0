//! Claims: taking a task, keeping it, and giving it up.

use super::fence::{self, Judge};
use super::{Force, blank, define, status, task};
use crate::model::card::Card;
use crate::model::graph::{self, Board};
use crate::model::lease::{Claim, Holder};
use crate::model::record::Face;
use crate::model::state::{State, Status};
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Stage, Tx};

/// A save of `owner`.
pub fn save(tx: &mut Tx, id: TaskId, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return task::live(tx, id)?.state.holder.map_or(Ok(()), |_| Err(blank("owner")));
    }
    let written = text::utf8(bytes)?;
    claim(tx, id, &Claim::parse(written)?)?;
    define::spell(tx, id, Face::Owner, written)
}

/// Claims a task and starts it. The holder's own claim renews it; a rival's takes it once it has lapsed.
pub fn claim(tx: &mut Tx, id: TaskId, claim: &Claim) -> Result<()> {
    let card = claimable(tx, id)?;
    let mut since = tx.now;
    if let Some(holder) = &card.state.holder {
        let judge = Judge::new(tx)?;
        if judge.admits(holder, Some(&claim.name)) {
            since = holder.since;
        } else if judge.has_lapsed(&card)? {
            tx.event("reclaimed", format!("#{id} from {}", holder.name));
        } else {
            return Err(judge.refusal(id, holder)?);
        }
    }
    if card.state.holder.as_ref().is_none_or(|holder| holder.since != since) {
        status::check_not_waiting(tx, &card)?;
    }
    tx.act_as(&claim.name);
    tx.event("claimed", format!("#{id}"));
    let holder = Holder { since, ..holder_here(tx, claim)? };
    grant(tx, &card, holder)
}

/// Gives a task to a name in this work tree, whoever holds it now.
pub fn assign(tx: &mut Tx, id: TaskId, claim: &Claim) -> Result<()> {
    let card = claimable(tx, id)?;
    if card.state.holder.is_none() {
        status::check_not_waiting(tx, &card)?;
    }
    tx.event("assigned", format!("#{id} to {}", claim.name));
    let holder = holder_here(tx, claim)?;
    grant(tx, &card, holder)
}

fn claimable(reader: &Reader, id: TaskId) -> Result<Card> {
    let card = task::live(reader, id)?;
    if card.is_outstanding() {
        return Ok(card);
    }
    Err(Kind::Busy
        .because(format!("task {id} is {}", card.state.status.name()), "take another task from ready"))
}

fn holder_here(reader: &Reader, claim: &Claim) -> Result<Holder> {
    let (tree, host) = (reader.actor.tree.clone(), reader.actor.host.clone());
    Ok(Holder {
        name: claim.name.clone(),
        tree,
        host,
        origin: reader.origin()?,
        since: reader.now,
        lease: claim.lease,
    })
}

fn grant(tx: &mut Tx, card: &Card, holder: Holder) -> Result<()> {
    tx.set_last_claim(&holder.name, card.id)?;
    let reason = card.state.reason.clone().filter(|_| card.state.status == Status::InProgress);
    let state = State {
        status: Status::InProgress,
        reason,
        holder: Some(holder.into()),
        was_claimed: true,
        archived: false,
    };
    status::put(tx, card.id, &state)?;
    tx.renew_lease(card.id)
}

/// The tasks that can be taken now, best first.
pub fn ready<'b>(reader: &Reader, board: &'b Board) -> Result<Vec<&'b Card>> {
    let judge = Judge::new(reader)?;
    let mut ready = Vec::new();
    for card in board.cards() {
        if graph::is_ready(board, card, judge.has_lapsed(card)?, reader.now)? {
            ready.push(card);
        }
    }
    ready.sort_by_key(|card| card.ready_order());
    Ok(ready)
}

pub fn claim_next(tx: &mut Tx, request: &Claim) -> Result<TaskId> {
    let board = tx.board()?;
    let id = ready(tx, &board)?.first().map(|card| card.id).ok_or_else(|| {
        Kind::NoneReady.because("no task is ready", "see the roster for what is held, waiting or paused")
    })?;
    claim(tx, id, request).map(|()| id)
}

pub fn release(tx: &mut Tx, id: TaskId, force: Force) -> Result<()> {
    let card = task::live(tx, id)?;
    if card.state.holder.is_none() {
        return Err(unclaimed(id));
    }
    tx.event("released", format!("#{id}"));
    status::change(tx, &card, &card.state.released(), force)
}

fn unclaimed(id: TaskId) -> crate::model::Error {
    Kind::NotFound.because(format!("nobody holds task {id}"), "claim it first")
}

pub fn heartbeat(tx: &mut Tx, id: TaskId) -> Result<()> {
    let card = task::live(tx, id)?;
    card.state.holder.as_ref().ok_or_else(|| unclaimed(id))?;
    fence::check(tx, &card)?;
    tx.renew_lease(id)
}

/// The tasks held in the actor's work tree, under this name if one is given.
pub fn held_here(reader: &Reader, name: Option<&str>) -> Result<Vec<Card>> {
    let judge = Judge::new(reader)?;
    let mut held = Vec::new();
    for id in reader.renewals()?.into_keys() {
        held.extend(
            reader
                .card(id)?
                .filter(|card| card.state.holder.as_ref().is_some_and(|holder| judge.admits(holder, name))),
        );
    }
    Ok(held)
}

/// Renews every lease that the actor holds.
pub fn heartbeat_all(tx: &mut Tx) -> Result<Vec<TaskId>> {
    let held: Vec<TaskId> = held_here(tx, tx.name())?.iter().map(|card| card.id).collect();
    held.iter().try_for_each(|id| tx.renew_lease(*id))?;
    Ok(held)
}

/// Frees each task whose lease expired at least `older_than` ago, by default the grace. With `force`, also
/// those claimed on another machine, and any that is named in `only`.
pub fn reclaim(tx: &mut Tx, only: &[TaskId], older_than: Option<Span>, force: Force) -> Result<Vec<TaskId>> {
    let grace = older_than.unwrap_or(super::config::terms(tx)?.grace);
    let (judge, cards, mut due) = (Judge::new(tx)?, tx.cards(&[Stage::Outstanding])?, Vec::new());
    for card in cards.iter().filter(|card| only.is_empty() || only.contains(&card.id)) {
        let Some(holder) = &card.state.holder else { continue };
        let is_due = match judge.lease(card.id, holder)?.expires() {
            Some(expires) => expires.plus(grace) <= tx.now || force == Force::Yes && !only.is_empty(),
            None => force == Force::Yes,
        };
        if is_due {
            due.push((card, holder));
        } else if !only.is_empty() {
            return Err(judge.refusal(card.id, holder)?);
        }
    }
    for (card, holder) in &due {
        tx.event("reclaimed", format!("#{} from {}", card.id, holder.name));
        status::put(tx, card.id, &card.state.released())?;
    }
    Ok(due.iter().map(|(card, _)| card.id).collect())
}
