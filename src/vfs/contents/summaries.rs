//! A task's mounted `summary`. Each `stat` generates it, so what git has shown is kept for a while.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::resume::Git;
use crate::commands::Runner;
use crate::commands::code::code_of;
use crate::model::Result;
use crate::model::code::{Code, CodeClues};
use crate::model::time::{Span, Time};
use crate::tree::{self, TaskDir};

/// A commit in the mount's own work tree shows at once, and one in another after this long at most.
const KEPT: Span = Span::minutes(1);

struct Answer {
    at: Time,
    revision: Option<String>,
    code: Option<Code>,
}

#[derive(Default)]
pub struct Summaries(Mutex<HashMap<CodeClues, Answer>>);

impl Summaries {
    /// Also gives the time of the task's last change.
    pub fn generate(&self, runner: &Runner, dir: &TaskDir, git: Git) -> Result<(Vec<u8>, Time)> {
        let (mut summary, changed, now) = runner.read(|reader| {
            Ok((tree::summary(reader, dir)?, reader.changed_at(dir.id, |_| true)?, reader.now))
        })?;
        summary.add_code(|clues| self.code(runner, clues, git, now));
        Ok((summary.to_string().into_bytes(), changed))
    }

    fn code(&self, runner: &Runner, clues: &CodeClues, git: Git, now: Time) -> Option<Code> {
        if git == Git::LastAnswers {
            let only_stored = || Some(Code { commits: clues.commits.clone(), ..Code::default() });
            return self.0.lock().get(clues).map_or_else(only_stored, |kept| kept.code.clone());
        }
        let revision = runner.checkout().revision;
        let is_recent = |kept: &Answer| (kept.at..kept.at.plus(KEPT)).contains(&now);
        if let Some(kept) = self.0.lock().get(clues)
            && is_recent(kept)
            && kept.revision == revision
        {
            return kept.code.clone();
        }
        let code = code_of(runner, clues);
        let mut answers = self.0.lock();
        answers.retain(|_, kept| is_recent(kept));
        answers.insert(clues.clone(), Answer { at: now, revision, code: code.clone() });
        code
    }
}
