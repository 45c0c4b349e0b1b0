//! The prompt that a run gives its agent.

use super::layout::excerpt;
use super::resume::Resume;
use crate::model::run::{Attempt, RunRecord};
use crate::model::text;
use crate::model::work::WorkPath;

/// No hook has to carry it, so a task's text can be whole.
const RESUME_BYTES: usize = 60_000;
pub const LOG_BYTES: usize = 3000;

pub struct RunPrompt<'p> {
    pub attempt: &'p Attempt,
    pub record: &'p RunRecord,
    /// The files that earlier attempts have changed, committed or not.
    pub changed: Vec<WorkPath>,
    /// The files that have conflict markers.
    pub conflicts: Vec<WorkPath>,
    /// The files that have a conflict which git cannot mark.
    pub unmarked_conflicts: Vec<WorkPath>,
    /// The end of the last attempt's log.
    pub last_log: Option<String>,
    pub resume: Resume,
}

impl RunPrompt<'_> {
    pub fn text(&self) -> String {
        let id = self.attempt.task;
        let target = text::as_name(&self.record.target);
        let mut page = format!(
            "Do task {id}, which is described below. `crumbfs run` has started you for it, and nobody is watching.\n\
             You are in its own worktree, on the branch {}, which comes from {target}.\n",
            text::as_name(&self.record.branch)
        );
        if let Some(test) = &self.attempt.test {
            page += "Your work must pass this test:\n";
            page += &excerpt(test, LOG_BYTES, "its task.md");
        }
        if !self.changed.is_empty() {
            page += &format!(
                "Work on it has begun, and is here, so do not start afresh. It changes {}.\n\
                 If it is complete as it is, say so with `crumbfs done {id}`.\n",
                WorkPath::list(&self.changed)
            );
        }
        if !self.conflicts.is_empty() {
            page += &format!(
                "The work so far conflicts with {target}, which is being merged in. First resolve the conflict markers in {}, \
                 and keep what both sides meant. Editing the files is enough.\n",
                WorkPath::list(&self.conflicts)
            );
        }
        if !self.unmarked_conflicts.is_empty() {
            page += &format!(
                "Both {target} and the work so far have changed or deleted {}, and git cannot mark that conflict. Write or \
                 delete each as it should be, or `touch` it to keep it as it is.\n",
                WorkPath::list(&self.unmarked_conflicts)
            );
        }
        if let Some(log) = &self.last_log {
            page += "The log of the last attempt ended:\n";
            page += &excerpt(log, 2 * LOG_BYTES, "that log");
        }
        page + "\n" + &self.resume.text(RESUME_BYTES)
    }
}
