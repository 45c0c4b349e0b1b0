//! A task's diff.

use std::fmt;

use serde::Serialize;

use crate::model::code::Code;
use crate::work::code::diff::Patches;

#[derive(Serialize)]
pub struct TaskDiff {
    pub branch: Option<String>,
    pub target: Option<String>,
    pub committed: String,
    pub uncommitted: String,
}

impl TaskDiff {
    pub fn new(code: Code, patches: Patches) -> Self {
        Self {
            branch: code.branch,
            target: code.target,
            committed: patches.committed,
            uncommitted: patches.uncommitted,
        }
    }
}

impl fmt::Display for TaskDiff {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.committed.is_empty() && self.uncommitted.is_empty() {
            return f.write_str("No commit and no changed file of this task was found.");
        }
        f.write_str(&self.committed)?;
        if !self.uncommitted.is_empty() {
            write!(f, "# The rest is not committed.\n{}", self.uncommitted)?;
        }
        Ok(())
    }
}
