//! The lines of a trail's file.

use serde::{Deserialize, Serialize};

use super::action::{Action, CallOutcome};
use super::keeping::{COMMAND_BYTES, PURGED, keepable};
use crate::model::TaskId;
use crate::model::secrets::KnownValues;
use crate::model::session::event::{HookSource, UsageLimit};
use crate::model::time::Time;

/// A hook writes its entries before it asks the store. So they go by this machine's clock and name no task, until a
/// [`Seen::Confirmed`] with the same time says more.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrailEntry {
    pub at: Time,
    pub tree: String,
    /// The tasks that the session held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<TaskId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<HookSource>,
    pub seen: Seen,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    /// The session has started, or has started again, as after a compaction.
    Began,
    /// The store has answered the hook. `at` is by the store's clock.
    Confirmed {
        session: String,
        at: Time,
    },
    Prompt {
        text: String,
        branch: Option<String>,
        revision: Option<String>,
    },
    /// Any words other than a prompt.
    Said(Speech, String),
    /// A call was requested. With an outcome, it has returned.
    Call {
        id: String,
        action: Action,
        outcome: Option<CallOutcome>,
        /// See [`CallEnd::detail`].
        #[serde(default, skip_serializing_if = "String::is_empty")]
        detail: String,
        /// The host's id for what goes on in the background.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        job: Option<String>,
    },
    /// Later word of a call: from a host's notice, or from its transcript.
    CallEnded(CallEnd),
    /// With the host's id for the subagent.
    SubagentBegan(String),
    /// The host's whole to-do list.
    Todos(Vec<Todo>),
    /// One item of it, new or changed.
    Todo(Todo),
    TurnEnded,
    /// The turn has ended before its time.
    Stopped(Stop),
    /// What was said before this is not to be read from the host's transcript again.
    Purged,
    /// This many prompts were dropped here, because the file was full.
    PromptsDropped(usize),
    /// The end of what a failing `verify` command printed.
    Output(String),
}

/// Whose words they are, and of which kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speech {
    Prompt,
    /// The user's choice among answers that the model offered, with the question.
    Choice,
    /// The model's plan, which the user has approved.
    Plan,
    /// A call that the user did not let run, with any reason.
    Refusal,
    /// The model's last words in a turn.
    Reply,
    /// The model's words between two calls.
    Remark,
}

impl Speech {
    pub fn is_models(self) -> bool {
        matches!(self, Self::Reply | Self::Remark)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallEnd {
    /// The call's id, or its job's.
    pub id: String,
    pub outcome: CallOutcome,
    /// The lines of a command's output that report a result, a subagent's last words, or the reason for a refusal.
    pub detail: String,
}

/// Why a turn ended before its time. The texts are the host's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Limit { resets: Option<Time>, message: String },
    Error(String),
    Interrupted,
}

impl Stop {
    pub fn as_limit(&self) -> Option<UsageLimit> {
        match self {
            Self::Limit { resets, .. } => Some(UsageLimit { resets: *resets }),
            Self::Error(_) | Self::Interrupted => None,
        }
    }

    pub fn masked(mut self, known: &KnownValues) -> Self {
        if let Self::Limit { message, .. } | Self::Error(message) = &mut self {
            *message = keepable(message, COMMAND_BYTES, known);
        }
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Todo {
    pub id: String,
    /// In a change, an empty text or status stays as it was.
    pub text: String,
    pub status: String,
}

impl Todo {
    pub fn is_open(&self) -> bool {
        !matches!(self.status.as_str(), "completed" | "cancelled")
    }
}

impl TrailEntry {
    /// Without any text that a user or a model chose, since that may quote what is being purged.
    pub fn blanked(mut self) -> Self {
        match &mut self.seen {
            Seen::Prompt { text, .. }
            | Seen::Said(_, text)
            | Seen::Output(text)
            | Seen::Todo(Todo { text, .. })
            | Seen::CallEnded(CallEnd { detail: text, .. })
            | Seen::Stopped(Stop::Error(text) | Stop::Limit { message: text, .. }) => blank(text),
            Seen::Todos(todos) => todos.iter_mut().for_each(|todo| blank(&mut todo.text)),
            Seen::Call { action, detail, .. } => {
                blank(detail);
                if !matches!(action, Action::Use(_) | Action::Propose) {
                    *action = Action::Purged { is_work: action.is_work() };
                }
            }
            Seen::Began
            | Seen::Confirmed { .. }
            | Seen::SubagentBegan(_)
            | Seen::TurnEnded
            | Seen::Stopped(Stop::Interrupted)
            | Seen::Purged
            | Seen::PromptsDropped(_) => {}
        }
        self
    }
}

fn blank(text: &mut String) {
    if !text.is_empty() {
        PURGED.clone_into(text);
    }
}

impl Seen {
    /// Whether it must be on the disk before the hook returns. A power cut must not hide a call that has begun to
    /// change something, or what the user said.
    pub fn must_be_durable(&self) -> bool {
        match self {
            Self::Call { action, outcome: None, .. } => action.is_work(),
            Self::CallEnded(end) => end.outcome == CallOutcome::Refused,
            Self::Prompt { .. } | Self::Said(..) => true,
            _ => false,
        }
    }
}

/// What no hook saw, and a transcript has shown.
pub struct Late {
    /// By this machine's clock, if it is known.
    pub at: Option<Time>,
    pub seen: Seen,
}

impl From<Seen> for Late {
    fn from(seen: Seen) -> Self {
        Self { at: None, seen }
    }
}
