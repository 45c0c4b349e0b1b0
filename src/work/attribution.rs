//! Telling a piece of work from what others did beside it. git cannot, but a snapshot knows whose call it follows.
//!
//! A file or a commit is set aside only on evidence. Without any, it stays in git's report.

use std::collections::BTreeSet;
use std::path::Path;

use super::WorkSite;
use crate::git::{self, Baseline, Changes, WorkPlace};
use crate::local::snapshots::{CallMaker, SeenVersion};
use crate::model::Result;
use crate::model::work::WorkPath;
use crate::platform::files::{path_from_bytes, stamp_of};

/// What was made during the calls of one session, for other work.
#[derive(Clone)]
pub struct OthersWork {
    pub by: CallMaker,
    pub commits: usize,
    pub files: Vec<WorkPath>,
}

/// What the snapshots show of who has changed what.
#[derive(Clone, Default)]
pub struct Attribution {
    /// It is taken out of git's report.
    pub others: Vec<OthersWork>,
    /// Uncommitted files that changed only between the calls of the work's sessions.
    pub strays: Vec<WorkPath>,
    pub elsewhere: Vec<WorkElsewhere>,
}

/// Uncommitted files that the work's own calls have changed in another work tree.
#[derive(Clone)]
pub struct WorkElsewhere {
    pub tree: String,
    pub files: Vec<WorkPath>,
}

pub(super) fn find(site: &WorkSite, baseline: &Baseline, changes: &mut Changes) -> Result<Attribution> {
    let there = match &changes.place {
        WorkPlace::Worktree { top, .. } => site.at(&top.to_string_lossy()),
        WorkPlace::Here | WorkPlace::Vanished | WorkPlace::OutOfReach => Some(site.clone()),
    };
    let mut found = Attribution::default();
    let Some(there) = there else { return Ok(found) };
    set_commits_aside(&there, baseline, changes, &mut found.others)?;
    if changes.has_work() || !changes.uncommitted_before.is_empty() {
        let versions = SeenVersions::since(&there, baseline)?;
        versions.set_files_aside(changes, &mut found.others);
        found.strays = changes
            .uncommitted
            .iter()
            .map(|line| path_in(line))
            .filter(|path| versions.is_stray(path))
            .collect();
    }
    found.elsewhere = work_elsewhere(site, baseline, &there.tree())?;
    Ok(found)
}

fn is_anothers(maker: &CallMaker, baseline: &Baseline) -> bool {
    let is_of_the_work = baseline.sessions.contains(&maker.session);
    match baseline.task {
        Some(task) if !maker.tasks.is_empty() => !maker.tasks.contains(&task),
        _ => !is_of_the_work,
    }
}

fn work_of<'o>(others: &'o mut Vec<OthersWork>, maker: &CallMaker) -> &'o mut OthersWork {
    let place = others.iter().position(|other| other.by == *maker).unwrap_or(others.len());
    if place == others.len() {
        others.push(OthersWork { by: maker.clone(), commits: 0, files: Vec::new() });
    }
    &mut others[place]
}

/// A commit is the doing of the call after which it was first checked out anywhere.
fn set_commits_aside(
    site: &WorkSite,
    baseline: &Baseline,
    changes: &mut Changes,
    others: &mut Vec<OthersWork>,
) -> Result<()> {
    let commits = &changes.commits;
    if commits.is_empty() {
        return Ok(());
    }
    let place_of = |id: &str| commits.iter().position(|line| git::is_line_of(line, id));
    let moves = site.snapshots.head_moves()?;
    let mut first_moves = vec![None; commits.len()];
    for moved in &moves {
        let Some(newest) = place_of(&moved.to) else { continue };
        // One call may have made several.
        let end = match &moved.from {
            from if *from == baseline.revision => commits.len(),
            from => from.as_deref().and_then(place_of).unwrap_or(0).max(newest + 1),
        };
        for first in &mut first_moves[newest..end] {
            first.get_or_insert(moved);
        }
    }
    let mut own = Vec::new();
    for (line, first) in commits.iter().zip(first_moves) {
        match first.and_then(|moved| moved.by.as_ref()).filter(|maker| is_anothers(maker, baseline)) {
            Some(maker) => work_of(others, maker).commits += 1,
            None => own.push(line.clone()),
        }
    }
    if own.len() < commits.len() {
        changes.committed = git::files_in(&site.repository, site.git, &own)?;
        changes.commits = own;
    }
    Ok(())
}

