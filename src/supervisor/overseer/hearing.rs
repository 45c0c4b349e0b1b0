//! Acting on what workers report.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::state::Overseer;
use crate::commands::run::{Conclusion, tidying};
use crate::model::run::ending::{Ending, Setback, Suspect};
use crate::model::run::{ATTEMPT_VARIABLE, pauses};
use crate::model::session::event::UsageLimit;
use crate::model::{Error, Kind, TaskId};
use crate::platform::{self, process_tree, user};
use crate::supervisor::events::{RunEvent, numbers};
use crate::supervisor::protocol::WorkerReport;
use crate::supervisor::summary::Halt;

/// So many different tasks that fail in a row, with no work done, show that the fault is not theirs.
const MAX_QUICK_FAILURES: usize = 3;
const PAUSE_AFTER_RACE: Duration = Duration::from_millis(300);

impl Overseer<'_> {
    pub(super) fn hear(&mut self, task: TaskId, report: WorkerReport) {
        let Some(worker) = self.crew.workers.get_mut(&task) else { return };
        let name = worker.order.agent.name.clone();
        let agent = worker.agent;
        match report {
            WorkerReport::NotTaken(error) => {
                worker.has_reported = true;
                self.pass_over(task, error);
            }
            WorkerReport::Began { tree, attempt } => {
                let title = worker.title.clone();
                self.announce(RunEvent::Started { task, title, agent: name, attempt, tree });
            }
            WorkerReport::Doing(what) => {
                self.console.show_worker(task, Some(format!("#{task} {name} · {what}")))
            }
            WorkerReport::Tokens(count) => {
                let more = count.saturating_sub(std::mem::replace(&mut worker.tokens, count));
                self.add_tokens(name, more);
            }
            WorkerReport::Proven => self.agents[agent].is_proven = true,
            WorkerReport::Advice(text) => self.advise(text),
            WorkerReport::Concluded(conclusion) => {
                worker.has_reported = true;
                self.follow(task, agent, conclusion);
            }
        }
    }

    /// For a worker whose process has ended.
    pub(super) fn see_off(&mut self, task: TaskId) {
        self.console.show_worker(task, None);
        let Some(worker) = self.crew.dismiss(task).filter(|worker| !worker.has_reported) else { return };
        let job = &worker.order.job;
        process_tree::end_marked(ATTEMPT_VARIABLE, &job.id);
        let mut attempts = tidying::open_attempts(self.runner, &job.yard).into_iter().flatten();
        if let Some(attempt) = attempts.find(|attempt| attempt.id == job.id) {
            self.console.end_mount(&attempt.tree);
        }
        let ending = if self.summary.halt.is_some() {
            Ending::Stopped
        } else {
            Ending::failure("its worker was killed", Suspect::Worker)
        };
        match tidying::conclude_for(self.runner, &job.id, &ending, job.max_failures) {
            Ok(Some(conclusion)) => self.follow(task, worker.agent, conclusion),
            Ok(None) => self.pass_over(
                task,
                Kind::Unavailable.because("its worker ended with no word", "start the run again"),
            ),
            // A later survey finds the dead worker.
            Err(_) => self.pause(task, PAUSE_AFTER_RACE),
        }
    }

    fn pause(&mut self, task: TaskId, pause: Duration) {
        self.pauses.insert(task, Instant::now() + pause);
    }

    fn add_tokens(&mut self, agent: String, more: u64) {
        let count = self.summary.tokens.entry(agent).or_default();
        *count = count.saturating_add(more);
        if self.summary.tokens.values().copied().fold(0, u64::saturating_add) >= self.plan.max_tokens {
            self.halt(Halt::MaxTokens);
        }
    }

    /// For a task that its worker could not take. A store or a git that fails may do so only for a moment.
    fn pass_over(&mut self, task: TaskId, error: Error) {
        if error.kind == Kind::NoneReady {
            return self.pause(task, PAUSE_AFTER_RACE);
        }
        let tries = self.failed_takes.entry(task).or_default();
        *tries += 1;
        if *tries < self.plan.max_failures {
            let pause = pauses::after_failure(*tries).duration();
            return self.pause(task, pause);
        }
        self.set_aside.insert(task, format!("#{task} could not be taken: {error}."));
        self.announce(RunEvent::GaveUp { task, cause: error.to_string(), log: None });
        self.note_quick_failure(task, &error.cause);
    }

    fn follow(&mut self, task: TaskId, agent: usize, conclusion: Conclusion) {
        let Conclusion { ending, failures, has_given_up, log } = conclusion;
        self.failed_takes.remove(&task);
        let says_nothing_of_fault = matches!(
            ending,
            Ending::Failed(Setback { suspect: Suspect::Agent | Suspect::Surroundings, .. })
                | Ending::Limited(_)
                | Ending::Unfit(_)
                | Ending::Stopped
        );
        if !says_nothing_of_fault {
            self.quick_failures.clear();
            self.agents[agent].fruitless.clear();
        }
        match ending {
            Ending::Landed { landing, changed_tests, is_empty } => {
                self.next_tidying = Instant::now();
                self.announce(RunEvent::Landed { task, landing, changed_tests, is_empty });
            }
            Ending::Review(review) => self.announce(RunEvent::Review {
                task,
                changed_tests: review.changed_tests,
                doubts: review.doubts,
                obstacle: review.obstacle,
            }),
            Ending::Waiting | Ending::Doubted(_) => self.announce(RunEvent::Waiting { task, question: None }),
            Ending::Answered => {}
            Ending::Failed(Setback { cause, suspect }) => {
                if has_given_up {
                    self.announce(RunEvent::GaveUp { task, cause: cause.clone(), log });
                } else {
                    self.pause(task, pauses::after_failure(failures).duration());
                    self.announce(RunEvent::Failed { task, attempt: failures, cause: cause.clone(), log });
                }
                match suspect {
                    Suspect::Agent => self.note_fruitless(task, agent, &cause),
                    Suspect::Surroundings => self.note_quick_failure(task, &cause),
                    Suspect::Work | Suspect::Worker => {}
                }
            }
            Ending::Limited(limit) => self.rest(task, agent, limit),
            Ending::Unfit(error) => {
                self.agents[agent].unfit = Some(error);
                self.drop_if_unfit(agent);
            }
            Ending::Stopped => self.announce(RunEvent::Stopped { task, cause: "the run has stopped" }),
            Ending::Lost => {
                self.announce(RunEvent::Stopped { task, cause: "it was closed, or given to another" })
            }
        }
    }

    fn rest(&mut self, task: TaskId, agent: usize, limit: UsageLimit) {
        let until = self.agents[agent].limit(limit, platform::now());
        let name = self.agents[agent].command.name.clone();
        self.announce(RunEvent::Limited {
            task,
            agent: name,
            until,
            local_time: until.local(&user::time_zone()),
        });
        self.drop_if_unfit(agent);
    }

    fn drop_if_unfit(&mut self, agent: usize) {
        let Some(error) = self.agents[agent].unfit.clone() else { return };
        if self.agents.iter().all(|agent| agent.unfit.is_some()) {
            self.halt(Halt::Fault(error));
        } else {
            self.advise(format!("The run goes on with its other agents, because {error}."));
        }
    }

    fn note_fruitless(&mut self, task: TaskId, agent: usize, cause: &str) {
        self.agents[agent].fruitless.insert(task);
        if let Some(fault) = self.pardon_if_many(self.agents[agent].fruitless.clone(), cause) {
            self.agents[agent].unfit = Some(fault);
            self.drop_if_unfit(agent);
        }
    }

    fn note_quick_failure(&mut self, task: TaskId, cause: &str) {
        self.quick_failures.insert(task);
        if let Some(fault) = self.pardon_if_many(self.quick_failures.clone(), cause) {
            self.halt(Halt::Fault(fault));
        }
    }

    /// Returns the fault that is to blame in their place.
    fn pardon_if_many(&mut self, tasks: BTreeSet<TaskId>, cause: &str) -> Option<Error> {
        if tasks.len() < MAX_QUICK_FAILURES {
            return None;
        }
        let tasks = Vec::from_iter(tasks);
        for id in &tasks {
            if tidying::pardon(self.runner, *id, self.summary.given_up.contains(id)).is_ok() {
                self.summary.given_up.retain(|other| other != id);
            }
        }
        Some(Kind::Unavailable.because(
            format!(
                "{} each failed before any work was done, so the fault is not taken for theirs. The last time, {cause}",
                numbers(&tasks)
            ),
            "see the log, mend that, and start the run again",
        ))
    }
}
