//! Each session or holder: whether it is at work, and on what.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use super::Presence;
use crate::model::claim::Claim;
use crate::model::claim::lease::Lease;
use crate::model::graph::Graph;
use crate::model::run::{Attempt, is_workers_name};
use crate::model::session::{Liveness, Session};
use crate::model::task::breadcrumb::Breadcrumb;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::session::liveness;
use crate::ops::task::context;
use crate::store::Reader;
use crate::view::task::task_line::TaskLine;

/// How long a session that holds nothing is listed after its last hook.
pub(in crate::view) const LISTED_FOR: Span = Span::minutes(24 * 60);
const ABANDONED_CLAIMS: usize = 10;
const NOW_BYTES: usize = 300;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Agents {
    pub listed: Vec<Agent>,
    /// The claims that were abandoned long ago, and are not listed.
    #[serde(skip)]
    left_out: usize,
}

#[derive(Debug, Serialize)]
pub struct Agent {
    pub name: String,
    pub session: Option<String>,
    pub state: Presence,
    /// What its state rests on, where that is not plain.
    pub remark: Option<String>,
    pub last_active: Time,
    pub tree: String,
    pub host: String,
    pub tasks: Vec<HeldTask>,
    #[serde(skip)]
    pub age: Span,
    #[serde(skip)]
    pub is_on_this_machine: bool,
}

#[derive(Debug, Serialize)]
pub struct HeldTask {
    #[serde(flatten)]
    pub task: TaskLine,
    /// The breadcrumb's `NOW` line, or its first line if it has no labels.
    pub now: Option<String>,
}

impl Agents {
    /// For a reader of text. A program is given every claim.
    pub fn for_caller(reader: &Reader) -> Result<Self> {
        Self::load(reader, if reader.caller.wants_times { usize::MAX } else { ABANDONED_CLAIMS })
    }

    /// Of the claims that lapsed, and whose holders have been silent for a day, it lists the latest `abandoned_claims`.
    pub fn load(reader: &Reader, abandoned_claims: usize) -> Result<Self> {
        reader.expect_all_claims()?;
        let tasks = reader.watched_tasks()?;
        let held = reader.each(&tasks, |task| Ok(claim::of(reader, task)?.map(|claim| (task, claim))))?;
        let mut held = Vec::from_iter(held.into_iter().flatten());
        let is_abandoned =
            |claim: &Claim| claim.has_lapsed && last_sign(claim) < reader.now.minus(LISTED_FOR);
        let mut abandoned =
            Vec::from_iter(held.iter().map(|(_, claim)| claim).filter(|claim| is_abandoned(claim)));
        abandoned.sort_by_key(|claim| Reverse(last_sign(claim)));
        let left_out =
            HashSet::<TaskId>::from_iter(abandoned.iter().skip(abandoned_claims).map(|claim| claim.task));
        held.retain(|(task, _)| !left_out.contains(&task.id));

        let graph = Graph::new(reader);
        let mut agents: Vec<Agent> = Vec::new();
        for new in reader.each(&held, |(task, claim)| Agent::holding(reader, &graph, task, claim))? {
            match agents.iter_mut().find(|agent| agent.is_same_as(&new)) {
                Some(agent) => agent.add(new),
                None => agents.push(new),
            }
        }
        for mut session in reader.sessions_since(reader.now.minus(LISTED_FOR))? {
            session.liveness = liveness::of(reader, &session);
            let is_listed = agents.iter().any(|agent| agent.session.as_ref() == Some(&session.name));
            // A worker's line stands for its agent too.
            let is_runs = session.parent.as_deref().is_some_and(is_workers_name);
            if session.liveness != Liveness::Ended && !is_listed && !is_runs && !session.is_dismissed() {
                agents.push(Agent::of_session(reader, &session));
            }
        }
        for agent in &mut agents {
            agent.age = reader.now.since(agent.last_active);
        }
        // A watched list must not jump about, so the order does not depend on who was active last.
        agents.sort_by_key(|agent| {
            (agent.is_leftover(), agent.tasks.is_empty(), agent.name.to_lowercase(), agent.session.clone())
        });
        Ok(Self { listed: agents, left_out: left_out.len() })
    }
}

fn last_sign(claim: &Claim) -> Time {
    claim.session().map_or(claim.renewed, |session| session.seen)
}

impl Agent {
    /// Whether it has died, and holds nothing.
    pub fn is_leftover(&self) -> bool {
        self.state == Presence::Gone && self.tasks.is_empty()
    }

    fn of_session(reader: &Reader, session: &Session) -> Self {
        let ours = reader.machine().id();
        let is_on_this_machine = session.machine.name == ours.name || session.machine.boot == ours.boot;
        Self {
            name: session.shown_name().to_owned(),
            session: Some(session.name.clone()),
            state: Presence::of_session(reader, session),
            remark: None,
            last_active: session.seen,
            tree: session.tree.clone(),
            host: if is_on_this_machine { &reader.caller.host } else { &session.machine.name }.clone(),
            tasks: Vec::new(),
            age: Span(0),
            is_on_this_machine,
        }
    }

