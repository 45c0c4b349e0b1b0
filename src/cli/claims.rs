//! Claims, leases and their settings.

use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitCode};
use std::sync::mpsc;
use std::time::Duration;

use clap::Subcommand;

use super::output::Output;
use super::session::Session;
use super::views::show_tasks;
use crate::model::lease::Claim;
use crate::model::time::Span;
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::config::{self, Setting};
use crate::ops::{claim, task};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Claim a task and start it, and print its number
    #[command(after_help = "Example:\n  crumbfs claim --next --as alice --lease 30m")]
    Claim {
        #[arg(required_unless_present = "next")]
        task: Option<String>,
        /// The first ready task
        #[arg(long, conflicts_with = "task")]
        next: bool,
        /// A longer lease than the store's, such as 30m
        #[arg(long, value_name = "TIME")]
        lease: Option<String>,
    },
    /// Renew leases: these tasks', or all that you hold in this work tree
    #[command(after_help = "Example:\n  crumbfs heartbeat --as alice")]
    Heartbeat { tasks: Vec<String> },
    /// Run a command, renewing a task's lease for as long as it takes
    #[command(after_help = "Example:\n  crumbfs hold 42 -- cargo build --release")]
    Hold {
        task: String,
        #[arg(last = true, required = true)]
        command: Vec<std::ffi::OsString>,
    },
    /// Give up claims, and reopen the tasks
    #[command(after_help = "Example:\n  crumbfs release 42")]
    Release {
        #[arg(required = true)]
        tasks: Vec<String>,
        /// Even if another holds it
        #[arg(long)]
        force: bool,
    },
    /// Give a task to a name in this work tree, whoever holds it
    #[command(after_help = "Example:\n  crumbfs assign 42 bob")]
    Assign { task: String, name: String },
    /// Free tasks whose lease and grace have run out; their breadcrumbs stay
    #[command(after_help = "Example:\n  crumbfs reclaim --older-than 2m")]
    Reclaim {
        /// Only these
        tasks: Vec<String>,
        /// How long ago the lease must have expired [default: the grace]
        #[arg(long, value_name = "TIME")]
        older_than: Option<String>,
        /// Also claims from other machines, and any task that is named
        #[arg(long)]
        force: bool,
    },
    /// Show or change the store's settings: lease and grace
    #[command(after_help = "Example:\n  crumbfs config lease 10m")]
    Config { setting: Option<String>, value: Option<String> },
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<ExitCode> {
        let span = |written: Option<String>| written.as_deref().map(Span::parse).transpose();
        let changed = match self {
            Self::Claim { task, lease, .. } => {
                let name = session.actor.name.as_deref();
                let name = name.ok_or_else(|| {
                    Kind::Invalid.because("a claim needs a name", "add --as NAME, or set CRUMBFS_AGENT")
                })?;
                let request = Claim::new(name, span(lease)?)?;
                let id = match task {
                    None => session.write(|tx| claim::claim_next(tx, &request)),
                    Some(name) => session.store.renew(&session.actor, |tx| {
                        let id = task::lookup(tx, &name)?.id;
                        claim::claim(tx, id, &request).map(|()| id)
                    }),
                }?;
                return output.view(&id).map(|()| ExitCode::SUCCESS);
            }
            Self::Heartbeat { tasks } => heartbeat(session, &tasks)?,
            Self::Hold { task, command } => return hold(session, &task, &command, output),
            Self::Release { tasks, force } => {
                session.each(&tasks, |tx, id| claim::release(tx, id, force.into()))?
            }
            Self::Assign { task, name } => {
                session.each(&[task], |tx, id| claim::assign(tx, id, &Claim::parse(&name)?))?
            }
            Self::Reclaim { tasks, older_than, force } => {
                let older_than = span(older_than)?;
                session.write(|tx| {
                    let only: Vec<TaskId> =
                        tasks.iter().map(|name| Ok(task::lookup(tx, name)?.id)).collect::<Result<_>>()?;
                    claim::reclaim(tx, &only, older_than, force.into())
                })?
            }
            Self::Config { setting, value } => {
                return configure(session, setting, span(value)?, output).map(|()| ExitCode::SUCCESS);
            }
        };
        show_tasks(session, &changed, output).map(|()| ExitCode::SUCCESS)
    }
}

fn heartbeat(session: &Session, tasks: &[String]) -> Result<Vec<TaskId>> {
    session.store.renew(&session.actor, |tx| match tasks {
        [] => claim::heartbeat_all(tx),
        _ => tasks
            .iter()
            .map(|name| {
                task::lookup(tx, name).and_then(|task| claim::heartbeat(tx, task.id).map(|()| task.id))
            })
            .collect(),
    })
}

/// Ends with the command's own status. Losing the claim is reported, and does not stop the command.
fn hold(session: &Session, name: &str, command: &[std::ffi::OsString], output: &Output) -> Result<ExitCode> {
    heartbeat(session, &[name.to_owned()])?;
    let (task, lease_settings) =
        session.read(|reader| Ok((task::lookup(reader, name)?, config::lease_settings(reader)?)))?;
    let holder = task.state.holder.as_deref();
    let lease = holder.and_then(|holder| holder.lease).unwrap_or(lease_settings.lease);
    // Under the holder's name, a successor's lease is never renewed by mistake.
    let actor = session.actor.named(holder.map(|holder| holder.name.as_str()));
    let (program, arguments) = command
        .split_first()
        .ok_or_else(|| Kind::Invalid.because("there is no command", "give one after --"))?;
    let failed = |error| Error::io(format_args!("run {}", program.display()), &error);
    let mut child = process::Command::new(program).args(arguments).spawn().map_err(failed)?;
    let (sender, finished) = mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait()));
    let mut has_warned = false;
    loop {
        if let Ok(status) = finished.recv_timeout(Duration::from_millis(lease.millis().unsigned_abs() / 3)) {
            let status = status.map_err(failed)?;
            return Ok(ExitCode::from(
                status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
            ));
        }
        if let Err(error) = session.store.renew(&actor, |tx| claim::heartbeat(tx, task.id))
            && !std::mem::replace(&mut has_warned, true)
        {
            output.error(&error);
        }
    }
}

fn configure(session: &Session, setting: Option<String>, value: Option<Span>, output: &Output) -> Result<()> {
    let setting = setting.as_deref().map(Setting::parse).transpose()?;
    if let (Some(setting), Some(value)) = (setting, value) {
        session.write(|tx| config::set(tx, setting, value))?;
    }
    let shown = Setting::ALL.into_iter().filter(|each| setting.is_none_or(|only| only == *each));
    let values: Vec<(&str, Span)> =
        session.read(|reader| shown.map(|each| Ok((each.name(), config::get(reader, each)?))).collect())?;
    let json: serde_json::Map<_, _> =
        values.iter().map(|(name, span)| (format!("{name}_seconds"), span.0.into())).collect();
    output.either(&json, text::join(values.iter().map(|(name, span)| format!("{name} {span}")), "\n"))
}
