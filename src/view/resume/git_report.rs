//! What git shows since a record, as lines to read and as steps to take.

use std::path::Path;

use serde::Serialize;

use crate::git::{Baseline, Changes, Missing, Unanswered, WorkPlace};
use crate::model::text::{self, shell_word};
use crate::model::work::WorkPath;
use crate::work::attribution::{OthersWork, WorkElsewhere};
use crate::work::since::{Safekeeping, WorkSince};

/// For each kind of line.
const MAX_LINES: usize = 10;
const MAX_STASHES: usize = 3;

/// Its JSON is its lines.
#[derive(Default)]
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
    /// Whether a snapshot or a hand-off has work that is not here.
    pub lacks_work: bool,
    /// Whether git was asked, and answered in full.
    pub is_whole: bool,
}

impl Serialize for GitReport {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.lines.serialize(serializer)
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

impl GitReport {
    /// `is_under_way` says that work was done even if git shows none since the record.
    pub fn new(baseline: &Baseline, since: &WorkSince, is_under_way: bool) -> Self {
        let WorkSince { git: changes, kept, attribution } = since;
        let mut report = Self {
            lines: Vec::new(),
            steps: Vec::new(),
            has_work: changes.has_work(),
            has_uncommitted: !changes.uncommitted.is_empty() || !changes.uncommitted_before.is_empty(),
            has_commits: !changes.commits.is_empty() || changes.missing.is_some(),
            has_stopped: changes.unfinished.is_some() || changes.has_conflicts,
            lacks_work: false,
            is_whole: changes.unanswered.is_none() && kept.failure.is_none(),
        };
        report.add_stale_lock(changes);
        report.add_stopped_command(changes);
        report.add_switch(baseline, changes);
        match &kept.copy {
            Some(copy) => report.add_copy(baseline, changes, copy),
            None => {
                report.add_missing(changes, kept);
                report.add_place(baseline, changes, is_under_way);
            }
        }
        report.add_stashes(changes);
        report.add_commits_and_files(changes);
        report.add_others(changes, &attribution.others);
        report.add_strays(&attribution.strays);
        report.add_work_elsewhere(&attribution.elsewhere);
        report.add_losses(kept);
        report.add_gaps(changes);
        report
    }

    /// Adds what has happened in another work tree since the task was taken over there.
    pub fn add_takeover(&mut self, takeover: &Baseline, since: &WorkSince) {
        let later = Self::new(takeover, since, false);
        if !later.lines.is_empty() {
            let tree = takeover.tree.as_deref().unwrap_or("another clone");
            self.say(format!("and since the task was taken over in {tree}:"));
        }
        self.lines.extend(later.lines);
        for step in later.steps {
            if !self.steps.contains(&step) {
                self.advise(step);
            }
        }
        self.has_work |= later.has_work;
        self.lacks_work |= later.lacks_work;
        self.has_commits |= later.has_commits;
        self.has_uncommitted |= later.has_uncommitted;
    }

    pub(super) fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    /// For a line that changes the meaning of the others.
    pub(super) fn say_first(&mut self, line: impl Into<String>) {
        self.lines.insert(0, line.into());
    }

    pub(super) fn advise(&mut self, step: impl Into<String>) {
        self.steps.push(step.into());
    }

    fn list(&mut self, label: &str, items: &[String]) {
        for item in items.iter().take(MAX_LINES) {
            self.say(format!("{label}{}", text::shorten(item, 120)));
        }
        if items.len() > MAX_LINES {
            self.say(format!("{label}(at least {} more)", items.len() - MAX_LINES));
        }
    }

    fn add_stale_lock(&mut self, changes: &Changes) {
        let Some(lock) = &changes.stale_lock else { return };
        let lock = lock.to_string_lossy();
        self.say(format!("a lock file was left behind: {lock}"));
        self.advise(format!("if no git is running, `rm {}`", shell_word(&lock)));
    }

    fn add_stopped_command(&mut self, changes: &Changes) {
        if let Some(name) = changes.unfinished {
            self.say(format!("an unfinished {name} has stopped"));
        }
        let step = match changes.unfinished {
            Some("bisect") => {
                "note what `git bisect log` shows, and end the bisect with `git bisect reset`".to_owned()
            }
            Some(name) => {
                format!(
                    "finish the {name}: resolve any conflict, `git add` those files, then `git {name} --continue`"
                )
            }
            None if changes.has_conflicts => {
                "resolve the conflicts and `git add` those files; a stash that caused them is applied already"
                    .to_owned()
            }
            None => return,
        };
        match &changes.place {
            WorkPlace::Worktree { top, .. } => self.advise(format!("in {}, {step}", top.display())),
            _ => self.advise(step),
        }
    }

