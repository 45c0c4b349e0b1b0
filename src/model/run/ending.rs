//! How an attempt ends, and what the end of its agent means.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Attempt, Wish};
use crate::model::Error;
use crate::model::code::Landing;
use crate::model::session::event::UsageLimit;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::work::WorkPath;

/// An agent that ends well sooner than this, and has changed nothing, cannot have tried.
const AT_ONCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Landed {
        landing: Landing,
        changed_tests: Vec<String>,
        /// Whether its agent has closed it with no change to any file.
        is_empty: bool,
    },
    /// Its work has passed, and a person must take it from here.
    Review(ReviewRequest),
    /// Its agent has asked a question, or has blocked or paused it.
    Waiting,
    /// Its agent would cancel it, for this reason.
    Doubted(String),
    /// The agent has ended, and may not have seen the answer to its question.
    Answered,
    /// This alone counts against `--attempts`.
    Failed(Setback),
    Limited(UsageLimit),
    /// The agent can do no work until the user changes something.
    Unfit(Error),
    /// The run has stopped.
    Stopped,
    /// The task was closed, paused, freed or given to another.
    Lost,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReviewRequest {
    pub commit: String,
    /// The agent's own.
    pub words: String,
    /// Why the run would not land it unseen, as sentences.
    pub doubts: Vec<String>,
    pub changed_tests: Vec<String>,
    /// What kept it from landing, if that was tried.
    pub obstacle: Option<Error>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub cause: String,
    pub suspect: Suspect,
}

/// Where the fault of a failed attempt may lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Suspect {
    /// In the work on this task.
    Work,
    /// In the agent, which has failed before it changed anything.
    Agent,
    /// In git, the store or the prepare command.
    Surroundings,
    /// Its worker was killed. Work that was finished is still finished.
    Worker,
}

/// What an agent has left in its worktree.
#[derive(Clone, Copy, Debug)]
pub struct Yield {
    /// Whether there is work that neither the target nor a reviewer has had. It may be an earlier agent's.
    pub has_work: bool,
    /// Whether this agent has written any of that.
    pub has_written: bool,
    /// Whether the task has children, which may have done all that there was to do.
    pub is_parent: bool,
}

impl Ending {
    pub fn setback(cause: impl Into<String>) -> Self {
        Self::failure(cause, Suspect::Work)
    }

    pub fn failure(cause: impl Into<String>, suspect: Suspect) -> Self {
        Self::Failed(Setback { cause: cause.into(), suspect })
    }

    pub fn conflict(target: &str, files: &[WorkPath]) -> Self {
        Self::setback(format!("it conflicts with {target} in {}", WorkPath::list(files)))
    }
}

/// Why a program is no longer running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProgramEnd {
    Exited(u8),
    Stalled(Span),
    TimedOut(Span),
    /// It went on waiting at a usage limit.
    Limited,
    /// The run has stopped, or the task is lost.
    Stopped,
}

/// All that was seen of one run of an agent. None of it comes from its model's words.
#[derive(Clone, Debug)]
pub struct AgentExit {
    pub end: ProgramEnd,
    pub lasted: Duration,
    /// Whether its host has reported the turn complete.
    pub has_completed: bool,
    pub limit: Option<UsageLimit>,
    /// What its host would not let it do, and what the user can change.
    pub denial: Option<Error>,
    /// Its host's last error.
    pub fault: Option<String>,
    /// Whether any other task would meet that denial too.
    pub is_denial_general: bool,
}

impl AgentExit {
    /// `None` if the agent has finished, so that its work is tested next.
    pub fn judge(&self, attempt: &Attempt, status: Status, left: Yield) -> Option<Ending> {
        if self.end == ProgramEnd::Stopped {
            return Some(Ending::Stopped);
        }
        if status != Status::InProgress {
            return Some(Ending::Waiting);
        }
        match &attempt.finish {
            Some(finish) if finish.wish == Wish::Cancel => {
                return Some(Ending::Doubted(finish.words.clone()));
            }
            Some(_) => return None,
            None => {}
        }
        if let Some(limit) = self.limit.filter(|_| !self.has_succeeded()) {
            return Some(Ending::Limited(limit));
        }
        if attempt.has_new_answer {
            return Some(Ending::Answered);
        }
        let has_new_work = left.has_work && left.has_written;
        if let Some(denial) = self.denial.clone().filter(|_| self.is_denial_general && !has_new_work) {
            return Some(Ending::Unfit(denial));
        }
        if self.has_succeeded() && (left.has_work || left.is_parent) {
            return None;
        }
        let has_tried = has_new_work || self.has_succeeded() && self.lasted >= AT_ONCE;
        let suspect = if has_tried { Suspect::Work } else { Suspect::Agent };
        Some(Ending::failure(self.cause(&attempt.agent), suspect))
    }

    /// A host may hang after its last event.
    fn has_succeeded(&self) -> bool {
        match self.end {
            ProgramEnd::Exited(code) => code == 0 && self.fault.is_none(),
            ProgramEnd::Stalled(_) => self.has_completed,
            ProgramEnd::TimedOut(_) | ProgramEnd::Limited | ProgramEnd::Stopped => false,
        }
    }

    fn cause(&self, agent: &str) -> String {
        let mut cause = match self.end {
            _ if self.has_succeeded() => format!("{agent} ended with no new work"),
            ProgramEnd::Exited(code) => format!("{agent} ended with exit code {code}"),
            ProgramEnd::Stalled(silence) => format!("{agent} was silent for {silence}, and was stopped"),
            ProgramEnd::TimedOut(limit) => {
                format!("{agent} was still running after {limit}, and was stopped")
            }
            ProgramEnd::Limited | ProgramEnd::Stopped => format!("{agent} was stopped"),
        };
        if let Some(fault) = &self.fault {
            cause += &format!(", and reported: {fault}");
        }
        if let Some(denial) = &self.denial {
            cause += &format!(" ({denial})");
        }
        cause
    }
}