fn work_elsewhere(site: &WorkSite, baseline: &Baseline, works_tree: &str) -> Result<Vec<WorkElsewhere>> {
    let mut trees = BTreeSet::new();
    for session in &baseline.sessions {
        trees.extend(site.snapshots.trees_changed_by(session, baseline.began)?);
    }
    let mut found = Vec::new();
    for tree in trees.into_iter().filter(|tree| tree != works_tree && *tree != site.tree()) {
        let Some(there) = site.at(&tree) else { continue };
        let is_own = |version: &SeenVersion| {
            let maker = version.by.as_ref().filter(|maker| baseline.sessions.contains(&maker.session));
            version.is_latest && maker.is_some_and(|maker| !is_anothers(maker, baseline))
        };
        let versions = SeenVersions::since(&there, baseline)?.versions;
        let files = Vec::from_iter(versions.into_iter().filter(is_own).map(|version| version.path));
        if !files.is_empty() {
            found.push(WorkElsewhere { tree, files });
        }
    }
    Ok(found)
}

/// Of a line such as `M app.py` or `?? keys/`.
fn path_in(line: &str) -> WorkPath {
    WorkPath::from(line.split_once(' ').map_or("", |(_, path)| path).trim_end_matches('/'))
}

/// Each version that one work tree has got since the work began.
struct SeenVersions<'v> {
    top: &'v Path,
    baseline: &'v Baseline,
    versions: Vec<SeenVersion>,
}

impl<'v> SeenVersions<'v> {
    fn since(site: &'v WorkSite, baseline: &'v Baseline) -> Result<Self> {
        let versions = site.snapshots.changes_in(&site.tree(), baseline.began)?;
        Ok(Self { top: &site.repository.top, baseline, versions })
    }

    /// The last version at or below this path, if `is_wanted` holds for all of them and the disk has no later one.
    fn last_if_all(&self, path: &WorkPath, is_wanted: impl Fn(&SeenVersion) -> bool) -> Option<&SeenVersion> {
        let mut of_path = self.versions.iter().filter(|version| version.path.is_within(path));
        let last = of_path.clone().next_back()?;
        of_path.all(|version| is_wanted(version) && is_as_seen(self.top, version)).then_some(last)
    }

    fn other_maker_of(&self, path: &WorkPath) -> Option<&CallMaker> {
        let is_others = |version: &SeenVersion| {
            version.by.as_ref().is_some_and(|maker| is_anothers(maker, self.baseline))
        };
        self.last_if_all(path, is_others)?.by.as_ref()
    }

    fn is_stray(&self, path: &WorkPath) -> bool {
        let is_found = |version: &SeenVersion| {
            version.found_by.as_ref().is_some_and(|session| self.baseline.sessions.contains(session))
        };
        self.last_if_all(path, is_found).is_some()
    }

    fn set_files_aside(&self, changes: &mut Changes, others: &mut Vec<OthersWork>) {
        // A person may have committed what another agent wrote.
        let makers: Option<Vec<&CallMaker>> =
            changes.committed.iter().map(|line| self.other_maker_of(&path_in(line))).collect();
        let mut lists = vec![&mut changes.uncommitted, &mut changes.uncommitted_before];
        if let Some(maker) = makers.and_then(|makers| makers.last().copied()) {
            work_of(others, maker).commits += std::mem::take(&mut changes.commits).len();
            lists.push(&mut changes.committed);
        }
        for lines in lists {
            lines.retain(|line| {
                let path = path_in(line);
                let maker = self.other_maker_of(&path);
                maker.map(|maker| work_of(others, maker).files.push(path)).is_none()
            });
        }
    }
}

/// A file that has changed since the last snapshot may have been changed by anyone.
fn is_as_seen(top: &Path, version: &SeenVersion) -> bool {
    let on_disk = || top.join(path_from_bytes(&version.path.0)).symlink_metadata().ok();
    !version.is_latest || on_disk().map(|file| stamp_of(&file)) == version.stat
}