    fn add_switch(&mut self, baseline: &Baseline, changes: &Changes) {
        let Some(now) = &changes.switched_to else { return };
        let name = |branch: &Option<String>| match branch {
            Some(name) => format!("branch {name}"),
            None => "a detached HEAD".to_owned(),
        };
        self.say(format!("{} is checked out now; it was {}", name(&now.branch), name(&baseline.branch)));

        let Some(left) = baseline.branch.as_deref() else { return };
        // Leaving the main branch is how work usually begins.
        if now.branch.is_some() && ["main", "master"].contains(&left) {
            return;
        }
        if changes.can_switch_back && changes.place == WorkPlace::Here && !self.has_commits {
            let left = shell_word(left);
            self.advise(format!(
                "unless that branch is merged already, go back to it with `git switch {left}`"
            ));
        }
    }

    pub(super) fn add_missing(&mut self, changes: &Changes, kept: &Safekeeping) {
        match &changes.missing {
            None => {}
            // git has pruned it, and no remote ever had it.
            Some(Missing::NotFetched(_)) if !kept.losses.is_empty() => {}
            Some(Missing::OnBranch { branch, commits }) => {
                let command = way_to_get(branch, &changes.place);
                self.say(format!("the work is on branch {branch}, whose commits are not checked out"));
                self.list("commit on that branch: ", commits);
                self.advise(format!("unless it was squashed into this branch, get the work with {command}"));
            }
            Some(Missing::Rewritten(commit)) => {
                let commit = short(commit);
                self.say(format!(
                    "commit {commit} is no longer on the branch: a rebase or an amend replaced it"
                ));
            }
            Some(Missing::LeftByJj(commit)) => {
                self.say(format!(
                    "commit {} is not checked out; jj may have rewritten it, as a squash does",
                    short(commit)
                ));
                self.advise("see in `jj log` that the work is in the changes that are checked out");
            }
            Some(Missing::OnNoBranch { tip, commits }) => {
                let tip = short(tip);
                self.say(format!(
                    "commit {tip} is no longer on the branch, nor on any other, as after a reset or a squash"
                ));
                self.list("dropped commit ", commits);
                self.advise(format!(
                    "unless `git reflog` shows that those commits were squashed or dropped on purpose, \
                     get them back with `git merge {tip}`"
                ));
            }
            Some(Missing::NotFetched(commit)) => {
                self.say(format!("commit {} is not in this repository; fetch it first", short(commit)));
                self.advise(
                    "run `git fetch` and read resume again; if that commit was never pushed, its work is not here",
                );
            }
        }
    }

    fn add_place(&mut self, baseline: &Baseline, changes: &Changes, is_under_way: bool) {
        match &changes.place {
            WorkPlace::Worktree { top, to_merge, is_dirty } if is_under_way || self.has_work => {
                self.add_worktree(baseline, top, to_merge.as_deref(), *is_dirty);
            }
            WorkPlace::Vanished => {
                let tree = baseline.tree.as_deref().unwrap_or_default();
                self.say_first(format!(
                    "the work tree {tree} has vanished, and any uncommitted files with it"
                ));
                if is_under_way {
                    self.advise("redo anything that was not committed");
                }
            }
            WorkPlace::OutOfReach if is_under_way => {
                self.say_first("the work was done in another clone, whose uncommitted files are not here");
                if let Some(task) = baseline.task {
                    self.advise(format!(
                        "if any of its code is missing, ask the user to run `crumbfs handoff {task}` there, \
                         and then run `crumbfs pull && crumbfs recover {task}`"
                    ));
                }
            }
            WorkPlace::Here | WorkPlace::Worktree { .. } | WorkPlace::OutOfReach => {}
        }
    }

    fn add_worktree(&mut self, baseline: &Baseline, top: &Path, to_merge: Option<&str>, is_dirty: bool) {
        let top = top.to_string_lossy();
        let mut commands = Vec::new();
        if let Some(branch) = to_merge {
            self.say_first(format!("the work is in another worktree: {top}, on {branch}"));
            commands.push(format!("git merge --no-edit {}", shell_word(branch)));
        } else if is_dirty {
            self.say_first(format!("the work is in another worktree: {top}"));
        }
        let mut remark = "";
        if is_dirty && !self.has_stopped {
            commands.push(match baseline.task {
                Some(task) => format!("crumbfs recover {task}"),
                None => format!("crumbfs recover --from {}", shell_word(&top)),
            });
            remark = ", which copies its uncommitted files";
        }
        if !commands.is_empty() {
            let command = commands.join(" && ");
            self.advise(format!("go on in that worktree, or bring the work here with `{command}`{remark}"));
        }
    }

