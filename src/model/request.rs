//! Questions and reviews: what a blocked task awaits, and the messages that begin and end the wait.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::text;
use super::time::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Awaits {
    Answer,
    Review,
}

impl Awaits {
    /// `awaits an answer`.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Answer => "awaits an answer",
            Self::Review => "awaits a review",
        }
    }
}

/// Who did something, when and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author {
    /// As in the log.
    pub name: String,
    pub session: Option<String>,
    /// Stands for the MCP client that asked, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<String>,
    pub origin: String,
    pub host: String,
    pub tree: String,
    pub at: Time,
}

impl Author {
    /// A task that an agent has blocked with no question has that agent inside its state, under this key.
    pub const BLOCKER_KEY: &str = "blocked_by";

    /// Its store, its machine and its work tree.
    pub fn place(&self) -> [&str; 3] {
        [&self.origin, &self.host, &self.tree]
    }
}

/// It is stored inside the task's state, under [`Request::KEY`]. The status's reason is the start of its text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub awaits: Awaits,
    pub by: Author,
    /// Whether the task was in progress with no claim, and so goes back to that.
    pub was_unclaimed_work: bool,
    /// Exactly as it was written. A request that an older release stored has only the status's reason.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// Whether it also holds a question from someone other than `by`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_other_askers: bool,
    /// For a question, a review that is awaited as well. It comes next, once the question has its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub then: Option<Box<Request>>,
}

impl Request {
    pub const KEY: &str = "request";

    /// Itself or the one behind it, whichever awaits this.
    pub fn awaiting(&self, awaits: Awaits) -> Option<&Self> {
        [Some(self), self.then.as_deref()].into_iter().flatten().find(|request| request.awaits == awaits)
    }

    pub fn without_text(self) -> Self {
        let then = self.then.map(|then| Box::new(then.without_text()));
        Self { text: String::new(), then, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MessageKind {
    Request(Awaits),
    Answer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub kind: MessageKind,
    pub text: String,
}

impl Message {
    pub fn new(kind: MessageKind, written: &str) -> Self {
        Self { kind, text: text::join(text::lines(text::trim(written)), "\n") }
    }

    /// `ask: hex or base64?`, `review` or `answer: base64`, as written to `status`. The text needs its colon,
    /// because `review the docs` is prose.
    pub fn parse(written: &str) -> Option<Self> {
        let (word, rest) = written.split_once([':', '：']).unwrap_or((written, ""));
        let kind = match text::normalize(word).as_str() {
            "ask" | "question" => MessageKind::Request(Awaits::Answer),
            "review" | "inreview" | "needsreview" => MessageKind::Request(Awaits::Review),
            "answer" => MessageKind::Answer,
            _ => return None,
        };
        Some(Self::new(kind, rest))
    }

    /// As it is written to `status`.
    pub fn status_line(&self) -> String {
        let word = match self.kind {
            MessageKind::Request(Awaits::Answer) => "ask",
            MessageKind::Request(Awaits::Review) => "review",
            MessageKind::Answer => "answer",
        };
        text::ended(&labelled(word, &self.text))
    }

    /// What goes into the task's notes.
    pub fn note(&self) -> String {
        let label = match self.kind {
            MessageKind::Request(Awaits::Answer) => "Question",
            MessageKind::Request(Awaits::Review) => "Review requested",
            MessageKind::Answer => "Answer",
        };
        labelled(label, &self.text)
    }
}

pub fn labelled(label: &str, text: &str) -> String {
    if text.is_empty() { label.to_owned() } else { format!("{label}: {text}") }
}
