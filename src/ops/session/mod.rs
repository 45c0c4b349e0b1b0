//! Keeping a session's record up to date with what its hooks report.

pub mod identity;

use crate::model::Result;
use crate::model::session::machine::Process;
use crate::model::session::{Call, Event, Liveness, Occasion, Session, Told, push_bounded};
use crate::model::time::{Span, Time};
use crate::store::{self, Reader, Tx};

/// A session that holds no claim is forgotten this long after its last hook.
const KEPT: Span = Span::minutes(14 * 24 * 60);

/// The session after this event, which the caller must save. `None` if the host gave no id, or if the event
/// ends something that is not running.
pub fn after(tx: &mut Tx, event: &Event) -> Result<Option<Session>> {
    let Some(id) = &event.id else { return Ok(None) };
    tx.enable_sessions()?;
    if event.is_start() {
        mark_gone(tx)?;
        tx.delete_sessions_before(tx.now.minus(KEPT))?;
    }
    let known = tx.session_with_id(event.host, id)?.map(|known| tx.reread_to_change(known)).transpose()?;
    if event.activity == Occasion::End && known.as_ref().is_none_or(|known| known.liveness == Liveness::Ended)
    {
        return Ok(None);
    }
    let mut session = match known {
        Some(known) => known,
        None => register(tx, event, id)?,
    };
    find_process(tx, &mut session, event)?;
    (session.liveness, session.seen) = (Liveness::Live, tx.now);
    match &event.subagent {
        Some(subagent) => push_bounded(&mut session.other_ids, subagent.clone()),
        None => {
            session.tree = tx.caller.tree().into_owned();
            session.is_in_turn = matches!(
                event.activity,
                Occasion::TurnBegins | Occasion::CallBegins { .. } | Occasion::CallEnds(_)
            );
        }
    }
    if event.activity == Occasion::End && event.subagent.is_none() {
        end(tx, &mut session, event);
    } else {
        follow_calls(tx, &mut session, event);
    }
    Ok(Some(session))
}

/// Records which sessions have died, for the machines and sandboxes that cannot see their processes. It also restarts
/// each lease that a change of the server's clock would keep from running out.
pub fn mark_gone(tx: &mut Tx) -> Result<()> {
    for id in tx.renewed_in_the_future()? {
        tx.renew_lease(id)?;
    }
    for session in identity::newly_gone(tx)? {
        let session = tx.reread_to_change(session)?;
        tx.save_session(&Session { liveness: identity::liveness(tx, &session), ..session })?;
    }
    Ok(())
}

/// When this host last registered a session.
pub fn last_registered(reader: &Reader, host: &str) -> Result<Option<Time>> {
    Ok(reader.meta(&format!("hook {host}"))?.and_then(|at| at.parse().ok()).map(Time))
}

fn register(tx: &mut Tx, event: &Event, id: &str) -> Result<Session> {
    tx.set_meta(&format!("hook {}", event.host), &tx.now.0.to_string())?;
    if event.activity == Occasion::Restart
        && let Some(cleared) = nearest_above(tx, &event.ancestors, |other| other.host == event.host)?
    {
        let mut cleared = tx.reread_to_change(cleared)?;
        let earlier_id = std::mem::replace(&mut cleared.id, id.to_owned());
        push_bounded(&mut cleared.other_ids, earlier_id);
        return Ok(cleared);
    }
    let told = Told { head: tx.head()?, ..Told::default() };
    let name = unused_name(tx, event.host)?;
    Ok(Session { name, host: event.host.to_owned(), id: id.to_owned(), told, ..Session::default() })
}

fn unused_name(reader: &Reader, host: &str) -> Result<String> {
    let digits = format!("{:016x}", store::random()?);
    for length in 4..digits.len() {
        let name = format!("{host}-{}", &digits[..length]);
        if reader.session(&name)?.is_none() {
            return Ok(name);
        }
    }
    Ok(format!("{host}-{digits}"))
}

