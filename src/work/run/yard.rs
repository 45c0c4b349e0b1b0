//! The folder that has a repository's task worktrees, and making and removing those.
//!
//! It is outside the project, where no packager, formatter or test runner of the main work tree finds it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::worktree::TaskWorktree;
use crate::git::{self, Inspection, Objects, Repository};
use crate::local::listing::files_in;
use crate::model::run::RunRecord;
use crate::model::{Error, Kind, Result, TaskId};
use crate::platform::files::{self, Lock};
use crate::platform::paths;
use crate::work::folders::remove_folder;

/// git's lock on a worktree has this reason until all its files are there.
const HALF_MADE: &str = "crumbfs is making it";
/// A worktree gets this ending before its files are deleted, so that half of one is never taken for an agent's work.
const DISCARDED: &str = "discarded";
/// A file with this ending names a branch and its commit. Unless a worktree has that branch, it holds no work, and can go.
const SPARE_BRANCH: &str = "spare-branch";

#[derive(Clone, Serialize, Deserialize)]
pub struct Yard {
    pub folder: PathBuf,
    /// Any work tree of the repository that is not in this folder.
    pub home: PathBuf,
}

/// While it lives, nobody else makes, claims or removes a worktree in the yard.
pub struct YardTurn {
    folder: PathBuf,
    repository: Repository,
    _lock: Lock,
}

impl Yard {
    pub fn repository(&self) -> Result<Repository> {
        Repository::at(&self.home)
            .ok_or_else(|| Kind::Invalid.because("this is not a git work tree", "run `git init`, and commit"))
    }

    /// A task keeps its first target, for as long as that branch is there.
    pub fn target_of(&self, earlier: Option<&RunRecord>, runs_target: &str) -> Result<String> {
        let objects = Objects::of(&self.repository()?, Inspection::unhurried());
        match earlier.map(|earlier| &earlier.target) {
            Some(first)
                if first != runs_target && objects.resolve(&format!("refs/heads/{first}"))?.is_some() =>
            {
                Ok(first.clone())
            }
            _ => Ok(runs_target.to_owned()),
        }
    }

    pub fn has(&self, tree: &str) -> bool {
        Path::new(tree).starts_with(paths::resolve(&self.folder))
    }

    pub fn wait_for_turn(&self) -> Result<YardTurn> {
        let repository = self.repository()?;
        let take = || {
            let own = repository.common.join("crumbfs");
            fs::create_dir_all(&own)?;
            File::options().append(true).create(true).open(own.join("worktrees.turn"))?;
            let lock = Lock::wait_for(&own.join("worktrees.turn"))?;
            files::create_private_folder(&self.folder)?;
            Ok((paths::canonical(&self.folder)?, lock))
        };
        let (folder, lock) =
            take().map_err(|error| Error::io(format_args!("use {}", self.folder.display()), &error))?;
        Ok(YardTurn { folder, repository, _lock: lock })
    }
}

impl YardTurn {
    /// The worktree of an earlier attempt, if it is whole.
    pub fn find(&self, record: &RunRecord, target: &str) -> Option<TaskWorktree> {
        let there = self.repository.sibling(Path::new(&record.tree)).filter(|there| !is_half_made(there))?;
        Some(TaskWorktree { repository: there, branch: record.branch.clone(), target: target.to_owned() })
    }

