//! Waking an idle session when a person replies to it.
//!
//! A session that ends its turn with a request open gets a *waiter*: a process of its host's, which watches its row.
//! A reply only marks that row, so it wakes the session from any front end and any machine of the store.

use super::liveness;
use crate::model::history::change::Commit;
use crate::model::request::{Author, Request};
use crate::model::session::machine::Process;
use crate::model::session::{Liveness, Session};
use crate::model::{Kind, Result, TaskId};
use crate::store::{Reader, Tx};

/// What a waiter should do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Vigil {
    Wait,
    Wake,
    Leave,
}

/// For an answer or a review's outcome. It warns the caller if the session that asked is idle and cannot be woken.
pub fn note_reply(tx: &mut Tx, id: TaskId, request: &Request) -> Result<()> {
    let Some(asker) = asker_of(tx, &request.by)?.filter(|asker| asker.attempt.is_none()) else {
        return Ok(());
    };
    if tx.caller.is_agent() || liveness::of(tx, &asker) != Liveness::Live {
        return Ok(());
    }
    let mut asker = tx.reread_to_change(asker)?;
    asker.reply = Some(tx.next_seq()?);
    tx.save_session(&asker)?;
    if !asker.is_in_turn && !has_waiter(tx, &asker) {
        tx.warnings.push(Kind::NotFound.because(
            format!(
                "session {} is idle and cannot be woken, so it has not heard this about task {id}",
                asker.name
            ),
            format!("give it any prompt, in {}", asker.tree),
        ));
    }
    Ok(())
}

/// A subagent that is a session of its own has ended with its call, so its request is its parent's.
pub fn asker_of(reader: &Reader, author: &Author) -> Result<Option<Session>> {
    let Some(name) = &author.session else { return Ok(None) };
    let Some(asker) = reader.session(name)? else { return Ok(None) };
    let Some(parent) = &asker.parent else { return Ok(Some(asker)) };
    let is_meant = |parent: &Session| parent.attempt.is_some() || parent.processes == asker.processes;
    Ok(reader.session(parent)?.filter(is_meant).or(Some(asker)))
}

pub fn has_waiter(reader: &Reader, session: &Session) -> bool {
    let is_visible = session.machine.shares_processes_with(reader.machine().id());
    session.waiter.as_ref().is_some_and(|waiter| !is_visible || !reader.has_died(waiter))
}

/// Whether a reply may come for the session, or has come and not been heard.
pub fn awaits_reply(reader: &Reader, session: &Session) -> Result<bool> {
    if has_unheard_reply(reader, session)? {
        return Ok(true);
    }
    for id in session.told.tasks.iter().chain(&session.told.awaited) {
        if let Some(task) = reader.task(*id)?
            && let Some(request) = reader.request(&task)?
            && asker_of(reader, &request.by)?.is_some_and(|asker| asker.name == session.name)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An import may close a task too, and is nobody's reply.
fn has_unheard_reply(reader: &Reader, session: &Session) -> Result<bool> {
    let Some(seq) = session.reply.filter(|seq| *seq > session.told.head) else { return Ok(false) };
    Ok(reader.commit(seq)?.is_some_and(|commit| commit.verb != Commit::IMPORT_VERB))
}

/// A host may start several for one session. Only the last stays.
pub fn register(tx: &mut Tx, session: Session, waiter: &Process) -> Result<()> {
    let mut session = tx.reread_to_change(session)?;
    session.waiter = Some(waiter.clone());
    tx.save_session(&session)
}

pub fn vigil(reader: &Reader, session: &Session, waiter: &Process) -> Result<Vigil> {
    let is_wanted =
        session.waiter.as_ref() == Some(waiter) && liveness::of(reader, session) == Liveness::Live;
    if !is_wanted || !awaits_reply(reader, session)? {
        return Ok(Vigil::Leave);
    }
    Ok(if !session.is_in_turn && has_unheard_reply(reader, session)? { Vigil::Wake } else { Vigil::Wait })
}

/// The same, and after [`Vigil::Wake`] no waiter wakes the session for that reply again.
pub fn take_reply(tx: &mut Tx, session: Session, waiter: &Process) -> Result<Vigil> {
    let mut session = tx.reread_to_change(session)?;
    let vigil = vigil(tx, &session, waiter)?;
    if vigil == Vigil::Wake {
        session.reply = None;
        tx.save_session(&session)?;
    }
    Ok(vigil)
}

/// For a host that would not wake the session after all.
pub fn note_failure(tx: &mut Tx, session: Session) -> Result<()> {
    let mut session = tx.reread_to_change(session)?;
    session.missed_reply = Some(tx.version()?.head);
    tx.save_session(&session)
}

/// Whether only a person's prompt can bring it the reply that it waits for.
pub fn has_missed_reply(reader: &Reader, session: &Session) -> bool {
    let is_unheard = session.missed_reply.is_some_and(|seq| seq > session.told.head);
    is_unheard && !session.is_in_turn && liveness::of(reader, session) == Liveness::Live
}
