//! Which saved work a request means.

use std::collections::BTreeSet;

use crate::model::error::optional;
use crate::model::work::{FileVersion, Loss, Snapshot, SnapshotId, WorkPath, survival};
use crate::model::{Kind, Result, TaskId};
use crate::work::WorkSite;
use crate::work::difference::{SavedWork, WithCommits, WorkDifference};
use crate::work::handoff::Handoff;
use crate::work::lineage::ancestry;
use crate::work::survey::Survey;
use crate::work::task_trees::{TaskClues, TaskTree, last_work_in, only_elsewhere, trees_of};

/// Saved work, or some of it. Where parts have the same file, the first counts.
pub struct Part {
    pub saved: SavedWork,
    pub only: Option<BTreeSet<WorkPath>>,
    /// Files that it did not change, and that are wanted all the same.
    pub deleted_too: BTreeSet<WorkPath>,
}

impl Part {
    pub fn whole(saved: SavedWork) -> Self {
        Self { saved, only: None, deleted_too: BTreeSet::new() }
    }

    fn of_loss(site: &WorkSite, loss: Loss) -> Result<Self> {
        Ok(Self {
            saved: SavedWork::numbered(site, loss.snapshot)?,
            only: Some(loss.paths.into_iter().collect()),
            deleted_too: loss.deleted_too.into_iter().collect(),
        })
    }
}

pub fn parts_of_snapshot(site: &WorkSite, id: SnapshotId) -> Result<Vec<Part>> {
    let snapshot = site.snapshots.find(id)?;
    let mut losses = Survey::new(site).unrecorded_losses(&snapshot.tree)?;
    losses.extend(site.snapshots.losses()?);
    let deleted_too = losses.into_iter().filter(|loss| loss.snapshot == id).flat_map(|loss| loss.deleted_too);
    Ok(vec![Part {
        deleted_too: deleted_too.collect(),
        ..Part::whole(SavedWork::of_snapshot(site, snapshot)?)
    }])
}

/// What the task has lost here, and then its work from anywhere else.
pub fn parts_of_task(site: &WorkSite, clues: &TaskClues) -> Result<Vec<Part>> {
    let mut survey = Survey::new(site);
    let (here, others): (Vec<_>, Vec<_>) =
        trees_of(site, clues)?.into_iter().partition(|found| found.tree == site.tree());
    let last_change = others.first().and_then(|other| other.changed);
    let from_elsewhere = match Handoff::latest(site, clues.task)? {
        Some(handoff) if Some(handoff.at) > last_change => vec![Part::whole(SavedWork::of_handoff(handoff))],
        _ => parts_in_trees(&mut survey, site, &others, clues)?,
    };
    // What was lost here may have gone on from that work, so it comes first.
    let mut parts = lost_parts(&mut survey, site, &site.tree(), clues, from_elsewhere.is_empty())?;
    parts.extend(from_elsewhere);
    if !parts.is_empty() {
        return Ok(parts);
    }
    if let Some(machine) = &clues.other_machine {
        return Err(only_elsewhere(site, clues.task, machine)?);
    }
    match here.into_iter().next() {
        Some(_) => Ok(vec![Part::whole(SavedWork::of_worktree(site)?)]),
        None => Err(Kind::NotFound.because(
            format!("there is no snapshot of task {}", clues.task),
            "`crumbfs recover` lists the snapshots that there are",
        )),
    }
}

/// The latest work in these work trees, and any earlier work that this did not take up.
fn parts_in_trees(
    survey: &mut Survey,
    site: &WorkSite,
    latest_first: &[TaskTree],
    clues: &TaskClues,
) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut later: Vec<&TaskTree> = Vec::new();
    for found in latest_first {
        let last = last_work_in(site, found, clues.task)?;
        let is_wanted =
            later.is_empty() || is_since_breadcrumb(found, clues) && !was_taken_up(site, &last, &later)?;
        if is_wanted {
            let has_work = !WorkDifference::new(site, &last, WithCommits::NotCheckedOut)?.files.is_empty();
            parts.extend(lost_parts(survey, site, &found.tree, clues, !has_work)?);
            parts.push(Part::whole(last));
            later.push(found);
        }
    }
    Ok(parts)
}

