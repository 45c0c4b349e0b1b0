//! Claims and their leases.

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::task_names;
use super::task::filter::FilterArguments;
use super::{Command, Runner, Target, WriteKind};
use crate::model::caller::Caller;
use crate::model::claim::holder::ClaimTerms;
use crate::model::error::optional;
use crate::model::problem::Outcome;
use crate::model::time::Span;
use crate::model::{Kind, Result, TaskId};
use crate::ops::claim::releasing::{self, Reclaiming};
use crate::ops::claim::{ahead, renewal, taking};
use crate::ops::task;
use crate::store::{Reader, Tx};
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
        let terms = self.terms(runner.caller())?;
        let Some(name) = &self.task else { return self.claim_next(runner, &terms) };
        let claim = |tx: &mut Tx| {
            let id = task::lookup(tx, name)?.id;
            taking::claim(tx, id, &terms)?;
            Claimed::of(tx, id)
        };
        runner.write(WriteKind::Renewal, claim, || owner_file(format!("tasks/{name}")))
    }
}

impl ClaimTask {
    fn terms(&self, caller: &Caller) -> Result<ClaimTerms> {
        let name = match (&caller.name, &caller.session) {
            (Some(name), _) => name,
            (None, Some(session)) => &session.principal,
            (None, None) => {
                return Err(Kind::Invalid.because(
                    "outside an agent's session, a claim needs a name",
                    "add --as NAME or set CRUMBFS_AGENT; over MCP, give agent",
                ));
            }
        };
        ClaimTerms::new(name, self.lease.as_deref().map(Span::parse).transpose()?)
    }

    fn claim_next(&self, runner: &Runner, terms: &ClaimTerms) -> Result<Claimed> {
        match runner.ahead(&mut |tx| ahead::claim_next(tx, terms, &self.filter.parse(tx)?)) {
            Ok(None) => {}
            Ok(Some(id)) => {
                // The claim is made, so a failure to describe it must not look like a refusal.
                let described = runner.read(|reader| Claimed::of(reader, id));
                return Ok(described.unwrap_or(Claimed { id, task: TaskLines::default() }));
            }
            Err(error) => return Err(runner.report(Outcome::Refused, Target::path("next"), error)),
        }
        let claim = |tx: &mut Tx| {
            let id = taking::claim_next(tx, terms, &self.filter.parse(tx)?)?;
            Claimed::of(tx, id)
        };
        runner.write(WriteKind::Durable, claim, || [Target::path("next")])
    }
}

impl Claimed {
    fn of(reader: &Reader, id: TaskId) -> Result<Self> {
        Ok(Self { id, task: TaskLines::of_ids(reader, &[id])? })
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
        let renewed_ahead = runner.ahead(&mut |tx| match self.only_task(tx)? {
            Some(id) => ahead::heartbeat(tx, id),
            None => Ok(None),
        })?;
        if let Some(id) = renewed_ahead {
            return runner.read(|reader| TaskLines::of_ids(reader, &[id]));
        }
        if !self.tasks.is_empty() {
            return runner.write_each(WriteKind::Renewal, &self.tasks, renewal::heartbeat, owner_file);
        }
        runner.transact(WriteKind::Renewal, |tx| {
            let ids = renewal::heartbeat_all(tx)?;
            TaskLines::of_ids(tx, &ids)
        })
    }
}

impl Heartbeat {
    /// The task to renew, if there is just one.
    fn only_task(&self, reader: &Reader) -> Result<Option<TaskId>> {
        Ok(match self.tasks.as_slice() {
            [name] => optional(task::lookup(reader, name))?.map(|task| task.id),
            [] => match renewal::held(reader)?.as_slice() {
                [claim] => Some(claim.task),
                _ => None,
            },
            _ => None,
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
            let length = own_length.unwrap_or(reader.lease_settings()?.lease);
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
            |tx, id| releasing::release(tx, id, self.force.into()),
            owner_file,
        )
    }
}

#[derive(Args)]
pub struct Assign {
    /// A task's number or alias
    pub task: String,
    /// A session's or an agent's name, and optionally a lease: "bob 30m"
    pub name: String,
}

impl Command for Assign {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        let assign = |tx: &mut Tx, id: TaskId| taking::assign(tx, id, &ClaimTerms::parse(&self.name)?);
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
            let freed = releasing::reclaim(tx, &Reclaiming { only, older_than, force: self.force.into() })?;
            TaskLines::of_ids(tx, &freed)
        };
        runner.write(WriteKind::Durable, work, || [Target::path("tasks")])
    }
}
