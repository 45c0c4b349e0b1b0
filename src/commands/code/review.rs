//! All that a reviewer is shown.

use serde::Serialize;

use super::code_of;
use crate::commands::{Command, Runner};
use crate::git::Inspection;
use crate::model::proof::Verdict;
use crate::model::task::record::TaskFile;
use crate::model::{Result, TaskId, text};
use crate::ops::task;
use crate::view::code::diff::TaskDiff;
use crate::view::code::diff_files::DiffFile;
use crate::view::task::summary::Summary;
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
    /// It failed, and then the task got another.
    Replaced,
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
        // A reviewer ticks the criteria on the way to approving.
        let unticked = source.replace("[x]", "[ ]").replace("[X]", "[ ]");
        let shown =
            serde_json::json!([unticked, task_diff, summary.last_verify, summary.has_replaced_failed_test]);
        let stamp = text::fingerprint(shown.to_string().bytes());
        Ok(Review { summary, source, files: task_diff.map(|task_diff| task_diff.files()), stamp })
    }
}

impl Review {
    pub fn test_standing(&self) -> TestStanding {
        let is_current = self.summary.review.as_ref().is_some_and(|card| card.is_pass_current());
        match self.summary.last_verify.as_ref().map(|last| last.result) {
            None if self.summary.has_replaced_failed_test => TestStanding::Replaced,
            None if self.summary.verify.is_none() => TestStanding::NoTest,
            None | Some(Verdict::NotRun) => TestStanding::NotRun,
            Some(Verdict::Passed) if is_current => TestStanding::Current,
            Some(Verdict::Passed | Verdict::Uncompared) => TestStanding::Uncompared,
            Some(Verdict::Outdated) => TestStanding::Stale,
            Some(Verdict::Failed | Verdict::Removed) => TestStanding::Failed,
        }
    }
}
