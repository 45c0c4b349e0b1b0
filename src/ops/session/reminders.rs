//! Which breadcrumbs have fallen behind. An agent is reminded once for each version.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::history::change::Seq;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, TaskId};
use crate::ops::task::context;
use crate::store::{Reader, Tx};

const STALE: Span = Span::minutes(15);
const META_NAME: &str = "hooks";

pub struct Reminder {
    pub task: TaskId,
    /// How long ago its breadcrumb was saved, or its claim was made.
    pub age: Span,
    pub breadcrumb: Seq,
}

#[derive(Default, Serialize, Deserialize)]
struct GivenReminders {
    /// For each task, the version of its breadcrumb that a reminder was last given for.
    reminded: BTreeMap<u64, Seq>,
}

/// The reminders that are due, for these held tasks and for unclaimed work done here.
pub fn due(reader: &Reader, held: &[TaskId]) -> Result<Vec<Reminder>> {
    let mut tasks = Vec::new();
    for id in held {
        tasks.extend(reader.task(*id)?);
    }
    tasks.extend(reader.started_without_claim()?);
    let mut due = Vec::new();
    for task in &tasks {
        due.extend(reminder_of(reader, task)?);
    }
    if !due.is_empty() {
        let given = given(reader)?;
        due.retain(|reminder| given.reminded.get(&reminder.task.get()) != Some(&reminder.breadcrumb));
    }
    Ok(due)
}

/// Each task comes with the version of its breadcrumb.
pub fn mark_given(tx: &mut Tx, reminders: &[(TaskId, Seq)]) -> Result<()> {
    if reminders.is_empty() {
        return Ok(());
    }
    let mut given = given(tx)?;
    given.reminded.extend(reminders.iter().map(|(task, breadcrumb)| (task.get(), *breadcrumb)));
    given.reminded.retain(|number, _| is_outstanding(tx, *number));
    tx.set_meta(META_NAME, &serde_json::json!(given).to_string())
}

fn given(reader: &Reader) -> Result<GivenReminders> {
    Ok(serde_json::from_str(&reader.meta(META_NAME)?.unwrap_or_default()).unwrap_or_default())
}

fn reminder_of(reader: &Reader, task: &TaskIndexRow) -> Result<Option<Reminder>> {
    if task.state.status != Status::InProgress {
        return Ok(None);
    }
    let saved = reader.stat(&context::breadcrumb(task.id))?;
    let claimed_at = task.state.holder.as_ref().map(|holder| holder.since);
    let Some(last_record) = saved.map(|saved| saved.at).max(claimed_at) else { return Ok(None) };
    let age = reader.now.since(last_record);
    let breadcrumb = saved.map_or(0, |saved| saved.seq);
    if age < STALE || claimed_at.is_none() && !reader.was_written_here(breadcrumb)? {
        return Ok(None);
    }
    Ok(Some(Reminder { task: task.id, age, breadcrumb }))
}

fn is_outstanding(reader: &Reader, number: u64) -> bool {
    let Some(id) = TaskId::new(number) else { return false };
    matches!(reader.task(id), Ok(Some(task)) if task.is_outstanding())
}
