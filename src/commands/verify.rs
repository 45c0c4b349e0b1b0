//! The store's part in `crumbfs verify`. The CLI runs the command itself, between these steps.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Command, Runner, WriteKind};
use crate::local::trail::TrailKey;
use crate::model::time::Span;
use crate::model::trail::entry::{Seen, TrailEntry};
use crate::model::{self, Kind, Result, TaskId, text};
use crate::ops::claim::renewal;
use crate::ops::proof::{Evidence, verify};
use crate::ops::task::{self, definition};
use crate::store::Tx;

#[derive(Clone, Serialize, Deserialize)]
pub enum VerifyStep {
    /// `typed` are the words after `--`.
    Begin { task: String, typed: Vec<String> },
    /// Renews the lease, if the caller holds the task.
    Renew(TaskId),
    Record {
        task: TaskId,
        command: String,
        exit_code: u8,
        files: Option<String>,
        /// Its end, with secrets masked.
        output: String,
    },
}

/// What to run, and where.
#[derive(Serialize, Deserialize)]
pub struct Planned {
    pub task: TaskId,
    pub command: String,
    pub top: PathBuf,
    pub own_files: Vec<PathBuf>,
    pub lease: Span,
    /// Why its result will not be recorded, if it will not.
    pub unrecorded: Option<String>,
    /// The work tree in which the task is worked on, if that is another.
    pub work_elsewhere: Option<String>,
}

impl Command for VerifyStep {
    /// Only the first step has a result.
    type Output = Option<Planned>;

    fn run(self, runner: &Runner) -> Result<Option<Planned>> {
        match self {
            Self::Begin { task, typed } => {
                runner.transact(WriteKind::Renewal, |tx| begin(runner, tx, &task, &typed)).map(Some)
            }
            Self::Renew(id) => runner.transact(WriteKind::Renewal, |tx| renew(tx, id)).map(|()| None),
            Self::Record { task, command, exit_code, files, output } => {
                let at = runner.transact(WriteKind::Durable, |tx| {
                    verify::record_run(tx, task, &command, exit_code, files.clone())?;
                    renew(tx, task).map(|()| tx.now)
                })?;
                if exit_code != 0 {
                    let tree = runner.caller().tree().into_owned();
                    let entry =
                        TrailEntry { at, tree, tasks: vec![task], source: None, seen: Seen::Output(output) };
                    // The result is stored, so a full disk costs only the output.
                    let _ = runner.store().side_files().trail().record(&TrailKey::of_verify(task), &[entry]);
                }
                Ok(None)
            }
        }
    }
}

fn begin(runner: &Runner, tx: &mut Tx, name: &str, typed: &[String]) -> Result<Planned> {
    let task = task::lookup(tx, name)?;
    let id = task.id;
    let given = model::proof::verify::command_of_words(typed);
    let mut unrecorded =
        (!task.is_outstanding()).then(|| format!("task {id} is {}", task.state.status.name()));
    let evidence = Evidence::of(tx, id)?;
    let is_another =
        |command: &String| !given.is_empty() && !model::proof::verify::is_typed_as(command, typed);
    // A task that only has the project's test can still be given its own.
    let command = match evidence
        .command
        .filter(|command| !evidence.is_projects_command || !is_another(command))
    {
        None if given.is_empty() => {
            return Err(Kind::Invalid.because(
                format!("task {id} has no verify command"),
                format!("give it one with `crumbfs verify {id} -- COMMAND`, or a line `verify: COMMAND` in its front matter. `crumbfs config verify COMMAND` gives all tasks one"),
            ));
        }
        None if task.is_outstanding() => {
            definition::rewrite(tx, id, |source| model::proof::verify::with_command(source, &given))?;
            verify::trust(tx, &given).map(|()| given)?
        }
        None => given,
        Some(own) if given.is_empty() => verify::check_trusted(tx, id, &own).map(|()| own)?,
        Some(own) if model::proof::verify::is_typed_as(&own, typed) => {
            verify::trust(tx, &own).map(|()| own)?
        }
        Some(own) => {
            let own = text::quote(&own);
            unrecorded =
                Some(format!("the task's own command is {own}, which `crumbfs edit {id} --verify` changes"));
            given
        }
    };
    renew(tx, id)?;
    let work_elsewhere = verify::tree_of_work(tx, &task)?.filter(|tree| *tree != tx.caller.tree());
    let own_lease = task.state.holder.and_then(|holder| holder.lease);
    let lease = own_lease.unwrap_or(tx.lease_settings()?.lease);
    Ok(Planned {
        task: id,
        command,
        top: tx.caller.top.clone(),
        own_files: runner.store().own_files(),
        lease,
        unrecorded,
        work_elsewhere,
    })
}

/// Anyone may verify a task, so a refusal is no fault.
fn renew(tx: &mut Tx, id: TaskId) -> Result<()> {
    match tx.attempt(|tx| renewal::heartbeat(tx, id), Result::is_ok)? {
        Err(error) if error.kind.is_system_failure() => Err(error),
        _ => Ok(()),
    }
}
