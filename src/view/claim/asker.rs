//! What has become of the session that waits for a person, and so what a reply will bring about.

use serde::Serialize;

use super::Presence;
use crate::model::Result;
use crate::model::request::Author;
use crate::model::run::{WORKER_HOST, is_workers_name};
use crate::model::session::Liveness;
use crate::ops::session::{liveness, waking};
use crate::store::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AskerState {
    Working,
    /// A reply wakes it.
    Idle,
    /// It is idle, and only a prompt reaches it.
    NeedsPrompt,
    Limited,
    Ended,
    Gone,
    /// It is a run's.
    Run,
}

impl AskerState {
    /// `None` if no session of this store has asked.
    pub fn of(reader: &Reader, author: &Author) -> Result<Option<Self>> {
        let Some(mut session) = waking::asker_of(reader, author)? else { return Ok(None) };
        session.liveness = liveness::of(reader, &session);
        Ok(Some(match Presence::of_session(reader, &session) {
            _ if session.host == WORKER_HOST || session.parent.as_deref().is_some_and(is_workers_name) => {
                Self::Run
            }
            _ if session.liveness == Liveness::Ended => Self::Ended,
            Presence::Gone => Self::Gone,
            Presence::Limited => Self::Limited,
            Presence::Working => Self::Working,
            Presence::Idle if waking::has_waiter(reader, &session) => Self::Idle,
            Presence::Idle => Self::NeedsPrompt,
        }))
    }

    pub fn presence(self) -> Option<Presence> {
        match self {
            Self::Working => Some(Presence::Working),
            Self::Idle | Self::NeedsPrompt => Some(Presence::Idle),
            Self::Limited => Some(Presence::Limited),
            Self::Gone => Some(Presence::Gone),
            Self::Ended | Self::Run => None,
        }
    }

    pub fn outlook(self) -> &'static str {
        match self {
            Self::Working => "It hears your reply after its next call.",
            Self::Idle => "Your reply wakes it.",
            Self::NeedsPrompt => "It cannot be woken, so give it any prompt after your reply.",
            Self::Limited => {
                "It is at a usage limit, and hears your reply once it is prompted after the reset."
            }
            Self::Ended => "Its session has ended. A reply puts the task back in the queue.",
            Self::Gone => "Its process has died. A reply puts the task back in the queue.",
            Self::Run => "After a reply, a run starts an agent on it again.",
        }
    }
}
