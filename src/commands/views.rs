//! The views, as commands.

use std::fmt;
use std::path::Path;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Runner};
use crate::git::{self, Repository};
use crate::model::Result;
use crate::model::time::Time;
use crate::view::errors::Errors;
use crate::view::graph::Graph;
use crate::view::log::{self, Log};
use crate::view::resume::Resume;
use crate::view::roster::Roster;
use crate::view::stats::Stats;
use crate::view::task_line::TaskLines;

pub struct ShowResume {
    /// Whether to add what git has recorded since each of the first few breadcrumbs.
    pub with_git: bool,
}

impl Command for ShowResume {
    type Output = Resume;

    fn run(self, runner: &Runner) -> Result<Resume> {
        const TASKS_WITH_GIT: usize = 5;
        let mut resume = runner.read(Resume::load)?;
        let Some(ours) = self.with_git.then(|| Repository::at(&runner.actor().top)).flatten() else {
            return Ok(resume);
        };
        for active in resume.tasks.iter_mut().take(TASKS_WITH_GIT) {
            let Some(saved) = &active.breadcrumb else { continue };
            // The work is where the breadcrumb was saved, if that is a work tree of this repository.
            let there = Repository::at(Path::new(&saved.tree)).filter(|there| there.common == ours.common);
            active.since =
                git::changes_since(&there.as_ref().unwrap_or(&ours).top, saved.revision.as_deref(), saved.at);
        }
        Ok(resume)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ShowRoster {}

impl Command for ShowRoster {
    type Output = Roster;

    fn run(self, runner: &Runner) -> Result<Roster> {
        runner.read(Roster::load)
    }
}

#[derive(Args)]
pub struct ShowReady {
    /// At most this many
    #[arg(short = 'n', long)]
    pub limit: Option<usize>,
}

impl Command for ShowReady {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.read(|reader| TaskLines::ready(reader, self.limit.unwrap_or(usize::MAX)))
    }
}

#[derive(Args)]
pub struct ShowStats {}

impl Command for ShowStats {
    type Output = Stats;

    fn run(self, runner: &Runner) -> Result<Stats> {
        runner.read(Stats::load)
    }
}

#[derive(Args)]
pub struct ShowLog {
    /// The last this many
    #[arg(short = 'n', long, default_value_t = log::LINES)]
    pub limit: u32,
}

impl Command for ShowLog {
    type Output = Log;

    fn run(self, runner: &Runner) -> Result<Log> {
        runner.read(|reader| Ok(Log::of(reader, reader.last_commits(self.limit, Time::EARLIEST)?)))
    }
}

#[derive(Args)]
pub struct ShowGraph {
    /// The diagram's language
    #[arg(long, value_enum, default_value_t = Language::Mermaid)]
    pub format: Language,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Mermaid,
    Dot,
}

#[derive(Serialize)]
#[serde(transparent)]
pub struct Diagram {
    graph: Graph,
    #[serde(skip)]
    language: Language,
}

impl fmt::Display for Diagram {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&match self.language {
            Language::Mermaid => self.graph.mermaid(),
            Language::Dot => self.graph.dot(),
        })
    }
}

impl Command for ShowGraph {
    type Output = Diagram;

    fn run(self, runner: &Runner) -> Result<Diagram> {
        Ok(Diagram { graph: runner.read(|reader| Graph::load(reader, usize::MAX))?, language: self.format })
    }
}

#[derive(Args)]
pub struct ShowErrors {}

impl Command for ShowErrors {
    type Output = Errors;

    fn run(self, runner: &Runner) -> Result<Errors> {
        runner.read(Errors::load)
    }
}
