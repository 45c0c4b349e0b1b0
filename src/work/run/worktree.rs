//! One task's worktree: what it has, and bringing the target into it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::git::{self, Inspection, Objects, Repository, StatusEntry, Uncommitted, Untracked};
use crate::model::run::test_files::is_test_file;
use crate::model::task::name::MOUNT_POINT;
use crate::model::work::{WorkPath, limits};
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
        if !self.is_clean()? || self.unkept_folder()?.is_some() {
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
        self.expect_submodules_to_move()?;
        let merged = self.git(&merge);
        self.bring_submodules_along()?;
        let Err(error) = merged else { return Ok(Vec::new()) };
        let conflicts = self.unmerged()?;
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
    pub fn marked_conflicts(&self) -> Result<Vec<WorkPath>> {
        let noted = fs::read(self.note(CONFLICTS)).unwrap_or_default();
        let mut files =
            BTreeSet::from_iter(noted.split(|byte| *byte == 0).map(|path| WorkPath(path.to_vec())));
        files.extend(self.unmerged()?);
        Ok(files.into_iter().filter(|path| self.has_markers(path)).collect())
    }

    /// The conflicts that git could not mark, such as a binary or a deleted file's, and that nobody has touched since.
    pub fn unmarked_conflicts(&self) -> Result<Vec<WorkPath>> {
        let Some(merged) = modified(&self.note(CONFLICTS)) else { return Ok(Vec::new()) };
        let is_untouched = |path: &WorkPath| modified(&self.path_of(path)).is_some_and(|time| time <= merged);
        Ok(self
            .unmerged()?
            .into_iter()
            .filter(|path| is_untouched(path) && !self.has_markers(path))
            .collect())
    }

    fn unmerged(&self) -> Result<Vec<WorkPath>> {
        Ok(self
            .uncommitted()?
            .into_iter()
            .filter(|(_, entry)| entry.has_conflict)
            .map(|(path, _)| path)
            .collect())
    }

    fn has_markers(&self, path: &WorkPath) -> bool {
        let content = fs::read(self.path_of(path)).unwrap_or_default();
        let mut lines = content.split(|byte| *byte == b'\n');
        lines.any(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
    }

    pub(super) fn path_of(&self, path: &WorkPath) -> PathBuf {
        self.repository.top.join(path_from_bytes(&path.0))
    }

    /// It differs once anyone has committed, or has written a file of the work.
    pub fn stamp(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        self.head()?.hash(&mut hasher);
        for path in self.changed_files()?.iter().chain(self.uncommitted()?.keys()) {
            (path, modified(&self.path_of(path))).hash(&mut hasher);
        }
        self.unkept_folder()?.hash(&mut hasher);
        Ok(hasher.finish())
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

    /// Whether the prepare command has run since the target was last merged in.
    pub fn is_prepared(&self) -> Result<bool> {
        Ok(fs::read_to_string(self.note(PREPARED)).ok() == Some(self.base()?))
    }

    pub fn was_ever_prepared(&self) -> bool {
        self.note(PREPARED).exists()
    }

    pub fn note_prepared(&self) -> Result<()> {
        self.write_note(PREPARED, self.base()?.as_bytes())
    }

    pub(super) fn note(&self, name: &str) -> PathBuf {
        self.repository.dir.join(name)
    }

    pub(super) fn write_note(&self, name: &str, content: &[u8]) -> Result<()> {
        let note = self.note(name);
        fs::write(&note, content).map_err(|error| Error::io(format_args!("write {}", note.display()), &error))
    }

    /// Those that its commits change, and those that are uncommitted. A merge that has stopped adds only its conflicts.
    pub fn changed_files(&self) -> Result<Vec<WorkPath>> {
        let is_merging = self.repository.unfinished_operation(Inspection::unhurried())?.is_some();
        let mut files = self.uncommitted()?;
        files.retain(|_, entry| !is_merging || entry.has_conflict);
        let mut changed = self.objects().changed_paths(&self.base()?, &self.head()?)?;
        changed.extend(files.into_keys());
        Ok(Vec::from_iter(changed))
    }

    /// The files that its commits add, and that are named like secrets.
    pub fn added_secrets(&self) -> Result<Vec<WorkPath>> {
        let changes = self.objects().diff(Some(&self.base()?), &self.head()?)?;
        let added = changes.into_iter().filter(|change| change.before.is_none()).map(|change| change.path);
        Ok(added.filter(limits::is_named_like_secret).collect())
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

    /// Whether someone has asked git to keep it.
    pub fn is_locked(&self) -> bool {
        self.note("locked").exists()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).ok()?.modified().ok()
}
