//! Which work trees have a task's work.

use super::WorkSite;
use super::difference::{SavedWork, WorkOrigin};
use super::handoff::Handoff;
use super::survey::Survey;
use crate::model::time::Time;
use crate::model::work::{Snapshot, SnapshotMoment};
use crate::model::{Error, Kind, Result, TaskId, text};

/// What the store knows of where a task's work is.
pub struct TaskClues {
    pub task: TaskId,
    /// Its work trees on this machine, each with the time of a breadcrumb or a claim there.
    pub trees: Vec<(String, Time)>,
    pub breadcrumb: Option<Time>,
    /// The machine of its last record, if that is not this one.
    pub other_machine: Option<String>,
}

/// A work tree in which a task was worked on.
pub struct TaskTree {
    pub tree: String,
    last: Option<Snapshot>,
    /// When a call for the task last changed something there.
    pub changed: Option<Time>,
    seen: Time,
}

/// The one with the latest work comes first. Merely claiming a task somewhere does not move its work there.
pub fn trees_of(site: &WorkSite, clues: &TaskClues) -> Result<Vec<TaskTree>> {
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

pub fn only_elsewhere(site: &WorkSite, task: TaskId, machine: &str) -> Result<Error> {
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

/// The work tree as it is now, unless it is gone or has moved on to other tasks.
pub fn last_work_in(site: &WorkSite, found: &TaskTree, task: TaskId) -> Result<SavedWork> {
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
