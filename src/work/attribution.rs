//! Telling a piece of work from what others did beside it. git cannot, but a snapshot knows whose call it follows.
//!
//! A file or a commit is set aside only on evidence. Without any, it stays in git's report.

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

/// Takes it out of `changes`.
pub(super) fn set_aside(
    site: &WorkSite,
    baseline: &Baseline,
    changes: &mut Changes,
) -> Result<Vec<OthersWork>> {
    let there = match &changes.place {
        WorkPlace::Worktree { top, .. } => site.at(&top.to_string_lossy()),
        WorkPlace::Here | WorkPlace::Vanished | WorkPlace::OutOfReach => Some(site.clone()),
    };
    let mut others = Vec::new();
    if let Some(there) = there {
        set_commits_aside(&there, baseline, changes, &mut others)?;
        set_files_aside(&there, baseline, changes, &mut others)?;
    }
    Ok(others)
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

fn set_files_aside(
    site: &WorkSite,
    baseline: &Baseline,
    changes: &mut Changes,
    others: &mut Vec<OthersWork>,
) -> Result<()> {
    if changes.uncommitted.is_empty() && changes.uncommitted_before.is_empty() {
        return Ok(());
    }
    let versions = site.snapshots.changes_in(&site.tree(), baseline.began)?;
    let is_others =
        |version: &SeenVersion| version.by.as_ref().is_some_and(|maker| is_anothers(maker, baseline));
    if !versions.iter().any(is_others) {
        return Ok(());
    }
    let mut is_set_aside = |line: &String| {
        let path = WorkPath::from(line.split_once(' ').map_or("", |(_, path)| path).trim_end_matches('/'));
        let of_path = Vec::from_iter(versions.iter().filter(|version| version.path.is_within(&path)));
        let is_only_theirs =
            |version: &&SeenVersion| is_others(version) && is_as_seen(&site.repository.top, version);
        let maker = of_path.last().and_then(|version| version.by.as_ref());
        let Some(maker) = maker.filter(|_| of_path.iter().all(is_only_theirs)) else { return false };
        work_of(others, maker).files.push(path);
        true
    };
    changes.uncommitted.retain(|line| !is_set_aside(line));
    changes.uncommitted_before.retain(|line| !is_set_aside(line));
    Ok(())
}

/// A file that has changed since the last snapshot may have been changed by anyone.
fn is_as_seen(top: &Path, version: &SeenVersion) -> bool {
    let on_disk = || top.join(path_from_bytes(&version.path.0)).symlink_metadata().ok();
    !version.is_latest || on_disk().map(|file| stamp_of(&file)) == version.stat
}
