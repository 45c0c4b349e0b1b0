//! Which tasks are under way, and in which order the reader should see them.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::record::start_of_work;
use crate::model::claim::Relation;
use crate::model::history::change::{Scope, Seq};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::ops::claim;
use crate::ops::task::context;
use crate::store::Reader;

/// How many blocked tasks have their history searched for a start.
const MAX_HISTORIES: usize = 40;

/// In the order of the page, whose end may be cut.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nearness {
    /// The reader's session holds it.
    Own,
    Here,
    /// Its holder is gone or limited, so the reader can take it over.
    Abandoned,
    Elsewhere,
}

/// A breadcrumb's save, or the start of the work.
#[derive(Clone, Copy)]
struct SignOfWork {
    seq: Seq,
    at: Time,
}

pub struct RankedTask {
    pub task: TaskIndexRow,
    pub nearness: Nearness,
    touched: Option<Time>,
}

/// This work tree's tasks come first, and of those the latest. `reclaimed` counts although it is back in the queue.
pub fn find(reader: &Reader, reclaimed: Option<TaskId>) -> Result<Vec<RankedTask>> {
    let mut begun = tasks_with_breadcrumbs(reader)?;
    begun.extend(reclaimed);

    let is_begun = |task: &TaskIndexRow| {
        begun.contains(&task.id) || task.state.holder.is_some() || task.state.status == Status::InProgress
    };
    let mut tasks = candidates(reader, &begun)?;
    // With no claim and no breadcrumb, only its history tells whether work on a blocked task had begun.
    let mut histories = 0..MAX_HISTORIES;
    tasks.retain(|task| is_begun(task) || task.state.status == Status::Blocked && histories.next().is_some());
    let found = reader.each(&tasks, |task| {
        if is_begun(task) {
            return rank(reader, task.clone(), None).map(Some);
        }
        let Some(start) = start_of_work(reader, task.id)? else { return Ok(None) };
        rank(reader, task.clone(), Some(SignOfWork { seq: start.seq, at: start.at })).map(Some)
    })?;
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.sort_by_key(|ranked| (ranked.nearness, Reverse(ranked.touched)));
    Ok(found)
}

fn tasks_with_breadcrumbs(reader: &Reader) -> Result<HashSet<TaskId>> {
    let mut tasks = HashSet::new();
    for key in reader.names(Scope::Context, "task_#")? {
        if let Some((id, name::PROGRESS)) = name::split_key(&key) {
            tasks.insert(id);
        }
    }
    Ok(tasks)
}

/// The outstanding tasks that may be under way, in the roster's order.
fn candidates(reader: &Reader, begun: &HashSet<TaskId>) -> Result<Vec<TaskIndexRow>> {
    let mut tasks = reader.watched_tasks()?;
    let watched: HashSet<TaskId> = tasks.iter().map(|task| task.id).collect();
    let others = reader.each(&Vec::from_iter(begun.difference(&watched)), |id| reader.task(**id))?;
    tasks.extend(others.into_iter().flatten().filter(TaskIndexRow::is_outstanding));
    tasks.sort_by_key(TaskIndexRow::roster_order);
    Ok(tasks)
}

fn rank(reader: &Reader, task: TaskIndexRow, start: Option<SignOfWork>) -> Result<RankedTask> {
    let last_sign = match reader.stat(&context::breadcrumb(task.id))? {
        Some(saved) => Some(SignOfWork { seq: saved.seq, at: saved.at }),
        None => start,
    };
    let nearness = nearness(reader, &task, last_sign)?;
    let worked = last_sign.map(|sign| sign.at);
    let claimed = task.state.holder.as_ref().map(|holder| holder.since);
    Ok(RankedTask { task, nearness, touched: worked.max(claimed) })
}

fn nearness(reader: &Reader, task: &TaskIndexRow, last_sign: Option<SignOfWork>) -> Result<Nearness> {
    if let Some(claim) = claim::of(reader, task)? {
        return Ok(match claim.relation_to(&reader.caller) {
            Relation::Mine if reader.caller.session.is_some() => Nearness::Own,
            Relation::Mine | Relation::Adoptable => Nearness::Here,
            _ if claim.is_limited() && claim.is_here => Nearness::Here,
            _ if claim.is_gone() || claim.is_limited() => Nearness::Abandoned,
            Relation::Rival | Relation::Free => Nearness::Elsewhere,
        });
    }
    if let Some(sign) = last_sign
        && !reader.was_written_here(sign.seq)?
    {
        return Ok(Nearness::Elsewhere);
    }
    Ok(Nearness::Here)
}
