//! What a session has been told, so that it hears each thing once.
//!
//! A hook may be killed between taking news from the store and printing it. So taking it changes nothing, and the hook
//! hands in a [`Receipt`] once it has printed it.

use serde::{Deserialize, Serialize};

use super::machine::Process;
use crate::model::TaskId;
use crate::model::history::change::Seq;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Told {
    /// It has heard of the changes up to this one.
    pub head: Seq,
    /// The tasks that it takes to be its own.
    pub tasks: Vec<TaskId>,
    /// Of those, the ones whose briefing it has had.
    pub briefed: Vec<TaskId>,
    /// The tasks on which it awaits an answer or a review, without holding them.
    pub awaited: Vec<TaskId>,
    /// Its own entries in `errors` that it has yet to hear of.
    pub pending_problems: Vec<i64>,
    /// The hook that has taken news, and has yet to print it. While it lives, no other repeats that news.
    pub teller: Option<Process>,
}

/// What one hook has told.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub head: Seq,
    pub problems: Vec<i64>,
    pub briefed: Vec<TaskId>,
    /// The tasks that are no longer the session's, or no longer awaited.
    pub ended: Vec<TaskId>,
    pub settled: Vec<TaskId>,
    /// Each task with the version of its breadcrumb that was found to be old.
    pub reminders: Vec<(TaskId, Seq)>,
}

impl Told {
    pub fn accept(&mut self, receipt: &Receipt) {
        self.head = self.head.max(receipt.head);
        self.pending_problems.retain(|id| !receipt.problems.contains(id));
        self.tasks.retain(|id| !receipt.ended.contains(id));
        self.awaited.retain(|id| !receipt.settled.contains(id));
        self.briefed.extend(&receipt.briefed);
        self.briefed.retain(|id| self.tasks.contains(id));
        self.briefed.sort();
        self.briefed.dedup();
    }

    pub fn add_tasks(&mut self, tasks: &[TaskId]) {
        self.tasks.extend(tasks);
        self.tasks.sort();
        self.tasks.dedup();
    }
}
