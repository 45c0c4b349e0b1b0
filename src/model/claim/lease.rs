//! Who holds a claim, and for how long.

use serde::{Deserialize, Serialize};

use crate::model::time::{Span, Time};
use crate::model::{Kind, Result, text};

/// The agent that holds a claim: its name, and the work tree that it claimed from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub name: String,
    pub tree: String,
    pub host: String,
    /// The store that granted the claim. Only that store knows whether the lease still runs.
    pub origin: String,
    pub since: Time,
    /// The length that the holder asked for, if not the store's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Span>,
}

impl Holder {
    pub fn is_named(&self, name: &str) -> bool {
        is_same_name(&self.name, name)
    }
}

/// Agents' names are compared in this form, so letter case makes no difference in any alphabet.
pub fn normalize_name(name: &str) -> String {
    name.to_lowercase()
}

pub fn is_same_name(one: &str, other: &str) -> bool {
    normalize_name(one) == normalize_name(other)
}

/// What is written to `owner` or `next`: `alice`, or `alice 30m`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClaimTerms {
    pub name: String,
    pub lease: Option<Span>,
}

impl ClaimTerms {
    pub fn parse(written: &str) -> Result<Self> {
        let written = text::trim(written);
        let (name, rest) = written.split_once(char::is_whitespace).unwrap_or((written, ""));
        // Without a unit, `agent 1` and `agent 2` would parse as the same name, and both would get the claim.
        let lease = Span::parse(rest).ok().filter(|_| rest.contains(char::is_alphabetic));
        if lease.is_none() && !rest.is_empty() {
            let cause = format!("{} is not one name", text::quote(written));
            return Err(
                Kind::Invalid.because(cause, "write a one-word name and, if you like, a lease: agent-1 30m")
            );
        }
        Self::new(name, lease)
    }

    pub fn new(name: &str, lease: Option<Span>) -> Result<Self> {
        lease.map_or(Ok(()), check_length)?;
        Ok(Self { name: agent_name(name)?, lease })
    }
}

pub fn check_length(lease: Span) -> Result<()> {
    if lease.0 > 0 {
        return Ok(());
    }
    Err(Kind::Invalid.because("a lease of zero length would end at once", "ask for 1s or more"))
}

/// A name that can be used in a path such as `tasks/42@alice`.
pub fn agent_name(written: &str) -> Result<String> {
    let name = written.strip_prefix('@').unwrap_or(written);
    let is_word = name.len() <= 128 && !name.contains(|c: char| c.is_whitespace() || c == '/');
    if name.is_empty() || !is_word || text::one_line(name) != name {
        return Err(Kind::Invalid.because(
            format!("{} is not a name", text::quote(written)),
            "use one word of up to 128 bytes with no slash, such as alice",
        ));
    }
    Ok(name.to_owned())
}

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
    pub fn granted(holder: &Holder, renewed: Option<Time>, settings: LeaseSettings) -> Self {
        let start = renewed.unwrap_or(holder.since);
        let expires = start.plus(holder.lease.unwrap_or(settings.lease));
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
