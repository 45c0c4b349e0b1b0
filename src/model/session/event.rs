//! What a hook reports, in the same form for every host.

use serde::{Deserialize, Serialize};

use super::machine::Process;
use crate::model::time::Time;

/// What one hook reports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub host: String,
    /// Such as `PostToolUse Bash`. It names any tool, since a user may have limited a hook to some.
    pub name: String,
    pub source: HookSource,
    /// The host's id for the session.
    pub id: Option<String>,
    /// The id of a session in the same process that started this one.
    pub parent_id: Option<String>,
    /// The subagent that the hook is about, if not the main agent.
    pub subagent: Option<String>,
    /// The processes above the hook, nearest first.
    pub ancestors: Vec<Process>,
    pub occasion: Occasion,
    pub transcript: Option<String>,
    /// The usage limit at which the session has stopped.
    pub limit: Option<UsageLimit>,
    pub jobs: JobNews,
}

/// What a hook shows of the commands and subagents that run in the background. Each is the host's id for one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobNews {
    #[default]
    None,
    Began(String),
    Ended(Vec<String>),
    /// All that run now.
    Running(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occasion {
    Start,
    /// A start under a new id, after `/clear`.
    Restart,
    CallBegins {
        id: String,
        overwrites_shared_text: bool,
    },
    CallEnds(String),
    /// At this and the next, any call that is still open was denied or interrupted.
    TurnBegins,
    TurnEnds,
    /// A limit or an error ends it. That hook may come after the session's end.
    TurnFails,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageLimit {
    /// If its host has said so.
    pub resets: Option<Time>,
}

impl Event {
    pub fn is_below(&self, process: &Process) -> bool {
        self.ancestors.contains(process)
    }

    /// A start, a failure or an end is no sign of work.
    pub fn is_work(&self) -> bool {
        !matches!(self.occasion, Occasion::Start | Occasion::Restart | Occasion::TurnFails | Occasion::End)
    }

    /// Whether the session itself starts, and not one of its subagents.
    pub fn is_start(&self) -> bool {
        matches!(self.occasion, Occasion::Start | Occasion::Restart) && self.subagent.is_none()
    }
}

/// Where a hook is installed. A host runs each event's hooks from all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HookSource {
    Project,
    /// The user's own settings. These hooks and a plugin's run in every project.
    User,
    Plugin,
}
