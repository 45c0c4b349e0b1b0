//! A claim, and whether its holder is at work.

pub mod agents;
pub mod inbox;

use serde::Serialize;
use strum::IntoStaticStr;

use crate::model::Result;
use crate::model::claim::lease::{Holder, Lease};
use crate::model::session::{Liveness, Session};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::ops::claim::claim_check::ClaimCheck;
use crate::store::Reader;

/// An interrupted turn fires no hook, so a session that is silent for this long counts as idle.
const SILENCE: Span = Span::minutes(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Presence {
    Working,
    Idle,
    /// Only with proof that its process died.
    Gone,
}

impl Presence {
    /// The session must have its liveness as of now.
    pub fn of_session(reader: &Reader, session: &Session) -> Self {
        let is_in_call = session.busy_until(&reader.moment()) == Some(reader.now);
        let is_thinking = session.is_in_turn && reader.now < session.seen.plus(SILENCE);
        match session.liveness {
            Liveness::Gone => Self::Gone,
            Liveness::Live if is_in_call || is_thinking => Self::Working,
            Liveness::Live | Liveness::Ended => Self::Idle,
        }
    }

    /// With no session to go by, a holder works for as long as its lease runs.
    pub fn of_holder(
        reader: &Reader,
        claims: &ClaimCheck,
        task: &TaskIndexRow,
        holder: &Holder,
    ) -> Result<Self> {
        Ok(match claims.session_claim(task.id, holder) {
            Some(tie) if tie.owns || tie.session.liveness == Liveness::Live => {
                Self::of_session(reader, &tie.session)
            }
            _ if claims.lease(task, holder)?.expires().is_some_and(|expires| reader.now < expires) => {
                Self::Working
            }
            _ => Self::Idle,
        })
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
    pub fn of(reader: &Reader, claims: &ClaimCheck, task: &TaskIndexRow) -> Result<Option<Self>> {
        let Some(holder) = &task.state.holder else { return Ok(None) };
        let lease = claims.lease(task, holder)?;
        let clock = |at: Time| at.format("%H:%M", reader.zone());
        let (grace_ends, lease_text) = match lease {
            Lease::Elsewhere => (None, "claimed on another machine".to_owned()),
            Lease::Suspended => (None, "kept while it waits".to_owned()),
            Lease::Local { expires, grace_ends } => (
                Some(grace_ends),
                match reader.now {
                    now if now < expires => format!("lease until {}", clock(expires)),
                    now if now < grace_ends => format!("lease expired, grace until {}", clock(grace_ends)),
                    _ => "lease and grace have run out".to_owned(),
                },
            ),
        };
        Ok(Some(Self {
            name: holder.name.clone(),
            tree: holder.tree.clone(),
            host: holder.host.clone(),
            here: claims.is_here(task.id, holder),
            session: claims.owner(task.id, holder).map(|owner| owner.name.clone()),
            gone: claims.is_gone(task.id, holder),
            lease_expires: lease.expires(),
            grace_ends,
            lapsed: lease.has_lapsed(reader.now),
            described: format!("{}, {lease_text}", claims.describe(task.id, holder)),
        }))
    }
}
