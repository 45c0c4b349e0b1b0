//! Tasks in a column for each status, and the progress of those that have children.

use std::collections::HashSet;

use serde::Serialize;

use crate::model::error::optional;
use crate::model::graph::standing::DisplayStatus;
use crate::model::graph::{Graph, TaskSet, TaskSource};
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::claim::Presence;
use crate::view::task::listing::is_overdue;
use crate::view::task::search;
use crate::view::task::task_line::TaskLine;

/// From left to right. The last has the cancelled tasks too.
pub const COLUMNS: [DisplayStatus; 6] = {
    use DisplayStatus::*;
    [Waiting, Open, InProgress, Blocked, Paused, Done]
};

/// Which tasks to show. The default is all.
#[derive(Default)]
pub struct Choice {
    pub filter: Filter,
    pub priority: Option<u8>,
    pub owner: Option<String>,
    /// As for `search`, or a task's number.
    pub words: Option<String>,
}

/// How many to show.
#[derive(Clone, Copy)]
pub struct Limits {
    /// One for each of [`COLUMNS`].
    pub cards: [usize; COLUMNS.len()],
    pub parents: usize,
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
        let Choice { filter, priority, owner, words } = choice;
        let is_all = filter.is_empty() && priority.is_none() && owner.is_none() && words.is_none();
        let (columns, mut parents) = match is_all {
            true => from_queue(reader, limits)?,
            false => from_every_task(reader, choice, limits)?,
        };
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
    let with_words = choice.words.as_ref().map(|words| tasks_with(reader, words)).transpose()?;
    let (graph, mut passes_filter, mut chosen) = (Graph::new(&all), choice.filter.test(&all), Vec::new());
    for task in all.tasks() {
        let is_held_by =
            |name: &String| task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name));
        let is_chosen = with_words.as_ref().is_none_or(|found| found.contains(&task.id))
            && choice.priority.is_none_or(|priority| task.priority == priority)
            && choice.owner.as_ref().is_none_or(is_held_by)
            && passes_filter(task)?;
        if is_chosen {
            chosen.push((task, graph.status(task, reader.now)?));
        }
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

fn tasks_with(reader: &Reader, words: &str) -> Result<HashSet<TaskId>> {
    let number =
        Some(words.trim().trim_start_matches('#')).filter(|digits| TaskId::from_canonical(digits).is_some());
    let numbered = number.map(|number| optional(task::lookup(reader, number))).transpose()?.flatten();
    let hits = search::tasks_with(reader, words)?.into_iter();
    Ok(hits.chain(numbered.map(|task| task.id)).collect())
}
