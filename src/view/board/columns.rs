//! Tasks in a column for each status, and the progress of those that have children.

use std::collections::HashSet;

use serde::Serialize;

use super::choice::Choice;
use crate::model::graph::standing::DisplayStatus;
use crate::model::graph::{Graph, TaskSet, TaskSource};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::store::{Reader, Stage};
use crate::view::claim::Presence;
use crate::view::task::listing::is_overdue;
use crate::view::task::task_line::TaskLine;

/// From left to right. The last has the cancelled tasks too.
pub const COLUMNS: [DisplayStatus; 6] = {
    use DisplayStatus::*;
    [Waiting, Open, InProgress, Blocked, Paused, Done]
};

/// How many to show.
#[derive(Clone, Copy)]
pub struct Limits {
    /// One for each of [`COLUMNS`].
    pub cards: [usize; COLUMNS.len()],
    pub parents: usize,
    /// A task that is shown even if it comes later in its column.
    pub also: Option<TaskId>,
}

#[derive(Serialize)]
pub struct Columns {
    pub columns: Vec<Column>,
    /// The outstanding tasks that have outstanding children, or are epics with any.
    pub parents: Vec<Card>,
    pub has_more_parents: bool,
}

#[derive(Serialize)]
pub struct Column {
    pub status: DisplayStatus,
    /// In the order of `ready`. Closed ones have the latest first.
    pub cards: Vec<Card>,
    pub total: usize,
}

#[derive(Serialize)]
pub struct Card {
    pub task: TaskLine,
    pub presence: Option<Presence>,
    pub is_overdue: bool,
    pub unmet_needs: Vec<TaskId>,
    pub children: usize,
    pub closed_children: usize,
}

/// The first tasks of each column with its total, and at least the first parents.
type FoundColumns = (Vec<(Vec<TaskId>, usize)>, Vec<TaskId>);

impl Columns {
    pub fn load(reader: &Reader, choice: &Choice, limits: Limits) -> Result<Self> {
        let (mut columns, mut parents) = match choice.is_all() {
            true => from_queue(reader, limits)?,
            false => from_every_task(reader, choice, limits)?,
        };
        if let Some(task) = limits.also.map(|id| reader.task(id)).transpose()?.flatten() {
            let status = Graph::new(reader).status(&task, reader.now)?;
            let column = COLUMNS.iter().position(|column| *column == status).filter(|_| choice.is_all());
            if let Some((ids, _)) =
                column.map(|place| &mut columns[place]).filter(|(ids, _)| !ids.contains(&task.id))
            {
                ids.push(task.id);
            }
        }
        let has_more_parents = parents.len() > limits.parents;
        parents.truncate(limits.parents);
        reader.expect(&Vec::from_iter(columns.iter().flat_map(|(ids, _)| ids).chain(&parents).copied()))?;
        reader.expect_all_claims()?;
        let graph = Graph::new(reader);
        let cards = |ids: Vec<TaskId>, known: Option<DisplayStatus>| -> Result<Vec<Card>> {
            let card = |task: TaskIndexRow| {
                let status = known.map_or_else(|| graph.status(&task, reader.now), Ok)?;
                Card::new(&graph, task, status)
            };
            ids.into_iter().filter_map(|id| reader.task(id).transpose()).map(|task| card(task?)).collect()
        };
        let column = |(status, (ids, total))| {
            Ok(Column {
                status,
                cards: cards(ids, Some(status).filter(|_| status != DisplayStatus::Done))?,
                total,
            })
        };
        let columns = COLUMNS.into_iter().zip(columns).map(column).collect::<Result<_>>()?;
        Ok(Self { columns, parents: cards(parents, None)?, has_more_parents })
    }
}

impl Card {
    fn new(graph: &Graph<Reader>, task: TaskIndexRow, status: DisplayStatus) -> Result<Self> {
        let reader = graph.source;
        let children = reader.children(task.id)?.len();
        Ok(Self {
            presence: Presence::on_task(reader, &task)?,
            is_overdue: is_overdue(reader, &task),
            unmet_needs: if status == DisplayStatus::Waiting {
                graph.unmet_needs(&task)?
            } else {
                Vec::new()
            },
            children,
            closed_children: children.saturating_sub(reader.outstanding_children(task.id)?.len()),
            task: TaskLine::from_row(reader, task, status)?,
        })
    }
}

/// It parses no task that it does not show.
fn from_queue(reader: &Reader, limits: Limits) -> Result<FoundColumns> {
    let (totals, counts) = (reader.totals()?, reader.counts()?);
    let column = |(status, limit): (DisplayStatus, usize)| {
        Ok(match totals.with_status(status) as usize {
            _ if status == DisplayStatus::Done => (
                reader.latest_closed(limit)?.into_iter().map(|(id, _)| id).collect(),
                counts.done + counts.cancelled,
            ),
            0 => (Vec::new(), 0),
            total => (reader.first_with_status(status, limit)?, total),
        })
    };
    // `first_parents` misses an epic whose children are all closed, but `watched_tasks` has it.
    let mut parents = Vec::new();
    for task in reader.watched_tasks()?.into_iter().filter(TaskIndexRow::is_epic) {
        parents.extend((!reader.children(task.id)?.is_empty()).then_some(task));
    }
    let with_children = reader.first_parents(limits.parents + 1)?;
    reader.expect(&with_children)?;
    for id in with_children {
        parents.extend(reader.task(id)?);
    }
    parents.sort_by_key(TaskIndexRow::ready_order);
    parents.dedup();
    let columns = COLUMNS.into_iter().zip(limits.cards).map(column).collect::<Result<_>>()?;
    Ok((columns, parents.iter().map(|task| task.id).collect()))
}

fn from_every_task(reader: &Reader, choice: &Choice, limits: Limits) -> Result<FoundColumns> {
    let all = TaskSet::new(reader.tasks(&Stage::ALL)?);
    let graph = Graph::new(&all);
    let mut chosen = Vec::new();
    for task in choice.among(reader, &all)? {
        chosen.push((task, graph.status(task, reader.now)?));
    }
    chosen.sort_by_key(|(task, _)| task.ready_order());
    let mut parents = Vec::from_iter(choice.filter.below);
    for (task, _) in chosen.iter().filter(|(task, _)| task.is_outstanding()) {
        let children =
            if task.is_epic() { all.children(task.id)? } else { all.outstanding_children(task.id)? };
        parents.extend(children.first().map(|_| task.id));
    }
    let column = |(status, limit): (DisplayStatus, usize)| {
        let ids = if status == DisplayStatus::Done {
            let chosen = HashSet::<TaskId>::from_iter(chosen.iter().map(|(task, _)| task.id));
            let closed = reader.latest_closed(usize::MAX)?.into_iter().map(|(id, _)| id);
            Vec::from_iter(closed.filter(|id| chosen.contains(id)))
        } else {
            chosen.iter().filter(|(_, shown)| *shown == status).map(|(task, _)| task.id).collect()
        };
        Ok((ids.iter().copied().take(limit).collect(), ids.len()))
    };
    Ok((COLUMNS.into_iter().zip(limits.cards).map(column).collect::<Result<_>>()?, parents))
}