    fn holding(reader: &Reader, graph: &Graph<Reader>, task: &TaskIndexRow, claim: &Claim) -> Result<Self> {
        let holder = &claim.holder;
        let session = claim.session();
        let state = Presence::of_holder(reader, claim);
        let saved = reader.stat(&context::breadcrumb(task.id))?.map_or(Time::EARLIEST, |saved| saved.at);
        let now = context::last_breadcrumb(reader, task.id)?.and_then(|(_, bytes)| now_line(&bytes));
        Ok(Self {
            name: holder.name.clone(),
            session: session.map(|session| session.name.clone()),
            state,
            remark: match session.and_then(|session| session.attempt.as_ref()) {
                Some(attempt) => Some(remark_on_attempt(reader, attempt)?),
                None => remark(claim, state).map(str::to_owned),
            },
            last_active: holder.since.max(saved).max(last_sign(claim)),
            tree: session.map_or(&holder.tree, |session| &session.tree).clone(),
            host: holder.host.clone(),
            tasks: vec![HeldTask { task: TaskLine::new(graph, task)?, now }],
            age: Span(0),
            is_on_this_machine: claim.is_on_this_machine,
        })
    }

    fn is_same_as(&self, other: &Self) -> bool {
        (&self.session, &self.tree, &self.host) == (&other.session, &other.tree, &other.host)
            && crate::model::claim::holder::is_same_name(&self.name, &other.name)
    }

    /// Adds another of its claims. It is as active as on the liveliest of them.
    fn add(&mut self, mut other: Self) {
        if other.state < self.state {
            self.state = other.state;
            self.remark = other.remark;
        }
        self.last_active = self.last_active.max(other.last_active);
        self.tasks.append(&mut other.tasks);
    }
}

fn remark_on_attempt(reader: &Reader, attempt: &Attempt) -> Result<String> {
    let number = reader.run_record(attempt.task)?.unwrap_or_default().failures.saturating_add(1);
    let doing = if attempt.is_settling { "testing".to_owned() } else { format!("with {}", attempt.agent) };
    Ok(format!("a run's worker, {doing}, attempt {number}"))
}

fn remark(claim: &Claim, state: Presence) -> Option<&'static str> {
    if state == Presence::Gone {
        return None;
    }
    if claim.is_limited() {
        return Some("another agent may claim its task");
    }
    if claim.lease == Lease::Elsewhere {
        return Some("claimed on another machine");
    }
    if claim.has_lapsed {
        return Some("its lease has run out");
    }
    match claim.session() {
        Some(session) if session.liveness != Liveness::Live => Some("its session has ended"),
        Some(session) if !session.is_in_turn && !session.jobs.is_empty() => {
            Some("waiting for work in the background")
        }
        None if claim.awaits_its_holder() => Some("assigned and not yet taken up"),
        None if state == Presence::Working => Some("going by its lease alone"),
        _ => None,
    }
}

fn now_line(bytes: &[u8]) -> Option<String> {
    let breadcrumb = Breadcrumb::parse(bytes);
    let has_labels =
        [&breadcrumb.done, &breadcrumb.next, &breadcrumb.build].iter().any(|part| !part.is_empty());
    let line = match breadcrumb.now.is_empty() && !has_labels {
        true => text::lines(text::trim(&text::decode(bytes))).next().unwrap_or_default().to_owned(),
        false => breadcrumb.now,
    };
    (!line.is_empty()).then(|| text::shorten(&line, NOW_BYTES).into_owned())
}

impl fmt::Display for Agents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for agent @ Agent { name, tree, host, .. } in &self.listed {
            let session = agent
                .session
                .iter()
                .filter(|session| *session != name)
                .map(|session| format!(" ({session})"));
            let remark = agent.remark.as_ref().map_or(String::new(), |remark| format!(", {remark}"));
            let machine = if agent.is_on_this_machine { String::new() } else { format!(" on {host}") };
            let line = format!(
                "{name}{}: {}{remark} · last active {} ago · in {tree}{machine}",
                String::from_iter(session),
                agent.state.name(),
                agent.age.roughly()
            );
            writeln!(f, "{}", text::one_line(&line))?;
            for HeldTask { task, now } in &agent.tasks {
                writeln!(f, "  {task}")?;
                task.holdup().iter().try_for_each(|holdup| writeln!(f, "    {}", text::one_line(holdup)))?;
                now.iter().try_for_each(|now| writeln!(f, "    NOW: {}", text::one_line(now)))?;
            }
            if agent.tasks.is_empty() {
                writeln!(f, "  no task")?;
            }
        }
        if self.left_out > 0 {
            let claims = text::count(self.left_out, "older claim");
            writeln!(f, "Not shown: {claims} that lapsed over a day ago. `crumbfs agents --json` has all.")?;
        }
        Ok(())
    }
}
