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

    let mut found = Vec::new();
    let mut histories_read = 0;
    for task in candidates(reader, &begun)? {
        let status = task.state.status;
        if begun.contains(&task.id) || task.state.holder.is_some() || status == Status::InProgress {
            found.push(rank(reader, task, None)?);
        } else if status == Status::Blocked && histories_read < MAX_HISTORIES {
            // It has no claim and no breadcrumb, so only its history tells whether work on it had begun.
            histories_read += 1;
            let Some(start) = start_of_work(reader, task.id)? else { continue };
            found.push(rank(reader, task, Some(SignOfWork { seq: start.seq, at: start.at }))?);
        }
    }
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
    for &id in begun.difference(&watched) {
        if let Some(task) = reader.task(id)?
            && task.is_outstanding()
        {
            tasks.push(task);
        }
    }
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
