//! Whether a session is still alive. Taking a live agent for dead is the worse mistake, so death needs proof.

use crate::model::Result;
use crate::model::session::{Liveness, Session};
use crate::model::time::Time;
use crate::store::{Reader, Tx};

pub fn of(reader: &Reader, session: &Session) -> Liveness {
    if session.liveness == Liveness::Live && has_died(reader, session) {
        return Liveness::Gone;
    }
    session.liveness
}

/// Its processes have died, or its machine has rebooted since its last hook.
fn has_died(reader: &Reader, session: &Session) -> bool {
    if is_watched(reader, session) {
        return session.processes.iter().all(|process| reader.has_died(process));
    }
    let machine = reader.machine();
    session.machine.is_another_boot_of(machine.id()) && session.seen < machine.booted_at()
}

/// Whether its processes can be seen from here.
fn is_watched(reader: &Reader, session: &Session) -> bool {
    let are_processes_known = !session.processes.is_empty() && session.candidates.is_empty();
    are_processes_known && session.machine.shares_processes_with(reader.machine().id())
}

/// The latest time at which one of its calls or jobs counted as running.
pub fn busy_until(reader: &Reader, session: &Session) -> Option<Time> {
    session.busy_until(&reader.moment(), is_watched(reader, session))
}

/// A session that this one started, and that still acts for it.
pub fn live_child(reader: &Reader, parent: &Session) -> Result<Option<Session>> {
    for session in reader.live_sessions()? {
        if session.parent.as_ref() == Some(&parent.name) && of(reader, &session) == Liveness::Live {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Whether there is a live session of this name.
pub fn is_live(reader: &Reader, name: &str) -> Result<bool> {
    Ok(reader.session(name)?.is_some_and(|session| of(reader, &session) == Liveness::Live))
}

/// Of the sessions that are recorded as live, those that have died.
pub fn newly_gone(reader: &Reader, mut live: Vec<Session>) -> Vec<Session> {
    live.retain(|session| of(reader, session) == Liveness::Gone);
    live
}

/// Records which sessions have died, for the machines and sandboxes that cannot see their processes.
pub fn record_deaths(tx: &mut Tx) -> Result<()> {
    for session in newly_gone(tx, tx.live_sessions()?) {
        let mut session = tx.reread_to_change(session)?;
        session.liveness = of(tx, &session);
        tx.save_session(&session)?;
    }
    Ok(())
}
