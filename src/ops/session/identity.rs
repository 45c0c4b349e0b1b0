//! Which session a request comes from, and whether a session is still alive.

use crate::model::Result;
use crate::model::session::machine::Process;
use crate::model::session::{Identity, Liveness, Requester, Session};
use crate::store::Reader;

/// Bounds a chain of sessions that started each other.
const MAX_PARENTS: usize = 8;

/// Traces a request to its session. `requester` is called only if there is a session to find. It is given the
/// sessions' processes, and need not look above the nearest of them.
pub fn identify(
    reader: &Reader,
    requester: impl FnOnce(&[&Process]) -> Requester,
) -> Result<Option<Identity>> {
    let live = reader.live_sessions()?;
    if live.is_empty() {
        return Ok(None);
    }
    let runs_here = |session: &&Session| session.machine.shares_processes_with(reader.caller.machine.id());
    let hosts = Vec::from_iter(live.iter().filter(runs_here).flat_map(|session| &session.processes));
    let Requester { ancestors, ids, uses_mount } = requester(&hosts);
    let in_nearest_process = ancestors.iter().find_map(|process| {
        let sessions = live.iter().filter(runs_here).filter(|session| session.processes.contains(process));
        Some(sessions.collect::<Vec<_>>()).filter(|sessions| !sessions.is_empty())
    });
    let found = match in_nearest_process {
        Some(sessions) => {
            let in_a_call = sessions.iter().copied().filter(|session| !session.calls.is_empty()).collect();
            [with_id(&sessions, &ids), in_a_call]
                .into_iter()
                .find(|found| !found.is_empty())
                .unwrap_or(sessions)
        }
        // Inside a sandbox, the host's process cannot be seen.
        None => with_id(&Vec::from_iter(&live), &ids),
    };
    // A process that a dead session left running must not pass for a person's shell.
    let gone =
        if found.is_empty() && !ids.is_empty() { reader.sessions_here(Liveness::Gone)? } else { Vec::new() };
    let found = [found, with_id(&Vec::from_iter(&gone), &ids)].concat();
    let Some((first, others)) = found.split_first() else { return Ok(None) };
    let mut identity = Identity { uses_mount, ..of(reader, first)? };
    identity.acts_for.extend(others.iter().map(|other| other.name.clone()));
    Ok(Some(identity))
}

/// A host that an agent starts passes on its parent's id too. Of several sessions, the child is meant.
fn with_id<'s>(sessions: &[&'s Session], ids: &[String]) -> Vec<&'s Session> {
    let by_own_id = sessions.iter().filter(|session| ids.contains(&session.id));
    let by_other_id = sessions.iter().filter(|session| session.other_ids.iter().any(|id| ids.contains(id)));
    let named: Vec<&Session> = by_own_id.chain(by_other_id).copied().collect();
    let is_parent =
        |session: &Session| named.iter().any(|child| child.parent.as_ref() == Some(&session.name));
    named.iter().copied().find(|session| !is_parent(session)).into_iter().collect()
}

pub fn of(reader: &Reader, session: &Session) -> Result<Identity> {
    let (mut acts_for, mut principal) = (vec![session.name.clone()], session.name.clone());
    let mut next = session.parent.clone();
    while let Some(name) = next.take().filter(|_| acts_for.len() <= MAX_PARENTS) {
        let Some(parent) = reader.session(&name)? else { break };
        if liveness(reader, &parent) == Liveness::Live {
            principal.clone_from(&name);
        }
        acts_for.push(name);
        next = parent.parent;
    }
    Ok(Identity {
        name: session.name.clone(),
        principal,
        acts_for,
        tree: session.tree.clone(),
        uses_mount: false,
        is_overwriting: session.calls.last().is_some_and(|call| call.overwrites_shared_text),
    })
}

/// A session is gone only with proof: its processes have died, or its machine has rebooted since its last hook.
pub fn liveness(reader: &Reader, session: &Session) -> Liveness {
    let machine = &reader.caller.machine;
    let are_known = !session.processes.is_empty() && session.candidates.is_empty();
    let has_died = || match are_known && session.machine.shares_processes_with(machine.id()) {
        true => session.processes.iter().all(|process| machine.has_died(process)),
        false => session.machine.is_another_boot_of(machine.id()) && session.seen < machine.booted_at(),
    };
    if session.liveness == Liveness::Live && has_died() { Liveness::Gone } else { session.liveness }
}

/// The sessions that have died, and are still recorded as live.
pub fn newly_gone(reader: &Reader) -> Result<Vec<Session>> {
    let mut sessions = reader.live_sessions()?;
    sessions.retain(|session| liveness(reader, session) == Liveness::Gone);
    Ok(sessions)
}
