//! A git commit of a task. Each is a stored value of its own, so that those of two machines merge.

use serde::{Deserialize, Serialize};

use crate::model::secrets::{self, KnownValues};
use crate::model::task::record::TaskRecord;
use crate::model::text;

/// How the names of those values begin.
pub const COMMITS: &str = "commits/";
const SUBJECT_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaskCommit {
    pub id: String,
    /// In seconds. A rebase keeps it.
    pub authored: i64,
    /// Masked, since a sync may carry it to where the commit never goes.
    pub subject: String,
    /// Whether its message names the task, and nothing else shows that it was made for it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_only_named: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// git's patch id for its whole branch up to here. A squash of that branch has the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
}

impl TaskCommit {
    pub fn new(id: &str, authored: i64, subject: &str) -> Self {
        let masked = secrets::mask(&text::shorten(subject, 4 * SUBJECT_BYTES), &KnownValues::default());
        let subject = text::shorten(&masked, SUBJECT_BYTES).into_owned();
        Self { id: id.to_owned(), authored, subject, ..Self::default() }
    }

    /// The oldest first.
    pub fn all_in(record: &TaskRecord) -> Vec<Self> {
        let stored = record.values.iter().filter(|(name, _)| name.starts_with(COMMITS));
        let mut commits: Vec<Self> = stored.filter_map(|(_, json)| serde_json::from_str(json).ok()).collect();
        commits
            .retain(|commit| commit.id.len() >= 40 && commit.id.bytes().all(|byte| byte.is_ascii_hexdigit()));
        commits
    }

    /// The names sort by the author's time, and then by `place` among those of the same second.
    pub fn value_name(&self, place: usize) -> String {
        format!("{}{place:04}-{}", Self::names_from(self.authored), self.id.get(..12).unwrap_or_default())
    }

    /// How the names begin of those that were authored in this second.
    pub fn names_from(authored: i64) -> String {
        format!("{COMMITS}{:012}-", authored.max(0))
    }

    /// Whether one is the other, or is what a rebase made of it.
    pub fn is_twin_of(&self, other: &Self) -> bool {
        self.authored == other.authored && self.subject == other.subject
    }

    /// Its short id and its subject.
    pub fn line(&self) -> String {
        format!("{} {}", self.id.get(..7).unwrap_or_default(), self.subject)
    }
}

/// A forge ends the subject of a squashed pull request with its number, as in `Sign requests (#14)`.
pub fn without_forge_number(subject: &str) -> &str {
    match subject.trim_end().strip_suffix(')').and_then(|rest| rest.rsplit_once("(#")) {
        Some((start, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => start.trim_end(),
        _ => subject,
    }
}
