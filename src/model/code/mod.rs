//! A task's code: its git commits, and whether they are on the target.

mod commit;
pub mod outcome;
mod stint;

use std::path::PathBuf;

pub use self::commit::{COMMITS, TaskCommit, without_forge_number};
pub use self::outcome::{Landing, LeftBehind, short_id};
pub use self::stint::{HeadMark, Stint};
use super::TaskId;
use super::time::Time;
use super::work::WorkPath;

/// What the store knows of a task's code. git is asked with it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeClues {
    pub task: TaskId,
    /// The work tree of whoever asks.
    pub top: PathBuf,
    /// An earlier commit that names its number means something else, such as a pull request.
    pub created: Time,
    pub is_closed: bool,
    /// Those that are stored.
    pub commits: Vec<TaskCommit>,
    /// On this machine, the earliest first.
    pub stints: Vec<Stint>,
    /// The other tasks that were worked on in the same work trees.
    pub neighbours: Vec<NeighbourTask>,
    /// What its workers had checked out, the latest first.
    pub branches: Vec<String>,
    /// For a closed task, the tip that it left behind.
    pub last_revision: Option<String>,
    /// The commit whose review was asked for, or that was approved.
    pub reviewed_revision: Option<String>,
    /// The work tree that has its uncommitted files, if that is on this machine.
    pub tree: Option<String>,
    /// In place of the main work tree's branch, as for a task that a run has taken.
    pub target: Option<String>,
    /// In place of the branch that its commits are on.
    pub source: Option<String>,
    /// The hash of the files on which its test last passed.
    pub passed_files: Option<String>,
    pub call: Option<ShellCall>,
    pub depth: Depth,
}

/// How much to find out. Each includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Depth {
    #[default]
    Commits,
    /// Where the work is, and what of it is uncommitted.
    Place,
    /// What it changes, whether it merges, and whether its pass still holds.
    Review,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NeighbourTask {
    pub task: TaskId,
    pub stints: Vec<Stint>,
    pub commits: Vec<TaskCommit>,
}

/// A call of the task's session that has just ended.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ShellCall {
    pub began: Time,
    pub command: String,
}

/// What git shows of a task's code.
#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The stored ones and those that were found now, the oldest first.
    pub commits: Vec<TaskCommit>,
    /// Those that an amend or a rebase has replaced.
    pub replaced: Vec<TaskCommit>,
    /// Those of the tip that pass for reviewed ones, and make another change.
    pub amended: Vec<TaskCommit>,
    /// The commits of its neighbours.
    pub foreign: Vec<(TaskId, TaskCommit)>,
    pub branch: Option<String>,
    /// The commit that has all of its committed work.
    pub tip: Option<String>,
    pub target: Option<String>,
    /// The target or its upstream, whichever has the changes of the tip.
    pub found_on: Option<TargetHead>,
    /// Whether no branch has the tip any more.
    pub is_on_no_branch: bool,
    /// Those of its commits that neither the tip nor the target has.
    pub on_other_branches: Vec<TaskCommit>,
    pub uncommitted: Vec<WorkPath>,
    /// Such as `M app.py`, for the committed work.
    pub changed: Vec<String>,
    /// The files in which it conflicts with the target. `None` if that is not known.
    pub conflicts: Option<Vec<String>>,
    pub is_pass_current: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct TargetHead {
    pub name: String,
    pub commit: String,
}

impl Code {
    /// Its commits, without those that only name the task.
    pub fn made(&self) -> impl DoubleEndedIterator<Item = &TaskCommit> {
        self.commits.iter().filter(|commit| !commit.is_only_named)
    }

    /// Whether this is one of those, or what a rebase made of one.
    pub fn has_made(&self, commit: &TaskCommit) -> bool {
        self.made().any(|own| own.is_twin_of(commit))
    }

    /// Its branch, or else its tip.
    pub fn source(&self) -> &str {
        self.branch.as_deref().or(self.tip.as_deref()).unwrap_or_default()
    }

    pub fn is_off_target(&self) -> bool {
        let lacks_any = self.found_on.is_none() || !self.on_other_branches.is_empty();
        self.tip.is_some() && self.target.is_some() && lacks_any
    }

    /// `None` if all of it is on the target.
    pub fn left_behind(&self, tree: Option<&str>) -> Option<LeftBehind> {
        if !self.is_off_target() && self.uncommitted.is_empty() {
            return None;
        }
        let other = self.on_other_branches.last().filter(|_| self.found_on.is_some());
        Some(LeftBehind {
            branch: other
                .map_or(&self.branch, |other| &other.branch)
                .clone()
                .filter(|_| !self.is_on_no_branch),
            tip: other.map(|other| other.id.clone()).or(self.tip.clone()),
            not_on: self.target.clone().filter(|_| self.is_off_target()),
            uncommitted_files: self.uncommitted.len(),
            tree: tree.map(str::to_owned),
        })
    }
}

/// The numbers that a commit message names, as in `#42`. The number of a forge's pull request is no task's.
pub fn tasks_named_in(message: &str) -> Vec<TaskId> {
    let mut tasks = Vec::new();
    for line in
        message.lines().filter(|line| !line.starts_with("Merge pull request #")).map(without_forge_number)
    {
        for (place, _) in line.match_indices('#') {
            let word =
                line[place + 1..].split(|letter: char| !letter.is_alphanumeric()).next().unwrap_or_default();
            if !line[..place].ends_with(|letter: char| letter.is_alphanumeric() || letter == '&') {
                tasks.extend(TaskId::from_canonical(word));
            }
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forges_number_names_no_task() {
        for (message, expected) in [
            ("Sign, for #1\n\nCloses #22.", "1 22"),
            ("Sign (#14)", ""),
            ("Sign #3 (#14)\r\n\r\n* Load keys (#13)", "3"),
            ("Merge pull request #14 from side", ""),
            ("Sign (#14) again", "14"),
            ("&#39; org/repo#5 #5a #", ""),
        ] {
            assert_eq!(crate::model::text::join(tasks_named_in(message), " "), expected, "{message}");
        }
    }
}
