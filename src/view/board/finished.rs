//! The tasks that were closed last, with who did each and how long it took.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::Serialize;

use super::choice::Choice;
use crate::model::graph::{Graph, TaskSet, TaskSource};
use crate::model::task::definition;
use crate::model::task::record::DEFINITION;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::ops::code::clues;
use crate::store::{FEW_TASKS, Reader, Stage};
use crate::view::history::work_record::WorkRecord;
use crate::view::task::task_line::TaskLine;

/// Closing times are read in small batches. After this many tasks, all the rest are read in one batch.
const MANY_TASKS: usize = 1000;

#[derive(Serialize)]
pub struct Finished {
    /// The latest first.
    pub tasks: Vec<FinishedTask>,
    pub total: usize,
}

#[derive(Serialize)]
pub struct FinishedTask {
    pub task: TaskLine,
    pub closed: Time,
    pub record: WorkRecord,
    /// Who did it, or what is known in place of that.
    pub credit: Option<String>,
}

impl Finished {
    pub fn load(reader: &Reader, choice: &Choice, limit: usize) -> Result<Self> {
        let mut candidates = reader.latest_closed(usize::MAX)?;
        if !choice.is_all() {
            let all = TaskSet::new(reader.tasks(&Stage::ALL)?);
            let chosen = HashSet::<TaskId>::from_iter(choice.among(reader, &all)?.iter().map(|task| task.id));
            candidates.retain(|(id, _)| chosen.contains(id));
        }
        let graph = Graph::new(reader);
        let mut found: Vec<(Time, TaskId)> = Vec::new();
        // A task was closed at its candidate's time or earlier. So the search ends at the first that is too old.
        while let Some((_, at_most)) = candidates.get(found.len())
            && found.get(limit.saturating_sub(1)).is_none_or(|(last_shown, _)| last_shown < at_most)
        {
            let count = if found.len() < MANY_TASKS { FEW_TASKS } else { usize::MAX };
            let batch = Vec::from_iter(candidates[found.len()..].iter().take(count).copied());
            found.extend(closing_times(reader, &batch)?);
            found.sort_by_key(|closing| Reverse(*closing));
        }
        let mut tasks = Vec::new();
        for (closed, id) in found.into_iter().take(limit) {
            let Some(task) = reader.task(id)? else { continue };
            let record = WorkRecord::load(reader, &task)?;
            tasks.push(FinishedTask {
                credit: credit(reader, id, &record)?,
                task: TaskLine::new(&graph, &task)?,
                closed,
                record,
            });
        }
        Ok(Self { tasks, total: candidates.len() })
    }
}

fn credit(reader: &Reader, id: TaskId, record: &WorkRecord) -> Result<Option<String>> {
    if let Some(name) = record.finished_by.as_ref().or(record.closed_by.as_ref()) {
        return Ok(Some(name.clone()));
    }
    let kept = definition::imported(reader.record(id)?.get(DEFINITION).unwrap_or_default());
    if let Some(name) = definition::assignee(&kept) {
        return Ok(Some(format!("assigned to {name}")));
    }
    Ok(clues::states_of(reader, id)?.pop().map(|last| format!("imported by {}", last.change.actor)))
}

/// One for each candidate.
fn closing_times(reader: &Reader, candidates: &[(TaskId, Time)]) -> Result<Vec<(Time, TaskId)>> {
    let ids = Vec::from_iter(candidates.iter().map(|(id, _)| *id));
    reader.expect(&ids)?;
    reader.prefetch(&[&|reader| reader.timelines(&ids).map(drop)]);
    let timelines = reader.timelines(&ids)?;
    let closing = |&(id, at_most): &(TaskId, Time)| {
        let times = reader
            .task(id)?
            .zip(timelines.get(&id))
            .map(|(task, timeline)| timeline.times(task.state.status));
        Ok((times.and_then(|times| times.closed).unwrap_or(at_most), id))
    };
    candidates.iter().map(closing).collect()
}
