//! Putting a task's work on the target, tested, and closing the task.

use std::path::Path;

use clap::Args;

use super::landing_plan::{LandingPlan, LandingRequest};
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::git::Repository;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::proof::verify;
use crate::ops::task::{requests, status};
use crate::store::Tx;
use crate::view::code::landed::Landed;
use crate::work::landing::{LandingTurn, MergeOutcome, Scratch};

/// How often it begins again because the target has moved.
const MAX_ROUNDS: usize = 5;

#[derive(Args)]
pub struct LandArguments {
    /// A task's number or alias
    pub task: String,
    /// The target [default: the branch that the main work tree has checked out]
    #[arg(long, value_name = "BRANCH")]
    pub onto: Option<String>,
    /// Land this branch or commit, whole [default: the task's own]
    #[arg(long, value_name = "BRANCH")]
    pub from: Option<String>,
    /// Even if it is held by another agent, lacks proof or has uncommitted files. Its test must still pass
    #[arg(long)]
    pub force: bool,
}

pub struct Land<'l> {
    pub arguments: LandArguments,
    /// Runs a shell command for a task in a folder, and returns its exit code. Only the CLI can.
    pub run_script: &'l dyn Fn(TaskId, &str, &Path) -> Result<u8>,
}

/// Why a task has not landed.
pub enum NotLanded {
    /// Its holder must mend the work.
    SentBack(TaskId, Error),
    /// Its holder must put the work on top of the target.
    Behind(TaskId, Error),
    /// The work itself may be sound.
    Refused(Error),
}

impl From<Error> for NotLanded {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

type LandingResult<T> = std::result::Result<T, NotLanded>;

impl Command for Land<'_> {
    type Output = Landed;

    fn run(self, runner: &Runner) -> Result<Landed> {
        self.try_in(runner).map_err(|why| match why {
            NotLanded::SentBack(task, setback) | NotLanded::Behind(task, setback) => {
                send_back(runner, task, &setback)
            }
            NotLanded::Refused(error) => error,
        })
    }
}

