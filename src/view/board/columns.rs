//! Tasks in a column for each status, and the progress of those that have children.

use std::collections::HashSet;

use serde::Serialize;

use super::choice::{self, Choice};
use crate::model::graph::standing::DisplayStatus;
use crate::model::graph::{Graph, TaskSource};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::store::Reader;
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
        let chosen = choice.tasks(reader)?;
        let (mut columns, mut parents) = match &chosen {
            None => from_queue(reader, limits)?,
            Some(chosen) => from_chosen(reader, chosen, limits)?,
        };
        parents.splice(..0, choice.filter.below);
        if let Some(task) = limits.also.map(|id| reader.task(id)).transpose()?.flatten() {
            let status = Graph::new(reader).status(&task, reader.now)?;
            let column = COLUMNS.iter().position(|column| *column == status).filter(|_| chosen.is_none());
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
            let cards = reader.each(&ids, |id| {
                let Some(task) = reader.task(*id)? else { return Ok(None) };
                let status = known.map_or_else(|| graph.status(&task, reader.now), Ok)?;
                Card::new(&graph, task, status).map(Some)
            })?;
            Ok(cards.into_iter().flatten().collect())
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
    let totals = reader.totals()?;
    let column = |(status, limit): (DisplayStatus, usize)| {
        Ok(match totals.with_status(status) as usize {
            _ if status == DisplayStatus::Done => done_column(reader, None, limit)?,
            0 => (Vec::new(), 0),
            total => (reader.first_with_status(status, limit)?, total),
        })
    };
    let mut parents = finished_epics(reader)?;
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

fn from_chosen(reader: &Reader, chosen: &HashSet<TaskId>, limits: Limits) -> Result<FoundColumns> {
    let places = reader.queue_places(|id| chosen.contains(&id))?;
    let epics = HashSet::<TaskId>::from_iter(finished_epics(reader)?.iter().map(|task| task.id));
    let parents = places.iter().filter(|place| place.has_outstanding_children || epics.contains(&place.id));
    let column = |(status, limit): (DisplayStatus, usize)| {
        if status == DisplayStatus::Done {
            return done_column(reader, Some(chosen), limit);
        }
        let ids = || places.iter().filter(|place| place.status == status).map(|place| place.id);
        Ok((ids().take(limit).collect(), ids().count()))
    };
    let columns = COLUMNS.into_iter().zip(limits.cards).map(column).collect::<Result<_>>()?;
    Ok((columns, parents.map(|place| place.id).collect()))
}

fn done_column(
    reader: &Reader,
    chosen: Option<&HashSet<TaskId>>,
    limit: usize,
) -> Result<(Vec<TaskId>, usize)> {
    let (closed, total) = choice::closed_among(reader, chosen, limit)?;
    Ok((closed.into_iter().map(|(id, _)| id).collect(), total))
}

/// At least the epics whose children are all closed, which the queue does not know for parents.
fn finished_epics(reader: &Reader) -> Result<Vec<TaskIndexRow>> {
    let mut epics = reader.watched_tasks()?;
    epics.retain(TaskIndexRow::is_epic);
    let with_children =
        reader.each(&epics, |epic| Ok(reader.children(epic.id)?.first().map(|_| epic.clone())))?;
    Ok(with_children.into_iter().flatten().collect())
}
