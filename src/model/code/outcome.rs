//! What had become of a task's code when the task was closed.

use serde::{Deserialize, Serialize};

use crate::model::{TaskId, text};

/// The work that was not on the target when its task was closed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftBehind {
    pub branch: Option<String>,
    pub tip: Option<String>,
    /// The target, if it lacked the commits.
    pub not_on: Option<String>,
    pub uncommitted_files: usize,
    pub tree: Option<String>,
}

impl LeftBehind {
    /// Its branch, or else its commit.
    pub fn place(&self) -> &str {
        self.branch.as_deref().or(self.tip.as_deref().map(short_id)).unwrap_or_default()
    }

    /// What was committed after the closing lands only if its branch is named.
    pub fn landing_command(&self, task: TaskId) -> String {
        match self.branch.as_ref().filter(|_| self.uncommitted_files > 0) {
            Some(branch) => format!("crumbfs land {task} --from {}", text::shell_word(branch)),
            None => format!("crumbfs land {task}"),
        }
    }
}

/// What `land` has done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landing {
    pub target: String,
    /// The commit of the target that first had the work, and on which the test ran.
    pub commit: String,
    pub is_tested: bool,
}

impl Landing {
    /// Such as `on main at 2ced003, where its test passed`.
    pub fn describe(&self) -> String {
        let test = if self.is_tested { "where its test passed" } else { "untested" };
        format!("on {} at {}, {test}", self.target, short_id(&self.commit))
    }
}

pub fn short_id(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
