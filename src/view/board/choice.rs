//! Which tasks a page shows: its filters and its search.

use std::collections::HashSet;

use crate::model::error::optional;
use crate::model::graph::TaskSet;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::ops::task;
use crate::store::Reader;
use crate::view::task::search;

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
    pub fn is_all(&self) -> bool {
        self.filter.is_empty() && self.priority.is_none() && self.owner.is_none() && self.words.is_none()
    }

    pub fn among<'a>(&self, reader: &Reader, all: &'a TaskSet) -> Result<Vec<&'a TaskIndexRow>> {
        let with_words = self.words.as_ref().map(|words| tasks_with(reader, words)).transpose()?;
        let mut passes_filter = self.filter.test(all);
        let mut chosen = Vec::new();
        for task in all.tasks() {
            let is_held_by =
                |name: &String| task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name));
            let is_chosen = with_words.as_ref().is_none_or(|found| found.contains(&task.id))
                && self.priority.is_none_or(|priority| task.priority == priority)
                && self.owner.as_ref().is_none_or(is_held_by)
                && passes_filter(task)?;
            if is_chosen {
                chosen.push(task);
            }
        }
        Ok(chosen)
    }
}

fn tasks_with(reader: &Reader, words: &str) -> Result<HashSet<TaskId>> {
    let mut found = HashSet::from_iter(search::tasks_with(reader, words)?);
    let number = words.trim().trim_start_matches('#');
    if TaskId::from_canonical(number).is_some() {
        found.extend(optional(task::lookup(reader, number))?.map(|task| task.id));
    }
    Ok(found)
}
