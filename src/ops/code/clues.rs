//! What the log shows of where and when a task's code was made.

use crate::model::code::{CodeClues, Depth, HeadMark, NeighbourTask, Stint, TaskCommit};
use crate::model::graph::TaskSource;
use crate::model::history::change::{Commit, Scope, Seq, breadcrumb};
use crate::model::history::timeline::StandingChanges;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::STATE;
use crate::model::task::state::{State, Status};
use crate::model::{Result, TaskId};
use crate::ops::claim;
use crate::store::Reader;

const MAX_NEIGHBOURS: usize = 40;

/// A task's state, and the change that gave it that.
pub struct LoggedState {
    pub state: State,
    pub change: Commit,
}

/// The oldest first, without those that were undone.
pub fn states_of(reader: &Reader, id: TaskId) -> Result<Vec<LoggedState>> {
    let mut states = StandingChanges::default();
    for logged in reader.logged_edits(&Scope::Task(id).address(STATE))? {
        let Some(json) = logged.edit.bytes() else { continue };
        let new = LoggedState { state: State::decode(json), change: reader.commit_of(logged.seq)? };
        let is_undo = new.change.verb == Commit::UNDO_VERB;
        if states.list.last().is_none_or(|last: &LoggedState| last.state != new.state) {
            states.add(new, is_undo, |one, other| one.state == other.state);
        }
    }
    Ok(states.list)
}

/// Whether there is anything to ask git.
pub fn shows_work(clues: &CodeClues) -> bool {
    !clues.commits.is_empty()
        || !clues.branches.is_empty()
        || clues.stints.iter().any(|stint| stint.start.revision.is_some())
}

pub fn of(reader: &Reader, task: &TaskIndexRow, depth: Depth) -> Result<CodeClues> {
    let mut clues = without_stints(reader, task, depth)?;
    // Its commits were stored as it closed. An older release stored none.
    if !clues.is_closed || clues.commits.is_empty() {
        add_stints(reader, task, &mut clues)?;
    }
    Ok(clues)
}

pub fn without_stints(reader: &Reader, task: &TaskIndexRow, depth: Depth) -> Result<CodeClues> {
    let timeline = reader.timelines(&[task.id])?.remove(&task.id).unwrap_or_default();
    let proof = reader.proof(task)?.unwrap_or_default();
    let left = proof.left_behind;
    let last_revision = left.as_ref().and_then(|left| left.tip.clone());
    let mut branches = Vec::from_iter(left.as_ref().and_then(|left| left.branch.clone()));
    branches.extend(branches_of(reader, task)?);
    branches.dedup();
    Ok(CodeClues {
        task: task.id,
        top: reader.caller.top.clone(),
        created: timeline.times(task.state.status).created.unwrap_or_default(),
        is_closed: !task.is_outstanding(),
        commits: TaskCommit::all_in(&reader.record(task.id)?),
        branches,
        target: reader.run_record(task.id)?.map(|record| record.target),
        reviewed_revision: last_revision.clone().filter(|_| proof.approved_by.is_some()),
        last_revision,
        depth,
        ..CodeClues::default()
    })
}

pub fn add_stints(reader: &Reader, task: &TaskIndexRow, clues: &mut CodeClues) -> Result<()> {
    let states = states_of(reader, task.id)?;
    clues.stints = stints_in(reader, task, &states)?;
    clues.tree = match (reader.request(task)?, claim::of(reader, task)?) {
        (_, Some(claim)) => Some(claim.tree().to_owned()).filter(|_| claim.is_on_this_machine),
        (Some(request), None) if reader.is_this_machine(&request.by.origin, &request.by.host)? => {
            Some(request.by.tree)
        }
        _ => clues.stints.last().map(|stint| stint.tree.clone()),
    };
    if let Some(first) = states.iter().find(|logged| is_at_work(logged)).filter(|_| shows_work(clues)) {
        clues.neighbours = neighbours(reader, clues, first.change.seq)?;
    }
    Ok(())
}

