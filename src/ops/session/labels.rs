//! The names that sessions go by.

use super::liveness;
use crate::model::Result;
use crate::model::claim::holder::{is_same_name, normalize_name};
use crate::model::session::{Liveness, Session, push_bounded};
use crate::store::{Reader, Tx};

/// Notes that the caller claims under this name. Returns the session that the claim then belongs to, if any.
pub fn claim_as(tx: &mut Tx, name: &str) -> Result<Option<String>> {
    let Some(traced) = tx.caller.session.clone() else { return Ok(None) };
    let acts_for_another = traced.principal != traced.name;
    if acts_for_another && tx.session(&traced.principal)?.is_some_and(|principal| principal.goes_by(name)) {
        return Ok(Some(traced.principal));
    }
    let Some(mut session) = tx.session_to_change(&traced.name)? else { return Ok(None) };
    if liveness::of(tx, &session) != Liveness::Live {
        return Ok(None);
    }
    push_bounded(&mut session.labels, name.to_owned());
    session.last_name = Some(name.to_owned());
    // With a name of its own, it stops acting for the session that started it.
    if acts_for_another {
        session.parent = None;
    }
    tx.save_session(&session)?;
    Ok(Some(session.name))
}

/// The session that has this name, or else the only live one in the caller's work tree that goes by it.
pub fn session_called(reader: &Reader, name: &str) -> Result<Option<Session>> {
    if let Some(session) = reader.session(&normalize_name(name))? {
        return Ok(Some(session));
    }
    let mut namesakes = Vec::new();
    for session in reader.live_sessions()? {
        let has_name = session.goes_by(name) || is_same_name(session.shown_name(), name);
        if has_name
            && session.tree == reader.caller.tree()
            && liveness::of(reader, &session) == Liveness::Live
        {
            namesakes.push(session);
        }
    }
    Ok(if namesakes.len() == 1 { namesakes.pop() } else { None })
}
