//! The mounted `resume`. Each `stat` generates it, so git's answers are kept for a while.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::commands::Runner;
use crate::commands::views::ShowResume;
use crate::git::{self, Baseline, Changes, Repository};
use crate::model::Result;
use crate::model::time::{Span, Time};

/// A generated view is kept for one more second, so git's part is at most two seconds old.
const KEPT: Span = Span(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Git {
    Fresh,
    /// Its last answers, however old. Notifying watchers after each save must not run git.
    LastAnswers,
}

type Answers = HashMap<Baseline, (Time, Changes)>;

#[derive(Default)]
pub struct GitAnswers(Mutex<Answers>);

impl GitAnswers {
    pub fn resume(&self, runner: &Runner, git: Git) -> Result<String> {
        let resume = ShowResume::run_with(runner, |repository, baselines| match git {
            Git::Fresh => self.fresh(runner, repository, baselines),
            Git::LastAnswers => {
                self.0.try_lock().map(|answers| known(&answers, baselines)).unwrap_or_default()
            }
        })?;
        Ok(resume.to_string())
    }

    /// Readers that come together share one run of git.
    fn fresh(&self, runner: &Runner, repository: &Repository, baselines: &[Baseline]) -> Vec<Changes> {
        let mut answers = self.0.lock();
        let now = runner.now();
        answers.retain(|_, (at, _)| (*at..at.plus(KEPT)).contains(&now));
        let mut missing = baselines.to_vec();
        missing.retain(|baseline| !answers.contains_key(baseline));
        let found = git::changes_since(repository, &missing);
        for (baseline, changes) in missing.into_iter().zip(found) {
            answers.insert(baseline, (runner.now(), changes));
        }
        known(&answers, baselines)
    }
}

/// The changes since each baseline, as far as the first that has no answer.
fn known(answers: &Answers, baselines: &[Baseline]) -> Vec<Changes> {
    let known = baselines.iter().map_while(|baseline| answers.get(baseline));
    known.map(|(_, changes)| changes.clone()).collect()
}
