//! A task's code: finding it, showing it, landing it, and tracing a line back to it.

pub mod land;
mod landing_plan;
pub mod overlap;
pub mod review;
pub mod unlanded;
pub mod why;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use super::{Command, Runner, WriteKind};
use crate::git::Inspection;
use crate::local::snapshots::SnapshotFolder;
use crate::model::code::{Code, CodeClues, Depth, ShellCall, TaskCommit, short_id};
use crate::model::history::change::Commit;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::ops::code::{self, clues};
use crate::ops::task;
use crate::view::code::diff::TaskDiff;
use crate::work::code::{Examiner, TIME_LIMIT, diff};

/// `None` if git did not answer in time.
pub fn code_of(runner: &Runner, clues: &CodeClues) -> Option<Code> {
    examine(runner, clues, Inspection::lasting(TIME_LIMIT)).ok()
}

pub(super) fn examine(runner: &Runner, clues: &CodeClues, git: Inspection) -> Result<Code> {
    let store = runner.store();
    Examiner { snapshots: store.side_files().snapshots.as_ref(), own_files: &store.own_files(), git }
        .examine(clues)
}

/// The commits since then of the tasks that were under way. With no hooks, those are stored only at a review or a
/// closing, and an older release stored none.
fn unstored_commits(runner: &Runner, authored: i64, git: Inspection) -> Result<Vec<(TaskId, TaskCommit)>> {
    const MAX_TASKS: usize = 40;
    let all_clues = runner.read(|reader| {
        let mut ids = Vec::from_iter(reader.watched_tasks()?.iter().map(|task| task.id).take(MAX_TASKS));
        ids.extend(reader.tasks_changed_since(Time(authored.saturating_mul(1000)), MAX_TASKS)?);
        let mut all_clues = Vec::new();
        for id in BTreeSet::from_iter(ids) {
            if let Some(task) = reader.task(id)? {
                all_clues.push(clues::of(reader, &task, Depth::Commits)?);
            }
        }
        Ok(all_clues)
    })?;
    let mut found = Vec::new();
    for clues in all_clues.iter().filter(|clues| !clues.stints.is_empty()) {
        let made = examine(runner, clues, git)?.commits.into_iter().filter(|commit| !commit.is_only_named);
        found.extend(made.map(|commit| (clues.task, commit)));
    }
    Ok(found)
}

/// For a store's own questions, which compare no pass.
pub fn examine_in_time(clues: &CodeClues, snapshots: Option<&SnapshotFolder>) -> Option<Code> {
    Examiner { snapshots, own_files: &[], git: Inspection::lasting(TIME_LIMIT) }.examine(clues).ok()
}

pub struct ShowDiff {
    pub task: String,
}

impl Command for ShowDiff {
    type Output = TaskDiff;

    fn run(self, runner: &Runner) -> Result<TaskDiff> {
        const PATIENCE: Duration = Duration::from_secs(60);
        let clues =
            runner.read(|reader| clues::of(reader, &task::lookup(reader, &self.task)?, Depth::Place))?;
        let git = Inspection::lasting(PATIENCE);
        let code = examine(runner, &clues, git)?;
        let patches = diff::of(&clues, &code, git)?;
        Ok(TaskDiff::new(code, patches))
    }
}

/// Stores the commits that a session's call has made.
pub struct KeepCommits {
    /// Those that it held before or after the call.
    pub tasks: Vec<TaskId>,
    pub call: ShellCall,
}

impl Command for KeepCommits {
    type Output = ();

    fn run(self, runner: &Runner) -> Result<()> {
        let mut tasks = runner.read(|reader| {
            self.tasks.iter().filter_map(|id| reader.task(*id).transpose()).collect::<Result<Vec<_>>>()
        })?;
        // A commit goes to the first that can have made it.
        tasks.sort_by_key(|task| {
            (
                task.state.status != Status::InProgress,
                Reverse(task.state.holder.as_ref().map(|holder| holder.since)),
            )
        });
        for task in &tasks {
            let clues = runner.read(|reader| {
                let mut clues = clues::without_stints(reader, task, Depth::Commits)?;
                clues::add_stints(reader, task, &mut clues)?;
                Ok(CodeClues { call: Some(self.call.clone()), ..clues })
            })?;
            let Some(found) = code_of(runner, &clues).filter(|found| found.commits != clues.commits) else {
                continue;
            };
            let new = found.commits.iter().filter(|commit| !clues.commits.contains(commit));
            let ids = text::join(new.map(|commit| short_id(&commit.id)), " ");
            runner.transact(WriteKind::Durable, |tx| {
                tx.event(Commit::COMMITTED_VERB, format!("{ids} for #{}", task.id));
                code::keep_commits(tx, task.id, &found)
            })?;
        }
        Ok(())
    }
}
