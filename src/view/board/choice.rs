//! Which tasks a page shows: its filters and its search.

use std::collections::HashSet;

use crate::model::error::optional;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskMark;
use crate::model::task::search::{self, SearchSubject};
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::ops::task;
use crate::store::Reader;

/// The default is all.
#[derive(Default)]
pub struct Choice {
    pub filter: Filter,
    pub priority: Option<u8>,
    pub owner: Option<String>,
    /// As for `search`, or a task's number.
    pub words: Option<String>,
}

impl Choice {
    /// `None` for all. It reads the index alone.
    pub fn tasks(&self, reader: &Reader) -> Result<Option<HashSet<TaskId>>> {
        let mut marks = Vec::from_iter(self.filter.labels.iter().cloned().map(TaskMark::Label));
        marks.extend(self.filter.kind.clone().map(TaskMark::Kind));
        marks.extend(self.priority.map(TaskMark::Priority));
        let mut lists = reader.each(&marks, |mark| reader.marked(mark))?;
        if let Some(root) = self.filter.below {
            lists.push(reader.descendants(root)?);
        }
        if let Some(name) = &self.owner {
            lists.push(tasks_held_by(reader, name)?);
        }
        if let Some(words) = &self.words {
            lists.push(tasks_with(reader, words)?);
        }
        Ok(lists.into_iter().map(HashSet::from_iter).reduce(|one, other| &one & &other))
    }
}

fn tasks_held_by(reader: &Reader, name: &str) -> Result<Vec<TaskId>> {
    let mut tasks = reader.watched_tasks()?;
    tasks.retain(|task| task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name)));
    Ok(tasks.iter().map(|task| task.id).collect())
}

fn tasks_with(reader: &Reader, words: &str) -> Result<Vec<TaskId>> {
    let subjects = task::search::subjects_with(reader, &search::words_of(words)?)?;
    let mut found = Vec::from_iter(subjects.iter().filter_map(SearchSubject::task));
    let number = words.trim().trim_start_matches('#');
    if TaskId::from_canonical(number).is_some() {
        found.extend(optional(task::lookup(reader, number))?.map(|task| task.id));
    }
    Ok(found)
}

/// The first `limit` of the chosen tasks that are closed, the latest first, and how many there are.
pub fn closed_among(
    reader: &Reader,
    chosen: Option<&HashSet<TaskId>>,
    limit: usize,
) -> Result<(Vec<(TaskId, Time)>, usize)> {
    let Some(chosen) = chosen else {
        let counts = reader.counts()?;
        return Ok((reader.latest_closed(limit)?, counts.done + counts.cancelled));
    };
    let mut closed = reader.latest_closed(usize::MAX)?;
    closed.retain(|(id, _)| chosen.contains(id));
    let total = closed.len();
    closed.truncate(limit);
    Ok((closed, total))
}
