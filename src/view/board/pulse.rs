//! Whether a page that was shown may be out of date. Asking is much cheaper than showing it again.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Serialize;

use crate::model::Result;
use crate::model::time::Span;
use crate::ops::session::liveness;
use crate::store::Reader;
use crate::view::claim::agents::LISTED_FOR;
use crate::view::claim::inbox::DISMISSED;

/// Leases run out and ages grow with no change to the store. So each stamp also changes this often.
const TASKS_EVERY: Span = Span(60);
const AGENTS_EVERY: Span = Span(5);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Pulse {
    /// Differs after a change of the log, or a session's death or limit.
    pub tasks: String,
    /// The same, and also after any hook or heartbeat.
    pub agents: String,
}

impl Pulse {
    pub fn load(reader: &Reader) -> Result<Self> {
        let (version, mut sessions) =
            (reader.version()?, reader.sessions_since(reader.now.minus(LISTED_FOR))?);
        sessions.sort_by(|one, other| one.name.cmp(&other.name));
        let mut tasks = DefaultHasher::new();
        (reader.origin()?, version.head, reader.meta(DISMISSED)?, reader.now.0 / TASKS_EVERY.millis())
            .hash(&mut tasks);
        for session in &sessions {
            liveness::of(reader, session).name().hash(&mut tasks);
            (session.limit.is_some(), session.missed_reply, session.is_dismissed()).hash(&mut tasks);
        }
        let mut agents = tasks.clone();
        (version, reader.trail().last_change(), reader.now.0 / AGENTS_EVERY.millis()).hash(&mut agents);
        sessions.iter().for_each(|session| session.seen.hash(&mut agents));
        Ok(Self { tasks: tasks.finish().to_string(), agents: agents.finish().to_string() })
    }
}
