//! Finding the commits that were made for a task.

use std::collections::HashSet;
use std::time::Duration;

use super::inspection::{Inspection, Unanswered};
use super::repository::{Repository, hash};
use crate::model::TaskId;
use crate::model::time::Time;

const TIME_LIMIT: Duration = Duration::from_secs(3);
const MAX_COMMITS: &str = "--max-count=200";

/// When and where a task was worked on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Work {
    pub task: TaskId,
    /// An earlier commit that names its number means something else, such as a pull request.
    pub created: Time,
    pub closed: Option<Time>,
    /// When it was in progress.
    pub spells: Vec<(Time, Time)>,
    /// What its workers had checked out, the earliest first.
    pub branches: Vec<String>,
    pub revisions: Vec<String>,
}

struct FoundCommit {
    authored: i64,
    /// Its short hash and its subject.
    line: String,
}

/// The commits that were made on its workers' branches while it was in progress, and any that name it. Each is
/// its short hash and its subject, oldest first.
pub fn commits_of(repository: &Repository, work: &Work) -> Result<Vec<String>, Unanswered> {
    let git = Inspection::lasting(TIME_LIMIT);
    let log = |since: Time, more: Vec<String>| {
        let since = format!("--max-age={}", seconds(since));
        let usual =
            ["log", "-z", "--format=%at %h %s", "--abbrev=7", "--ignore-missing", MAX_COMMITS, &since];
        let arguments =
            Vec::from_iter(usual.into_iter().chain(more.iter().map(String::as_str)).chain(["--"]));
        let parse = |entry: &str| {
            let (authored, line) = entry.split_once(' ')?;
            Some(FoundCommit { authored: authored.parse().ok()?, line: line.to_owned() })
        };
        Ok(git.ask(&repository.top, &arguments)?.split_terminator('\0').filter_map(parse).collect::<Vec<_>>())
    };
    // A revision may have come from another machine, so it is checked before git sees it.
    let revisions = Vec::from_iter(work.revisions.iter().filter_map(|revision| hash(revision)));
    let pattern = format!("--grep=(^|[^[:alnum:]&])#{}([^[:alnum:]]|$)", work.task);
    let everywhere = ["--extended-regexp", &pattern, "--branches", "--remotes", "HEAD"].map(str::to_owned);
    let mut found = log(work.created, [&everywhere[..], &revisions].concat())?;
    // A rebase gives an old commit a new date, but keeps its author's.
    found.retain(|commit| commit.authored >= seconds(work.created));
    if let Some((began, _)) = work.spells.first() {
        let mut range = vec!["--first-parent".to_owned(), "--no-merges".to_owned()];
        range.extend(work.closed.map(|closed| format!("--min-age={}", seconds(closed))));
        range.extend(work.branches.iter().map(|branch| format!("refs/heads/{branch}")));
        range.extend(revisions.first().map(|first| format!("^{first}")));
        let is_of_work = |commit: &FoundCommit| {
            work.spells
                .iter()
                .any(|(start, end)| (seconds(*start)..=seconds(*end)).contains(&commit.authored))
                && !names_a_task(&commit.line)
        };
        found.extend(log(*began, [range, revisions].concat())?.into_iter().filter(is_of_work));
    }
    // A rebase leaves two of each commit, of which the newer comes first.
    let mut seen = HashSet::new();
    found.retain(|commit| {
        seen.insert((commit.authored, commit.line.split_once(' ').map(|(_, subject)| subject.to_owned())))
    });
    found.reverse();
    found.sort_by_key(|commit| commit.authored);
    Ok(found.into_iter().map(|commit| commit.line).collect())
}

/// A commit that names this task has been found already, and one that names another belongs to that.
fn names_a_task(subject: &str) -> bool {
    subject.split('#').skip(1).any(|after| after.starts_with(|c: char| c.is_ascii_digit()))
}

fn seconds(time: Time) -> i64 {
    time.0.max(0) / 1000
}
