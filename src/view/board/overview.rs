//! What is happening now: each agent with its last steps, the counts, and the latest changes.

use std::collections::HashMap;

use serde::Serialize;

use crate::model::Result;
use crate::model::claim::holder;
use crate::model::history::change::Commit;
use crate::model::session::trail::{Action, CallOutcome, PURGED, Trail};
use crate::model::time::Time;
use crate::store::Reader;
use crate::view::claim::agents::{Agent, Agents};
use crate::view::task::stats::Stats;

const STEPS: usize = 5;
const CHANGES: usize = 12;
/// An agent with no trail has its steps among this many changes.
const SEARCHED_CHANGES: u32 = 200;

#[derive(Serialize)]
pub struct Overview {
    pub agents: Vec<(Agent, Vec<RecentStep>)>,
    pub agents_left_out: usize,
    pub stats: Stats,
    /// The latest first.
    pub changes: Vec<Commit>,
}

#[derive(Debug, Serialize)]
pub struct RecentStep {
    pub at: Time,
    pub verb: String,
    pub subject: String,
    /// `None` while it runs, or if it never ended.
    pub outcome: Option<CallOutcome>,
}

impl Overview {
    pub fn load(reader: &Reader, limit: usize) -> Result<Self> {
        let (Agents(mut agents), mut changes) =
            (Agents::load(reader)?, reader.last_commits(SEARCHED_CHANGES, Time::EARLIEST)?);
        let trails: HashMap<String, Trail> = reader.trail().read(reader.now).into_iter().collect();
        let agents_left_out = agents.drain(limit.min(agents.len())..).count();
        changes.reverse();
        let with_steps = |agent: Agent| {
            let trail = agent.session.as_ref().and_then(|session| trails.get(session));
            let steps = trail.map(steps_in).filter(|steps| !steps.is_empty());
            let steps = steps.unwrap_or_else(|| changes_by(&agent, &changes));
            (agent, steps)
        };
        let agents = agents.into_iter().map(with_steps).collect();
        changes.truncate(CHANGES);
        Ok(Self { agents, agents_left_out, stats: Stats::load(reader)?, changes })
    }
}

/// The latest first.
fn steps_in(trail: &Trail) -> Vec<RecentStep> {
    let latest = trail.steps.iter().rev().take(STEPS);
    latest
        .map(|step| {
            let (verb, subject) = match &step.action {
                Action::Purged { .. } => ("did", PURGED.to_owned()),
                Action::Run(command) => ("ran", command.clone()),
                Action::Edit(files) => ("edited", files.join(", ")),
                Action::Use(tool) => ("used", tool.clone()),
            };
            RecentStep { at: step.at, verb: verb.to_owned(), subject, outcome: step.outcome }
        })
        .collect()
}

fn changes_by(agent: &Agent, changes: &[Commit]) -> Vec<RecentStep> {
    let is_own = |change: &&Commit| {
        agent.session.as_ref() == Some(&change.actor) || holder::is_same_name(&agent.name, &change.actor)
    };
    let step = |Commit { at, verb, subject, .. }: &Commit| RecentStep {
        at: *at,
        verb: verb.clone(),
        subject: subject.clone(),
        outcome: Some(CallOutcome::Succeeded),
    };
    changes.iter().filter(is_own).take(STEPS).map(step).collect()
}
