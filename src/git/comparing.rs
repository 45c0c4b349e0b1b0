//! Comparing a task's work with a target, without changing the repository or running any program of its settings.

use std::path::Path;
use std::time::Duration;

use super::inspection::{Inspection, Unanswered, unless_failed};
use super::objects::Objects;
use super::repository::{Repository, hash};
use super::work::since_option;
use crate::model::code::TaskCommit;
use crate::model::time::Time;
use crate::model::work::WorkPath;

/// With no context, so that a change nearby keeps the patch id.
const BARE_PATCH: [&str; 6] = ["diff-tree", "-r", "-p", "-U0", "--full-index", "--no-renames"];

/// What merging one commit into another would give.
pub struct TrialMerge {
    tree: String,
    pub conflicts: Vec<String>,
}

impl Objects {
    /// Whether `target` has the changes of `tip`, however they got there: by a merge, a rebase or a squash. `stored`
    /// is the last commit of that work, and is all that is left once git has pruned it.
    pub fn has_changes(
        &self,
        target: &str,
        tip: &str,
        stored: Option<&TaskCommit>,
    ) -> Result<bool, Unanswered> {
        if unless_failed(self.ask(&["merge-base", "--is-ancestor", tip, target], Vec::new()))?.is_some() {
            return Ok(true);
        }
        let Some(base) = self.merge_base(tip, &[target])? else {
            return stored.map_or(Ok(false), |stored| self.has_trace_of(target, stored));
        };
        // The target may have changed those lines again since, so the commit that brought them is sought too. A patch id
        // overlooks places and spaces, so it only shows where to look.
        let mut patches = Vec::from_iter(self.patch_id(&base, tip)?);
        patches.extend(unless_failed(self.patch_id(&format!("{tip}^"), tip))?.flatten());
        let mut candidates = vec![target.to_owned()];
        candidates.extend(self.commits_with(&[&format!("{base}..{target}")], &patches)?);
        let changed = self.changed_paths(&base, tip)?;
        for candidate in candidates {
            let has_same_files = self.changed_paths(&candidate, tip)?.is_disjoint(&changed);
            if has_same_files || self.is_unchanged_by(&candidate, tip)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_unchanged_by(&self, commit: &str, tip: &str) -> Result<bool, Unanswered> {
        let Some(merged) = self.try_merge(commit, tip)? else { return Ok(false) };
        let tree = self.ask_text(&["rev-parse", &format!("{commit}^{{tree}}")], Vec::new())?;
        Ok(merged.conflicts.is_empty() && merged.tree == tree.trim())
    }

    fn has_trace_of(&self, target: &str, stored: &TaskCommit) -> Result<bool, Unanswered> {
        let range = [&since_option(Time(stored.authored.saturating_mul(1000))), target];
        if self.task_commits(&range)?.iter().any(|commit| commit.is_twin_of(stored)) {
            return Ok(true);
        }
        Ok(!self.commits_with(&range, stored.patch.as_slice())?.is_empty())
    }

    /// Of all that differs between two commits. `None` if nothing does.
    pub fn patch_id(&self, base: &str, tip: &str) -> Result<Option<String>, Unanswered> {
        let patch = self.ask(&[&BARE_PATCH[..], &[base, tip, "--"]].concat(), Vec::new())?;
        Ok(self.patch_ids(patch)?.pop().map(|(id, _)| id))
    }

    /// Those of a range's first few hundred that have one of these patch ids.
    fn commits_with(&self, range: &[&str], wanted: &[String]) -> Result<Vec<String>, Unanswered> {
        const MAX_COMMITS: usize = 300;
        let listed =
            self.ask_text(&[&["rev-list", "--no-merges", "--reverse"], range, &["--"]].concat(), Vec::new())?;
        let ids: String = listed.split_inclusive('\n').take(MAX_COMMITS).collect();
        if ids.is_empty() || wanted.is_empty() {
            return Ok(Vec::new());
        }
        let patches = self.ask(&[&BARE_PATCH[..], &["--stdin"]].concat(), ids.into_bytes())?;
        let found = self.patch_ids(patches)?.into_iter().filter(|(patch, _)| wanted.contains(patch));
        Ok(found.map(|(_, commit)| commit).collect())
    }

    /// Each with its commit.
    fn patch_ids(&self, patches: Vec<u8>) -> Result<Vec<(String, String)>, Unanswered> {
        let listed = self.ask_text(&["patch-id", "--stable"], patches)?;
        let pairs = listed.lines().filter_map(|line| line.split_once(' '));
        Ok(pairs.map(|(patch, commit)| (patch.to_owned(), commit.to_owned())).collect())
    }

    /// `None` if git is too old for it, or if the result depends on a merge driver.
    pub fn try_merge(&self, target: &str, tip: &str) -> Result<Option<TrialMerge>, Unanswered> {
        let drivers = ["config", "--name-only", "--get-regexp", r"^merge\..*\.driver$"];
        let drivers = unless_failed(self.ask_text(&drivers, Vec::new()))?.unwrap_or_default();
        if drivers.contains(['=', char::REPLACEMENT_CHARACTER]) {
            return Ok(None);
        }
        let mut arguments = vec!["-c".to_owned(), "merge.renormalize=false".to_owned()];
        for driver in drivers.lines() {
            arguments.extend(["-c".to_owned(), format!("{driver}=false")]);
        }
        arguments.extend(["merge-tree", "--stdin", "--name-only", "--no-messages"].map(str::to_owned));
        let answer = self.writing_elsewhere()?.ask(&arguments, format!("{target} {tip}\n").into_bytes());
        let answer = String::from_utf8_lossy(&unless_failed(answer)?.unwrap_or_default()).into_owned();
        // Its status comes first.
        let mut fields = answer.split('\0').skip(1);
        let Some(tree) = fields.next().and_then(hash) else { return Ok(None) };
        let conflicts = Vec::from_iter(fields.take_while(|name| !name.is_empty()).map(str::to_owned));
        let is_certain = conflicts.is_empty() || drivers.is_empty();
        Ok(is_certain.then_some(TrialMerge { tree, conflicts }))
    }

    /// `commits` is a pair to compare, or one commit. `format` is `-p` or `--name-status`.
    pub fn difference(&self, format: &str, commits: &[&str]) -> Result<String, Unanswered> {
        let usual = [
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "--root",
            "--no-commit-id",
            "--find-renames",
            format,
        ];
        self.ask_text(&[&usual, commits, &["--"]].concat(), Vec::new())
    }
}

/// Whether a work tree has the changes of a commit. `None` if git cannot say in the time that a hook has.
pub fn is_checked_out(top: &Path, commit: &TaskCommit) -> Option<bool> {
    let repository = Repository::at(top)?;
    let head = repository.checkout().revision?;
    let objects = Objects::of(&repository, Inspection::lasting(Duration::from_millis(250)));
    objects.has_changes(&head, &commit.id, Some(commit)).ok()
}

/// How these tracked files differ from the work tree's commit.
pub fn uncommitted_difference(top: &Path, git: Inspection, files: &[WorkPath]) -> Result<String, Unanswered> {
    let paths =
        Vec::from_iter(files.iter().map(|file| format!(":(literal){}", String::from_utf8_lossy(&file.0))));
    let mut arguments =
        vec!["-c", "core.quotePath=false", "diff-index", "-p", "--ignore-submodules=dirty", "HEAD", "--"];
    arguments.extend(paths.iter().map(String::as_str));
    let printed = unless_failed(git.ask_without_filters(top, &arguments))?;
    Ok(String::from_utf8_lossy(&printed.unwrap_or_default()).into_owned())
}

pub enum LineOrigin {
    Commit(String),
    Uncommitted,
    /// There is no such file in git, or no such line.
    Unknown,
}

/// `file` is as seen from `folder`.
pub fn origin_of_line(
    folder: &Path,
    git: Inspection,
    file: &str,
    line: u32,
) -> Result<LineOrigin, Unanswered> {
    let range = format!("-L{line},{line}");
    // The file that lists the commits to pass over is often set for all projects, and missing in this one.
    let arguments =
        ["blame", "--porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", &range, "--", file];
    let printed = unless_failed(git.ask_without_filters(folder, &arguments))?.unwrap_or_default();
    Ok(match String::from_utf8_lossy(&printed).split(' ').next().and_then(hash) {
        Some(id) if id.bytes().all(|digit| digit == b'0') => LineOrigin::Uncommitted,
        Some(id) => LineOrigin::Commit(id),
        None => LineOrigin::Unknown,
    })
}
