//! The views, as commands.

use std::time::Duration;

use clap::{Subcommand, ValueEnum};

use super::git;
use super::output::Output;
use super::session::Session;
use crate::model::time::Time;
use crate::model::{Result, TaskId};
use crate::view::errors::Errors;
use crate::view::graph::Graph;
use crate::view::log::{self, Log};
use crate::view::resume::{self, Resume};
use crate::view::roster::Roster;
use crate::view::stats::Stats;
use crate::view::task_line::TaskLines;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show the work under way and its next step, with what git has seen since
    #[command(after_help = "Example:\n  crumbfs resume")]
    Resume,
    /// Show the checklist
    #[command(after_help = "Example:\n  crumbfs roster --watch")]
    Roster {
        /// Draw it again at each change
        #[arg(long)]
        watch: bool,
    },
    /// Show what can be taken now, best first
    #[command(after_help = "Example:\n  crumbfs ready -n 1 --json")]
    Ready {
        /// At most this many
        #[arg(short = 'n', long)]
        limit: Option<usize>,
    },
    /// Count tasks by status, and the estimate left
    #[command(after_help = "Example:\n  crumbfs stats")]
    Stats,
    /// Show recent changes, oldest first: number, when, who, what
    #[command(after_help = "Example:\n  crumbfs log -n 10")]
    Log {
        /// The last this many
        #[arg(short = 'n', long, default_value_t = log::LINES)]
        limit: u32,
    },
    /// Draw the links between outstanding tasks
    #[command(after_help = "Example:\n  crumbfs graph --format dot | dot -Tsvg > tasks.svg")]
    Graph {
        /// The language to draw it in
        #[arg(long, value_enum, default_value_t = Language::Mermaid)]
        format: Language,
    },
    /// Show the latest refusals, abandoned saves and merge conflicts
    #[command(after_help = "Example:\n  crumbfs errors")]
    Errors,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Mermaid,
    Dot,
}

impl Command {
    pub fn run(self, session: &Session, output: &Output) -> Result<()> {
        match self {
            Self::Resume => {
                let resume = resume(session)?;
                output.either(&resume, resume.text(resume::BYTES))
            }
            Self::Roster { watch: false } => output.view(&session.read(Roster::load)?),
            Self::Roster { watch: true } => watch(session, output),
            Self::Ready { limit } => {
                output.view(&session.read(|reader| TaskLines::ready(reader, limit.unwrap_or(usize::MAX)))?)
            }
            Self::Stats => output.view(&session.read(Stats::load)?),
            Self::Log { limit } => output.view(
                &session.read(|reader| Ok(Log::of(reader, reader.last_commits(limit, Time::EARLIEST)?)))?,
            ),
            Self::Graph { format } => {
                let graph = session.read(|reader| Graph::load(reader, usize::MAX))?;
                output.either(
                    &graph,
                    if matches!(format, Language::Dot) { graph.dot() } else { graph.mermaid() },
                )
            }
            Self::Errors => output.view(&session.read(Errors::load)?),
        }
    }
}

/// The view, with what git has recorded since each of the first few breadcrumbs.
pub fn resume(session: &Session) -> Result<Resume> {
    let mut resume = session.read(Resume::load)?;
    for work in resume.tasks.iter_mut().take(5) {
        let Some(written) = &work.breadcrumb else { continue };
        // The work is where the breadcrumb was written, if that is on this machine.
        let there = std::path::Path::new(&written.tree);
        let is_ours = |git: git::Repository| {
            session.project.repository.as_ref().is_some_and(|ours| ours.common == git.common)
        };
        let top = if git::Repository::at(there).is_some_and(is_ours) { there } else { &session.project.top };
        if session.project.repository.is_some() {
            work.since = git::since(top, written.revision.as_deref(), written.at);
        }
    }
    Ok(resume)
}

pub fn show_tasks(session: &Session, ids: &[TaskId], output: &Output) -> Result<()> {
    output.view(&session.read(|reader| TaskLines::of_ids(reader, ids))?)
}

fn watch(session: &Session, output: &Output) -> Result<()> {
    let (mut seen, mut shown) = (None, String::new());
    loop {
        // A deferral runs out with no change to the store, so each minute counts as one.
        let state = Some(session.read(|reader| Ok((reader.head()?, reader.now.0 / 60_000)))?);
        if std::mem::replace(&mut seen, state) != state {
            let roster = session.read(Roster::load)?;
            if std::mem::replace(&mut shown, roster.to_string()) != shown {
                output.raw(if output.is_terminal && !output.json { b"\x1b[H\x1b[2J" } else { b"" })?;
                output.view(&roster)?;
            }
        }
        session.store.wait_for_change(Duration::from_millis(200));
    }
}
