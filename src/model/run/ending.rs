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

/// An agent that fails sooner than this, and leaves no work, has failed *at once*.
const AT_ONCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Landed {
        landing: Landing,
        changed_tests: Vec<String>,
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
    pub changed_tests: Vec<String>,
    /// What kept it from landing, if that was tried.
    pub obstacle: Option<Error>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub cause: String,
    /// Whether there is no sign that the task had anything to do with it.
    pub is_at_once: bool,
}

impl Ending {
    pub fn setback(cause: impl Into<String>) -> Self {
        Self::Failed(Setback { cause: cause.into(), is_at_once: false })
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
    /// Whether the same agent has done work earlier in this run.
    pub is_proven: bool,
}

impl AgentExit {
    /// `None` if the agent has finished, so that its work is tested next. `has_work` says that the worktree has work
    /// which neither the target nor a reviewer has had.
    pub fn judge(&self, attempt: &Attempt, status: Status, has_work: bool) -> Option<Ending> {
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
        if self.has_succeeded() && has_work {
            return None;
        }
        if let Some(denial) = self.denial.clone().filter(|_| !self.is_proven && !has_work) {
            return Some(Ending::Unfit(denial));
        }
        let is_at_once = !has_work && self.lasted < AT_ONCE && matches!(self.end, ProgramEnd::Exited(_));
        Some(Ending::Failed(Setback { cause: self.cause(&attempt.agent), is_at_once }))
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
