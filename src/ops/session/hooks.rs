//! Keeping a session's record up to date with what its hooks report.

use super::{host_process, liveness};
use crate::model::Result;
use crate::model::session::event::{Event, Occasion};
use crate::model::session::{Call, Liveness, Session, Told, push_bounded};
use crate::model::time::{Span, Time};
use crate::store::{self, Reader, Tx};

/// A session that holds no claim is forgotten this long after its last hook.
const KEPT: Span = Span::minutes(14 * 24 * 60);

/// The session after this event, which the caller must save. `None` if the host gave no id, or if the event ends
/// something that is not running.
pub fn session_after(tx: &mut Tx, event: &Event) -> Result<Option<Session>> {
    let Some(id) = &event.id else { return Ok(None) };
    tx.note_alive(&event.ancestors);
    if event.is_start() {
        liveness::record_deaths(tx)?;
        tx.delete_sessions_before(tx.now.minus(KEPT))?;
    }
    let is_end = event.occasion == Occasion::End;
    let mut session = match tx.session_with_id(&event.host, id)? {
        Some(known) => tx.reread_to_change(known)?,
        None if is_end => return Ok(None),
        None => register(tx, event, id)?,
    };
    if is_end && session.liveness == Liveness::Ended {
        return Ok(None);
    }
    host_process::update_processes(tx, &mut session, event)?;
    session.liveness = Liveness::Live;
    session.seen = tx.now;
    match &event.subagent {
        Some(subagent) => push_bounded(&mut session.other_ids, subagent.clone()),
        None => follow_main_agent(tx, &mut session, event),
    }
    if is_end && event.subagent.is_none() {
        end(tx, &mut session, event);
    } else {
        follow_calls(tx, &mut session, event);
    }
    Ok(Some(session))
}

fn registered_key(host: &str) -> String {
    format!("hook {host}")
}

/// When this host last registered a session.
pub fn last_registered(reader: &Reader, host: &str) -> Result<Option<Time>> {
    let stored = reader.meta(&registered_key(host))?.unwrap_or_default();
    Ok(stored.parse().ok().map(Time))
}

fn register(tx: &mut Tx, event: &Event, id: &str) -> Result<Session> {
    tx.set_meta(&registered_key(&event.host), &tx.now.0.to_string())?;
    // After `/clear` the same session goes on under a new id.
    if event.occasion == Occasion::Restart
        && let Some(cleared) = host_process::nearest_above(tx, event, |other| other.host == event.host)?
    {
        let mut cleared = tx.reread_to_change(cleared)?;
        let earlier_id = std::mem::replace(&mut cleared.id, id.to_owned());
        push_bounded(&mut cleared.other_ids, earlier_id);
        return Ok(cleared);
    }
    Ok(Session {
        name: unused_name(tx, &event.host)?,
        host: event.host.clone(),
        id: id.to_owned(),
        began: tx.now,
        told: Told { head: tx.head()?, ..Told::default() },
        ..Session::default()
    })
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

fn follow_main_agent(reader: &Reader, session: &mut Session, event: &Event) {
    session.tree = reader.caller.tree().into_owned();
    session.machine_name = Some(reader.caller.host.clone());
    session.is_in_turn = event.is_work() && event.occasion != Occasion::TurnEnds;
}

/// A session that is continued in a second terminal ends only with the last of its processes.
fn end(reader: &Reader, session: &mut Session, event: &Event) {
    let is_from_one_of_them = session.processes.iter().any(|process| event.is_below(process));
    let mut others = session.processes.clone();
    others.retain(|process| !event.is_below(process) && !reader.has_died(process));
    if is_from_one_of_them && !others.is_empty() {
        session.processes = others;
    } else {
        session.liveness = Liveness::Ended;
        session.calls.clear();
    }
}

fn follow_calls(reader: &Reader, session: &mut Session, event: &Event) {
    match &event.occasion {
        Occasion::CallBegins { id, overwrites_shared_text } => {
            let call = Call {
                id: id.clone(),
                subagent: event.subagent.clone(),
                began: reader.moment(),
                overwrites_shared_text: *overwrites_shared_text,
            };
            push_bounded(&mut session.calls, call);
        }
        Occasion::CallEnds(id) => session.calls.retain(|call| call.id != *id),
        // A subagent in the background goes on between the main agent's turns.
        _ => session.calls.retain(|call| call.subagent != event.subagent),
    }
}
