//! Finding a task's code in git: its commits, where they are, and what is not committed.

pub mod diff;
mod made;
mod place;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::disk::Disk;
use crate::git::{Contents, Inspection, Objects, Repository, Uncommitted, Untracked};
use crate::local::snapshots::SnapshotFolder;
use crate::model::Result;
use crate::model::code::{Code, CodeClues, Depth};
use crate::model::time::Time;
use crate::model::work::WorkPath;

/// For one task, where nobody can interrupt it.
pub const TIME_LIMIT: Duration = Duration::from_secs(5);

pub struct Examiner<'e> {
    pub snapshots: Option<&'e SnapshotFolder>,
    /// crumbfs's own files, which a test's pass does not cover.
    pub own_files: &'e [PathBuf],
    pub git: Inspection,
}

impl Examiner<'_> {
    /// Outside git there is only what is stored.
    pub fn examine(&self, clues: &CodeClues) -> Result<Code> {
        let mut code = Code { commits: clues.commits.clone(), ..Code::default() };
        let Some(repository) = Repository::at(&clues.top) else { return Ok(code) };
        let objects = Objects::of(&repository, self.git);
        made::add_commits(&repository, self.git, clues, &mut code)?;
        let has_new_commits = code.commits != clues.commits;
        if clues.depth == Depth::Commits && (clues.is_closed || !has_new_commits) {
            return Ok(code);
        }
        place::add_tip(&repository, &objects, clues, &mut code)?;
        if clues.depth == Depth::Commits {
            return Ok(code);
        }
        code.found_on = place::found_on(&objects, &code)?;
        code.amended = place::amended(&objects, clues, &code)?;
        let tree = clues.tree.as_ref().and_then(|tree| repository.sibling(Path::new(tree)));
        if let Some(tree) = tree.as_ref().filter(|_| !clues.is_closed) {
            code.uncommitted = self.uncommitted(tree, clues)?;
        }
        if clues.depth == Depth::Review {
            code.changed = diff::changed_files(&objects, &code)?;
            code.conflicts = place::conflicts(&objects, &code)?;
            code.is_pass_current = tree.and_then(|tree| self.is_pass_current(&tree, clues, &code));
        }
        Ok(code)
    }

    /// A snapshot shows whose call changed a file. Failing that, it is the task's if no other was in progress there.
    fn uncommitted(&self, tree: &Repository, clues: &CodeClues) -> Result<Vec<WorkPath>> {
        let Some(began) = clues.stints.first().map(|stint| stint.start.at) else { return Ok(Vec::new()) };
        let mut files =
            Vec::from_iter(Uncommitted::of(&tree.top, self.git, Untracked::Each)?.files.into_keys());
        if files.is_empty() {
            return Ok(files);
        }
        let name = tree.top.to_string_lossy();
        let seen = self.snapshots.and_then(|folder| folder.read().ok()?.changes_in(&name, began).ok());
        let makers = seen.iter().flatten().filter_map(|version| Some((&version.path, version.by.as_ref()?)));
        let mut is_ours = HashMap::new();
        for (path, maker) in makers.filter(|(_, maker)| !maker.tasks.is_empty()) {
            *is_ours.entry(path).or_insert(false) |= maker.tasks.contains(&clues.task);
        }
        let others = clues.neighbours.iter().flat_map(|neighbour| &neighbour.stints);
        let others = Vec::from_iter(others.filter(|stint| stint.is_active && stint.tree == name));
        let is_in_its_time =
            |changed: Time| changed > began && !others.iter().any(|stint| stint.includes(changed));
        files.retain(|path| match is_ours.get(path) {
            Some(is_ours) => *is_ours,
            None => Disk(&tree.top).changed_by(path).is_some_and(is_in_its_time),
        });
        Ok(files)
    }

    /// `None` if it has no pass, or its work tree has moved on to another branch.
    fn is_pass_current(&self, tree: &Repository, clues: &CodeClues, code: &Code) -> Option<bool> {
        let passed = clues.passed_files.as_ref().filter(|_| tree.checkout().branch == code.branch)?;
        Some(Contents::read(&tree.top, self.own_files).ok()?.hash() == *passed)
    }
}
