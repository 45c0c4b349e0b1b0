//! What a run prints at its end.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::events::{RunEvent, listed, numbers};
use crate::model::{Error, TaskId, text};

#[derive(Default, Serialize)]
#[serde(tag = "event", rename = "summary")]
pub struct RunSummary {
    pub landed: Vec<TaskId>,
    /// Of those, the ones that had no test.
    pub untested: Vec<TaskId>,
    /// Of those that have landed, the ones that change no file.
    pub empty: Vec<TaskId>,
    pub in_review: Vec<TaskId>,
    pub given_up: Vec<TaskId>,
    /// By task, the existing tests that its work changes or deletes.
    pub changed_tests: BTreeMap<TaskId, Vec<String>>,
    /// What is left, and why. Each is a sentence.
    pub waiting: Vec<String>,
    /// By host, as it has reported them.
    pub tokens: BTreeMap<String, u64>,
    pub halt: Option<Halt>,
}

/// Why a run has stopped early.
#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    Interrupted,
    MaxTokens,
    Fault(Error),
}

impl RunSummary {
    pub(super) fn add(&mut self, event: &RunEvent) {
        match event {
            RunEvent::Started { task, .. } => {
                self.in_review.retain(|other| other != task);
                self.given_up.retain(|other| other != task);
            }
            RunEvent::Landed { task, landing, changed_tests, is_empty } => {
                self.landed.push(*task);
                self.empty.extend(is_empty.then_some(*task));
                self.untested.extend((!landing.is_tested).then_some(*task));
                self.add_changed_tests(*task, changed_tests);
            }
            RunEvent::Review { task, changed_tests, .. } => {
                self.in_review.push(*task);
                self.add_changed_tests(*task, changed_tests);
            }
            RunEvent::GaveUp { task, .. } => self.given_up.push(*task),
            _ => {}
        }
    }

    fn add_changed_tests(&mut self, task: TaskId, files: &[String]) {
        self.changed_tests.remove(&task);
        if !files.is_empty() {
            self.changed_tests.insert(task, files.to_vec());
        }
    }

    pub fn exit_code(&self) -> u8 {
        match self.halt {
            Some(Halt::Interrupted) => 130,
            Some(Halt::Fault(_)) => 1,
            Some(Halt::MaxTokens) | None => u8::from(!self.given_up.is_empty()),
        }
    }
}

impl fmt::Display for RunSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f)?;
        match &self.halt {
            Some(Halt::Interrupted) => writeln!(f, "The run was interrupted. Start it again to carry on.")?,
            Some(Halt::MaxTokens) => writeln!(f, "The run has reached --max-tokens.")?,
            Some(Halt::Fault(_)) => writeln!(f, "The run has stopped early.")?,
            None => {}
        }
        match self.landed.len() {
            0 => writeln!(f, "Nothing has landed.")?,
            count => writeln!(f, "Landed {}: {}", text::count(count, "task"), numbers(&self.landed))?,
        }
        let lists = [
            ("Landed with no test", &self.untested),
            ("Done with no change", &self.empty),
            ("Left for review", &self.in_review),
            ("Given up", &self.given_up),
        ];
        for (label, tasks) in lists.iter().filter(|(_, tasks)| !tasks.is_empty()) {
            writeln!(f, "{label}: {}", numbers(tasks))?;
        }
        for (task, files) in &self.changed_tests {
            writeln!(f, "#{task} changes or deletes existing tests: {}", listed(files))?;
        }
        if !self.waiting.is_empty() {
            writeln!(f, "What waits:")?;
        }
        self.waiting.iter().try_for_each(|line| writeln!(f, "  {}", text::one_line(line)))?;
        if !self.tokens.is_empty() {
            let each = self.tokens.iter().map(|(agent, count)| format!("{agent} {count}"));
            writeln!(f, "Tokens, as the hosts reported them: {}", text::join(each, ", "))?;
        }
        Ok(())
    }
}
