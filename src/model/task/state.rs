//! A task's status, its holder and whether it is archived. They are stored as one value, so that no merge can
//! give "open but owned".

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::IntoStaticStr;

use crate::model::claim::holder::Holder;
use crate::model::{Kind, Result, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    InProgress,
    Blocked,
    Paused,
    Done,
    Cancelled,
}

impl Status {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_closed(self) -> bool {
        matches!(self, Self::Done | Self::Cancelled)
    }

    pub fn from_word(word: &str) -> Option<Self> {
        Some(match text::normalize(word).as_str() {
            "open" | "todo" | "new" | "pending" | "reopen" | "reopened" | "notstarted" => Self::Open,
            "inprogress" | "doing" | "started" | "active" | "wip" | "working" => Self::InProgress,
            "blocked" => Self::Blocked,
            "paused" | "deferred" | "onhold" => Self::Paused,
            "done" | "completed" | "complete" | "closed" | "finished" | "resolved" | "fixed" => Self::Done,
            "cancelled" | "canceled" | "wontfix" | "wontdo" | "dropped" => Self::Cancelled,
            _ => return None,
        })
    }

    /// A `status` file: a status of one or two words, then an optional reason.
    pub fn parse(written: &str) -> Result<(Self, Option<String>)> {
        let words: Vec<&str> = text::trim(written).split_whitespace().collect();
        for length in 1..=words.len().min(2) {
            let (name, rest) = words.split_at(length);
            let name = name.join(" ");
            let (name, after_colon) = name.split_once(':').unwrap_or((&name, ""));
            // `fixed tests, still need docs` is prose, and must not close a task.
            const ALSO_PROSE: [&str; 9] = [
                "fixed", "finished", "resolved", "complete", "dropped", "new", "pending", "reopen",
                "reopened",
            ];
            let continues_sentence = !words[length - 1].contains(':')
                && rest.first().is_some_and(|next| !next.starts_with([':', '-', '–', '—', '(']));
            let is_prose = name.ends_with('?')
                || continues_sentence && ALSO_PROSE.contains(&text::normalize(name).as_str());
            if let Some(status) = Self::from_word(name).filter(|_| !is_prose) {
                let reason = format!("{after_colon} {}", rest.join(" "));
                let reason = reason.trim_start_matches([' ', ':', '-', '–', '—']).trim_end();
                return Ok((status, (!reason.is_empty()).then(|| reason.to_owned())));
            }
        }
        Err(Kind::Invalid.because(
            format!("{} is not a status", text::quote(written)),
            "write open, in_progress, blocked, paused, done or cancelled, then an optional reason; \
             or ask: TEXT, review: TEXT or answer: TEXT",
        ))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<Box<Holder>>,
    /// Once claimed, a task is started only by another claim, never by a late breadcrumb.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub was_claimed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub archived: bool,
    /// A stored status that this release does not know. Such a task counts as paused, and cannot be claimed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unknown_status: Option<String>,
}

impl State {
    /// Reopening or closing a task ends its claim; blocking or pausing it does not.
    pub fn with_status(&self, status: Status, reason: Option<String>) -> Self {
        let holder = self.holder.clone().filter(|_| status != Status::Open && !status.is_closed());
        Self { status, reason, holder, unknown_status: None, ..*self }
    }

    /// The state with no holder. A task in progress reopens, and a blocked or paused one stays so.
    pub fn released(&self) -> Self {
        match self.status {
            Status::InProgress => self.with_status(Status::Open, None),
            _ => Self { holder: None, ..self.clone() },
        }
    }

    /// The reason as views show it.
    pub fn shown_reason(&self) -> Option<String> {
        let unknown =
            self.unknown_status.iter().map(|status| format!("(unknown status {})", text::quote(status)));
        Some(text::join(unknown.chain(self.reason.clone()), " ")).filter(|reason| !reason.is_empty())
    }

    pub fn status_line(&self) -> String {
        match self.shown_reason() {
            Some(reason) => format!("{} {reason}", self.status.name()),
            None => self.status.name().to_owned(),
        }
    }

    /// Never fails. A state that it cannot read counts as paused, never as open or closed.
    pub fn decode(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_else(|_| {
            let mut stored: Map<String, Value> = serde_json::from_slice(json).unwrap_or_default();
            let status = stored.remove("status").unwrap_or_default();
            Self {
                status: Status::Paused,
                unknown_status: Some(status.as_str().map_or_else(|| status.to_string(), str::to_owned)),
                ..serde_json::from_value(stored.into()).unwrap_or_default()
            }
        })
    }

    /// The JSON to store in place of `before`. Any other key, such as a [`detail`] or one from a later release, is
    /// kept until the status changes.
    pub fn encode(&self, before: &str) -> String {
        const KNOWN: [&str; 6] = ["status", "reason", "holder", "was_claimed", "archived", "unknown_status"];
        let Ok(Value::Object(mut stored)) = serde_json::to_value(self) else { return before.to_owned() };
        if let Some(status) = stored.shift_remove("unknown_status") {
            stored.insert("status".to_owned(), status);
        }
        let before: Map<String, Value> = serde_json::from_str(before).unwrap_or_default();
        if before.get("status") == stored.get("status") {
            stored.extend(before.into_iter().filter(|(key, _)| !KNOWN.contains(&key.as_str())));
        }
        Value::Object(stored).to_string()
    }
}

/// What a state's JSON has under a key that is no part of [`State`]. Such a detail merges and is undone together
/// with the status. It stays out of the index.
pub fn detail<T: DeserializeOwned>(json: &[u8], key: &str) -> Option<T> {
    serde_json::from_value(serde_json::from_slice::<Map<String, Value>>(json).ok()?.remove(key)?).ok()
}

pub fn with_detail(json: &str, key: &str, detail: Option<Value>) -> String {
    let mut stored: Map<String, Value> = serde_json::from_str(json).unwrap_or_default();
    match detail {
        Some(detail) => stored.insert(key.to_owned(), detail),
        None => stored.shift_remove(key),
    };
    Value::Object(stored).to_string()
}
