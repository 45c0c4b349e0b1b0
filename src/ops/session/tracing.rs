//! Which session a request comes from.

use super::liveness;
use crate::model::Result;
use crate::model::caller::CallerSession;
use crate::model::session::machine::Process;
use crate::model::session::{Clues, Liveness, Session};
use crate::store::Reader;

/// Bounds a chain of sessions that started each other.
const MAX_PARENTS: usize = 8;

/// Traces a request to its session.
pub fn trace(reader: &Reader, clues: &dyn Clues) -> Result<Option<CallerSession>> {
    let live = reader.live_sessions()?;
    let in_process = above_caller(reader, &live, clues);
    if let [only] = in_process[..] {
        return as_caller(reader, only).map(Some);
    }
    let ids = clues.ids();
    if let Some((first, others)) = likeliest(in_process, &ids).split_first() {
        let mut traced = as_caller(reader, first)?;
        traced.acts_for.extend(others.iter().map(|other| other.name.clone()));
        return Ok(Some(traced));
    }
    if ids.is_empty() {
        return Ok(None);
    }
    // Inside a sandbox, the host's process cannot be seen.
    if let Some(session) = with_id(&Vec::from_iter(&live), &ids) {
        return as_caller(reader, session).map(Some);
    }
    // A process that a dead session left running must not pass for a person's shell.
    let gone = reader.sessions_here(Liveness::Gone)?;
    match with_id(&Vec::from_iter(&gone), &ids) {
        Some(session) => as_caller(reader, session).map(Some),
        None => Ok(None),
    }
}

/// The sessions of the nearest host above the caller.
fn above_caller<'s>(reader: &Reader, live: &'s [Session], clues: &dyn Clues) -> Vec<&'s Session> {
    let machine = reader.machine().id();
    let visible =
        Vec::from_iter(live.iter().filter(|session| session.machine.shares_processes_with(machine)));
    if visible.is_empty() {
        return visible;
    }
    let hosts = Vec::from_iter(visible.iter().flat_map(|session| &session.processes));
    let ancestors = clues.ancestors(&hosts);
    reader.note_alive(&ancestors);
    in_nearest_process(&visible, &ancestors)
}

/// The sessions that the nearest host among these ancestors serves.
fn in_nearest_process<'s>(sessions: &[&'s Session], ancestors: &[Process]) -> Vec<&'s Session> {
    for process in ancestors {
        let mut served = sessions.to_vec();
        served.retain(|session| session.processes.contains(process));
        if !served.is_empty() {
            return served;
        }
    }
    Vec::new()
}

/// Of the sessions in one process: the one with the request's id, or else those in a tool call, or else all.
fn likeliest<'s>(sessions: Vec<&'s Session>, ids: &[String]) -> Vec<&'s Session> {
    if let Some(session) = with_id(&sessions, ids) {
        return vec![session];
    }
    let mut in_a_call = sessions.clone();
    in_a_call.retain(|session| !session.calls.is_empty());
    if in_a_call.is_empty() { sessions } else { in_a_call }
}

/// A host that an agent starts passes on its parent's id too. Of several sessions, the child is meant.
fn with_id<'s>(sessions: &[&'s Session], ids: &[String]) -> Option<&'s Session> {
    let by_own_id = sessions.iter().filter(|session| ids.contains(&session.id));
    let has_other_id =
        |session: &&&Session| session.earlier_ids.iter().chain(&session.other_ids).any(|id| ids.contains(id));
    let by_other_id = sessions.iter().filter(has_other_id);
    let named: Vec<&Session> = by_own_id.chain(by_other_id).copied().collect();
    let is_parent =
        |session: &Session| named.iter().any(|child| child.parent.as_ref() == Some(&session.name));
    named.iter().copied().find(|session| !is_parent(session))
}

/// A session as its requests carry it.
pub fn as_caller(reader: &Reader, session: &Session) -> Result<CallerSession> {
    let mut traced = CallerSession {
        name: session.name.clone(),
        principal: session.name.clone(),
        acts_for: vec![session.name.clone()],
        tree: session.tree.clone(),
        began: session.began,
        is_overwriting: session.calls.last().is_some_and(|call| call.overwrites_shared_text),
    };
    let mut next = session.parent.clone();
    for _ in 0..MAX_PARENTS {
        let Some(name) = next else { break };
        let Some(parent) = reader.session(&name)? else { break };
        if liveness::of(reader, &parent) == Liveness::Live {
            traced.principal.clone_from(&name);
        }
        traced.acts_for.push(name);
        next = parent.parent;
    }
    Ok(traced)
}
