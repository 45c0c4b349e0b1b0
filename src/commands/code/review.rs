//! All that a reviewer is shown, and the approved work that has yet to land.

use std::collections::HashSet;

use parking_lot::Mutex;
use serde::Serialize;

use super::code_of;
use crate::commands::{Command, Runner};
use crate::git::Inspection;
use crate::model::code::Depth;
use crate::model::proof::Verdict;
use crate::model::task::index_row::TaskMark;
use crate::model::task::record::TaskFile;
use crate::model::{Result, TaskId, text};
use crate::ops::code::clues;
use crate::ops::task;
use crate::view::code::diff::TaskDiff;
use crate::view::code::diff_files::DiffFile;
use crate::view::task::summary::Summary;
use crate::view::task::task_line::{TaskLine, TaskLines};
use crate::work::code::{TIME_LIMIT, diff};

pub struct ShowReview {
    pub task: TaskId,
}

#[derive(Serialize)]
pub struct Review {
    pub summary: Summary,
    /// Its `task.md`.
    pub source: String,
    /// `None` if git did not answer.
    pub files: Option<Vec<DiffFile>>,
    /// Differs once its text, its code or its test's result does.
    pub stamp: u64,
}

/// How the test of a task under review stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum TestStanding {
    NoTest,
    NotRun,
    Current,
    /// It passed, and git could not compare the files.
    Uncompared,
    Stale,
    Failed,
}

impl Command for ShowReview {
    type Output = Review;

    fn run(self, runner: &Runner) -> Result<Review> {
        let (mut summary, source) = runner.read(|reader| {
            let task = task::lookup(reader, &self.task.to_string())?;
            Ok((
                Summary::load(reader, &task)?,
                reader.record(task.id)?.file(TaskFile::Definition).unwrap_or_default(),
            ))
        })?;
        let mut task_diff = None;
        summary.add_code(|clues| {
            let code = code_of(runner, clues)?;
            let patches = diff::of(clues, &code, Inspection::lasting(TIME_LIMIT)).ok();
            task_diff = patches.map(|patches| TaskDiff::new(code.clone(), patches));
            Some(code)
        });
        let shown = serde_json::json!([source, task_diff, summary.last_verify]);
        let stamp = text::fingerprint(shown.to_string().bytes());
        Ok(Review { summary, source, files: task_diff.map(|task_diff| task_diff.files()), stamp })
    }
}

impl Review {
    pub fn test_standing(&self) -> TestStanding {
        let is_current = self.summary.review.as_ref().is_some_and(|card| card.is_pass_current());
        match self.summary.last_verify.as_ref().map(|last| last.result) {
            None if self.summary.verify.is_none() => TestStanding::NoTest,
            None | Some(Verdict::NotRun) => TestStanding::NotRun,
            Some(Verdict::Passed) if is_current => TestStanding::Current,
            Some(Verdict::Passed) => TestStanding::Uncompared,
            Some(Verdict::Outdated) => TestStanding::Stale,
            Some(Verdict::Failed | Verdict::Removed) => TestStanding::Failed,
        }
    }
}

/// Of the tasks that were approved and that `land` has not seen, those whose commits are still only on their branch.
pub struct ShowUnlanded<'s> {
    /// The tips that were found to have landed in some other way, or to have been deleted. git is not asked again.
    pub settled: &'s Mutex<HashSet<String>>,
    pub limit: usize,
}

#[derive(Default, Serialize)]
pub struct UnlandedTasks {
    /// The highest number first.
    pub tasks: Vec<UnlandedTask>,
    pub has_more: bool,
}

#[derive(Serialize)]
pub struct UnlandedTask {
    pub task: TaskLine,
    pub branch: String,
    pub target: String,
}

impl Command for ShowUnlanded<'_> {
    type Output = UnlandedTasks;

    fn run(self, runner: &Runner) -> Result<UnlandedTasks> {
        let mut found = UnlandedTasks::default();
        let mut examined = 0;
        for id in runner.read(|reader| reader.marked(&TaskMark::AwaitsLanding))?.into_iter().rev() {
            let row = runner.read(|reader| task::lookup(reader, &id.to_string()))?;
            let Some(left) = runner.read(|reader| reader.proof(&row))?.and_then(|proof| proof.left_behind)
            else {
                continue;
            };
            let tip = left.tip.clone().unwrap_or_default();
            if self.settled.lock().contains(&tip) {
                continue;
            }
            if examined == self.limit {
                found.has_more = true;
                break;
            }
            examined += 1;
            let code = code_of(runner, &runner.read(|reader| clues::of(reader, &row, Depth::Place))?);
            if code.is_some_and(|code| !code.is_off_target() || code.is_on_no_branch) {
                self.settled.lock().insert(tip);
                continue;
            }
            for task in runner.read(|reader| TaskLines::of_ids(reader, &[id]))?.0 {
                let target = left.not_on.clone().unwrap_or_default();
                found.tasks.push(UnlandedTask { task, branch: left.place().to_owned(), target });
            }
        }
        Ok(found)
    }
}
