//! Starting workers for the tasks that can be taken.

use std::time::{Duration, Instant};

use super::state::Overseer;
use crate::commands::run::job::JobOrder;
use crate::commands::run::queue::{self, Candidate, Prospect};
use crate::commands::run::tidying;
use crate::model::run::ATTEMPT_VARIABLE;
use crate::model::run::ending::Ending;
use crate::model::{Result, TaskId};
use crate::platform::{self, process_tree};
use crate::supervisor::events::RunEvent;
use crate::supervisor::protocol::Order;

/// For work that a person lands meanwhile.
const TIDY_EVERY: Duration = Duration::from_secs(60);

impl Overseer<'_> {
    /// Returns whether more may move, even once the present workers have ended.
    pub(super) fn dispatch(&mut self) -> Result<bool> {
        if self.summary.halt.is_some() {
            return Ok(false);
        }
        // Asked first, so that a task which one of them frees just now is seen in one way or the other.
        let others_tasks = self.tend_other_attempts()?;
        if self.next_tidying <= Instant::now() {
            self.next_tidying = Instant::now() + TIDY_EVERY;
            self.tidy()?;
        }
        self.pauses.retain(|_, until| Instant::now() < *until);
        let free = self.plan.jobs.saturating_sub(self.crew.workers.len());
        if free == 0 {
            return Ok(true);
        }
        let takes_new = self.started.len() < self.plan.max_tasks;
        let is_wanted = |id: TaskId| {
            let is_busy = self.crew.workers.contains_key(&id) || others_tasks.contains(&id);
            let is_resting = self.pauses.contains_key(&id) || self.set_aside.contains_key(&id);
            !is_busy && !is_resting && (takes_new || self.started.contains(&id))
        };
        let mut has_task = false;
        for prospect in self.queue.survey(self.runner, free, is_wanted)? {
            match prospect {
                Prospect::Take(task) => {
                    has_task = true;
                    self.start(task)?;
                }
                Prospect::Refer(task, _) => {
                    if let Some(question) = queue::refer(self.runner, task)? {
                        self.announce(RunEvent::Waiting { task, question: Some(question) });
                    }
                }
                Prospect::Wait(_) => {}
            }
        }
        let awaits_others = takes_new && !others_tasks.is_empty();
        Ok(has_task
            || !self.pauses.is_empty()
            || awaits_others
            || self.plan.watches && self.may_get_more(takes_new)?)
    }

    /// After `--max-tasks`, only an answer can bring more work.
    fn may_get_more(&self, takes_new: bool) -> Result<bool> {
        Ok(takes_new || queue::has_outstanding(self.runner, &self.started)?)
    }

    /// Frees the tasks of dead workers. Returns those on which another run's workers are busy.
    fn tend_other_attempts(&mut self) -> Result<Vec<TaskId>> {
        let mut busy = Vec::new();
        for attempt in tidying::open_attempts(self.runner, &self.plan.yard)? {
            if self.crew.workers.values().any(|worker| worker.order.job.id == attempt.id) {
                continue;
            }
            if attempt.has_died {
                process_tree::end_marked(ATTEMPT_VARIABLE, &attempt.id);
                self.console.end_mount(&attempt.tree);
                tidying::conclude_for(self.runner, &attempt.id, &Ending::Stopped, self.plan.max_failures)?;
            } else {
                busy.push(attempt.task);
            }
        }
        Ok(busy)
    }

    /// It does nothing while every agent is limited. One that got nowhere with this task comes last.
    fn start(&mut self, task: Candidate) -> Result<()> {
        let available =
            (0..self.agents.len()).filter(|place| self.agents[*place].is_available(platform::now()));
        let Some(place) = available.min_by_key(|place| self.agents[*place].fruitless.contains(&task.id))
        else {
            return Ok(());
        };
        if self.started.len() >= self.plan.max_tasks && !self.started.contains(&task.id) {
            return Ok(());
        }
        let job = JobOrder {
            id: JobOrder::new_id()?,
            task: task.id,
            target: self.plan.target.clone(),
            yard: self.plan.yard.clone(),
            lands: self.plan.lands,
            max_failures: self.plan.max_failures,
        };
        let agent = &self.agents[place];
        let order = Order {
            job,
            agent: agent.command.clone(),
            is_proven: agent.is_proven,
            stall: self.plan.stall,
            timeout: self.plan.timeout,
        };
        self.started.insert(task.id);
        self.crew.start(order, task.title, place)
    }
}