impl Land<'_> {
    /// It sends nothing back.
    pub(in crate::commands) fn try_in(&self, runner: &Runner) -> LandingResult<Landed> {
        let no_git =
            || Kind::Invalid.because("this is not a git work tree", "close the task with `crumbfs done`");
        let repository = Repository::at(&runner.caller().top).ok_or_else(no_git)?;
        let turn = LandingTurn::wait_for(&repository)?;
        let mut plan = self.plan(runner, &repository)?;
        let task = plan.task;
        if let Some(landing) = plan.earlier.take().filter(|_| plan.is_there_already) {
            return Ok(Landed { task, landing, has_moved_target: false });
        }
        for _ in 0..MAX_ROUNDS {
            let commit = self.merge_and_test(&repository, &turn, &plan)?;
            // The test may have taken long, so all is looked at again.
            let now = self.plan(runner, &repository)?;
            now.check_is_like(&plan)?;
            let has_moved_target = commit != plan.base;
            let is_there = match has_moved_target {
                true => now.base == plan.base && turn.advance(&plan.advance_to(&commit))?,
                false => now.is_there_already,
            };
            if is_there {
                let close = |tx: &mut Tx| self.close(tx, &now, &commit);
                runner
                    .write(WriteKind::Durable, close, || [Target::path(format!("tasks/{task}/status"))])
                    .map_err(|error| now.left_open(error))?;
                return Ok(Landed { task, landing: now.landing_at(&commit), has_moved_target });
            }
            plan = self.plan(runner, &repository)?;
            plan.check_is_like(&now)?;
        }
        let cause = format!("{} moved during each of {MAX_ROUNDS} tries, so nothing has landed", plan.target);
        Err(Kind::Busy.because(cause, "run this again when it is quieter").into())
    }

    /// It fails for anything that would stop the task from closing.
    fn plan(&self, runner: &Runner, repository: &Repository) -> Result<LandingPlan> {
        let LandArguments { task, onto, from, force } = &self.arguments;
        let request =
            LandingRequest { task, onto: onto.clone(), from: from.clone(), leaves_uncommitted: *force };
        let plan = request.plan(runner, repository)?;
        runner.transact(WriteKind::DryRun, |tx| self.close(tx, &plan, &plan.tip))?;
        Ok(plan)
    }

    /// Returns the commit that has passed.
    fn merge_and_test(
        &self,
        repository: &Repository,
        turn: &LandingTurn,
        plan: &LandingPlan,
    ) -> LandingResult<String> {
        if plan.is_there_already && plan.test.is_none() {
            return Ok(plan.base.clone());
        }
        let scratch = turn.scratch(&plan.base)?;
        let check = |merged: MergeOutcome| match merged {
            MergeOutcome::Clean => Ok(()),
            MergeOutcome::NeedsRebase => Err(NotLanded::Behind(plan.task, plan.need_of_rebase())),
            MergeOutcome::ConflictsIn(files) => Err(NotLanded::SentBack(plan.task, plan.conflict_in(&files))),
        };
        if let Some(preparation) = &plan.preparation {
            // It needs the merged files, and the repository's hooks may need what it installs.
            if !plan.is_there_already {
                check(scratch.merge_files(&plan.tip)?)?;
            }
            self.prepare(plan, preparation, &scratch)?;
            scratch.reset_to(&plan.base)?;
        }
        if !plan.is_there_already {
            check(scratch.merge(&plan.tip, &plan.message())?)?;
        }
        let commit = scratch.head()?;
        plan.advance_to(&commit).check(repository)?;
        let Some(test) = &plan.test else { return Ok(commit) };
        // A hook may have changed files.
        scratch.reset_to(&commit)?;
        match (self.run_script)(plan.task, test, &scratch.top)? {
            0 => Ok(check_unchanged(plan, &scratch, &commit).map(|()| commit)?),
            exit_code => Err(NotLanded::SentBack(plan.task, plan.failure_with(exit_code))),
        }
    }

    fn prepare(&self, plan: &LandingPlan, preparation: &str, scratch: &Scratch) -> Result<()> {
        match (self.run_script)(plan.task, preparation, &scratch.top)? {
            0 => Ok(()),
            exit_code => Err(Kind::Busy.because(
                format!(
                    "task {} did not land: the prepare command failed with exit code {exit_code}",
                    plan.task
                ),
                "mend that, or change it with `crumbfs config prepare COMMAND`",
            )),
        }
    }

    fn close(&self, tx: &mut Tx, plan: &LandingPlan, commit: &str) -> Result<()> {
        if let Some(test) = plan.test.as_ref().filter(|_| !plan.is_closed) {
            verify::record_run(tx, plan.task, test, 0, Some(format!("commit {commit}")))?;
        }
        status::land(tx, plan.task, &plan.landing_at(commit), self.arguments.force.into())?;
        tx.set_summary("landed", format!("#{} on {}", plan.task, plan.target));
        Ok(())
    }
}

/// Otherwise what passed is not what would land.
fn check_unchanged(plan: &LandingPlan, scratch: &Scratch, commit: &str) -> Result<()> {
    let Some(file) = scratch.changed_since(commit)?.into_iter().next() else { return Ok(()) };
    Err(Kind::Busy.because(
        format!(
            "task {} did not land: its test changed {}, so the pass does not count",
            plan.task,
            text::quote(&file)
        ),
        "commit that file as the test leaves it, or have git ignore it",
    ))
}

/// Returns the error for whoever ran `land`.
fn send_back(runner: &Runner, task: TaskId, setback: &Error) -> Error {
    let note = format!("It did not land: {}. To mend it, {}.", setback.cause, setback.fix);
    let told = runner.transact(WriteKind::Durable, |tx| requests::send_back(tx, task, &note));
    let fix = match told {
        Ok(()) => format!("nothing has changed, and its notes now say why: {}", setback.fix),
        Err(_) => format!("nothing has changed: {}", setback.fix),
    };
    Kind::Busy.because(format!("task {task} did not land: {}", setback.cause), fix)
}
