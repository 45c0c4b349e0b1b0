//! What is happening now: each agent with its last words and steps, the counts, and the latest changes.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::local::trail::TrailKey;
use crate::model::claim::holder;
use crate::model::history::change::Commit;
use crate::model::session::Session;
use crate::model::session::event::UsageLimit;
use crate::model::time::Time;
use crate::model::trail::action::{Action, CallOutcome};
use crate::model::trail::keeping::PURGED;
use crate::model::trail::{Step, Trail, Utterance};
use crate::model::work::{OVERLAPS_WITHIN, WorkPath};
use crate::model::{Result, TaskId, text};
use crate::ops::session::liveness;
use crate::store::Reader;
use crate::view::claim::Presence;
use crate::view::claim::agents::{Agent, Agents};
use crate::view::task::stats::Stats;

const STEPS: usize = 5;
const CHANGES: usize = 12;
/// An agent with no trail has its steps among this many changes.
const SEARCHED_CHANGES: u32 = 200;
const QUOTE_BYTES: usize = 400;

#[derive(Serialize)]
pub struct Overview {
    pub agents: Vec<AgentAtWork>,
    pub agents_left_out: usize,
    pub stats: Stats,
    /// The latest first.
    pub changes: Vec<Commit>,
}

#[derive(Serialize)]
pub struct AgentAtWork {
    pub agent: Agent,
    pub last_prompt: Option<RecentWords>,
    pub last_words: Option<RecentWords>,
    pub limit: Option<UsageLimit>,
    /// By each other live agent's name, the files that both have changed for the tasks that they hold.
    pub shared_files: BTreeMap<String, Vec<String>>,
    /// The latest first.
    pub steps: Vec<RecentStep>,
}

#[derive(Serialize)]
pub struct RecentWords {
    pub at: Time,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub struct RecentStep {
    pub at: Time,
    pub verb: String,
    pub subject: String,
    /// `None` if no end was seen.
    pub outcome: Option<CallOutcome>,
    pub is_running: bool,
}

impl Overview {
    pub fn load(reader: &Reader, limit: usize) -> Result<Self> {
        let agents = Agents::load(reader, usize::MAX)?.listed;
        let mut changes = reader.last_commits(SEARCHED_CHANGES, Time::EARLIEST)?;
        changes.reverse();
        let shared = shared_files(reader, &agents);
        let agents_left_out = agents.len().saturating_sub(limit);
        let shown = &agents[..agents.len().min(limit)];
        let sessions = reader.each(shown, |agent| session_of(reader, agent))?;
        let mut at_work = Vec::new();
        for ((agent, session), shared_files) in agents.into_iter().zip(sessions).zip(shared) {
            at_work.push(AgentAtWork {
                shared_files,
                ..AgentAtWork::load(reader, agent, session.unwrap_or_default(), &changes)
            });
        }
        changes.truncate(CHANGES);
        Ok(Self { agents: at_work, agents_left_out, stats: Stats::load(reader)?, changes })
    }
}

impl AgentAtWork {
    fn load(reader: &Reader, agent: Agent, session: Session, changes: &[Commit]) -> Self {
        let mut trail = Trail::default();
        if agent.session.is_some() {
            trail = Trail::of(
                reader.trail().entries(&TrailKey::of_session(&session.host, &session.id), reader.now),
            );
        }
        let is_running = |step: &Step| {
            let is_open = session.calls.iter().any(|call| call.id == step.id && !call.is_overtaken);
            is_open && step.outcome.is_none() && agent.state == Presence::Working
        };
        let latest = trail.steps.iter().rev().take(STEPS);
        let mut steps = Vec::from_iter(latest.map(|step| RecentStep::of(step, is_running(step))));
        if steps.is_empty() {
            steps = changes_by(&agent, changes);
        }
        Self {
            last_prompt: trail.prompts().next_back().map(RecentWords::of),
            last_words: trail.said.iter().rfind(|said| said.speech.is_models()).map(RecentWords::of),
            limit: session.limit,
            shared_files: BTreeMap::new(),
            steps,
            agent,
        }
    }
}

/// A run's worker stands for the agent that it has started.
fn session_of(reader: &Reader, agent: &Agent) -> Result<Option<Session>> {
    let Some(name) = &agent.session else { return Ok(None) };
    match reader.session(name)? {
        Some(worker) if worker.attempt.is_some() => {
            Ok(liveness::live_child(reader, &worker)?.or(Some(worker)))
        }
        other => Ok(other),
    }
}

impl RecentWords {
    fn of(said: &Utterance) -> Self {
        Self { at: said.at, text: text::both_ends(text::trim(&said.text), QUOTE_BYTES).into_owned() }
    }
}

impl RecentStep {
    fn of(step: &Step, is_running: bool) -> Self {
        let (verb, subject) = match &step.action {
            Action::Purged { .. } => ("did", PURGED.to_owned()),
            Action::Run(command) => ("ran", command.clone()),
            Action::Edit(files) => ("edited", files.join(", ")),
            Action::Delegate(request) => ("delegated", request.clone()),
            Action::Propose => ("asked", "the user".to_owned()),
            Action::Use(tool) => ("used", tool.clone()),
        };
        Self { at: step.at, verb: verb.to_owned(), subject, outcome: step.outcome, is_running }
    }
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
        is_running: false,
    };
    changes.iter().filter(is_own).take(STEPS).map(step).collect()
}

/// One for each agent. With no snapshots to read, nothing is shared.
fn shared_files(reader: &Reader, agents: &[Agent]) -> Vec<BTreeMap<String, Vec<String>>> {
    let mut holders: HashMap<TaskId, usize> = HashMap::new();
    for (place, agent) in agents.iter().enumerate().filter(|(_, agent)| agent.state != Presence::Gone) {
        holders.extend(agent.tasks.iter().map(|held| (held.task.id, place)));
    }
    let mut shared = vec![BTreeMap::<String, Vec<String>>::new(); agents.len()];
    if holders.len() < 2 {
        return shared;
    }
    let changed =
        reader.snapshots().and_then(|snapshots| snapshots.files_of_tasks(reader.now.minus(OVERLAPS_WITHIN)));
    let mut authors: BTreeMap<WorkPath, BTreeSet<usize>> = BTreeMap::new();
    for (path, tasks) in changed.unwrap_or_default() {
        authors.entry(path).or_default().extend(tasks.iter().find_map(|task| holders.get(task)));
    }
    for (path, places) in &authors {
        for one in places {
            for other in places.iter().filter(|other| *other != one) {
                shared[*one].entry(agents[*other].name.clone()).or_default().push(path.to_string());
            }
        }
    }
    shared
}
