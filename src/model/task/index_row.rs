//! The facts about a task that views and rules need, small enough to load for every task at once.

use serde::{Deserialize, Serialize};

use super::field::Field;
use super::state::State;
use crate::model::time::{Span, Time};
use crate::model::{TaskId, text};

/// Generated from a [`TaskRecord`](super::record::TaskRecord). The store keeps a copy in its index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskIndexRow {
    pub id: TaskId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    pub state: State,
    /// `None` until `task.md` has some text.
    #[serde(rename = "gist")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<Span>,
    pub priority: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sequence: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defer_until: Option<Time>,
    /// A date or a time, which may have no offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub discovered_from: Vec<TaskId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub related: Vec<TaskId>,
    /// Whether it was approved while the target lacked its commits, and `land` has not run since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub awaits_landing: bool,
}

/// A fact by which the store can find tasks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskMark {
    AwaitsLanding,
    Label(String),
    Kind(String),
    Priority(u8),
}

impl TaskMark {
    /// It quotes no user's text, so a purge need not look at it.
    pub fn name(&self) -> String {
        match self {
            Self::Label(label) => format!("label {:x}", text::fingerprint(label.bytes())),
            Self::Kind(kind) => format!("type {:x}", text::fingerprint(kind.bytes())),
            Self::Priority(priority) => format!("P{priority}"),
            Self::AwaitsLanding => "awaits landing".to_owned(),
        }
    }
}

impl TaskIndexRow {
    pub fn display_title(&self) -> &str {
        self.title.as_deref().or(self.alias.as_deref()).unwrap_or("(untitled)")
    }

    pub fn is_outstanding(&self) -> bool {
        !self.state.status.is_closed()
    }

    pub fn is_epic(&self) -> bool {
        self.kind.as_deref() == Some("epic")
    }

    pub fn links(&self) -> impl Iterator<Item = (Field, TaskId)> {
        [
            (Field::Needs, self.needs.as_slice()),
            (Field::Parent, self.parent.as_slice()),
            (Field::DiscoveredFrom, self.discovered_from.as_slice()),
            (Field::Related, self.related.as_slice()),
        ]
        .into_iter()
        .flat_map(|(field, ids)| ids.iter().map(move |id| (field, *id)))
    }

    pub fn marks(&self) -> Vec<TaskMark> {
        let mut marks = vec![TaskMark::Priority(self.priority)];
        marks.extend(self.labels.iter().cloned().map(TaskMark::Label));
        marks.extend(self.kind.clone().map(TaskMark::Kind));
        marks.extend(self.awaits_landing.then_some(TaskMark::AwaitsLanding));
        marks
    }

    /// By sequence, with unsequenced tasks last, then by number.
    pub fn roster_order(&self) -> (bool, Option<i64>, TaskId) {
        (self.sequence.is_none(), self.sequence, self.id)
    }

    pub fn ready_order(&self) -> (u8, (bool, Option<i64>, TaskId)) {
        (self.priority, self.roster_order())
    }
}
