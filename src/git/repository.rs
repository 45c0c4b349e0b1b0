//! Finding a repository and what it has checked out. Reading git's files is far quicker than running git.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::time::SystemTime;

use super::inspection::{Inspection, Unanswered};
use crate::model::caller::Checkout;
use crate::model::time::Time;
use crate::platform::files::changed_by;
use crate::platform::paths::canonical;

/// How the name begins of a worktree that `land` makes and removes. Nothing else treats it as a work tree.
pub const SCRATCH_TREE: &str = "crumbfs-land-";

#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// This work tree's own git directory.
    pub dir: PathBuf,
    /// The git directory that all work trees share.
    pub common: PathBuf,
}

fn line_of(path: &Path) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim_end().to_owned())
}

impl Repository {
    /// The work tree whose top is this very directory.
    pub fn at(top: &Path) -> Option<Self> {
        let marker = top.join(".git");
        let dir = match marker.metadata().ok()?.is_dir() {
            true => marker,
            false => canonical(top.join(line_of(&marker)?.strip_prefix("gitdir: ")?)).ok()?,
        };
        let common = line_of(&dir.join("commondir")).and_then(|common| canonical(dir.join(common)).ok());
        dir.join("HEAD").exists().then(|| Self {
            top: top.to_owned(),
            common: common.unwrap_or_else(|| dir.clone()),
            dir,
        })
    }

    /// The work tree that this one is a submodule of.
    pub fn superproject(&self) -> Option<Self> {
        let outer = self.top.ancestors().skip(1).find_map(Self::at)?;
        (self.dir == self.common && self.dir.starts_with(outer.dir.join("modules"))).then_some(outer)
    }

    /// The top of the main work tree, unless the git directory is kept elsewhere.
    pub fn main_tree(&self) -> Option<&Path> {
        self.common.parent().filter(|_| self.common.ends_with(".git"))
    }

    /// The top of each work tree of this repository. Some may have been deleted.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let linked =
            fs::read_dir(self.common.join("worktrees")).into_iter().flatten().flatten().filter_map(|entry| {
                let dot_git = entry
                    .path()
                    .join(fs::read_to_string(entry.path().join("gitdir")).ok()?.trim_end_matches('\n'));
                canonical(dot_git.parent()?).ok()
            });
        let is_scratch = |top: &PathBuf| {
            top.file_name().is_some_and(|name| name.to_string_lossy().starts_with(SCRATCH_TREE))
        };
        linked.filter(|top| !is_scratch(top)).chain(self.main_tree().map(Path::to_owned)).collect()
    }

    /// When a linked worktree was last added or removed. `None` if there is none.
    pub fn worktrees_changed_at(&self) -> Option<SystemTime> {
        fs::metadata(self.common.join("worktrees")).and_then(|folder| folder.modified()).ok()
    }

    /// Any work tree of the same repository. `None` if there is no such work tree now.
    pub fn sibling(&self, top: &Path) -> Option<Self> {
        Self::at(top).filter(|there| there.common == self.common)
    }

    /// The branch that the main work tree has checked out, or that a bare repository's `HEAD` names.
    pub fn main_branch(&self) -> Option<String> {
        let top = self.main_tree().unwrap_or(&self.common).to_owned();
        Self { top, dir: self.common.clone(), common: self.common.clone() }.checkout().branch
    }

    /// Whether this work tree's `HEAD` may have moved since then. It only looks at a file's time.
    pub fn may_have_moved_since(&self, time: Time) -> bool {
        let file = if self.has_reftable() { "reftable/tables.list" } else { "logs/HEAD" };
        self.dir.join(file).metadata().is_ok_and(|file| changed_by(&file) >= time)
    }

    /// Whether this work tree is on that branch, or will be again once its rebase or its bisect has ended.
    pub fn is_using(&self, branch: &str) -> bool {
        let names_it = |file: &&str| {
            line_of(&self.dir.join(file)).is_some_and(|name| name.trim_start_matches("refs/heads/") == branch)
        };
        self.checkout().branch.as_deref() == Some(branch)
            || ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].iter().any(names_it)
    }

    pub fn is_linked_worktree(&self) -> bool {
        self.dir != self.common
    }

    pub(super) fn has_reftable(&self) -> bool {
        self.common.join("reftable").exists()
    }

    /// Whether anything may have been stashed since then. It only looks at a file's time.
    pub fn may_have_stashed_since(&self, time: Time) -> bool {
        let file = if self.has_reftable() { "reftable/tables.list" } else { "logs/refs/stash" };
        self.common.join(file).metadata().is_ok_and(|file| file.len() > 0 && changed_by(&file) >= time)
    }

    /// The git command that has stopped part-way in this work tree, if one has.
    pub fn unfinished_operation(&self, git: Inspection) -> Result<Option<&'static str>, Unanswered> {
        const MARKERS: [(&str, &str); 8] = [
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("rebase-merge", "rebase"),
            ("MERGE_HEAD", "merge"),
            ("REVERT_HEAD", "revert"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("sequencer", "cherry-pick"),
            ("BISECT_LOG", "bisect"),
        ];
        for (marker, name) in MARKERS {
            // These two are references, which have no files in a reftable.
            let is_in_table = matches!(marker, "REVERT_HEAD" | "CHERRY_PICK_HEAD") && self.has_reftable();
            let is_there = match is_in_table {
                true => git.succeeds(&self.top, &["rev-parse", "-q", "--verify", marker])?,
                false => self.dir.join(marker).exists(),
            };
            if is_there {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    pub(super) fn is_used_by_jj(&self) -> bool {
        self.top.join(".jj").is_dir()
    }

    /// The index's lock file, if it is older than a git that is running would have it.
    pub(super) fn stale_lock(&self) -> Option<PathBuf> {
        let lock = self.dir.join("index.lock");
        (lock.metadata().ok()?.modified().ok()?.elapsed().ok()? > Duration::from_secs(1)).then_some(lock)
    }

    pub fn checkout(&self) -> Checkout {
        let head = line_of(&self.dir.join("HEAD")).unwrap_or_default();
        let Some(reference) = head.strip_prefix("ref: ") else {
            return Checkout { branch: None, revision: hash(&head) };
        };
        // A repository that keeps its refs in a reftable leaves this in HEAD.
        if reference == "refs/heads/.invalid" {
            let git = Inspection::lasting(Duration::from_secs(2));
            let ask = |arguments: &[&str]| {
                git.ask(&self.top, arguments)
                    .ok()
                    .map(|line| line.trim().to_owned())
                    .filter(|line| !line.is_empty())
            };
            return Checkout {
                branch: ask(&["branch", "--show-current"]),
                revision: ask(&["rev-parse", "-q", "--verify", "HEAD"]),
            };
        }
        let packed = || {
            let all = fs::read_to_string(self.common.join("packed-refs")).ok()?;
            all.lines().find_map(|line| Some(line.strip_suffix(reference)?.strip_suffix(' ')?.to_owned()))
        };
        let revision = line_of(&self.common.join(reference)).or_else(packed).and_then(|line| hash(&line));
        Checkout { branch: Some(reference.trim_start_matches("refs/heads/").to_owned()), revision }
    }
}

/// The text, if it is the full id of a git object.
pub fn hash(text: &str) -> Option<String> {
    (text.len() >= 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| text.to_owned())
}
