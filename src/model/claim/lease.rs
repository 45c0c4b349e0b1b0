//! How long a claim lasts.

use crate::model::time::{Span, Time};
use crate::model::{Kind, Result, text};

/// The store's settings for leases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeaseSettings {
    pub lease: Span,
    pub grace: Span,
}

impl Default for LeaseSettings {
    fn default() -> Self {
        Self { lease: Span::minutes(5), grace: Span::minutes(10) }
    }
}

impl LeaseSettings {
    /// A setting that is missing, or cannot be read, has its default.
    pub fn from_stored(lease: Option<&[u8]>, grace: Option<&[u8]>) -> Self {
        let parse = |stored: Option<&[u8]>| Span::parse(&text::decode(stored?)).ok();
        let default = Self::default();
        Self { lease: parse(lease).unwrap_or(default.lease), grace: parse(grace).unwrap_or(default.grace) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lease {
    Local {
        expires: Time,
        grace_ends: Time,
    },
    /// Granted by another replica, so never taken as expired.
    Elsewhere,
    /// The task awaits an answer or a review, which may take any time.
    Suspended,
}

impl Lease {
    pub fn renewed_at(renewed: Time, settings: LeaseSettings) -> Self {
        let expires = renewed.plus(settings.lease);
        Self::Local { expires, grace_ends: expires.plus(settings.grace) }
    }

    /// Whether the lease and its grace period have both run out, so that another agent may take the task.
    pub fn has_lapsed(self, now: Time) -> bool {
        matches!(self, Self::Local { grace_ends, .. } if grace_ends <= now)
    }

    pub fn expires(self) -> Option<Time> {
        match self {
            Self::Local { expires, .. } => Some(expires),
            Self::Elsewhere | Self::Suspended => None,
        }
    }
}

pub fn check_length(lease: Span) -> Result<()> {
    if lease.0 > 0 {
        return Ok(());
    }
    Err(Kind::Invalid.because("a lease of zero length would end at once", "ask for 1s or more"))
}
