//! Reading commits and reflogs, to find those of a task.

use super::inspection::{Unanswered, unless_failed};
use super::movement::Movement;
use super::objects::Objects;
use super::repository::hash;
use crate::model::TaskId;
use crate::model::code::{TaskCommit, tasks_named_in};
use crate::model::time::Time;

const MAX_COMMITS: &str = "--max-count=2000";

pub struct ReflogEntry {
    pub second: i64,
    pub commit: TaskCommit,
    /// Its subject, unmasked.
    pub subject: String,
    pub movement: Movement,
}

impl Objects {
    /// `more` is a format for one further field, which comes with each commit.
    fn log(&self, more: &str, arguments: &[&str]) -> Result<Vec<(TaskCommit, String)>, Unanswered> {
        let format = format!("--format=%H%n%at%n%s%n{more}");
        let usual = ["log", "-z", "--date=unix", "--ignore-missing", "--no-notes", MAX_COMMITS, &format];
        let listed = self.ask_text(&[&usual, arguments, &["--"]].concat(), Vec::new())?;
        let parse = |entry: &str| {
            let mut fields = entry.splitn(4, '\n');
            let commit =
                TaskCommit::new(&hash(fields.next()?)?, fields.next()?.parse().ok()?, fields.next()?);
            Some((commit, fields.next()?.to_owned()))
        };
        Ok(listed.split_terminator('\0').filter_map(parse).collect())
    }

    /// The latest first. `range` is as `git log` takes it.
    pub fn task_commits(&self, range: &[&str]) -> Result<Vec<TaskCommit>, Unanswered> {
        Ok(self.log("", range)?.into_iter().map(|(commit, _)| commit).collect())
    }

    /// The oldest first. A reference with no reflog has no entries.
    pub fn reflog(&self, reference: &str, since: Time) -> Result<Vec<ReflogEntry>, Unanswered> {
        let listed =
            unless_failed(self.log("%gd%n%gs%n%s", &["--walk-reflogs", &since_option(since), reference]))?;
        let parse = |(commit, more): (TaskCommit, String)| {
            let mut fields = more.splitn(3, '\n');
            let second = fields.next()?.rsplit_once('{')?.1.strip_suffix('}')?.parse().ok()?;
            let movement = Movement { commit: commit.id.clone(), subject: fields.next()?.to_owned() };
            Some(ReflogEntry { second, commit, movement, subject: fields.next()?.to_owned() })
        };
        Ok(listed.unwrap_or_default().into_iter().rev().filter_map(parse).collect())
    }

    /// Those on any branch whose message names the task, the oldest first.
    pub fn commits_naming(&self, task: TaskId, since: Time) -> Result<Vec<TaskCommit>, Unanswered> {
        let pattern = format!("--grep=#{task}");
        let everywhere =
            ["--fixed-strings", &pattern, &since_option(since), "--branches", "--remotes", "HEAD"];
        let mut commits = Vec::new();
        for (commit, message) in self.log("%B", &everywhere)?.into_iter().rev() {
            // A rebase gives an old commit a new date, but keeps its author's.
            if commit.authored >= since.0 / 1000 && tasks_named_in(&message).contains(&task) {
                commits.push(TaskCommit { is_only_named: true, ..commit });
            }
        }
        Ok(commits)
    }

    /// Each revert in a range that has not been reverted itself, with the commit that it undoes.
    pub fn standing_reverts(&self, range: &[&str]) -> Result<Vec<(TaskCommit, String)>, Unanswered> {
        const SAYS: &str = "This reverts commit ";
        let pattern = format!("--grep={SAYS}");
        let mut standing: Vec<(TaskCommit, String)> = Vec::new();
        for (revert, message) in self.log("%B", &[&["--topo-order", &pattern], range].concat())? {
            let named = message.split(SAYS).nth(1).and_then(|rest| rest.split(['.', ',']).next());
            if standing.iter().all(|(_, undone)| *undone != revert.id) {
                standing.extend(named.and_then(hash).map(|undone| (revert, undone)));
            }
        }
        Ok(standing)
    }

    /// With its whole message. `None` if this names no commit.
    pub fn commit_named(&self, name: &str) -> Result<Option<(TaskCommit, String)>, Unanswered> {
        let Some(id) = self.resolve(name)? else { return Ok(None) };
        Ok(self.log("%B", &["--no-walk", &id])?.pop())
    }

    /// The id of the commit that a branch or any other name stands for.
    pub fn resolve(&self, name: &str) -> Result<Option<String>, Unanswered> {
        let arguments = ["rev-parse", "-q", "--verify", "--end-of-options", &format!("{name}^{{commit}}")];
        Ok(unless_failed(self.ask_text(&arguments, Vec::new()))?.and_then(|line| hash(line.trim())))
    }
}

pub(super) fn since_option(time: Time) -> String {
    format!("--max-age={}", time.0.max(0) / 1000)
}
