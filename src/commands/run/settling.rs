//! What follows once an agent has finished: committing its work, testing it, and landing it or handing it to a reviewer.

use std::path::Path;
use std::time::Duration;

use super::job::{Job, RunScript, stopped};
use crate::commands::WriteKind;
use crate::commands::code::land::{Land, LandArguments, NotLanded};
use crate::commands::verify::VerifyStep;
use crate::git::Contents;
use crate::model::code::{Depth, TaskCommit};
use crate::model::proof::Requirement;
use crate::model::run::Wish;
use crate::model::run::ending::{Ending, ReviewRequest};
use crate::model::work::WorkPath;
use crate::model::{Error, Result, TaskId, text};
use crate::ops::run::{attempt, change_record, ending};
use crate::ops::{code, config, proof, task};
use crate::view::code::landed::Landed;
use crate::work::run::CommitOutcome;

/// How often work is put on top of a target that allows no merge commit, and keeps moving.
const MAX_ROUNDS: usize = 20;
/// A landing may be refused for a moment, as while someone commits in the main work tree.
const LANDING_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

impl Job {
    pub fn settle(&self, run_script: RunScript) -> Result<Ending> {
        let id = self.order.task;
        self.runner.transact(WriteKind::Durable, |tx| {
            ending::restore_test(tx)?;
            attempt::change_callers(tx, |attempt| attempt.is_settling = true)
        })?;
        if let Some(cause) = self.runner.read(|reader| proof::lack_of_criteria(reader, id))? {
            return Ok(Ending::setback(cause));
        }
        for _ in 0..MAX_ROUNDS {
            if let Some(ending) = self.commit()? {
                return Ok(ending);
            }
            if let Some(ending) = self.test_when_prepared(run_script)? {
                return Ok(ending);
            }
            if let Some(ending) = self.hand_on(run_script)? {
                return Ok(ending);
            }
        }
        Ok(Ending::setback(format!("{} moved during each of {MAX_ROUNDS} tests", self.worktree.target)))
    }

    /// Makes the work one commit on top of the target. Returns an ending if the agent must mend something first.
    fn commit(&self) -> Result<Option<Ending>> {
        let id = self.order.task;
        let title = self.runner.read(|reader| task::live(reader, id))?.title.unwrap_or_default();
        // A forge would take `#42` for one of its own issues.
        let message = format!("{} (task {id})", text::shorten(&text::one_line(&title), 200));
        let finish = self.attempt()?.finish;
        let mut messages = vec![message.as_str()];
        messages.extend(finish.iter().map(|finish| finish.words.as_str()).filter(|words| !words.is_empty()));
        self.worktree.bring_submodules_along()?;
        let refusal = match self.worktree.commit_all(&messages)? {
            CommitOutcome::Whole => None,
            CommitOutcome::Refused(cause) => Some(cause),
            CommitOutcome::RefusedByGit(cause) => Some(format!(
                "{cause}. If that is about the message, give another with `crumbfs done {id} --reason MESSAGE`"
            )),
        };
        if let Some(cause) = refusal {
            return Ok(Some(Ending::setback(format!("its work cannot be committed: {cause}"))));
        }
        let conflicts = self.catch_up()?;
        if !conflicts.is_empty() {
            return Ok(Some(Ending::conflict(&self.worktree.target, &conflicts)));
        }
        self.worktree.fold(&message)?;
        let head = self.worktree.head()?;
        let wants_review = finish.is_some_and(|finish| finish.wish == Wish::Review);
        self.runner.transact(WriteKind::Durable, |tx| {
            tx.event("noted", format!("#{id}: its commit"));
            code::examine(tx, &task::live(tx, id)?, Depth::Commits)?;
            change_record(tx, id, |record| {
                record.finished = Some(head.clone());
                record.needs_review |= wants_review;
            })
        })?;
        Ok(None)
    }

    /// The target may have brought a new dependency. Preparing is slow, so it is done again only after a failure.
    fn test_when_prepared(&self, run_script: RunScript) -> Result<Option<Ending>> {
        let failure = self.test(run_script)?;
        if failure.is_none() || self.due_preparation()?.is_none() {
            return Ok(failure);
        }
        match self.prepare(run_script)? {
            None => self.test(run_script),
            ending => Ok(ending),
        }
    }

