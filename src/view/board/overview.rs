//! What is happening now: each agent with its last steps, the counts, and the latest changes.

use serde::Serialize;

use crate::local::trail::TrailKey;
use crate::model::Result;
use crate::model::claim::holder;
use crate::model::history::change::Commit;
use crate::model::time::Time;
use crate::model::trail::Trail;
use crate::model::trail::action::{Action, CallOutcome};
use crate::model::trail::keeping::PURGED;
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
        let agents_left_out = agents.drain(limit.min(agents.len())..).count();
        changes.reverse();
        let mut with_steps = Vec::new();
        for agent in agents {
            let mut steps = steps_in(&trail_of(reader, &agent)?);
            if steps.is_empty() {
                steps = changes_by(&agent, &changes);
            }
            with_steps.push((agent, steps));
        }
        changes.truncate(CHANGES);
        Ok(Self { agents: with_steps, agents_left_out, stats: Stats::load(reader)?, changes })
    }
}

fn trail_of(reader: &Reader, agent: &Agent) -> Result<Trail> {
    let Some(name) = &agent.session else { return Ok(Trail::default()) };
    let Some(session) = reader.session(name)? else { return Ok(Trail::default()) };
    Ok(Trail::of(reader.trail().entries(&TrailKey::of_session(&session.host, &session.id), reader.now)))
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
                Action::Delegate(request) => ("delegated", request.clone()),
                Action::Propose => ("asked", "the user".to_owned()),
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
