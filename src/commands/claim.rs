//! Claims and their leases.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::task_names;
use super::task::filter::FilterArguments;
use super::{Command, Runner, Target, WriteKind};
use crate::model::claim::lease::ClaimTerms;
use crate::model::error::optional;
use crate::model::problem::Outcome;
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim::{self, ahead, renewal};
use crate::ops::{config, task};
use crate::store::Tx;
use crate::view::task::task_line::TaskLines;

fn owner_file(dir: String) -> [Target; 1] {
    [Target::path(format!("{dir}/owner"))]
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct ClaimTask {
    /// A task's number or alias
    #[arg(required_unless_present = "next", conflicts_with_all = ["labels", "kind", "parent"])]
    #[serde(rename = "task_id")]
    pub task: Option<String>,
    /// The first ready task
    #[arg(long, conflicts_with = "task")]
    #[serde(skip)]
    #[allow(dead_code, reason = "the flag only allows naming no task, and `run` checks for that instead")]
    next: bool,
    /// How long the claim lasts without a renewal, such as 30m
    #[arg(long, value_name = "TIME")]
    pub lease: Option<String>,
    #[command(flatten, next_help_heading = "With --next")]
    #[serde(flatten)]
    pub filter: FilterArguments,
}

/// In JSON, the task's number.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Claimed {
    pub id: TaskId,
    #[serde(skip)]
    pub task: TaskLines,
}

impl Command for ClaimTask {
    type Output = Claimed;

    fn run(self, runner: &Runner) -> Result<Claimed> {
        let actor = runner.caller();
        let name =
            actor.name.as_ref().or(actor.session.as_ref().map(|session| &session.principal)).ok_or_else(
                || {
                    Kind::Invalid.because(
                        "outside an agent's session, a claim needs a name",
                        "add --as NAME or set CRUMBFS_AGENT; over MCP, give agent",
                    )
                },
            )?;
        let request = || ClaimTerms::new(name, self.lease.as_deref().map(Span::parse).transpose()?);
        let claim_ahead =
            || runner.ahead(&mut |tx| ahead::claim_next(tx, &request()?, &self.filter.parse(tx)?));
        if self.task.is_none()
            && let Some(id) =
                claim_ahead().map_err(|error| runner.report(Outcome::Refused, Target::path("next"), error))?
        {
            // The claim is made, so a failure to describe it must not look like a refusal.
            return Ok(Claimed {
                id,
                task: runner.read(|reader| TaskLines::of_ids(reader, &[id])).unwrap_or_default(),
            });
        }
        let work = |tx: &mut Tx| {
            let request = request()?;
            let id = match &self.task {
                Some(name) => task::lookup(tx, name)
                    .and_then(|task| claim::claim(tx, task.id, &request).map(|()| task.id)),
                None => claim::claim_next(tx, &request, &self.filter.parse(tx)?),
            }?;
            Ok(Claimed { id, task: TaskLines::of_ids(tx, &[id])? })
        };
        match &self.task {
            Some(name) => runner.write(WriteKind::Renewal, work, || owner_file(format!("tasks/{name}"))),
            None => runner.write(WriteKind::Durable, work, || [Target::path("next")]),
        }
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Heartbeat {
    /// Tasks' numbers or aliases [default: all that you hold in this work tree]
    #[serde(skip)]
    pub tasks: Vec<String>,
}

impl Command for Heartbeat {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let only = |tx: &Tx| match self.tasks.as_slice() {
            [] => renewal::held(tx).map(|held| held.first().copied().filter(|_| held.len() == 1)),
            [name] => Ok(optional(task::lookup(tx, name))?.map(|task| task.id)),
            _ => Ok(None),
        };
        if let Some(id) = runner.ahead(&mut |tx| only(tx)?.map_or(Ok(None), |id| ahead::heartbeat(tx, id)))? {
            return runner.read(|reader| TaskLines::of_ids(reader, &[id]));
        }
        if !self.tasks.is_empty() {
            return runner.write_each(WriteKind::Renewal, &self.tasks, renewal::heartbeat, owner_file);
        }
        runner.transact(WriteKind::Renewal, |tx| {
            renewal::heartbeat_all(tx).and_then(|ids| TaskLines::of_ids(tx, &ids))
        })
    }
}

/// Asks who holds a task, and how often the lease must be renewed.
pub struct ShowLease {
    pub task: String,
}

#[derive(Serialize)]
pub struct LeaseTerms {
    pub id: TaskId,
    pub holder: Option<String>,
    pub length: Span,
}

impl Command for ShowLease {
    type Output = LeaseTerms;

    fn run(self, runner: &Runner) -> Result<LeaseTerms> {
        runner.read(|reader| {
            let task = task::lookup(reader, &self.task)?;
            let own_length = task.state.holder.as_ref().and_then(|holder| holder.lease);
            let length = own_length.unwrap_or(config::lease_settings(reader)?.lease);
            Ok(LeaseTerms { id: task.id, holder: task.state.holder.map(|holder| holder.name), length })
        })
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Release {
    /// A task's number or alias
    #[arg(required = true)]
    #[serde(rename = "task_id", deserialize_with = "task_names")]
    #[schemars(with = "String")]
    pub tasks: Vec<String>,
    /// Even if another agent holds it
    #[arg(long)]
    #[serde(skip)]
    pub force: bool,
}

impl Command for Release {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.write_each(
            WriteKind::Durable,
            &self.tasks,
            |tx, id| claim::release(tx, id, self.force.into()),
            owner_file,
        )
    }
}

#[derive(Args)]
pub struct Assign {
    /// A task's number or alias
    pub task: String,
    /// The agent's name, and optionally a lease: "bob 30m"
    pub name: String,
}

impl Command for Assign {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let assign = |tx: &mut Tx, id: TaskId| claim::assign(tx, id, &ClaimTerms::parse(&self.name)?);
        runner.write_each(WriteKind::Durable, &[self.task], assign, owner_file)
    }
}

#[derive(Args)]
pub struct Reclaim {
    /// Only these tasks
    pub tasks: Vec<String>,
    /// How long ago the lease must have expired [default: the grace period]
    #[arg(long, value_name = "TIME")]
    pub older_than: Option<String>,
    /// Also free claims from other machines, and any task that you name
    #[arg(long)]
    pub force: bool,
}

impl Command for Reclaim {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let older_than = self.older_than.as_deref().map(Span::parse).transpose()?;
        let work = |tx: &mut Tx| {
            let only: Vec<TaskId> =
                self.tasks.iter().map(|name| Ok(task::lookup(tx, name)?.id)).collect::<Result<_>>()?;
            claim::reclaim(tx, &only, older_than, self.force.into())
                .and_then(|ids| TaskLines::of_ids(tx, &ids))
        };
        runner.write(WriteKind::Durable, work, || [Target::path("tasks")])
    }
}
