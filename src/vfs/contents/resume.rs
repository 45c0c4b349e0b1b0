//! The mounted `resume`. Each `stat` generates it, so git's answers are kept for a while.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::commands::Runner;
use crate::commands::views::ShowResume;
use crate::git::Baseline;
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::work::since::WorkSince;

/// A generated view is kept for one more second, so git's part is at most two seconds old.
const KEPT: Span = Span(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Git {
    Fresh,
    /// Its last answers, however old. Notifying watchers after each save must not run git.
    LastAnswers,
}

type Answers = HashMap<Baseline, (Time, WorkSince)>;

#[derive(Default)]
pub struct GitAnswers(Mutex<Answers>);

impl GitAnswers {
    pub fn resume(&self, runner: &Runner, git: Git) -> Result<String> {
        let resume = ShowResume::run_with(runner, |baselines| match git {
            Git::Fresh => self.fresh(runner, baselines),
            Git::LastAnswers => {
                self.0.try_lock().map(|answers| known(&answers, baselines)).unwrap_or_default()
            }
        })?;
        Ok(resume.to_string())
    }

    /// Readers that come together share one run of git.
    fn fresh(&self, runner: &Runner, baselines: &[Baseline]) -> Vec<WorkSince> {
        let mut answers = self.0.lock();
        let now = runner.now();
        answers.retain(|_, (at, _)| (*at..at.plus(KEPT)).contains(&now));
        let mut missing = baselines.to_vec();
        missing.retain(|baseline| !answers.contains_key(baseline));
        let found = ShowResume::compare(runner, &missing);
        for (baseline, changes) in missing.into_iter().zip(found) {
            answers.insert(baseline, (runner.now(), changes));
        }
        known(&answers, baselines)
    }
}

/// The changes since each baseline, as far as the first that has no answer.
fn known(answers: &Answers, baselines: &[Baseline]) -> Vec<WorkSince> {
    let known = baselines.iter().map_while(|baseline| answers.get(baseline));
    known.map(|(_, changes)| changes.clone()).collect()
}