    /// It continues the branch of an `earlier` attempt, if that is still there. No other branch or folder is touched.
    pub fn make(&self, task: TaskId, target: &str, earlier: Option<&RunRecord>) -> Result<TaskWorktree> {
        self.clear_up();
        let objects = Objects::of(&self.repository, Inspection::unhurried());
        let has_branch =
            |name: &str| objects.resolve(&format!("refs/heads/{name}")).map(|head| head.is_some());
        let continued = match earlier {
            Some(earlier) if has_branch(&earlier.branch)? => Some(earlier.branch.clone()),
            _ => None,
        };
        let mut name = format!("task-{task}");
        for number in 2.. {
            if !self.folder.join(&name).exists() && (continued.is_some() || !has_branch(&name)?) {
                break;
            }
            name = format!("task-{task}-{number}");
        }
        let top = self.folder.join(&name);
        let place = top.to_string_lossy();
        let start = format!("refs/heads/{target}");
        let mut arguments = vec!["worktree", "add", "--quiet", "--lock", "--reason", HALF_MADE];
        match &continued {
            Some(branch) => arguments.extend([&*place, branch]),
            None => arguments.extend(["--no-track", "-b", &name, &place, &start]),
        }
        if continued.is_none() {
            self.note_spare_branch(&top, &name, &start)?;
        }
        git::run(&self.repository.top, &[], &arguments, &[])?;
        git::run(&self.repository.top, &[], &["worktree", "unlock", &place], &[])?;
        let _ = fs::remove_file(top.with_extension(SPARE_BRANCH));
        let vanished = || Kind::Unavailable.because(format!("{place} has vanished"), "run this again");
        let repository = self.repository.sibling(&top).ok_or_else(vanished)?;
        Ok(TaskWorktree { repository, branch: continued.unwrap_or(name), target: target.to_owned() })
    }

    /// Each with the number of the task that it was made for.
    pub fn worktrees(&self) -> Vec<(TaskId, Repository)> {
        self.clear_up();
        let numbered = |top: &PathBuf| {
            let number = top.file_name()?.to_str()?.split('-').nth(1)?;
            Some((TaskId::from_canonical(number)?, self.repository.sibling(top)?))
        };
        files_in(&self.folder).iter().filter_map(numbered).collect()
    }

    /// With its branch. The caller must know that the target has all of its work.
    pub fn remove(&self, worktree: &TaskWorktree) -> Result<()> {
        let top = &worktree.repository.top;
        self.note_spare_branch(top, &worktree.branch, &format!("refs/heads/{}", worktree.branch))?;
        fs::rename(top, top.with_extension(DISCARDED))
            .map_err(|error| Error::io(format_args!("remove {}", top.display()), &error))?;
        self.clear_up();
        Ok(())
    }

    fn note_spare_branch(&self, top: &Path, branch: &str, revision: &str) -> Result<()> {
        let commit =
            Objects::of(&self.repository, Inspection::unhurried()).resolve(revision)?.unwrap_or_default();
        let note = top.with_extension(SPARE_BRANCH);
        fs::write(&note, format!("{branch} {commit}"))
            .map_err(|error| Error::io(format_args!("write {}", note.display()), &error))
    }

    /// git itself refuses to delete a branch that a worktree has.
    fn delete_spare_branch(&self, note: &Path) {
        let objects = Objects::of(&self.repository, Inspection::unhurried());
        if let Some((branch, commit)) = fs::read_to_string(note).unwrap_or_default().split_once(' ')
            && objects
                .resolve(&format!("refs/heads/{branch}"))
                .is_ok_and(|tip| tip.as_deref() == Some(commit))
        {
            let _ = git::run(&self.repository.top, &[], &["branch", "--quiet", "-D", "--", branch], &[]);
        }
        let _ = fs::remove_file(note);
    }

    /// Deletes what is discarded or half made, and has git forget the worktrees that are gone from the yard.
    /// `git worktree prune` would also forget the user's own that are out of reach just now.
    fn clear_up(&self) {
        for top in files_in(&self.folder) {
            let is_discarded = top.extension().is_some_and(|ending| ending == DISCARDED);
            if is_discarded || self.repository.sibling(&top).is_some_and(|there| is_half_made(&there)) {
                remove_folder(&top);
            }
        }
        for entry in files_in(&self.repository.common.join("worktrees")) {
            let named = fs::read_to_string(entry.join("gitdir")).unwrap_or_default();
            let marker = paths::resolve(&entry.join(named.trim_end()));
            if marker.starts_with(&self.folder) && !marker.exists() {
                let _ = fs::remove_dir_all(entry);
            }
        }
        for note in files_in(&self.folder) {
            if note.extension().is_some_and(|ending| ending == SPARE_BRANCH) {
                self.delete_spare_branch(&note);
            }
        }
    }
}

fn is_half_made(worktree: &Repository) -> bool {
    fs::read_to_string(worktree.dir.join("locked")).is_ok_and(|reason| reason.trim_end() == HALF_MADE)
}
