//! Noticing a usage limit that no hook has reported.

use super::liveness;
use crate::model::Result;
use crate::model::session::event::UsageLimit;
use crate::model::session::{Liveness, Session};
use crate::model::time::Span;
use crate::model::trail::entry::Stop;
use crate::model::trail::transcript::Transcript;
use crate::store::{Reader, Tx};

/// The sessions that are silent in mid-turn, and whose transcripts end at a limit. A transcript is read only if it has
/// changed within `recently`, and since its session's last hook.
pub fn unreported(reader: &Reader, live: &[Session], recently: Span) -> Vec<(Session, UsageLimit)> {
    let mut found = Vec::new();
    for session in live {
        let is_silent = session.is_in_turn && session.calls.is_empty() && session.limit.is_none();
        if !is_silent || !reader.transcripts().alone_show_limits(&session.host) {
            continue;
        }
        let since = session.seen.max(reader.now.minus(recently));
        if let Transcript::Read(end) = reader.transcripts().read(session, since)
            && let Some(limit) = end.stop.as_ref().and_then(Stop::as_limit)
            && liveness::of(reader, session) == Liveness::Live
        {
            found.push((session.clone(), limit));
        }
    }
    found
}

/// Unless a hook has come since.
pub fn record(tx: &mut Tx, examined: &Session, limit: UsageLimit) -> Result<()> {
    let Some(mut session) = tx.session_to_change(&examined.name)? else { return Ok(()) };
    if session.seen != examined.seen {
        return Ok(());
    }
    session.limit = Some(limit);
    session.is_in_turn = false;
    tx.save_session(&session)
}
