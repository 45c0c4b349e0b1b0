//! What the supervisor knows. None of it is needed to carry on after a kill.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::commands::Runner;
use crate::commands::run::queue::RunQueue;
use crate::commands::run::tidying::{self, Tidied};
use crate::model::{Result, TaskId};
use crate::supervisor::agents::PooledAgent;
use crate::supervisor::crew::Crew;
use crate::supervisor::events::RunEvent;
use crate::supervisor::options::RunPlan;
use crate::supervisor::summary::{Halt, RunSummary};

/// What only the command line can do for a run.
pub trait Console {
    fn announce(&self, event: &RunEvent);

    /// What a task's worker is doing. `None` once it has ended.
    fn show_worker(&self, task: TaskId, line: Option<String>);

    /// Ends any mount that an agent's hooks have made in a worktree.
    fn end_mount(&self, tree: &Path);

    /// Whether someone works in a worktree. If nobody does, it has no mount afterwards.
    fn is_in_use(&self, tree: &Path) -> bool;
}

pub struct Overseer<'o> {
    pub(super) runner: &'o Runner,
    pub(super) plan: RunPlan,
    pub(super) queue: RunQueue,
    pub(super) console: &'o dyn Console,
    pub(super) crew: Crew<'o>,
    pub(super) agents: Vec<PooledAgent>,
    pub(super) summary: RunSummary,
    pub(super) started: BTreeSet<TaskId>,
    /// Until when each of these is not started again.
    pub(super) pauses: BTreeMap<TaskId, Instant>,
    /// How often in a row a worker has failed to take each of these.
    pub(super) failed_takes: BTreeMap<TaskId, u32>,
    /// The tasks that could not even be taken, each with a sentence on why.
    pub(super) set_aside: BTreeMap<TaskId, String>,
    /// The tasks that have failed before any agent started, since any attempt ended in another way.
    pub(super) quick_failures: BTreeSet<TaskId>,
    pub(super) next_tidying: Instant,
    advice: HashSet<String>,
}

impl<'o> Overseer<'o> {
    pub fn new(
        runner: &'o Runner,
        plan: RunPlan,
        queue: RunQueue,
        console: &'o dyn Console,
        worker_command: &'o dyn Fn() -> io::Result<Command>,
    ) -> Self {
        Self {
            runner,
            agents: plan.agents.iter().cloned().map(PooledAgent::new).collect(),
            plan,
            queue,
            console,
            crew: Crew::new(worker_command),
            summary: RunSummary::default(),
            started: BTreeSet::new(),
            pauses: BTreeMap::new(),
            failed_takes: BTreeMap::new(),
            set_aside: BTreeMap::new(),
            quick_failures: BTreeSet::new(),
            next_tidying: Instant::now(),
            advice: HashSet::new(),
        }
    }

    pub(super) fn announce(&mut self, event: RunEvent) {
        self.summary.add(&event);
        self.console.announce(&event);
    }

    /// The same words are said once.
    pub(super) fn advise(&mut self, text: String) {
        if self.advice.insert(text.clone()) {
            self.announce(RunEvent::Advice { text });
        }
    }

    /// Nothing is started after this.
    pub(super) fn halt(&mut self, halt: Halt) {
        match halt {
            Halt::Interrupted => self.crew.stop_all(),
            _ if self.summary.halt.is_some() => return,
            Halt::MaxTokens => self.crew.stop_agents(),
            // An agent that is still at work shows no sign of the fault.
            Halt::Fault(_) => {}
        }
        self.summary.halt = Some(halt);
    }

    /// Removes the worktrees whose work has landed. Returns a sentence on each of a closed task that must stay.
    pub(super) fn tidy(&mut self) -> Result<Vec<String>> {
        let mut kept = Vec::new();
        let is_in_use = |tree: &Path| self.console.is_in_use(tree);
        for tidied in tidying::tidy(self.runner, &self.plan.yard, &self.plan.target, &is_in_use)? {
            match tidied {
                Tidied::Removed(tree, ignored) => self.announce(RunEvent::Removed { tree, ignored }),
                Tidied::Kept(tree, why) => {
                    kept.push(format!("The worktree {} stays: {why}.", tree.display()))
                }
            }
        }
        Ok(kept)
    }
}
