//! Which saved work a request means.

use std::collections::BTreeSet;

use crate::model::error::optional;
use crate::model::time::Time;
use crate::model::work::{FileVersion, Loss, Snapshot, SnapshotId, SnapshotMoment, WorkPath, survival};
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::work::WorkSite;
use crate::work::difference::{SavedWork, WithCommits, WorkDifference, WorkOrigin};
use crate::work::handoff::Handoff;
use crate::work::lineage::ancestry;
use crate::work::survey::Survey;

/// What the store knows of where a task's work is.
pub struct TaskClues {
    pub task: TaskId,
    /// Its work trees on this machine, each with the time of a breadcrumb or a claim there.
    pub trees: Vec<(String, Time)>,
    pub breadcrumb: Option<Time>,
    /// The machine of its last record, if that is not this one.
    pub other_machine: Option<String>,
}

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

/// A work tree in which a task was worked on.
struct TaskTree {
    tree: String,
    last: Option<Snapshot>,
    /// When a call for the task last changed something there.
    changed: Option<Time>,
    seen: Time,
}

/// The one with the latest work comes first. Merely claiming a task somewhere does not move its work there.
fn trees_of(site: &WorkSite, clues: &TaskClues) -> Result<Vec<TaskTree>> {
    let mut trees: Vec<TaskTree> = Vec::new();
    for snapshot in site.snapshots.list(Some(clues.task), usize::MAX)? {
        let changed = (snapshot.moment == SnapshotMoment::AfterCall).then_some(snapshot.at);
        match trees.iter_mut().find(|known| known.tree == snapshot.tree) {
            Some(known) => known.changed = known.changed.or(changed),
            None => trees.push(TaskTree {
                tree: snapshot.tree.clone(),
                changed,
                seen: snapshot.at,
                last: Some(snapshot),
            }),
        }
    }
    // An agent with no hooks leaves no snapshot, and one that is killed in the call that claims leaves none with the task.
    for (tree, at) in &clues.trees {
        if trees.iter().any(|known| known.tree == *tree) {
            continue;
        }
        let is_unowned = |last: &Snapshot| {
            last.tree == *tree && last.tasks.is_empty() && last.moment != SnapshotMoment::AfterRemoval
        };
        let last = site.snapshots.list(None, usize::MAX)?.into_iter().find(is_unowned);
        if last.is_some() || site.at(tree).is_some() {
            let changed = clues.breadcrumb.filter(|breadcrumb| breadcrumb == at);
            trees.push(TaskTree { tree: tree.clone(), last, changed, seen: *at });
        }
    }
    trees.sort_by_key(|tree| std::cmp::Reverse((tree.changed, tree.seen)));
    Ok(trees)
}

/// The work tree that has a task's latest work. It may be gone.
pub fn tree_of_task(site: &WorkSite, clues: &TaskClues) -> Result<Option<String>> {
    Ok(trees_of(site, clues)?.into_iter().next().map(|found| found.tree))
}

/// The work tree whose files a hand-off of the task should have: this one, unless that lacks some of its work.
pub fn site_to_hand_off<'s>(site: &WorkSite<'s>, clues: &TaskClues) -> Result<WorkSite<'s>> {
    let task = clues.task;
    let Some(latest) = trees_of(site, clues)?.into_iter().next() else {
        let has_recovered = match Handoff::latest(site, task)? {
            Some(handoff) => Survey::new(site).never_taken_up(&handoff)?.is_empty(),
            None => false,
        };
        return match clues.other_machine.as_ref().filter(|_| !has_recovered) {
            Some(machine) => Err(only_elsewhere(site, task, machine)?),
            None => Ok(site.clone()),
        };
    };
    let saved = last_work_in(site, &latest, task)?;
    if matches!(&saved.origin, WorkOrigin::Worktree(tree) if *tree == site.tree()) {
        return Ok(site.clone());
    }
    if Survey::new(site).missing_here(&saved)?.is_empty() {
        return Ok(site.clone());
    }
    site.at(&latest.tree).filter(|_| matches!(saved.origin, WorkOrigin::Worktree(_))).ok_or_else(|| {
        Kind::NotFound.because(
            format!("nothing was sent, because the work tree of task {task} is gone, or has moved on to other work"),
            format!("check out its branch, or run `crumbfs recover {task}` in a new work tree, and hand it off from there"),
        )
    })
}

fn only_elsewhere(site: &WorkSite, task: TaskId, machine: &str) -> Result<Error> {
    let fix = match Handoff::latest(site, task)? {
        Some(_) => format!("run `crumbfs recover {task}` first"),
        None => format!("run `crumbfs handoff {task}` there, and `crumbfs pull` here"),
    };
    let machine = text::as_name(machine);
    Ok(Kind::NotFound.because(
        format!("task {task} was worked on in another clone, on {machine}, and its code is not here"),
        fix,
    ))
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

/// The work tree as it is now, unless it is gone or has moved on to other tasks.
fn last_work_in(site: &WorkSite, found: &TaskTree, task: TaskId) -> Result<SavedWork> {
    let latest = site.snapshots.last_of(&found.tree)?;
    let has_moved_on = latest.is_some_and(|latest| !latest.tasks.is_empty() && !latest.tasks.contains(&task));
    let mut later = site.snapshots.list(None, usize::MAX)?.into_iter();
    let was_removed = later.any(|mark| {
        mark.moment == SnapshotMoment::AfterRemoval && mark.tree == found.tree && mark.at >= found.seen
    });
    match (site.at(&found.tree), &found.last) {
        (Some(_), Some(last)) if has_moved_on || was_removed => SavedWork::of_snapshot(site, last.clone()),
        (Some(there), _) => SavedWork::of_worktree(&there),
        (None, last) => SavedWork::of_snapshot(site, last.clone().unwrap_or_default()),
    }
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
