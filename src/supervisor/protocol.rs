//! What passes between the supervisor and a worker, as a line of JSON each.

use serde::{Deserialize, Serialize};

use crate::commands::run::Conclusion;
use crate::commands::run::job::JobOrder;
use crate::hosts::agent_command::AgentCommand;
use crate::model::Error;
use crate::model::time::Span;

/// A worker's first line of input. Any further line tells it to stop its agent, and to go on if that has finished. The end
/// of its input tells it to stop altogether.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub job: JobOrder,
    pub agent: AgentCommand,
    /// Whether that agent has done work earlier in this run.
    pub is_proven: bool,
    pub stall: Span,
    pub timeout: Span,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerReport {
    /// The task could not be claimed. Nothing follows.
    NotTaken(Error),
    /// It has started the agent.
    Began {
        tree: String,
        attempt: u32,
    },
    Doing(String),
    /// All of this attempt's so far.
    Tokens(u64),
    /// The agent has finished, with work.
    Proven,
    /// For the user, who hears each once.
    Advice(String),
    /// Nothing follows.
    Concluded(Conclusion),
}
