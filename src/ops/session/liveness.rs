//! Whether a session is still alive. Taking a live agent for dead is the worse mistake, so death needs proof.

use crate::model::Result;
use crate::model::session::{Liveness, Session};
use crate::store::{Reader, Tx};

pub fn of(reader: &Reader, session: &Session) -> Liveness {
    if session.liveness == Liveness::Live && has_died(reader, session) {
        return Liveness::Gone;
    }
    session.liveness
}

/// Its processes have died, or its machine has rebooted since its last hook.
fn has_died(reader: &Reader, session: &Session) -> bool {
    let machine = reader.machine();
    let are_processes_known = !session.processes.is_empty() && session.candidates.is_empty();
    if are_processes_known && session.machine.shares_processes_with(machine.id()) {
        return session.processes.iter().all(|process| reader.has_died(process));
    }
    session.machine.is_another_boot_of(machine.id()) && session.seen < machine.booted_at()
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

/// The sessions that have died, and are still recorded as live.
pub fn newly_gone(reader: &Reader) -> Result<Vec<Session>> {
    let mut sessions = reader.live_sessions()?;
    sessions.retain(|session| of(reader, session) == Liveness::Gone);
    Ok(sessions)
}

/// Records which sessions have died, for the machines and sandboxes that cannot see their processes.
pub fn record_deaths(tx: &mut Tx) -> Result<()> {
    for session in newly_gone(tx)? {
        let mut session = tx.reread_to_change(session)?;
        session.liveness = of(tx, &session);
        tx.save_session(&session)?;
    }
    Ok(())
}
