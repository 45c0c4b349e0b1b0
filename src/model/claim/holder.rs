//! The part of a claim that is in the log: who holds it, and where.

use serde::{Deserialize, Serialize};

use super::lease::check_length;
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
        if let Some(lease) = lease {
            check_length(lease)?;
        }
        Ok(Self { name: agent_name(name)?, lease })
    }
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
