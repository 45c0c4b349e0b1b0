//! One task's worktree: what it has, and bringing the target into it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use crate::git::{self, Inspection, Objects, Repository, StatusEntry, Uncommitted, Untracked};
use crate::model::run::test_files::is_test_file;
use crate::model::task::name::MOUNT_POINT;
use crate::model::work::WorkPath;
use crate::model::{Error, Kind, Result, text};
use crate::platform::files::path_from_bytes;

/// These notes are in git's own folder for the worktree, and go with it.
const PREPARED: &str = "crumbfs-prepared";
const CONFLICTS: &str = "crumbfs-conflicts";

pub struct TaskWorktree {
    pub repository: Repository,
    pub branch: String,
    pub target: String,
}

impl TaskWorktree {
    pub fn tree(&self) -> String {
        self.repository.top.to_string_lossy().into_owned()
    }

    pub(super) fn objects(&self) -> Objects {
        Objects::of(&self.repository, Inspection::unhurried())
    }

    /// It runs no hook.
    pub(super) fn git(&self, arguments: &[&str]) -> Result<String> {
        let printed = git::run(&self.repository.top, &[], arguments, &[])?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    fn commit_of(&self, name: &str) -> Result<String> {
        let missing =
            || Kind::NotFound.because(format!("{} has no commit", text::quote(name)), "bring it back");
        self.objects().resolve(name)?.ok_or_else(missing)
    }

    pub fn head(&self) -> Result<String> {
        self.commit_of("HEAD")
    }

    pub(super) fn head_of_target(&self) -> Result<String> {
        self.commit_of(&format!("refs/heads/{}", self.target))
    }

    /// Where its work left the target.
    pub(super) fn base(&self) -> Result<String> {
        let unrelated =
            || Kind::Invalid.because("its branch has no commit in common with the target", "reset it");
        self.objects().merge_base(&self.head()?, &[&self.head_of_target()?])?.ok_or_else(unrelated)
    }

    pub fn uncommitted(&self) -> Result<BTreeMap<WorkPath, StatusEntry>> {
        Ok(Uncommitted::of(&self.repository.top, Inspection::unhurried(), Untracked::Each)?.files)
    }

    /// Whether it has nothing but a commit.
    pub fn is_clean(&self) -> Result<bool> {
        let operation = self.repository.unfinished_operation(Inspection::unhurried())?;
        Ok(operation.is_none() && self.uncommitted()?.is_empty())
    }

    /// Whether it or its branch has anything that the target lacks.
    pub fn has_work(&self) -> Result<bool> {
        if !self.is_clean()? {
            return Ok(true);
        }
        let objects = self.objects();
        let target = self.head_of_target()?;
        let of_branch = objects.resolve(&format!("refs/heads/{}", self.branch))?;
        for tip in [self.head()?].into_iter().chain(of_branch) {
            if tip != target && !objects.has_changes(&target, &tip, None)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Merges the target in, since an agent in a sandbox cannot. Returns the files that are left with conflicts.
    pub fn catch_up(&self) -> Result<Vec<WorkPath>> {
        let target = format!("refs/heads/{}", self.target);
        let merge =
            ["merge", "--quiet", "--no-edit", "--ff", "--no-gpg-sign", "--no-verify-signatures", &target];
        let Err(error) = self.git(&merge) else { return Ok(Vec::new()) };
        let conflicts = self.uncommitted()?.into_iter().filter(|(_, entry)| entry.has_conflict);
        let conflicts = Vec::from_iter(conflicts.map(|(path, _)| path));
        if conflicts.is_empty() {
            return Err(error);
        }
        self.note_conflicts(&conflicts)?;
        Ok(conflicts)
    }

    /// git forgets a conflict once its file is staged, resolved or not.
    pub fn note_conflicts(&self, files: &[WorkPath]) -> Result<()> {
        self.write_note(CONFLICTS, &WorkPath::as_input(files))
    }

    /// The files that had a conflict, and still have its markers.
    pub fn unresolved(&self) -> Result<Vec<WorkPath>> {
        let noted = fs::read(self.note(CONFLICTS)).unwrap_or_default();
        let mut files = Vec::from_iter(noted.split(|byte| *byte == 0).map(|path| WorkPath(path.to_vec())));
        files.extend(
            self.uncommitted()?.into_iter().filter(|(_, entry)| entry.has_conflict).map(|(path, _)| path),
        );
        files.sort();
        files.dedup();
        files.retain(|path| {
            let content = fs::read(self.repository.top.join(path_from_bytes(&path.0))).unwrap_or_default();
            content
                .split(|byte| *byte == b'\n')
                .any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
        });
        Ok(files)
    }

    /// Makes its files those of its commit. Ignored ones stay.
    pub fn discard_changes(&self) -> Result<()> {
        self.git(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
        self.git(&["clean", "--quiet", "--force", "-d", "--exclude", MOUNT_POINT]).map(drop)
    }

    /// A git that was killed leaves these. Call it only when no process of an agent is left.
    pub fn drop_stale_locks(&self) {
        let of_branch = self.repository.common.join(format!("refs/heads/{}.lock", self.branch));
        for lock in ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"]
            .map(|name| self.note(name))
            .iter()
            .chain([&of_branch])
        {
            let _ = fs::remove_file(lock);
        }
    }

    pub fn is_prepared(&self) -> bool {
        self.note(PREPARED).exists()
    }

    pub fn note_prepared(&self) -> Result<()> {
        self.write_note(PREPARED, &[])
    }

    fn note(&self, name: &str) -> PathBuf {
        self.repository.dir.join(name)
    }

    fn write_note(&self, name: &str, content: &[u8]) -> Result<()> {
        let note = self.note(name);
        fs::write(&note, content).map_err(|error| Error::io(format_args!("write {}", note.display()), &error))
    }

    /// Those that its commits change, and those that are uncommitted. A merge that has stopped adds only its conflicts.
    pub fn changed_files(&self) -> Result<Vec<WorkPath>> {
        let is_merging = self.repository.unfinished_operation(Inspection::unhurried())?.is_some();
        let mut files = self.uncommitted()?;
        files.retain(|_, entry| !is_merging || entry.has_conflict);
        let committed =
            self.objects().diff(Some(&self.base()?), &self.head()?)?.into_iter().map(|change| change.path);
        Ok(Vec::from_iter(BTreeSet::from_iter(committed.chain(files.into_keys()))))
    }

    /// The tests that were there before, and that its commits change or delete.
    pub fn changed_tests(&self, command: Option<&str>) -> Result<Vec<String>> {
        let changes = self.objects().diff(Some(&self.base()?), &self.head()?)?;
        let existing =
            changes.iter().filter(|change| change.before.is_some()).map(|change| change.path.to_string());
        Ok(existing.filter(|path| is_test_file(path, command)).collect())
    }

    /// A folder that is ignored whole is one entry.
    pub fn ignored_files(&self) -> Result<Vec<String>> {
        let listed =
            self.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        let is_guard = |path: &str| path.split('/').next() == Some(MOUNT_POINT);
        Ok(listed.split_terminator('\0').filter(|path| !is_guard(path)).map(str::to_owned).collect())
    }

    /// A submodule's commits are in git's folder for this worktree, and would go with it.
    pub fn has_submodule_commits(&self) -> Result<bool> {
        if !self.note("modules").exists() {
            return Ok(false);
        }
        let unpushed = "git rev-list -1 HEAD --branches --not --remotes --tags";
        Ok(!self.git(&["submodule", "foreach", "--quiet", "--recursive", unpushed])?.is_empty())
    }

    /// Whether someone has asked git to keep it.
    pub fn is_locked(&self) -> bool {
        self.note("locked").exists()
    }
}
