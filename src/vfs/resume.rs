//! The mounted `resume`. Each `stat` generates it, so git's answers are kept for a while.

use std::collections::HashMap;

use parking_lot::Mutex;

use crate::commands::Runner;
use crate::commands::views::ShowResume;
use crate::git::{self, Baseline, Changes};
use crate::model::Result;
use crate::model::time::{Span, Time};

/// A generated view is kept for one more second, so git's part is at most two seconds old.
const KEPT: Span = Span(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Git {
    Fresh,
    /// Its last answers, however old. Notifying watchers after each save must not run git.
    LastAnswers,
}

#[derive(Default)]
pub(super) struct GitAnswers(Mutex<HashMap<Baseline, (Time, Changes)>>);

impl GitAnswers {
    pub fn resume(&self, runner: &Runner, git: Git) -> Result<String> {
        let now = || runner.store().clock().now();
        let resume = ShowResume::run_with(runner, |ours, baselines| {
            // Readers that come together share one run of git.
            let Some(mut answers) = (if git == Git::Fresh { Some(self.0.lock()) } else { self.0.try_lock() })
            else {
                return Vec::new();
            };
            if git == Git::Fresh {
                answers.retain(|_, (at, _)| (*at..at.plus(KEPT)).contains(&now()));
                let missing: Vec<Baseline> =
                    baselines.iter().filter(|baseline| !answers.contains_key(baseline)).cloned().collect();
                let changes = git::changes_since(ours, &missing);
                answers.extend(missing.into_iter().zip(changes.into_iter().map(|changes| (now(), changes))));
            }
            baselines.iter().map_while(|baseline| Some(answers.get(baseline)?.1.clone())).collect()
        });
        Ok(resume?.to_string())
    }
}
