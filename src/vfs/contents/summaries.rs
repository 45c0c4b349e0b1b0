//! A task's mounted `summary`. Each `stat` generates it, so the commits that git found are kept for a while.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::resume::Git;
use crate::commands::Runner;
use crate::commands::task::find::commits_of;
use crate::git::Work;
use crate::model::Result;
use crate::model::time::{Span, Time};
use crate::tree::{self, TaskDir};

/// A commit in the mount's own work tree shows at once, and one in another after this long at most.
const KEPT: Span = Span::minutes(1);

struct Answer {
    at: Time,
    revision: Option<String>,
    commits: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Summaries(Mutex<HashMap<Work, Answer>>);

impl Summaries {
    /// Also gives the time of the task's last change.
    pub fn generate(&self, runner: &Runner, dir: &TaskDir, git: Git) -> Result<(Vec<u8>, Time)> {
        let (mut summary, changed, now) = runner.read(|reader| {
            Ok((tree::summary(reader, dir)?, reader.changed_at(dir.id, |_| true)?, reader.now))
        })?;
        summary.add_commits(|work| self.commits(runner, work, git, now));
        Ok((summary.to_string().into_bytes(), changed))
    }

    fn commits(&self, runner: &Runner, work: &Work, git: Git, now: Time) -> Option<Vec<String>> {
        if git == Git::LastAnswers {
            return self.0.lock().get(work).map_or(Some(Vec::new()), |kept| kept.commits.clone());
        }
        let revision = runner.checkout().revision;
        let is_recent = |kept: &Answer| (kept.at..kept.at.plus(KEPT)).contains(&now);
        if let Some(kept) = self.0.lock().get(work)
            && is_recent(kept)
            && kept.revision == revision
        {
            return kept.commits.clone();
        }
        let commits = commits_of(runner, work);
        let mut answers = self.0.lock();
        answers.retain(|_, kept| is_recent(kept));
        answers.insert(work.clone(), Answer { at: now, revision, commits: commits.clone() });
        commits
    }
}
