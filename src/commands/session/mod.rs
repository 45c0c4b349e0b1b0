//! Agent sessions: what hooks and mounts report of them, and what can be asked about them.

mod hook;
mod tending;
pub mod trail;
pub mod waking;

pub use self::hook::{AcceptReceipt, RecordHook, Recorded};
pub use self::tending::{NoticeLimits, TendSessions};
use super::{Command, Runner};
use crate::model::Result;
use crate::model::session::Liveness;
use crate::ops::session::{hooks, liveness};

/// Asks whether a live session's main agent is in the caller's work tree, other than this session's.
pub struct IsTreeInUse<'a> {
    pub except: Option<&'a str>,
}

impl Command for IsTreeInUse<'_> {
    type Output = bool;

    fn run(self, runner: &Runner) -> Result<bool> {
        runner.read(|reader| {
            Ok(reader.live_sessions()?.iter().any(|session| {
                session.tree == reader.caller.tree()
                    && Some(session.id.as_str()) != self.except
                    && liveness::of(reader, session) == Liveness::Live
            }))
        })
    }
}

/// Asks when a host's hooks last registered a session.
pub struct LastSession {
    pub host: &'static str,
}

impl Command for LastSession {
    /// The local time.
    type Output = Option<String>;

    fn run(self, runner: &Runner) -> Result<Option<String>> {
        runner.read(|reader| Ok(hooks::last_registered(reader, self.host)?.map(|at| at.local(reader.zone()))))
    }
}