    /// Returns an ending unless it passes.
    fn test(&self, run_script: RunScript) -> Result<Option<Ending>> {
        let Some(command) = self.attempt()?.test else { return Ok(None) };
        let ran = run_script(&command, self.folder());
        let mut changed = self.worktree.uncommitted()?;
        // All of the work is committed. What the test has left must not become part of it.
        if !changed.is_empty() {
            self.take_snapshot();
            self.worktree.discard_changes()?;
        }
        let (exit_code, output) = ran?;
        changed.retain(|_, entry| !entry.is_untracked);
        if exit_code == 0 && !changed.is_empty() {
            let files = WorkPath::list(changed.keys());
            return Ok(Some(Ending::setback(format!(
                "its test changes {files}, so the pass does not count"
            ))));
        }
        let files = Some(Contents::read(self.folder(), &self.runner.store().own_files())?.hash());
        self.runner.run(VerifyStep::Record { task: self.order.task, command, exit_code, files, output })?;
        Ok((exit_code != 0).then(|| Ending::setback(format!("its test failed with exit code {exit_code}"))))
    }

    /// `None` if the work must be put on top of the target again.
    fn hand_on(&self, run_script: RunScript) -> Result<Option<Ending>> {
        let attempt = self.attempt()?;
        let changed_tests = self.worktree.changed_tests(attempt.test.as_deref())?;
        let needs_review = self.record()?.needs_review
            || self.runner.read(config::done_needs)?.contains(&Requirement::Review);
        let mut obstacle: Option<Error> = None;
        let doubts = self.doubts()?;
        if self.order.lands && !needs_review && doubts.is_empty() {
            let is_empty =
                TaskCommit::all_in(&self.runner.read(|reader| reader.record(self.order.task))?).is_empty();
            match self.land(run_script) {
                Ok(Landed { landing, .. }) => {
                    return Ok(Some(Ending::Landed { landing, changed_tests, is_empty }));
                }
                Err(NotLanded::Behind(..)) => return Ok(None),
                Err(NotLanded::SentBack(_, setback)) => return Ok(Some(Ending::setback(setback.cause))),
                Err(NotLanded::Refused(error)) => obstacle = Some(error),
            }
        }
        let words = attempt.finish.map(|finish| finish.words).unwrap_or_default();
        Ok(Some(Ending::Review(ReviewRequest {
            commit: self.worktree.head()?,
            words,
            doubts,
            changed_tests,
            obstacle,
        })))
    }

    fn doubts(&self) -> Result<Vec<String>> {
        let record = self.record()?;
        let mut doubts = record.doubts;
        if record.is_unconfirmed {
            doubts.push(
                "Its last agent changed nothing, and did not say that the earlier work is complete."
                    .to_owned(),
            );
        }
        let secrets = self.worktree.added_secrets()?;
        if !secrets.is_empty() {
            doubts.push(format!("It adds {}, which is named like a secret.", WorkPath::list(&secrets)));
        }
        if self.worktree.has_submodule_commits()? {
            doubts.push("A submodule in its worktree has commits that are not pushed.".to_owned());
        }
        Ok(doubts)
    }

    fn land(&self, run_script: RunScript) -> std::result::Result<Landed, NotLanded> {
        let land = Land {
            arguments: LandArguments {
                task: self.order.task.to_string(),
                onto: Some(self.worktree.target.clone()),
                from: Some(self.worktree.branch.clone()),
                force: false,
            },
            run_script: &|_: TaskId, script: &str, folder: &Path| {
                run_script(script, folder).map(|(exit_code, _)| exit_code)
            },
        };
        let mut pauses = LANDING_PAUSES.iter();
        loop {
            match (land.try_in(&self.runner), pauses.next()) {
                (Err(NotLanded::Refused(error)), Some(pause)) if error != stopped() => {
                    std::thread::sleep(*pause)
                }
                (result, _) => return result,
            }
        }
    }
}
