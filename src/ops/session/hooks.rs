//! Keeping a session's record up to date with what its hooks report.

use super::{host_process, liveness};
use crate::model::Result;
use crate::model::session::event::{Event, JobNews, Occasion};
use crate::model::session::told::Told;
use crate::model::session::{Call, Liveness, Session, push_bounded};
use crate::model::time::{Span, Time};
use crate::store::{self, Reader, Tx};

/// A session that holds no claim is forgotten this long after its last hook.
const KEPT: Span = Span::minutes(14 * 24 * 60);

/// The session that an event is about, which the caller must save. `None` if the host gave no id, or if the event ends
/// something that is not running.
pub fn session_of(tx: &mut Tx, event: &Event) -> Result<Option<Session>> {
    let Some(id) = &event.id else { return Ok(None) };
    tx.note_alive(&event.ancestors);
    if event.is_start() {
        liveness::record_deaths(tx)?;
        forget_old_sessions(tx)?;
    }
    let is_end = event.occasion == Occasion::End;
    match tx.session_with_id(&event.host, id)? {
        Some(known) if is_end && known.liveness == Liveness::Ended => Ok(None),
        Some(known) => tx.reread_to_change(known).map(Some),
        None if is_end => Ok(None),
        None => register(tx, event, id).map(Some),
    }
}

pub fn forget_old_sessions(tx: &mut Tx) -> Result<()> {
    tx.delete_sessions_before(tx.now.minus(KEPT))
}

/// Brings a session up to date with one of its events.
pub fn follow(reader: &Reader, session: &mut Session, event: &Event) -> Result<()> {
    if event.occasion == Occasion::TurnFails && session.liveness == Liveness::Ended {
        session.limit = event.limit.or(session.limit);
        return Ok(());
    }
    if session.liveness != Liveness::Live {
        // They have ended with their host's process.
        session.jobs.clear();
    }
    host_process::update_processes(reader, session, event)?;
    session.liveness = Liveness::Live;
    session.seen = reader.now;
    match &event.subagent {
        Some(subagent) => push_bounded(&mut session.other_ids, subagent.clone()),
        None => follow_main_agent(reader, session, event),
    }
    if event.occasion == Occasion::End && event.subagent.is_none() {
        end(reader, session, event);
    } else {
        follow_calls(reader, session, event);
        follow_jobs(session, &event.jobs);
    }
    Ok(())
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
        push_bounded(&mut cleared.earlier_ids, earlier_id);
        return Ok(cleared);
    }
    new_session(tx, &event.host, id)
}

/// The caller must save it.
pub fn new_session(reader: &Reader, host: &str, id: &str) -> Result<Session> {
    Ok(Session {
        name: unused_name(reader, host)?,
        host: host.to_owned(),
        id: id.to_owned(),
        began: reader.now,
        told: Told { head: reader.head()?, ..Told::default() },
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
    if matches!(event.occasion, Occasion::TurnBegins | Occasion::CallBegins { .. }) {
        session.waiter = None;
    }
    if event.transcript.is_some() {
        session.transcript.clone_from(&event.transcript);
    }
    // A call that was under way may still end after the limit.
    let says_nothing_of_limit = matches!(event.occasion, Occasion::CallEnds(_) | Occasion::End);
    if event.limit.is_some() || !says_nothing_of_limit {
        session.limit = event.limit;
    }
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
        session.jobs.clear();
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
                is_overtaken: false,
            };
            push_bounded(&mut session.calls, call);
        }
        Occasion::CallEnds(id) => session.calls.retain(|call| call.id != *id),
        // A subagent in the background goes on between the main agent's turns.
        _ => session.calls.retain(|call| call.subagent != event.subagent),
    }
}

fn follow_jobs(session: &mut Session, news: &JobNews) {
    match news {
        JobNews::None => {}
        JobNews::Began(id) => push_bounded(&mut session.jobs, id.clone()),
        JobNews::Ended(ids) => session.jobs.retain(|id| !ids.contains(id)),
        JobNews::Running(ids) => {
            session.jobs.clear();
            ids.iter().for_each(|id| push_bounded(&mut session.jobs, id.clone()));
        }
    }
}

/// Whether a call has ended while another of the same agent is open. It says so once for each of those.
pub fn notice_overtaken_calls(session: &mut Session, event: &Event) -> bool {
    if !matches!(event.occasion, Occasion::CallEnds(_)) {
        return false;
    }
    let mut has_new = false;
    for call in session.calls.iter_mut().filter(|call| call.subagent == event.subagent) {
        has_new |= !call.is_overtaken;
        call.is_overtaken = true;
    }
    has_new
}
