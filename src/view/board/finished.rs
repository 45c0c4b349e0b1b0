//! The tasks that were closed last, with who did each and how long it took.

use serde::Serialize;

use super::choice::{self, Choice};
use crate::model::graph::Graph;
use crate::model::task::definition;
use crate::model::task::record::DEFINITION;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::ops::code::clues;
use crate::store::Reader;
use crate::view::history::work_record::WorkRecord;
use crate::view::task::task_line::TaskLine;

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
        let (closed, total) = choice::closed_among(reader, choice.tasks(reader)?.as_ref(), limit)?;
        let graph = Graph::new(reader);
        let tasks = reader.each(&closed, |&(id, closed)| {
            let Some(task) = reader.task(id)? else { return Ok(None) };
            let record = WorkRecord::load(reader, &task)?;
            let credit = credit(reader, id, &record)?;
            Ok(Some(FinishedTask { task: TaskLine::new(&graph, &task)?, closed, record, credit }))
        })?;
        Ok(Self { tasks: tasks.into_iter().flatten().collect(), total })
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