/// What its workers had checked out, the latest first. A reviewer or a lead may have had anything.
pub fn branches_of(reader: &Reader, task: &TaskIndexRow) -> Result<Vec<String>> {
    let mut changes = Vec::new();
    let mut tree_of_work = None;
    for logged in states_of(reader, task.id)? {
        let change = &logged.change;
        let is_by_worker = match &logged.state.holder {
            Some(holder) => {
                holder.tree == change.tree && change.verb != "assigned" && change.verb != "answered"
            }
            None => is_at_work(&logged) && change.verb != "answered",
        };
        let is_own_closing =
            logged.state.status.is_closed() && tree_of_work.take().as_ref() == Some(&change.tree);
        tree_of_work = (logged.state.status == Status::InProgress).then(|| tree_of(&logged).to_owned());
        if is_by_worker || is_own_closing || change.verb == "asked" {
            changes.push(logged.change);
        }
    }
    let breadcrumbs = reader.logged_edits(&breadcrumb(task.id))?;
    if let Some(last) = breadcrumbs.iter().rfind(|logged| logged.edit.bytes().is_some()) {
        changes.push(reader.commit_of(last.seq)?);
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.id));
    let mut branches = Vec::from_iter(changes.into_iter().filter_map(|change| change.branch));
    branches.dedup();
    Ok(branches)
}

fn is_at_work(logged: &LoggedState) -> bool {
    let is_begun = logged.state.status == Status::InProgress
        || logged.state.holder.is_some()
        || logged.change.verb == "asked";
    is_begun && logged.change.verb != Commit::IMPORT_VERB
}

fn tree_of(logged: &LoggedState) -> &str {
    logged.state.holder.as_ref().map_or(&logged.change.tree, |holder| &holder.tree)
}

fn stints_in(reader: &Reader, task: &TaskIndexRow, states: &[LoggedState]) -> Result<Vec<Stint>> {
    // A parent is in progress whenever a child is.
    if !task.state.was_claimed && !reader.children(task.id)?.is_empty() {
        return Ok(Vec::new());
    }
    let mut stints: Vec<Stint> = Vec::new();
    for logged in states {
        let change = &logged.change;
        let mark_in = |tree: &str| HeadMark {
            at: change.at,
            revision: change.revision.clone().filter(|_| change.tree == tree),
        };
        let mut tree = tree_of(logged).to_owned();
        if let Some(last) = stints.last_mut().filter(|last| last.end.is_none()) {
            last.end = Some(mark_in(&last.tree));
            // With no holder, an answer from elsewhere leaves the work where it was.
            if logged.state.holder.is_none() && change.verb == "answered" {
                tree.clone_from(&last.tree);
            }
        }
        let is_on_this_machine = match &logged.state.holder {
            Some(holder) => reader.is_this_machine(&holder.origin, &holder.host)?,
            None => reader.is_this_machine(&change.origin, &change.host)?,
        };
        if is_at_work(logged) && is_on_this_machine {
            let earlier_branch =
                stints.last().filter(|last| last.tree == tree).and_then(|last| last.branch.clone());
            stints.push(Stint {
                branch: change.branch.clone().filter(|_| change.tree == tree).or(earlier_branch),
                start: mark_in(&tree),
                end: None,
                is_active: logged.state.status == Status::InProgress,
                tree,
            });
        }
    }
    Ok(stints)
}

fn neighbours(reader: &Reader, clues: &CodeClues, since: Seq) -> Result<Vec<NeighbourTask>> {
    let mut trees =
        Vec::from_iter(clues.stints.iter().map(|stint| stint.tree.clone()).chain(clues.tree.clone()));
    trees.sort();
    trees.dedup();
    let mut ids = Vec::new();
    for watched in reader.watched_tasks()? {
        let may_be_there = match &watched.state.holder {
            Some(holder) => trees.contains(&holder.tree),
            None => watched.state.status == Status::InProgress,
        };
        if may_be_there {
            ids.push(watched.id);
        }
    }
    for tree in &trees {
        ids.extend(reader.tasks_changed_in(tree, since, 4 * MAX_NEIGHBOURS)?);
    }
    let mut found: Vec<NeighbourTask> = Vec::new();
    for id in ids.into_iter().filter(|id| *id != clues.task) {
        let is_wanted = found.len() < MAX_NEIGHBOURS && found.iter().all(|known| known.task != id);
        let Some(task) = (if is_wanted { reader.task(id)? } else { None }) else { continue };
        let stints = stints_in(reader, &task, &states_of(reader, id)?)?;
        found.push(NeighbourTask { task: id, stints, commits: TaskCommit::all_in(&reader.record(id)?) });
    }
    Ok(found)
}
