//! The ways to name a task: its permanent number, an alias, or the agent that claimed it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::claim::holder;
use crate::model::{Kind, Result, limits, text};

/// Below 2^53, so that it survives any JSON reader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId(u64);

impl TaskId {
    pub const LIMIT: u64 = 1 << 53;

    pub fn new(number: u64) -> Option<Self> {
        (number < Self::LIMIT).then_some(Self(number))
    }

    pub fn get(self) -> u64 {
        self.0
    }

    /// The number exactly as [`Display`](fmt::Display) writes it.
    pub fn from_canonical(digits: &str) -> Option<Self> {
        let plain = is_digits(digits) && (digits == "0" || !digits.starts_with('0'));
        digits.parse().ok().filter(|_| plain).and_then(Self::new)
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `#41, #43`.
pub fn numbers(ids: &[TaskId]) -> String {
    text::join(ids.iter().map(|id| format!("#{id}")), ", ")
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskRef {
    Number(TaskId),
    /// Matched in any letter case.
    Alias(String),
    /// `@alice`: the task that she claimed last.
    ClaimOf(String),
}

impl TaskRef {
    /// `42`, `#42`, `«#42»` as the roster writes it, an alias, or `@alice`.
    pub fn parse(written: &str) -> Result<Self> {
        if text::trim(written).starts_with('@') {
            return holder::agent_name(text::trim(written)).map(Self::ClaimOf);
        }
        let word = text::trim(written).trim_start_matches('«').trim_end_matches('»');
        let word = word.strip_prefix('#').unwrap_or(word);
        if is_digits(word) {
            return word.parse().ok().and_then(TaskId::new).map(Self::Number).ok_or_else(|| {
                Kind::Invalid
                    .because(format!("{} is too large", text::quote(word)), "a task's number is below 2^53")
            });
        }
        if !word.starts_with(char::is_alphanumeric) || !word.chars().all(is_alias_char) {
            return Err(Kind::Invalid.because(
                format!("{} is neither a task's number nor an alias", text::quote(written)),
                "an alias starts with a letter or digit and has only those and . _ - + :",
            ));
        }
        limits::check_name(word)?;
        Ok(Self::Alias(word.to_owned()))
    }
}

pub fn is_alias_char(c: char) -> bool {
    // Accents may arrive as combining marks, which are not alphanumeric.
    c.is_alphanumeric() || "._-+:".contains(c) || ('\u{300}'..='\u{36f}').contains(&c)
}

impl fmt::Display for TaskRef {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(id) => id.fmt(f),
            Self::Alias(alias) => alias.fmt(f),
            Self::ClaimOf(name) => write!(f, "@{name}"),
        }
    }
}
