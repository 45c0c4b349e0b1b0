//! The store's part in waking an idle session.

use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::session::machine::Process;
use crate::ops::session::waking;
pub use crate::ops::session::waking::Vigil;

/// A process that waits for a person's reply to one session.
pub struct Waiter<'w> {
    pub runner: &'w Runner,
    pub host: &'static str,
    pub session_id: &'w str,
    pub process: Process,
}

impl Waiter<'_> {
    fn is_allowed(&self) -> bool {
        self.runner.store().side_files().wakes_sessions()
    }

    /// Returns `false` if there is nothing to wait for.
    pub fn begin(&self) -> Result<bool> {
        let awaiting =
            self.runner.read(|reader| match reader.session_with_id(self.host, self.session_id)? {
                Some(session) if self.is_allowed() && waking::awaits_reply(reader, &session)? => {
                    Ok(Some(session.name))
                }
                _ => Ok(None),
            })?;
        let Some(name) = awaiting else { return Ok(false) };
        self.runner.transact(WriteKind::Renewal, |tx| match tx.session(&name)? {
            Some(session) => waking::register(tx, session, &self.process).map(|()| true),
            None => Ok(false),
        })
    }

    pub fn note_failure(&self) -> Result<()> {
        self.runner.transact(WriteKind::Durable, |tx| {
            match tx.session_with_id(self.host, self.session_id)? {
                Some(session) => waking::note_failure(tx, session),
                None => Ok(()),
            }
        })
    }

    /// It gives [`Vigil::Wake`] once for each reply.
    pub fn look(&self) -> Result<Vigil> {
        let vigil =
            self.runner.read(|reader| match reader.session_with_id(self.host, self.session_id)? {
                Some(session) if self.is_allowed() => waking::vigil(reader, &session, &self.process),
                _ => Ok(Vigil::Leave),
            })?;
        if vigil != Vigil::Wake {
            return Ok(vigil);
        }
        self.runner.transact(WriteKind::Renewal, |tx| {
            match tx.session_with_id(self.host, self.session_id)? {
                Some(session) => waking::take_reply(tx, session, &self.process),
                None => Ok(Vigil::Leave),
            }
        })
    }
}
