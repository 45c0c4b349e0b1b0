//! What git shows since a record, as lines to read and as steps to take.

use crate::git::{Baseline, Changes, Missing, Unanswered, WorkPlace};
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
    pub has_commits: bool,
    /// Whether a git command has stopped part-way.
    pub has_stopped: bool,
    /// Whether git was asked, and answered in full.
    pub is_whole: bool,
}

pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

impl GitReport {
    /// `is_under_way` says that work was done even if git shows none since the record.
    pub fn new(baseline: &Baseline, changes: &Changes, is_under_way: bool) -> Self {
        let mut report = Self {
            has_work: changes.has_work(),
            has_uncommitted: changes.uncommitted.len() + changes.uncommitted_before.len() > 0,
            has_commits: !changes.commits.is_empty() || changes.missing.is_some(),
            has_stopped: changes.unfinished.is_some() || changes.has_conflicts,
            is_whole: changes.unanswered.is_none(),
            ..Self::default()
        };
        report.add_state(changes);
        report.add_branch(baseline, changes);
        report.add_place(baseline, changes, is_under_way);
        for (name, subject) in changes.stashes.iter().take(3) {
            report.lines.push(format!("stashed: {name} {subject}"));
        }
        if let Some((name, _)) = changes.stashes.first().filter(|_| !report.has_stopped) {
            report.steps.push(format!("if the stash is this work, get it back with `git stash pop {name}`"));
        }
        if matches!(changes.missing, Some(Missing::OnBranch { .. } | Missing::OnNoBranch { .. })) {
            report.list("commit on the branch that is checked out: ", &changes.commits);
        } else {
            report.list("commit ", &changes.commits);
            report.list("committed: ", &changes.committed);
        }
        report.list("uncommitted: ", &changes.uncommitted);
        report.list("uncommitted from before that: ", &changes.uncommitted_before);
        report.add_gaps(changes);
        report
    }

    /// Adds what has happened in another work tree since the task was taken over there.
    pub fn extend(&mut self, tree: &str, later: Self) {
        self.lines.extend(
            (!later.lines.is_empty()).then(|| format!("and since the task was taken over in {tree}:")),
        );
        self.lines.extend(later.lines);
        self.steps
            .extend(later.steps.into_iter().filter(|step| !self.steps.contains(step)).collect::<Vec<_>>());
        self.has_work |= later.has_work;
        self.has_commits |= later.has_commits;
        self.has_uncommitted |= later.has_uncommitted;
    }

    fn list(&mut self, label: &str, items: &[String]) {
        self.lines
            .extend(items.iter().take(MAX_LINES).map(|item| format!("{label}{}", text::shorten(item, 120))));
        self.lines.extend(
            (items.len() > MAX_LINES).then(|| format!("{label}(at least {} more)", items.len() - MAX_LINES)),
        );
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
            WorkPlace::Worktree { top, .. } => format!("in {}, ", top.display()),
            _ => String::new(),
        };
        let step = match changes.unfinished {
            None if changes.has_conflicts => {
                let step = "resolve the conflicts and `git add` those files; a stash that caused them is applied already";
                return self.steps.push(place + step);
            }
            None => return,
            Some("bisect") => {
                "note what `git bisect log` shows, and end the bisect with `git bisect reset`".to_owned()
            }
            Some(name) => format!(
                "finish the {name}: resolve any conflict, `git add` those files, then `git {name} --continue`"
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
                changes.can_switch_back
                    && changes.missing.is_none()
                    && changes.commits.is_empty()
                    && changes.place == WorkPlace::Here
            }) {
                self.steps.push(format!(
                    "unless that branch is merged already, go back to it with `git switch {}`",
                    shell_word(left)
                ));
            }
        }
        match &changes.missing {
            None => {}
            Some(Missing::OnBranch { branch, commits }) => {
                let name = shell_word(branch);
                let how = match changes.place {
                    WorkPlace::Here => format!("`git switch {name}`"),
                    WorkPlace::Vanished if !branch.starts_with("origin/") => format!("`git worktree prune && git switch {name}`, or `git merge {name}`"),
                    _ => format!("`git merge {name}`"),
                };
                self.add(
                    format!("the work is on branch {branch}, whose commits are not checked out"),
                    format!("unless it was squashed into this branch, get the work with {how}"),
                );
                self.list("commit on that branch: ", commits);
            }
            Some(Missing::Rewritten(commit)) => {
                self.lines.push(format!("commit {} is no longer on the branch: a rebase or an amend replaced it", short(commit)))
            }
            Some(Missing::OnNoBranch { tip, commits }) => {
                self.add(
                    format!("commit {} is no longer on the branch, nor on any other, as after a reset or a squash", short(tip)),
                    format!("unless `git reflog` shows that those commits were squashed or dropped on purpose, get them back with `git merge {}`", short(tip)),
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
            WorkPlace::Worktree { top, to_merge, is_dirty }
                if (is_under_way || self.has_work) && (to_merge.is_some() || *is_dirty) =>
            {
                let top = top.to_string_lossy();
                let branch = to_merge.as_ref().map_or(String::new(), |name| format!(", on {name}"));
                self.lines.insert(0, format!("the work is in another worktree: {top}{branch}"));
                let merge = to_merge.as_ref().map(|name| format!("git merge --no-edit {}", shell_word(name)));
                // The command uses a temporary git index, so it does not disturb whoever still works there.
                let copy = (*is_dirty && !self.has_stopped).then(|| {
                    format!(
                        "(cd {} && export GIT_INDEX_FILE=$(mktemp -u) && git read-tree HEAD && git add -A && \
                        git diff-index -p --binary --cached HEAD) | git apply",
                        shell_word(&top)
                    )
                });
                let (is_copy, command) = (copy.is_some(), text::join(merge.into_iter().chain(copy), " && "));
                let remark = if is_copy { ", which copies all its uncommitted files" } else { "" };
                self.steps.extend((!command.is_empty()).then(|| {
                    format!("go on in that worktree, or bring the work here with `{command}`{remark}")
                }));
            }
            WorkPlace::Vanished => {
                let tree = baseline.tree.as_deref().unwrap_or_default();
                self.lines.insert(
                    0,
                    format!("the work tree {tree} has vanished, and any uncommitted files with it"),
                );
                self.steps.extend(is_under_way.then(|| "redo anything that was not committed".to_owned()));
            }
            WorkPlace::OutOfReach if is_under_way => {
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
