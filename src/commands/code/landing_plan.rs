//! Working out what a landing would put where, and wording what stops it.

use super::examine;
use crate::commands::Runner;
use crate::git::{Inspection, Objects, Repository};
use crate::model::code::{Code, Depth, Landing, TaskCommit};
use crate::model::task::state::Status;
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::code::clues;
use crate::ops::config::CommandSetting;
use crate::ops::proof::{Evidence, verify};
use crate::ops::task;
use crate::store::Reader;
use crate::work::landing::Advance;

pub(super) struct LandingRequest<'r> {
    pub task: &'r str,
    pub onto: Option<String>,
    pub from: Option<String>,
    pub leaves_uncommitted: bool,
}

/// What is to land, and where.
pub(super) struct LandingPlan {
    pub task: TaskId,
    pub title: String,
    /// Its branch, or else its commit.
    pub source: String,
    pub tip: String,
    pub target: String,
    /// The last commit of the target, or of its upstream if that has the work.
    pub base: String,
    pub is_there_already: bool,
    pub test: Option<String>,
    pub preparation: Option<String>,
    /// What the record has from an earlier landing on this target.
    pub earlier: Option<Landing>,
}

impl LandingRequest<'_> {
    pub fn plan(&self, runner: &Runner, repository: &Repository) -> Result<LandingPlan> {
        let Self { task: name, onto, from, leaves_uncommitted } = self;
        let (task, mut clues) = runner.read(|reader| {
            let task = task::lookup(reader, name)?;
            let clues = clues::of(reader, &task, Depth::Place)?;
            Ok((task, clues))
        })?;
        let id = task.id;
        if task.state.status == Status::Cancelled {
            return Err(Kind::Busy
                .because(format!("task {id} is cancelled"), format!("run `crumbfs reopen {id}` first")));
        }
        clues.target.clone_from(onto);
        clues.source.clone_from(from);
        let git = Inspection::unhurried();
        let objects = Objects::of(repository, git);
        let code = examine(runner, &clues, git)?;
        let (target, head) = target_of(&objects, &code)?;
        if !code.uncommitted.is_empty() && !leaves_uncommitted {
            let cause = format!(
                "task {id} cannot land yet: its work in {} is not committed",
                WorkPath::list(&code.uncommitted)
            );
            let tree = text::as_place(clues.tree.as_deref().unwrap_or_default());
            return Err(
                Kind::Busy.because(cause, format!("commit that in {tree}, or leave it behind with --force"))
            );
        }
        let tip = tip_of(&objects, id, &code)?;
        runner.read(|reader| {
            if code.found_on.is_none() && from.is_none() {
                check_has_no_others_work(reader, id, &code, &objects.task_commits(&[&tip, "--not", &head])?)?;
            }
            let test = Evidence::of(reader, id)?.command.or(CommandSetting::Verify.get(reader)?);
            test.iter().try_for_each(|command| verify::check_trusted(reader, id, command))?;
            Ok(LandingPlan {
                task: id,
                title: task.title.clone().unwrap_or_default(),
                source: code.branch.clone().unwrap_or_else(|| tip.clone()),
                is_there_already: code.found_on.is_some(),
                base: code.found_on.clone().unwrap_or(head),
                earlier: reader
                    .proof(&task)?
                    .and_then(|proof| proof.landed)
                    .filter(|landed| landed.target == target),
                preparation: verify::trusted_preparation(reader)?,
                tip,
                target,
                test,
            })
        })
    }
}

/// Its name and its last commit.
fn target_of(objects: &Objects, code: &Code) -> Result<(String, String)> {
    let Some(target) = &code.target else {
        return Err(Kind::Invalid
            .because("the main work tree has no branch checked out", "name the target with --onto BRANCH"));
    };
    match objects.resolve(&format!("refs/heads/{target}"))? {
        Some(head) => Ok((target.clone(), head)),
        None => Err(Kind::NotFound.because(
            format!("there is no branch {} with a commit", text::quote(target)),
            "give --onto one of those that `git branch` lists",
        )),
    }
}

