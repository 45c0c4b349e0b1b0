//! Committing what an agent has left. A task's work becomes one commit, so that the target gets none that has not
//! passed the test.

use super::submodules::own_repository;
use super::worktree::TaskWorktree;
use crate::git::{self, Inspection};
use crate::model::work::{WorkPath, limits};
use crate::model::{Result, text};

pub enum CommitOutcome {
    Whole,
    /// Why not. It is for the agent to mend.
    Refused(String),
    /// What git or a hook has said.
    RefusedByGit(String),
}

impl TaskWorktree {
    /// It commits as the user would, with the repository's hooks, and with the first message that those accept.
    pub fn commit_all(&self, messages: &[&str]) -> Result<CommitOutcome> {
        if let Some(obstacle) = self.obstacle_to_commit()? {
            return Ok(CommitOutcome::Refused(obstacle));
        }
        if self.is_clean()? {
            return Ok(CommitOutcome::Whole);
        }
        self.git(&["add", "--all"])?;
        if self.is_clean()? {
            return Ok(CommitOutcome::Whole);
        }
        if let Some(refusal) = self.commit_staged(messages) {
            return Ok(CommitOutcome::RefusedByGit(refusal));
        }
        self.note_conflicts(&[])?;
        let left = self.uncommitted()?;
        if left.is_empty() {
            return Ok(CommitOutcome::Whole);
        }
        Ok(CommitOutcome::Refused(format!(
            "{} stayed uncommitted, as a hook or a submodule can cause",
            WorkPath::list(left.keys())
        )))
    }

    /// Returns the last refusal, if no message was accepted.
    fn commit_staged(&self, messages: &[&str]) -> Option<String> {
        let hooks = git::borrowed_hooks(&self.repository.top, self.repository.main_tree());
        let mut refusal = None;
        for message in messages {
            let commit = ["commit", "--quiet", "--allow-empty", "--message", message];
            refusal = Some(git::run_as_user(&self.repository.top, hooks.as_slice(), &commit).err()?.cause);
        }
        refusal
    }

    fn obstacle_to_commit(&self) -> Result<Option<String>> {
        let operation = self.repository.unfinished_operation(Inspection::unhurried())?;
        if let Some(operation) = operation.filter(|operation| *operation != "merge") {
            return Ok(Some(format!("a {operation} is unfinished in its worktree")));
        }
        if !self.return_to_branch()? {
            return Ok(Some(format!(
                "its worktree has left the branch {}, and lacks that branch's commits",
                self.branch
            )));
        }
        let marked = self.marked_conflicts()?;
        if !marked.is_empty() {
            return Ok(Some(format!("conflict markers are left in {}", WorkPath::list(&marked))));
        }
        let unmarked = self.unmarked_conflicts()?;
        if !unmarked.is_empty() {
            return Ok(Some(format!("nobody has settled the conflict in {}", WorkPath::list(&unmarked))));
        }
        if let Some(unkept) = self.unkept_folder()? {
            return Ok(Some(unkept));
        }
        let mut new = self.uncommitted()?;
        new.retain(|_, entry| entry.is_untracked);
        if let Some(folder) = new.keys().find(|path| path.0.ends_with(b"/")) {
            return Ok(Some(own_repository(folder)));
        }
        let secret = new.keys().find(|path| limits::is_named_like_secret(path));
        Ok(secret
            .map(|path| format!("the new file {path} is named like a secret, and git does not ignore it")))
    }

    /// An agent may have made a branch of its own. Returns `false` if the task's branch cannot simply follow.
    fn return_to_branch(&self) -> Result<bool> {
        if self.repository.checkout().branch.as_ref() == Some(&self.branch) {
            return Ok(true);
        }
        let reference = format!("refs/heads/{}", self.branch);
        let objects = self.objects();
        if let Some(tip) = objects.resolve(&reference)?
            && !objects.has_changes(&self.head()?, &tip, None)?
        {
            return Ok(false);
        }
        self.git(&["update-ref", &reference, "HEAD"])?;
        self.git(&["symbolic-ref", "HEAD", &reference]).map(|_| true)
    }

    /// Makes its commits one, with all their messages. They stay as they are if any other reference has one of them.
    pub fn fold(&self, last_resort: &str) -> Result<()> {
        let base = self.base()?;
        let range = format!("{base}..HEAD");
        let all = self.git(&["rev-list", &range])?;
        let others = format!("--exclude={}", self.branch);
        let own = self.git(&["rev-list", &range, "--not", &others, "--branches", "--remotes", "--tags"])?;
        if all.lines().count() < 2 || own != all {
            return Ok(());
        }
        let listed = self.git(&[
            "log",
            "-z",
            "--reverse",
            "--no-merges",
            "--no-show-signature",
            "--format=%B",
            &range,
        ])?;
        let mut messages: Vec<&str> = Vec::new();
        for message in listed.split_terminator('\0').map(text::trim) {
            if !messages.contains(&message) && message != last_resort {
                messages.push(message);
            }
        }
        let message = if messages.is_empty() { last_resort.to_owned() } else { messages.join("\n\n") };
        let head = self.head()?;
        self.git(&["reset", "--quiet", "--soft", &base])?;
        // The hooks have seen these files and these messages.
        let no_hooks = ["core.hooksPath=/dev/null".to_owned()];
        let commit = ["commit", "--quiet", "--allow-empty", "--message", &text::shorten(&message, 20_000)];
        match git::run_as_user(&self.repository.top, &no_hooks, &commit) {
            Ok(_) => Ok(()),
            Err(error) => self.git(&["reset", "--quiet", "--soft", &head]).and(Err(error)),
        }
    }
}