    fn add_stashes(&mut self, changes: &Changes) {
        for (name, subject) in changes.stashes.iter().take(MAX_STASHES) {
            self.say(format!("stashed: {name} {subject}"));
        }
        if let Some((latest, _)) = changes.stashes.first()
            && !self.has_stopped
        {
            self.advise(format!("if the stash is this work, get it back with `git stash pop {latest}`"));
        }
    }

    fn add_commits_and_files(&mut self, changes: &Changes) {
        let is_work_away =
            matches!(changes.missing, Some(Missing::OnBranch { .. } | Missing::OnNoBranch { .. }));
        if is_work_away {
            self.list("commit on the branch that is checked out: ", &changes.commits);
        } else {
            self.list("commit ", &changes.commits);
            self.list("committed: ", &changes.committed);
        }
        self.list("uncommitted: ", &changes.uncommitted);
        self.list("uncommitted from before that: ", &changes.uncommitted_before);
    }

    fn add_others(&mut self, changes: &Changes, others: &[OthersWork]) {
        if changes.pulled > 0 {
            self.say(format!("pulled, and not made here: {}", text::count(changes.pulled, "commit")));
        }
        self.list("a pulled commit undoes earlier work: ", &changes.pulled_reverts);
        if !changes.pulled_reverts.is_empty() {
            self.advise("see whether that revert undid this work, and why");
        }
        if let Some(latest) = changes.only_upstream.first() {
            let count = text::count(changes.only_upstream.len(), "commit");
            self.say(format!(
                "the branch's upstream has {count} that it never had, up to {}",
                text::shorten(latest, 120)
            ));
            if matches!(changes.missing, Some(Missing::Rewritten(_))) {
                self.advise(
                    "bring in the upstream's commits before you push, since a forced push would erase them",
                );
            }
        }
        for OthersWork { by, commits, files } in others.iter().take(MAX_LINES) {
            let purpose = match by.tasks.as_slice() {
                [] => "with no task".to_owned(),
                tasks => format!("for task {}", text::join(tasks, " and ")),
            };
            let mut what = Vec::new();
            if *commits > 0 {
                what.push(text::count(*commits, "commit"));
            }
            if !files.is_empty() {
                what.push(WorkPath::list(files));
            }
            let session = text::as_name(&by.session);
            self.say(format!(
                "other work, by {session} {purpose}, so leave it alone: {}",
                what.join(", and ")
            ));
        }
    }

    fn add_strays(&mut self, strays: &[WorkPath]) {
        if !strays.is_empty() {
            self.say(format!(
                "changed between the session's calls, perhaps by a person, so look before you commit or undo it: {}",
                WorkPath::list(strays)
            ));
        }
    }

    fn add_work_elsewhere(&mut self, elsewhere: &[WorkElsewhere]) {
        for WorkElsewhere { tree, files } in elsewhere.iter().take(MAX_LINES) {
            self.say_first(format!(
                "its calls also changed files in the worktree {tree}: {}",
                WorkPath::list(files)
            ));
            self.advise(format!("see with `git -C {} status` what is left to do there", shell_word(tree)));
            self.has_work = true;
        }
    }

    fn add_gaps(&mut self, changes: &Changes) {
        if changes.has_too_many_files {
            self.say_first("left out: thousands more uncommitted files");
        }
        let why = match changes.unanswered {
            None => return,
            Some(Unanswered::TooSlow) => "took too long",
            Some(Unanswered::Failed) => "failed",
        };
        self.say_first(format!("left out: commits or changed files, because git {why}"));
        self.advise("run `git status` and `git log` to see what was done");
    }
}

fn way_to_get(branch: &str, place: &WorkPlace) -> String {
    let name = shell_word(branch);
    match place {
        WorkPlace::Here => format!("`git switch {name}`"),
        WorkPlace::Vanished if !branch.starts_with("origin/") => {
            format!("`git worktree prune && git switch {name}`, or `git merge {name}`")
        }
        _ => format!("`git merge {name}`"),
    }
}