fn tip_of(objects: &Objects, id: TaskId, code: &Code) -> Result<String> {
    match &code.tip {
        Some(tip) if code.found_on.is_some() || objects.has(tip)? => Ok(tip.clone()),
        Some(_) => Err(Kind::NotFound.because(
            format!("the commits of task {id} are not in this repository"),
            format!(
                "fetch its branch, or run `crumbfs recover {id}` and give --from the branch that this makes"
            ),
        )),
        None => Err(Kind::NotFound.because(
            format!("no branch or commit of task {id} was found"),
            "give --from one of those that `git branch --all` lists",
        )),
    }
}

/// Work that nobody has finished must not land by lying under another task's.
fn check_has_no_others_work(reader: &Reader, id: TaskId, code: &Code, arriving: &[TaskCommit]) -> Result<()> {
    let times = || arriving.iter().map(|commit| commit.authored);
    let mut others = reader.commits_authored(times().min().unwrap_or(0), times().max().unwrap_or(0))?;
    others.extend(code.foreign.iter().cloned());
    let is_own =
        |commit: &TaskCommit| code.commits.iter().any(|own| own.is_twin_of(commit) && !own.is_only_named);
    for (other, commit) in
        others.iter().filter(|(other, commit)| *other != id && !commit.is_only_named && !is_own(commit))
    {
        let is_done = reader.task(*other)?.is_none_or(|task| task.state.status == Status::Done);
        if !is_done && arriving.iter().any(|new| new.is_twin_of(commit)) {
            let source = text::shell_word(code.branch.as_deref().unwrap_or(&commit.id));
            return Err(Kind::Busy.because(
                format!("task {id} cannot land yet: its branch also has commit {} of task {other}, which is not done", text::quote(&commit.line())),
                format!("land task {other} first, or land the whole branch with --from {source}"),
            ));
        }
    }
    Ok(())
}

impl LandingPlan {
    pub fn advance_to(&self, commit: &str) -> Advance {
        Advance {
            task: self.task,
            target: self.target.clone(),
            base: self.base.clone(),
            commit: commit.to_owned(),
        }
    }

    pub fn landing_at(&self, commit: &str) -> Landing {
        Landing { target: self.target.clone(), commit: commit.to_owned(), is_tested: self.test.is_some() }
    }

    /// A forge would take `#42` for one of its own issues.
    pub fn message(&self) -> String {
        format!("Merge {}: {} (task {})", self.source, text::one_line(&self.title), self.task)
    }

    /// Only the target's own commit may differ.
    pub fn check_is_like(&self, tested: &Self) -> Result<()> {
        let differences = [
            (self.target != tested.target, "the main work tree's branch"),
            (self.test != tested.test, "its test"),
            (self.tip != tested.tip && !self.is_there_already, "its branch"),
        ];
        let Some((_, what)) = differences.iter().find(|(differs, _)| *differs) else { return Ok(()) };
        Err(Kind::Busy.because(
            format!("task {} did not land: {what} changed meanwhile", self.task),
            "look at it, and run this again",
        ))
    }

    pub fn conflict_in(&self, files: &[String]) -> Error {
        let files =
            text::shorten(&text::join(files.iter().map(|file| text::as_place(file)), ", "), 600).into_owned();
        let target = text::shell_word(&self.target);
        Kind::Busy.because(
            format!("it conflicts with {target} in {files}"),
            format!("run `git merge {target}` on its branch, resolve the conflicts and commit"),
        )
    }

    /// The output stays out of the notes, which are synced.
    pub fn failure_with(&self, exit_code: u8) -> Error {
        let target = text::shell_word(&self.target);
        let verify = format!("make `crumbfs verify {}` pass, and commit", self.task);
        match self.is_there_already {
            true => {
                Kind::Busy.because(format!("its test failed on {target} with exit code {exit_code}"), verify)
            }
            false => Kind::Busy.because(
                format!("merged with {target}, its test failed with exit code {exit_code}"),
                format!("run `git merge {target}` on its branch, {verify}"),
            ),
        }
    }

    pub fn left_open(&self, error: Error) -> Error {
        let cause = format!("the work is on {}, but the task is not closed: {}", self.target, error.cause);
        Error { cause, fix: format!("{}; then run this again", error.fix), ..error }
    }
}