/// Work from before a breadcrumb that was written somewhere else has been given up, or taken along.
fn is_since_breadcrumb(found: &TaskTree, clues: &TaskClues) -> bool {
    let has_breadcrumb =
        clues.trees.iter().any(|(tree, at)| *tree == found.tree && Some(*at) == clues.breadcrumb);
    found.changed.is_some() && (has_breadcrumb || found.changed >= clues.breadcrumb)
}

/// Whether a work tree that has later work began from this.
fn was_taken_up(site: &WorkSite, earlier: &SavedWork, later: &[&TaskTree]) -> Result<bool> {
    for found in later {
        if let Some(there) = site.at(&found.tree)
            && Survey::new(&there).has_taken_up(earlier)?
        {
            return Ok(true);
        }
        for (path, version) in &earlier.state().files {
            let ancestors = ancestry(site, path, &found.tree, SnapshotId::MAX)?;
            if ancestors.iter().any(|ancestor| Some(ancestor.file) == version.file) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The task's losses in one work tree since its breadcrumb, the latest first. An earlier one was left as it is on
/// purpose, so it counts only if there is nothing else to bring.
fn lost_parts(
    survey: &mut Survey,
    site: &WorkSite,
    tree: &str,
    clues: &TaskClues,
    has_nothing_else: bool,
) -> Result<Vec<Part>> {
    const MAX_LOSSES: usize = 50;
    let mut losses = survey
        .open_losses(MAX_LOSSES, |snapshot| snapshot.tree == tree && snapshot.tasks.contains(&clues.task))?;
    let recent = losses.iter().filter(|loss| Some(loss.at) >= clues.breadcrumb).count();
    losses.truncate(recent.max(usize::from(has_nothing_else)));
    let of_task = site.snapshots.list(Some(clues.task), usize::MAX)?;
    let Some(last_snapshot) = of_task.into_iter().find(|last| last.tree == tree) else {
        return Ok(Vec::new());
    };
    let mut parts = Vec::new();
    for mut loss in losses {
        drop_rewritten(site, &mut loss, &last_snapshot, clues.task)?;
        if !loss.paths.is_empty() {
            parts.push(Part::of_loss(site, loss)?);
        }
    }
    Ok(parts)
}

/// Leaves out each file that the task has written afresh, since that is its last work on it. `last` is its last
/// snapshot in that work tree.
fn drop_rewritten(site: &WorkSite, loss: &mut Loss, last: &Snapshot, task: TaskId) -> Result<()> {
    let Some(noticed) = optional(site.snapshots.find(loss.noticed))? else { return Ok(()) };
    let before = site.snapshots.state_of(&site.snapshots.find(loss.snapshot)?)?;
    let after = site.snapshots.state_of(&noticed)?;
    let latest = site.snapshots.state_of(last)?;
    let is_by_task = noticed.tasks.contains(&task);
    loss.paths.retain(|path| {
        let Some(now) = latest.files.get(path).and_then(|version| version.file) else { return true };
        let is_rewritten = match (before.files.get(path), after.files.get(path)) {
            // The call that lost it wrote this version.
            (Some(old), Some(new)) if new.file == Some(now) => is_by_task && is_taken_over(old, new),
            _ => last.id > noticed.id,
        };
        !is_rewritten
    });
    Ok(())
}

/// Whether a file's next author wrote it anew, and did not merely wipe it.
fn is_taken_over(old: &FileVersion, new: &FileVersion) -> bool {
    let is_wiped = old.file.zip(new.file).is_some_and(|(old, new)| survival::is_wiped(old.size, new.size));
    new.author.is_some() && new.author != old.author && !is_wiped
}
