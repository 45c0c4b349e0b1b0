//! What a sync did.

use std::fmt;

use serde::Serialize;

use crate::model::history::renumbering::Renumbering;
use crate::model::text;

#[derive(Debug, Default, Serialize)]
pub struct SyncReport {
    pub pulled: usize,
    pub pushed: usize,
    pub is_first_push: bool,
    pub warnings: Vec<String>,
    pub renumbered: Renumbering,
    /// Where the code of tasks is, if not on both sides.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub work: Vec<String>,
}

impl fmt::Display for SyncReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "Pulled {}, pushed {}.", text::count(self.pulled, "change"), self.pushed)?;
        if !self.renumbered.0.is_empty() {
            writeln!(f, "Renumbered {}: {}.", text::count(self.renumbered.0.len(), "task"), self.renumbered)?;
        }
        if self.is_first_push {
            writeln!(
                f,
                "Tasks, keys, memory and their history are now visible to whoever can read the remote."
            )?;
        }
        self.work.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {}", text::one_line(warning)))
    }
}
