//! The views, as commands.

use std::fmt;

use clap::{Args, ValueEnum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::task::filter::FilterArguments;
use super::{Command, Runner};
use crate::exchange::sync;
use crate::git::{Baseline, Repository};
use crate::model::Result;
use crate::model::time::Time;
use crate::ops::graph::queue;
use crate::ops::task;
use crate::view::errors::Errors;
use crate::view::graph::GraphView;
use crate::view::history::log::{self, Log};
use crate::view::resume::{Addressee, Resume};
use crate::view::task::roster::Roster;
use crate::view::task::stats::Stats;
use crate::view::task::task_line::TaskLines;
use crate::work::since::{self, WorkSince};

pub struct ShowResume {}

pub struct ShowResumeToSubagent;

impl ShowResume {
    /// `compare` stands for [`Self::compare`], so that a mount can keep its answers for a while.
    pub fn run_with(runner: &Runner, compare: impl FnOnce(&[Baseline]) -> Vec<WorkSince>) -> Result<Resume> {
        Self::run_for(Addressee::MainAgent, runner, compare)
    }

    fn run_for(
        addressee: Addressee,
        runner: &Runner,
        compare: impl FnOnce(&[Baseline]) -> Vec<WorkSince>,
    ) -> Result<Resume> {
        let (mut resume, hints) =
            runner.read(|reader| Ok((Resume::load(reader, addressee)?, sync::hints(reader)?)))?;
        resume.remote = hints;
        resume.add_git(compare);
        Ok(resume)
    }

    /// What has happened to the work since each baseline. Outside git there are no answers.
    pub fn compare(runner: &Runner, baselines: &[Baseline]) -> Vec<WorkSince> {
        match Repository::at(&runner.caller().top) {
            Some(ours) => {
                since::each_baseline(&ours, runner.store().side_files().snapshots.as_ref(), baselines)
            }
            None => Vec::new(),
        }
    }
}

impl Command for ShowResume {
    type Output = Resume;

    fn run(self, runner: &Runner) -> Result<Resume> {
        Self::run_with(runner, |baselines| Self::compare(runner, baselines))
    }
}

impl Command for ShowResumeToSubagent {
    type Output = Resume;

    fn run(self, runner: &Runner) -> Result<Resume> {
        ShowResume::run_for(Addressee::Subagent, runner, |baselines| ShowResume::compare(runner, baselines))
    }
}

/// Asks why no task is ready.
pub struct ExplainQueue {}

impl Command for ExplainQueue {
    type Output = Vec<String>;

    fn run(self, runner: &Runner) -> Result<Vec<String>> {
        let causes = runner.read(queue::causes)?;
        Ok(causes.into_iter().map(|cause| cause.line).collect())
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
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
    #[command(flatten)]
    pub filter: FilterArguments,
}

impl Command for ShowReady {
    type Output = TaskLines;

    fn run(self, runner: &Runner) -> Result<TaskLines> {
        runner.read(|reader| {
            TaskLines::ready(reader, &self.filter.parse(reader)?, self.limit.unwrap_or(usize::MAX))
        })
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
    /// Only the changes of this task and its keys
    pub task: Option<String>,
    /// Only those since a time, such as yesterday, monday or 2h
    #[arg(long, value_name = "TIME")]
    pub since: Option<String>,
    /// The last this many [default: 200, or with a task or --since all of them]
    #[arg(short = 'n', long)]
    pub limit: Option<u32>,
}

impl Command for ShowLog {
    type Output = Log;

    fn run(self, runner: &Runner) -> Result<Log> {
        runner.read(|reader| {
            let since =
                self.since.as_ref().map_or(Ok(Time::EARLIEST), |since| reader.calendar().past(since))?;
            let limit = self.limit.unwrap_or(if self.task.is_none() && self.since.is_none() {
                log::LINES
            } else {
                u32::MAX
            });
            match &self.task {
                Some(name) => Log::of_task(reader, task::lookup(reader, name)?.id, limit, since),
                None => Ok(Log::of(reader, reader.last_commits(limit, since)?)),
            }
        })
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
    graph: GraphView,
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
        Ok(Diagram {
            graph: runner.read(|reader| GraphView::load(reader, usize::MAX))?,
            language: self.format,
        })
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
