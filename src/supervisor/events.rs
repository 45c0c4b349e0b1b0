//! What a run reports as it goes: a line of text, or of JSON.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::model::code::Landing;
use crate::model::time::Time;
use crate::model::{Error, TaskId, text};

const MAX_NAMED: usize = 20;

#[derive(Clone, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum RunEvent {
    /// The first event.
    Began {
        target: String,
        lands: bool,
        worktrees: PathBuf,
        untested: Vec<TaskId>,
    },
    Started {
        task: TaskId,
        title: String,
        agent: String,
        attempt: u32,
        tree: String,
    },
    Landed {
        task: TaskId,
        #[serde(flatten)]
        landing: Landing,
        changed_tests: Vec<String>,
        #[serde(rename = "empty")]
        is_empty: bool,
    },
    Review {
        task: TaskId,
        changed_tests: Vec<String>,
        doubts: Vec<String>,
        obstacle: Option<Error>,
    },
    /// It waits for a person, in the inbox.
    Waiting {
        task: TaskId,
        question: Option<String>,
    },
    Failed {
        task: TaskId,
        attempt: u32,
        cause: String,
        log: Option<String>,
    },
    GaveUp {
        task: TaskId,
        cause: String,
        log: Option<String>,
    },
    Limited {
        task: TaskId,
        agent: String,
        /// When it is tried again.
        until: Time,
        #[serde(skip)]
        local_time: String,
    },
    /// Its agent was stopped, and its work is kept.
    Stopped {
        task: TaskId,
        cause: &'static str,
    },
    Removed {
        tree: PathBuf,
        ignored: Vec<String>,
    },
    Advice {
        text: String,
    },
}

pub(super) fn numbers(tasks: &[TaskId]) -> String {
    listed(&Vec::from_iter(tasks.iter().map(|id| format!("#{id}"))))
}

pub(super) fn listed(items: &[String]) -> String {
    let (named, rest) = items.split_at(items.len().min(MAX_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    text::join(named.iter().map(|item| text::one_line(item)), ", ") + &more
}

fn with_log(cause: &str, log: &Option<String>) -> String {
    let log = log.as_ref().map_or(String::new(), |log| format!(" The log is {log}"));
    format!("{}.{log}", cause.trim_end_matches('.'))
}

impl RunEvent {
    fn sentence(&self) -> String {
        match self {
            Self::Began { target, lands, worktrees, untested } => {
                let aim = if *lands { "lands on" } else { "is left for review, and starts from" };
                let mut words = format!(
                    "Work {aim} {target}. The worktrees are in {}. Tests, the prepare command and git's hooks run the \
                     agents' code outside any sandbox.",
                    worktrees.display()
                );
                if !untested.is_empty() {
                    words += &format!(
                        " These have no test: {}. `crumbfs config verify COMMAND` gives them one.",
                        numbers(untested)
                    );
                }
                words
            }
            Self::Started { task, title, agent, attempt: 1, .. } => {
                format!("#{task} started, with {agent}: {title}")
            }
            Self::Started { task, agent, attempt, .. } => {
                format!("#{task} started again, with {agent} (attempt {attempt})")
            }
            Self::Landed { task, is_empty: true, .. } => format!("#{task} is done, and changes no file"),
            Self::Landed { task, landing, .. } => format!("#{task} landed {}", landing.describe()),
            Self::Review { task, obstacle: None, doubts, .. } if doubts.is_empty() => {
                format!("#{task} awaits a review")
            }
            Self::Review { task, obstacle: None, doubts, .. } => {
                format!("#{task} awaits a review. {}", doubts.join(" "))
            }
            Self::Review { task, obstacle: Some(error), .. } => {
                format!("#{task} could not land, and awaits a review: {}", error.cause)
            }
            Self::Waiting { task, question: None } => format!("#{task} waits for a person"),
            Self::Waiting { task, question: Some(question) } => {
                format!("#{task} waits for a person: {question}")
            }
            Self::Failed { task, cause, log, .. } => format!("#{task} failed: {}", with_log(cause, log)),
            Self::GaveUp { task, cause, log } => format!("#{task} is given up: {}", with_log(cause, log)),
            Self::Limited { task, agent, local_time, .. } => {
                format!(
                    "#{task} is free again: {agent} has hit a usage limit, and is not started before {local_time}"
                )
            }
            Self::Stopped { task, cause } => format!("#{task} is stopped, and its work is kept: {cause}"),
            Self::Removed { tree, ignored } => {
                format!("Removed {}, and with it these ignored files: {}", tree.display(), listed(ignored))
            }
            Self::Advice { text } => text.clone(),
        }
    }
}

impl fmt::Display for RunEvent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Removed { ignored, .. } if ignored.is_empty() => Ok(()),
            _ => f.write_str(&text::one_line(&self.sentence())),
        }
    }
}
