//! The supervisor's loop.

mod dispatching;
mod hearing;
mod state;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub use self::state::{Console, Overseer};
use super::events::RunEvent;
use super::notifier::Notifier;
use super::summary::{Halt, RunSummary};
use crate::commands::run::queue::{self, Prospect};
use crate::commands::run::tidying;
use crate::model::{Error, Result, text};

const TICK: Duration = Duration::from_millis(100);
/// How often the queue is read while no worker ends.
const SURVEY_EVERY: Duration = Duration::from_millis(500);
/// How long the store or git may keep failing. A server may be restarting.
const PATIENCE: Duration = Duration::from_secs(600);

impl Overseer<'_> {
    pub fn run(mut self, mut notifier: Option<Notifier>, is_interrupted: &AtomicBool) -> Result<RunSummary> {
        self.announce(RunEvent::Began {
            target: self.plan.target.clone(),
            lands: self.plan.lands,
            worktrees: self.plan.yard.folder.clone(),
            untested: self.queue.untested(self.runner)?,
        });
        tidying::forget_old_attempts(self.runner)?;
        let mut next_survey = Instant::now();
        let mut failing_since = None;
        loop {
            if is_interrupted.load(Ordering::Relaxed) && !matches!(self.summary.halt, Some(Halt::Interrupted))
            {
                self.halt(Halt::Interrupted);
            }
            if next_survey <= Instant::now() {
                next_survey = Instant::now() + SURVEY_EVERY;
                self.notify(&mut notifier);
                match self.dispatch() {
                    Ok(false) if self.crew.workers.is_empty() => break,
                    Ok(_) => failing_since = None,
                    Err(error) => self.bear(error, *failing_since.get_or_insert_with(Instant::now)),
                }
            }
            if let Some((task, report)) = self.crew.listen(TICK) {
                match report {
                    Some(report) => self.hear(task, report),
                    None => {
                        self.see_off(task);
                        next_survey = Instant::now();
                    }
                }
            }
        }
        self.notify(&mut notifier);
        if let (Some(notifier), Some(Halt::Fault(fault))) = (&notifier, &self.summary.halt) {
            notifier.tell_of_halt(fault);
        }
        notifier.into_iter().flat_map(Notifier::finish).for_each(|failure| self.advise(failure));
        self.summary.waiting =
            self.what_waits().unwrap_or_else(|error| vec![format!("That is not known: {error}")]);
        Ok(self.summary)
    }

    fn notify(&mut self, notifier: &mut Option<Notifier>) {
        for failure in notifier.as_mut().map(|notifier| notifier.check(self.runner)).unwrap_or_default() {
            self.advise(failure);
        }
    }

    fn bear(&mut self, error: Error, since: Instant) {
        if error.kind.is_system_failure() && since.elapsed() < PATIENCE {
            self.advise(format!("The run goes on trying, but: {error}"));
        } else {
            self.halt(Halt::Fault(error));
        }
    }

    fn what_waits(&mut self) -> Result<Vec<String>> {
        const MAX_COUNTED: usize = 1000;
        let mut lines = self.tidy()?;
        lines.extend(self.set_aside.values().cloned());
        let mut ready = 0;
        for prospect in self.queue.survey(self.runner, MAX_COUNTED, |id| !self.set_aside.contains_key(&id))? {
            match prospect {
                Prospect::Take(_) | Prospect::Refer(..) => ready += 1,
                Prospect::Wait(why) => lines.push(why),
            }
        }
        if ready > 0 {
            lines.push(format!("Ready for the next run: {}.", text::count(ready, "task")));
        }
        lines.extend(queue::holdups(self.runner)?);
        Ok(lines)
    }
}
