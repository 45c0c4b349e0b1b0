//! Starting, closing, archiving and restoring tasks.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lead::Remark;
use crate::commands::arguments::task_names;
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::history::change::Seq;
use crate::model::task::id::TaskRef;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId};
use crate::ops::Force;
use crate::ops::code::clues;
use crate::ops::task::{self, archive, requests, status};
use crate::store::{Reader, Tx};
use crate::view::task::task_line::TaskLines;

#[derive(Args, Deserialize, JsonSchema)]
pub struct SetStatus {
    /// A task's number or alias
    #[arg(required = true)]
    #[serde(rename = "task_id", deserialize_with = "task_names")]
    #[schemars(with = "String")]
    pub tasks: Vec<String>,
    /// Why; it is shown after the status
    #[arg(long, allow_hyphen_values = true)]
    pub reason: Option<String>,
    /// Even if it waits for a task, has outstanding children, is held by another agent or lacks proof
    #[arg(long)]
    #[serde(skip)]
    pub force: bool,
    #[arg(skip)]
    #[serde(skip)]
    status: Status,
}

impl SetStatus {
    pub fn new(task: String, status: Status, reason: Option<String>) -> Self {
        Self { tasks: vec![task], reason, force: false, status }
    }

    pub fn to(self, status: Status) -> Self {
        Self { status, ..self }
    }

    fn apply(&self, tx: &mut Tx, id: TaskId) -> Result<()> {
        if self.status == Status::Open && task::find(tx, &TaskRef::Number(id))?.state.archived {
            archive::restore(tx, id)?;
            // A restore may bring back a claim, and that is no rival of whoever reopens the task.
            return status::set(tx, id, Status::Open, self.reason.clone(), Force::Yes);
        }
        requests::set_status(tx, id, self.status, self.reason.clone(), self.force.into()).map(drop)
    }

    fn target(&self, dir: &str) -> [Target; 1] {
        let draft = self.reason.as_ref().map(|reason| format!("{} {reason}\n", self.status.name()));
        [Target::path(format!("{dir}/status")).keeping(draft.unwrap_or_default())]
    }
}

impl Command for SetStatus {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.write_each(
            WriteKind::Durable,
            &self.tasks,
            |tx, id| self.apply(tx, id),
            |dir| self.target(&dir),
        )
    }
}

/// A move on the board. One out of Done is taken for the correction of a slip, so the task gets its keys back.
pub struct MoveTask {
    pub task: TaskId,
    pub status: Status,
    pub reason: String,
    /// For an approval: whether the reviewer knows that its test fails.
    pub accepts_failure: bool,
}

#[derive(Serialize)]
pub struct Moved {
    pub task: TaskLines,
    pub has_keys_back: bool,
}

impl Command for MoveTask {
    type Output = Moved;

    fn run(self, runner: &Runner) -> Result<Moved> {
        let id = self.task;
        let set = SetStatus::new(
            id.to_string(),
            self.status,
            Some(self.reason).filter(|reason| !reason.is_empty()),
        );
        let work = |tx: &mut Tx| {
            let closing = closing_of(tx, id)?.filter(|_| !self.status.is_closed());
            if self.accepts_failure && self.status == Status::Done {
                status::approve_despite_failure(tx, id, set.reason.clone())?;
            } else {
                set.apply(tx, id)?;
            }
            if let Some(closing) = closing {
                archive::restore_keys(tx, id, closing)?;
            }
            let has_keys_back = closing.is_some() && !tx.keys_of(id)?.is_empty();
            Ok(Moved { task: TaskLines::of_ids(tx, &[id])?, has_keys_back })
        };
        runner.write(WriteKind::Durable, work, || set.target(&format!("tasks/{id}")))
    }
}

/// The commit since which a task has been closed, if it is.
fn closing_of(reader: &Reader, id: TaskId) -> Result<Option<Seq>> {
    let states = clues::states_of(reader, id)?;
    let closed = states.iter().rev().take_while(|logged| logged.state.status.is_closed());
    Ok(closed.last().map(|logged| logged.change.seq))
}

#[derive(Args)]
pub struct Block {
    #[command(flatten)]
    remark: Remark,
    /// The same as TEXT
    #[arg(long, allow_hyphen_values = true, conflicts_with = "text")]
    reason: Option<String>,
    /// Even if it is held by another agent
    #[arg(long)]
    force: bool,
}

impl Command for Block {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let reason = self.reason.or(Some(self.remark.text())).filter(|reason| !reason.is_empty());
        runner.run(SetStatus {
            tasks: vec![self.remark.task],
            reason,
            force: self.force,
            status: Status::Blocked,
        })
    }
}

/// Archives tasks, and first cancels those that are not closed.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Discard(SetStatus);

impl Command for Discard {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let cancel = self.0.to(Status::Cancelled);
        let discard = |tx: &mut Tx, id: TaskId| {
            if task::live(tx, id)?.is_outstanding() {
                cancel.apply(tx, id)?;
            }
            archive::remove(tx, id, Force::No)
        };
        runner.write_each(WriteKind::Durable, &cancel.tasks, discard, |dir| cancel.target(&dir))
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Archive {
    /// A task's number or alias
    #[arg(required_unless_present = "closed")]
    #[serde(rename = "task_id", default, deserialize_with = "some_task_names")]
    #[schemars(with = "Option<String>")]
    pub tasks: Option<Vec<String>>,
    /// Every task that is done or cancelled
    #[arg(long, conflicts_with = "tasks")]
    #[serde(skip)]
    #[allow(dead_code, reason = "the flag only allows naming no task, and `run` checks for that instead")]
    closed: bool,
    /// Even if it waits for a task, has outstanding children, is held by another agent or lacks proof
    #[arg(long)]
    #[serde(skip)]
    pub force: bool,
}

fn some_task_names<'de, D: serde::Deserializer<'de>>(
    json: D,
) -> std::result::Result<Option<Vec<String>>, D::Error> {
    task_names(json).map(Some)
}

impl Command for Archive {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let Some(tasks) = &self.tasks else {
            let archive_closed =
                |tx: &mut Tx| archive::remove_closed(tx).and_then(|ids| TaskLines::of_ids(tx, &ids));
            return runner.write(WriteKind::Durable, archive_closed, || [Target::path("tasks")]);
        };
        let archive = |tx: &mut Tx, id: TaskId| archive::remove(tx, id, self.force.into());
        runner.write_each(WriteKind::Durable, tasks, archive, |dir| [Target::path(dir)])
    }
}

#[derive(Args)]
pub struct Restore {
    /// A task's number or alias
    #[arg(required = true)]
    pub tasks: Vec<String>,
}

impl Command for Restore {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.write_each(WriteKind::Durable, &self.tasks, archive::restore, |dir| [Target::path(dir)])
    }
}
