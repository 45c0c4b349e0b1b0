//! Finding the process of a session's host, and the session that started it.
//!
//! Hooks run through shells and wrappers, which end with them. So the host's process is the nearest one that was
//! above two separate hooks.

use crate::model::Result;
use crate::model::session::event::Event;
use crate::model::session::machine::Process;
use crate::model::session::{Liveness, Session, push_bounded};
use crate::store::Reader;

/// Updates a session's processes, and with them its parent, from what one more hook shows.
pub(super) fn update_processes(reader: &Reader, session: &mut Session, event: &Event) -> Result<()> {
    let machine = reader.machine().id();
    if !session.machine.shares_processes_with(machine) {
        session.machine = machine.clone();
        session.processes.clear();
        session.candidates.clear();
    }
    if session.processes.iter().any(|process| event.is_below(process)) {
        return Ok(());
    }
    session.processes.retain(|process| !reader.has_died(process));
    let is_new_run = event.is_start() || session.liveness != Liveness::Live;
    let seen_twice = session.candidates.iter().find(|process| event.is_below(process)).cloned();
    if is_new_run {
        session.candidates.clone_from(&event.ancestors);
    } else if let Some(host) = seen_twice {
        push_bounded(&mut session.processes, host);
        session.candidates.clear();
    } else if session.processes.is_empty() {
        session.candidates.clone_from(&event.ancestors);
    } else {
        // The host is known and alive, so it has detached this hook from itself.
        return Ok(());
    }
    // A session that has claimed under a name of its own acts for nobody.
    if session.labels.is_empty() {
        session.parent = parent_of(reader, session, event)?.map(|parent| parent.name);
    }
    Ok(())
}

/// The session that started this one.
fn parent_of(reader: &Reader, session: &Session, event: &Event) -> Result<Option<Session>> {
    match &event.parent_id {
        Some(id) => reader.session_with_id(&event.host, id),
        None => nearest_above(reader, event, |other| {
            other.name != session.name && runs_above(other, session, event)
        }),
    }
}

/// Whether the `other` session's process is above this session's, and not the same one.
fn runs_above(other: &Session, session: &Session, event: &Event) -> bool {
    let Some(position) = event.ancestors.iter().position(|process| other.processes.contains(process)) else {
        return false;
    };
    let below = &event.ancestors[..position];
    if session.candidates.is_empty() {
        return below.iter().any(|process| session.processes.contains(process));
    }
    // Until this session's process is known, the other one could be serving both. It is not if it is another host's,
    // or if the same program runs again below it.
    let program = &event.ancestors[position].command;
    other.host != session.host || below.iter().any(|process: &Process| process.command == *program)
}

/// Of the live sessions that are wanted, the one whose process is nearest above the hook.
pub(super) fn nearest_above(
    reader: &Reader,
    event: &Event,
    is_wanted: impl Fn(&Session) -> bool,
) -> Result<Option<Session>> {
    let mut live = reader.live_sessions()?;
    live.retain(|session| session.machine.shares_processes_with(reader.machine().id()) && is_wanted(session));
    let served_by = |process: &Process| live.iter().find(|session| session.processes.contains(process));
    Ok(event.ancestors.iter().find_map(served_by).cloned())
}
