//! Making tasks.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::FieldArguments;
use crate::commands::arguments::one_string;
use crate::commands::{Command, Runner, Target, WriteKind};
use crate::model::calendar::Calendar;
use crate::model::plan::{self, PlanItem};
use crate::model::task::id::TaskRef;
use crate::model::{Result, TaskId};
use crate::ops;
use crate::store::Tx;
use crate::view::task::task_line::TaskLines;

#[derive(Args, Deserialize, JsonSchema)]
pub struct AddTask {
    /// What the task is, in a line
    #[serde(rename = "content", deserialize_with = "one_string")]
    #[schemars(with = "String")]
    pub title: Vec<String>,
    /// A name that works wherever the number does
    #[arg(long)]
    pub alias: Option<String>,
    /// The text below the title
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    pub description: Option<String>,
    /// The command that tests it
    #[arg(long, value_name = "COMMAND")]
    pub verify: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub fields: FieldArguments,
}

#[derive(Deserialize, JsonSchema)]
pub struct AddTasks {
    /// Each takes the arguments of todo_create. A link may name the alias of another
    pub tasks: Vec<AddTask>,
}

pub struct AddPlan {
    /// A nested Markdown checklist.
    pub source: String,
    /// Applied to each of the plan's top-level items.
    pub fields: FieldArguments,
    pub dry_run: bool,
}

/// In JSON, the new tasks' numbers.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Added {
    /// In the order given.
    pub ids: Vec<TaskId>,
    #[serde(skip)]
    pub tasks: TaskLines,
}

impl AddTask {
    fn item(&self, calendar: &Calendar) -> Result<PlanItem> {
        Ok(PlanItem {
            title: self.title.join(" "),
            description: self.description.clone().unwrap_or_default(),
            name: self.alias.as_deref().map(TaskRef::parse).transpose()?,
            verify: self.verify.clone().unwrap_or_default(),
            fields: self.fields.parse(calendar)?,
            ..PlanItem::default()
        })
    }
}

impl Command for AddTask {
    type Output = Added;

    fn run(self, runner: &Runner) -> Result<Added> {
        runner.run(AddTasks { tasks: vec![self] })
    }
}

impl Command for AddTasks {
    type Output = Added;

    fn run(self, runner: &Runner) -> Result<Added> {
        add(runner, WriteKind::Durable, |tx| {
            let items: Vec<PlanItem> =
                self.tasks.iter().map(|task| task.item(&tx.calendar())).collect::<Result<_>>()?;
            let ids = ops::task::plan::add(tx, &items)?;
            self.tasks.iter().zip(&ids).try_for_each(|(task, id)| task.fields.save_due_text(tx, *id))?;
            Ok(ids)
        })
    }
}

impl Command for AddPlan {
    type Output = Added;

    fn run(self, runner: &Runner) -> Result<Added> {
        add(runner, WriteKind::durable_unless(self.dry_run), |tx| {
            let calendar = tx.calendar();
            let ((mut items, warnings), fields) =
                (plan::parse(&self.source, &calendar)?, self.fields.parse(&calendar)?);
            tx.warnings.extend(warnings);
            for item in items.iter_mut().filter(|item| item.parent.is_none()) {
                item.fields.splice(..0, fields.clone());
            }
            ops::task::plan::add(tx, &items)
        })
    }
}

fn add(runner: &Runner, kind: WriteKind, make: impl Fn(&mut Tx) -> Result<Vec<TaskId>>) -> Result<Added> {
    let work = |tx: &mut Tx| make(tx).and_then(|ids| Ok(Added { tasks: TaskLines::of_ids(tx, &ids)?, ids }));
    runner.write(kind, work, || [Target::path("tasks")])
}
