//! Working out what a landing would put where, and wording what stops it.

use super::{examine, unstored_commits};
use crate::commands::Runner;
use crate::git::{Inspection, Objects, Repository};
use crate::model::code::{Code, Depth, Landing, TaskCommit, short_id};
use crate::model::task::state::Status;
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::code::clues;
use crate::ops::config::CommandSetting;
use crate::ops::proof::{Evidence, verify};
use crate::ops::run::attempt;
use crate::ops::task;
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
    pub is_closed: bool,
    /// Its branch, or else its commit.
    pub source: String,
    pub tip: String,
    pub target: String,
    /// The target, or its upstream if only that has the work.
    pub landed_on: String,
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
        clues.target = onto.clone().or(clues.target);
        clues.source.clone_from(from);
        let git = Inspection::unhurried();
        let objects = Objects::of(repository, git);
        let code = examine(runner, &clues, git)?;
        let (target, head) = target_of(&objects, &code)?;
        if !code.uncommitted.is_empty() && !leaves_uncommitted {
            let cause = format!("its work in {} is not committed", WorkPath::list(&code.uncommitted));
            let tree = text::as_place(clues.tree.as_deref().unwrap_or_default());
            return Err(cannot_land(
                id,
                &cause,
                format!("commit that in {tree}, or leave it behind with --force"),
            ));
        }
        let landed_on = code.found_on.as_ref().map_or(&target, |found| &found.name).clone();
        let tip = tip_of(&objects, id, &code)?;
        if from.is_none() {
            check_is_whole(id, &code)?;
            check_is_not_reverted(&objects, id, &code, &[&head, &tip])?;
            if code.found_on.is_none() {
                check_has_no_others_work(runner, id, &code, &objects.task_commits(&[&tip, "--not", &head])?)?;
            }
        }
        runner.read(|reader| {
            let test = match attempt::on_task(reader, id, &task.state)? {
                Some(attempt) => attempt.test,
                None => Evidence::of(reader, id)?.command.or(CommandSetting::Verify.get(reader)?),
            };
            test.iter().try_for_each(|command| verify::check_trusted(reader, id, command))?;
            Ok(LandingPlan {
                task: id,
                is_closed: clues.is_closed,
                title: task.title.clone().unwrap_or_default(),
                source: code.source().to_owned(),
                is_there_already: code.found_on.is_some(),
                base: code.found_on.as_ref().map_or(head, |found| found.commit.clone()),
                landed_on: landed_on.clone(),
                earlier: reader
                    .proof(&task)?
                    .and_then(|proof| proof.landed)
                    .filter(|landed| landed.target == landed_on),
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

fn cannot_land(id: TaskId, cause: &str, fix: impl Into<String>) -> Error {
    Kind::Busy.because(format!("task {id} cannot land yet: {cause}"), fix)
}

/// Whether its branch has all of its work, and as it was approved, as far as can be known.
fn check_is_whole(id: TaskId, code: &Code) -> Result<()> {
    let branch = text::shell_word(code.source());
    if code.made().next().is_none() && code.found_on.is_some() {
        let fix =
            format!("name the branch that has its work with --from, or close it with `crumbfs done {id}`");
        return Err(cannot_land(id, "no commit is known to have been made for it", fix));
    }
    if let Some(tip) = code.tip.as_ref().filter(|_| code.is_on_no_branch && code.found_on.is_none()) {
        let fix = format!("if they were not dropped on purpose, land them with --from {}", short_id(tip));
        return Err(cannot_land(id, "its commits are on no branch", fix));
    }
    if let Some(amended) = code.amended.first() {
        let cause = format!("its commit {} has changed since it was approved", text::quote(&amended.line()));
        return Err(cannot_land(id, &cause, format!("look at it, and land it with --from {branch}")));
    }
    let Some(other) = code.on_other_branches.last() else { return Ok(()) };
    let place = text::as_name(other.branch.as_deref().unwrap_or("a detached HEAD"));
    let cause = format!("its commit {} is on {place}, and not on {branch}", text::quote(&other.line()));
    Err(cannot_land(id, &cause, format!("merge the two, or leave that behind with --from {branch}")))
}

/// git would take reverted work for merged, and bring none of it back.
fn check_is_not_reverted(objects: &Objects, id: TaskId, code: &Code, heads: &[&str]) -> Result<()> {
    let Some(first) = code.commits.first() else { return Ok(()) };
    let is_own = |commit: &TaskCommit| code.commits.iter().any(|own| own.is_twin_of(commit));
    let since = format!("--max-age={}", first.authored.max(0));
    for (revert, undone) in objects.standing_reverts(&[&[since.as_str()], heads].concat())? {
        let mut candidates = [undone.clone(), format!("{undone}^2")].into_iter();
        let undoes_own = candidates.any(|name| {
            objects.commit_named(&name).ok().flatten().is_some_and(|(commit, _)| is_own(&commit))
        });
        let is_by_worker = code.has_made(&revert);
        if undoes_own && !is_by_worker {
            let cause = format!("commit {} has reverted its work", text::quote(&revert.line()));
            let fix = format!(
                "merge the target into its branch and run `git revert {}` there, or land it as it is with --from",
                short_id(&revert.id)
            );
            return Err(cannot_land(id, &cause, fix));
        }
    }
    Ok(())
}

/// Work that nobody has finished must not land by lying under another task's.
fn check_has_no_others_work(runner: &Runner, id: TaskId, code: &Code, arriving: &[TaskCommit]) -> Result<()> {
    let unknown = Vec::from_iter(arriving.iter().filter(|commit| !code.has_made(commit)));
    let times = || unknown.iter().map(|commit| commit.authored);
    let (Some(first), Some(last)) = (times().min(), times().max()) else { return Ok(()) };
    let mut others = runner.read(|reader| reader.commits_authored(first, last))?;
    others.extend(unstored_commits(runner, first, Inspection::unhurried())?);
    others.retain(|(other, commit)| {
        *other != id && !commit.is_only_named && unknown.iter().any(|new| new.is_twin_of(commit))
    });
    for (other, commit) in others {
        if runner.read(|reader| reader.task(other))?.is_some_and(|task| task.state.status != Status::Done) {
            let source = text::shell_word(code.source());
            let cause = format!(
                "its branch also has commit {} of task {other}, which is not done",
                text::quote(&commit.line())
            );
            return Err(cannot_land(
                id,
                &cause,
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
        Landing { target: self.landed_on.clone(), commit: commit.to_owned(), is_tested: self.test.is_some() }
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

    pub fn need_of_rebase(&self) -> Error {
        let target = text::shell_word(&self.target);
        Kind::Busy.because(
            format!("{target} has moved on, and git's setting merge.ff allows no merge commit"),
            format!("run `git rebase {target}` on its branch"),
        )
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
        let mut verify = format!("make `crumbfs verify {}` pass, and commit", self.task);
        if self.is_closed {
            verify = format!("reopen the task, {verify}");
        }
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
