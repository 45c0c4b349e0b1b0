//! What `crumbfs run` keeps. A *worker* is the process that makes one *attempt* at one task. It is a session, and the
//! agent that it starts acts for it.

pub mod ending;
pub mod pauses;
pub mod test_files;

use serde::{Deserialize, Serialize};

use super::TaskId;

/// In place of an agent host's name, for a worker's session.
pub const WORKER_HOST: &str = "run";
/// A task has this value while no person has accepted it, if a run's agent added it.
pub const PROPOSED: &str = "proposed";
pub const TASK_VARIABLE: &str = "CRUMBFS_TASK";
/// A worker and all that it starts have its session's id in this variable, so that they can be found if it is killed.
pub const ATTEMPT_VARIABLE: &str = "CRUMBFS_ATTEMPT";

pub fn is_workers_name(name: &str) -> bool {
    name.strip_prefix(WORKER_HOST).is_some_and(|rest| rest.starts_with('-'))
}

/// What outlasts an attempt. It is a value of the task, under [`RunRecord::NAME`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunRecord {
    pub target: String,
    pub branch: String,
    pub tree: String,
    /// The name of the machine that has that worktree.
    pub host: String,
    /// Whether the last attempt left no work there.
    pub is_empty: bool,
    /// Since a person last had the task.
    pub failures: u32,
    /// The commit with which the agent has finished, while that has yet to be tested and landed.
    pub finished: Option<String>,
    /// The commit that a reviewer was last given.
    pub reviewed: Option<String>,
    /// Whether its agent has asked for a review, or it has had one. A run then does not land it.
    pub needs_review: bool,
    /// Whether the last agent only found work there, and did not say that it is complete.
    pub is_unconfirmed: bool,
    /// Why a person should see its work before that lands, as sentences. The next review has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<String>,
}

impl RunRecord {
    pub const NAME: &str = "run";

    pub fn add_doubt(&mut self, doubt: &str) {
        if !self.doubts.iter().any(|known| known == doubt) {
            self.doubts.push(doubt.to_owned());
        }
    }
}

/// It is part of a worker's session, until the attempt has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub task: TaskId,
    /// The name of the host or the program that works on it.
    pub agent: String,
    /// The task's test when it was taken. No other counts until the attempt has ended.
    pub test: Option<String>,
    /// Whether that is the project's, since the task named none.
    pub is_projects_test: bool,
    /// Whether the agent has changed the task's `verify` line.
    pub has_changed_test: bool,
    pub finish: Option<Finish>,
    /// Whether a person has answered, and the agent has not finished since.
    pub has_new_answer: bool,
    /// The tasks that the agent has added.
    pub added: Vec<TaskId>,
    /// Whether the agent has ended, and the worker tests and lands its work.
    pub is_settling: bool,
}

/// What an agent has said by closing its task, or by asking for a review.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finish {
    pub wish: Wish,
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    Close,
    Review,
    Cancel,
}
