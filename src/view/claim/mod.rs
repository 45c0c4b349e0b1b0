//! A claim, and whether its holder is at work.

pub mod agents;
pub mod asker;
pub mod inbox;

use serde::Serialize;
use strum::IntoStaticStr;

use crate::model::Result;
use crate::model::claim::Claim;
use crate::model::claim::lease::Lease;
use crate::model::session::{Liveness, Session};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::ops::claim;
use crate::ops::session::liveness;
use crate::store::Reader;

/// An interrupted turn fires no hook, so a session that is silent for this long counts as idle.
const SILENCE: Span = Span::minutes(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Presence {
    Working,
    Idle,
    /// It has stopped at a usage limit.
    Limited,
    /// Only with proof that its process died.
    Gone,
}

impl Presence {
    /// The session must have its liveness as of now.
    pub fn of_session(reader: &Reader, session: &Session) -> Self {
        let is_in_call = liveness::busy_until(reader, session) == Some(reader.now);
        let is_thinking = session.is_in_turn && reader.now < session.seen.plus(SILENCE);
        match session.liveness {
            Liveness::Gone => Self::Gone,
            _ if session.limit.is_some() => Self::Limited,
            Liveness::Live if is_in_call || is_thinking => Self::Working,
            Liveness::Live | Liveness::Ended => Self::Idle,
        }
    }

    pub fn of_holder(reader: &Reader, claim: &Claim) -> Self {
        match claim.session() {
            // It may never have been the holder's session.
            Some(session) if session.liveness == Liveness::Gone && claim.dead_session().is_none() => {
                Self::Idle
            }
            Some(session) => Self::of_session(reader, session),
            None if claim.awaits_its_holder() => Self::Idle,
            None if claim.lease.expires().is_some_and(|expires| reader.now < expires) => Self::Working,
            None => Self::Idle,
        }
    }

    /// `None` if nobody holds the task.
    pub fn on_task(reader: &Reader, task: &TaskIndexRow) -> Result<Option<Self>> {
        Ok(claim::of(reader, task)?.map(|claim| Self::of_holder(reader, &claim)))
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A claim, as seen from the reader's work tree.
#[derive(Debug, Serialize)]
pub struct ClaimView {
    pub name: String,
    pub tree: String,
    pub host: String,
    pub here: bool,
    /// `None` for a claim from another machine, and while the task awaits an answer or a review.
    pub lease_expires: Option<Time>,
    pub grace_ends: Option<Time>,
    pub lapsed: bool,
    /// The session that the claim belongs to, if any.
    pub session: Option<String>,
    /// Whether that session's process has died.
    pub gone: bool,
    #[serde(skip)]
    pub described: String,
}

impl ClaimView {
    pub fn new(reader: &Reader, claim: &Claim) -> Self {
        let grace_ends = match claim.lease {
            Lease::Local { grace_ends, .. } => Some(grace_ends),
            Lease::Elsewhere | Lease::Suspended => None,
        };
        Self {
            name: claim.holder.name.clone(),
            tree: claim.holder.tree.clone(),
            host: claim.holder.host.clone(),
            here: claim.is_here,
            session: claim.owning_session().map(|owner| owner.name.clone()),
            gone: claim.is_gone(),
            lease_expires: claim.lease.expires(),
            grace_ends,
            lapsed: claim.has_lapsed,
            described: format!("{}, {}", claim.describe(), describe_lease(reader, claim.lease)),
        }
    }
}

fn describe_lease(reader: &Reader, lease: Lease) -> String {
    let clock = |at: Time| at.format("%H:%M", reader.zone());
    match lease {
        Lease::Elsewhere => "claimed on another machine".to_owned(),
        Lease::Suspended => "kept while it waits".to_owned(),
        Lease::Local { expires, .. } if reader.now < expires => format!("lease until {}", clock(expires)),
        Lease::Local { grace_ends, .. } if reader.now < grace_ends => {
            format!("lease expired, grace until {}", clock(grace_ends))
        }
        Lease::Local { .. } => "lease and grace have run out".to_owned(),
    }
}