/// Hooks run through shells and wrappers, which end with them. So the host's process is the nearest one that
/// was above two separate hooks.
fn find_process(reader: &Reader, session: &mut Session, event: &Event) -> Result<()> {
    let (machine, is_above) = (&reader.caller.machine, |process: &Process| event.ancestors.contains(process));
    if !session.machine.shares_processes_with(machine.id()) {
        (session.machine, session.processes, session.candidates) =
            (machine.id().clone(), Vec::new(), Vec::new());
    }
    if session.processes.iter().any(is_above) {
        return Ok(());
    }
    session.processes.retain(|process| !machine.has_died(process));
    let is_new_run = event.is_start() || session.liveness != Liveness::Live;
    match session.candidates.iter().find(|process| is_above(process)).filter(|_| !is_new_run).cloned() {
        Some(process) => {
            push_bounded(&mut session.processes, process);
            session.candidates.clear();
        }
        None if is_new_run || session.processes.is_empty() => session.candidates.clone_from(&event.ancestors),
        // The host detached this hook from itself.
        None => return Ok(()),
    }
    if session.labels.is_empty() {
        session.parent = find_parent(reader, session, event)?;
    }
    Ok(())
}

/// The session ends with the last of its processes.
fn end(reader: &Reader, session: &mut Session, event: &Event) {
    let goes_on =
        |process: &Process| !event.ancestors.contains(process) && !reader.caller.machine.has_died(process);
    let is_from_one = session.processes.iter().any(|process| event.ancestors.contains(process));
    if is_from_one && session.processes.iter().any(goes_on) {
        session.processes.retain(goes_on);
    } else {
        (session.liveness, session.calls) = (Liveness::Ended, Vec::new());
    }
}

/// The session that started this one.
fn find_parent(reader: &Reader, session: &Session, event: &Event) -> Result<Option<String>> {
    if let Some(id) = &event.parent_id {
        return Ok(reader.session_with_id(event.host, id)?.map(|parent| parent.name));
    }
    let is_above_our_host = |other: &Session| {
        let below = event.ancestors.iter().take_while(|process| !other.processes.contains(process));
        let its_process = event.ancestors.get(below.clone().count());
        match session.candidates.is_empty() {
            true => below.clone().any(|process| session.processes.contains(process)),
            // Until our process is known, the other one could be serving both sessions. It is not if it is
            // another host's, or if the same program runs again below it.
            false => {
                other.host != session.host
                    || its_process
                        .is_some_and(|above| below.clone().any(|ours| ours.command == above.command))
            }
        }
    };
    let parent = nearest_above(reader, &event.ancestors, |other| {
        other.name != session.name && is_above_our_host(other)
    });
    Ok(parent?.map(|parent| parent.name))
}

/// Of the live sessions that are `wanted`, the one whose process is nearest among these ancestors.
fn nearest_above(
    reader: &Reader,
    ancestors: &[Process],
    wanted: impl Fn(&Session) -> bool,
) -> Result<Option<Session>> {
    let mut live = reader.live_sessions()?;
    live.retain(|session| {
        session.machine.shares_processes_with(reader.caller.machine.id()) && wanted(session)
    });
    let served_by = |process: &Process| live.iter().find(|session| session.processes.contains(process));
    Ok(ancestors.iter().find_map(served_by).cloned())
}

fn follow_calls(reader: &Reader, session: &mut Session, event: &Event) {
    let calls = &mut session.calls;
    match &event.activity {
        &Occasion::CallBegins { ref id, overwrites_shared_text } => push_bounded(
            calls,
            Call {
                id: id.clone(),
                subagent: event.subagent.clone(),
                began: reader.moment(),
                overwrites_shared_text,
            },
        ),
        Occasion::CallEnds(id) => calls.retain(|call| call.id != *id),
        // A subagent in the background goes on between the main agent's turns.
        _ => calls.retain(|call| call.subagent != event.subagent),
    }
}

/// The session that a claim under this name belongs to. A session that claims under a name of its own stops
/// acting for the one that started it.
pub fn owner_of_claim(tx: &mut Tx, name: &str) -> Result<Option<String>> {
    let Some(identity) = &tx.caller.session else { return Ok(None) };
    let (principal, own) = (tx.session(&identity.principal)?, tx.session_to_change(&identity.name)?);
    if let Some(principal) =
        principal.filter(|principal| principal.name != identity.name && principal.goes_by(name))
    {
        return Ok(Some(principal.name));
    }
    let Some(mut own) = own.filter(|own| identity::liveness(tx, own) == Liveness::Live) else {
        return Ok(None);
    };
    push_bounded(&mut own.labels, name.to_owned());
    own.parent = own.parent.filter(|_| identity.principal == identity.name);
    tx.save_session(&own).map(|()| Some(own.name))
}
