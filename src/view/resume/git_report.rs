//! What git shows since a record, as lines to read and as steps to take.

use crate::git::{Baseline, Changes, Missing, Place, Unanswered};
use crate::model::text::{self, shell_word};

/// For each kind of line.
const MAX_LINES: usize = 10;

#[derive(Debug, Default)]
pub struct GitReport {
    /// They hold users' text.
    pub lines: Vec<String>,
    /// What to do before going on with the work.
    pub steps: Vec<String>,
    /// Whether anything was made since the record.
    pub has_work: bool,
    pub has_uncommitted: bool,
    /// Whether git was asked, and answered in full.
    pub is_whole: bool,
}

fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

impl GitReport {
    /// `is_under_way` says that work was done even if git shows none since the record.
    pub fn new(baseline: &Baseline, changes: &Changes, is_under_way: bool) -> Self {
        let mut report = Self {
            has_work: changes.has_work(),
            has_uncommitted: changes.uncommitted.len() + changes.uncommitted_before.len() > 0,
            is_whole: changes.unanswered.is_none(),
            ..Self::default()
        };
        report.add_state(changes);
        report.add_branch(baseline, changes);
        report.add_place(baseline, changes, is_under_way);
        for (name, subject) in changes.stashes.iter().take(3) {
            report.lines.push(format!("stashed: {name} {subject}"));
        }
        if let Some((name, _)) = changes.stashes.first() {
            report.steps.push(format!("if the stash is this work, get it back with `git stash pop {name}`"));
        }
        report.list("uncommitted: ", &changes.uncommitted);
        report.list("commit ", &changes.commits);
        report.list("committed: ", &changes.committed);
        report.list("uncommitted from before that: ", &changes.uncommitted_before);
        report.add_gaps(changes);
        report
    }

    fn list(&mut self, label: &str, items: &[String]) {
        self.lines
            .extend(items.iter().take(MAX_LINES).map(|item| format!("{label}{}", text::shorten(item, 120))));
        self.lines.extend((items.len() > MAX_LINES).then(|| format!("{label}and more")));
    }

    fn add(&mut self, line: String, step: String) {
        self.lines.push(line);
        self.steps.push(step);
    }

    fn add_state(&mut self, changes: &Changes) {
        if let Some(lock) = &changes.stale_lock {
            let lock = lock.to_string_lossy();
            self.add(
                format!("a lock file was left behind: {lock}"),
                format!("if no git is running, `rm {}`", shell_word(&lock)),
            );
        }
        let place = match &changes.place {
            Place::Worktree { top, .. } => format!("in {}, ", top.display()),
            _ => String::new(),
        };
        let step = match changes.unfinished {
            None => return,
            Some("bisect") => "finish the bisect, and end it with `git bisect reset`".to_owned(),
            Some(name) => format!(
                "finish the {name}: resolve any conflict that `git status` shows, then `git {name} --continue`"
            ),
        };
        self.add(
            format!("an unfinished {} has stopped", changes.unfinished.unwrap_or_default()),
            place + &step,
        );
    }

    fn add_branch(&mut self, baseline: &Baseline, changes: &Changes) {
        if let Some(now) = &changes.switched_to {
            let name = |branch: &Option<String>| {
                branch.as_ref().map_or("a detached HEAD".to_owned(), |name| format!("branch {name}"))
            };
            self.lines.push(format!(
                "{} is checked out now; it was {}",
                name(&now.branch),
                name(&baseline.branch)
            ));
            // Leaving the main branch is how work usually begins.
            let left = baseline
                .branch
                .as_deref()
                .filter(|name| now.branch.is_none() || !["main", "master"].contains(name));
            if let Some(left) = left.filter(|_| {
                changes.missing.is_none() && changes.commits.is_empty() && changes.place == Place::Here
            }) {
                self.steps
                    .push(format!("go back to the work's branch with `git switch {}`", shell_word(left)));
            }
        }
        match &changes.missing {
            None => {}
            Some(Missing::OnBranch { branch, commits }) => {
                let verb = if changes.place == Place::Here { "switch" } else { "merge" };
                self.add(
                    format!("the work is on branch {branch}, whose commits are not checked out"),
                    format!("get the work with `git {verb} {}`", shell_word(branch)),
                );
                self.list("commit on that branch: ", commits);
            }
            Some(Missing::Rewritten(commit)) => {
                self.lines.push(format!("commit {} is no longer on the branch: a rebase or an amend replaced it", short(commit)))
            }
            Some(Missing::OnNoBranch { tip, commits }) => {
                self.add(
                    format!("commit {} is no longer on the branch, nor on any other, as after a reset", short(tip)),
                    format!("unless those commits were dropped on purpose, get them back with `git merge {}`", short(tip)),
                );
                self.list("dropped commit ", commits);
            }
            Some(Missing::NotFetched(commit)) => self.add(
                format!("commit {} is not in this repository; fetch it first", short(commit)),
                "run `git fetch` and read resume again; if that commit was never pushed, its work is not here".to_owned(),
            ),
        }
    }

    fn add_place(&mut self, baseline: &Baseline, changes: &Changes, is_under_way: bool) {
        match &changes.place {
            Place::Worktree { top, to_merge, is_dirty }
                if (is_under_way || self.has_work) && (to_merge.is_some() || *is_dirty) =>
            {
                let top = top.to_string_lossy();
                let branch = to_merge.as_ref().map_or(String::new(), |name| format!(", on {name}"));
                self.lines.insert(0, format!("the work is in another worktree: {top}{branch}"));
                let merge = to_merge.as_ref().map(|name| format!("git merge --no-edit {}", shell_word(name)));
                let carry =
                    is_dirty.then(|| format!("git -C {} stash -u && git stash pop", shell_word(&top)));
                self.steps.push(format!(
                    "bring the work here with `{}`",
                    text::join(merge.into_iter().chain(carry), " && ")
                ));
            }
            Place::Vanished => {
                let tree = baseline.tree.as_deref().unwrap_or_default();
                self.lines.insert(
                    0,
                    format!("the work tree {tree} has vanished, and any uncommitted files with it"),
                );
                self.steps.extend(is_under_way.then(|| "redo what was never committed".to_owned()));
            }
            Place::OutOfReach if is_under_way => {
                self.lines.insert(
                    0,
                    "the work was done in another clone, whose uncommitted files are not here".to_owned(),
                );
            }
            _ => {}
        }
    }

    fn add_gaps(&mut self, changes: &Changes) {
        if changes.has_too_many_files {
            self.lines.insert(0, "left out: thousands more uncommitted files".to_owned());
        }
        let why = match changes.unanswered {
            None => return,
            Some(Unanswered::TooSlow) => "took too long",
            Some(Unanswered::Failed) => "failed",
        };
        self.lines.insert(0, format!("left out: commits or changed files, because git {why}"));
        self.steps.push("run `git status` and `git log` to see what was done".to_owned());
    }
}
