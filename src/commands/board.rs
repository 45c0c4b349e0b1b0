//! The views that only the board shows. Each has a limit, so that a page stays small in a large store.

use serde::Serialize;

use super::code::code_of;
use super::task::filter::FilterArguments;
use super::{Command, Runner};
use crate::model::Result;
use crate::model::task::field::Field;
use crate::model::task::record::TaskFile;
use crate::ops::task;
use crate::store::Reader;
use crate::view::board::choice::Choice;
use crate::view::board::columns::{Columns, Limits};
use crate::view::board::finished::Finished;
use crate::view::board::overview::Overview;
use crate::view::board::pulse::Pulse;
use crate::view::graph::dependencies::Dependencies;
use crate::view::history::task_changes::TaskChanges;
use crate::view::task::summary::Summary;

pub struct TakePulse;

impl Command for TakePulse {
    type Output = Pulse;

    fn run(self, runner: &Runner) -> Result<Pulse> {
        runner.read(Pulse::load)
    }
}

pub struct ShowOverview {
    pub agents: usize,
}

impl Command for ShowOverview {
    type Output = Overview;

    fn run(self, runner: &Runner) -> Result<Overview> {
        runner.read(|reader| Overview::load(reader, self.agents))
    }
}

/// As they are typed.
pub struct ChoiceArguments {
    pub filter: FilterArguments,
    pub priority: Option<String>,
    pub owner: Option<String>,
    pub words: Option<String>,
}

impl ChoiceArguments {
    fn prepare(&self, runner: &Runner) {
        if self.words.is_some() {
            task::search::update_index(runner.store(), runner.caller());
        }
    }

    fn parse(self, reader: &Reader) -> Result<Choice> {
        let priority = Field::Priority.parse_absolute(&self.priority.unwrap_or_default(), reader.zone())?;
        let priority = priority.first().and_then(|digit| digit.parse().ok());
        Ok(Choice { filter: self.filter.parse(reader)?, priority, owner: self.owner, words: self.words })
    }
}

pub struct ShowColumns {
    pub choice: ChoiceArguments,
    pub limits: Limits,
}

impl Command for ShowColumns {
    type Output = Columns;

    fn run(self, runner: &Runner) -> Result<Columns> {
        self.choice.prepare(runner);
        runner.read(|reader| Columns::load(reader, &self.choice.parse(reader)?, self.limits))
    }
}

pub struct ShowTaskInFull {
    pub task: String,
    pub changes: usize,
}

#[derive(Serialize)]
pub struct TaskInFull {
    pub summary: Summary,
    /// Its `task.md`.
    pub source: String,
    pub history: TaskChanges,
}

impl Command for ShowTaskInFull {
    type Output = TaskInFull;

    fn run(self, runner: &Runner) -> Result<TaskInFull> {
        let mut whole = runner.read(|reader| {
            let task = task::lookup(reader, &self.task)?;
            Ok(TaskInFull {
                summary: Summary::load(reader, &task)?,
                source: reader.record(task.id)?.file(TaskFile::Definition).unwrap_or_default(),
                history: TaskChanges::load(reader, task.id, self.changes)?,
            })
        })?;
        // A review has a card of its own, which asks git.
        if whole.summary.review.is_none() {
            whole.summary.add_code(|clues| code_of(runner, clues));
        }
        Ok(whole)
    }
}

pub struct ShowDependencies {
    pub filter: FilterArguments,
    /// One task, with all that blocks it and all that it blocks.
    pub focus: Option<String>,
    pub tasks: usize,
}

impl Command for ShowDependencies {
    type Output = Dependencies;

    fn run(self, runner: &Runner) -> Result<Dependencies> {
        runner.read(|reader| {
            let focus = self.focus.map(|name| task::lookup(reader, &name)).transpose()?;
            Dependencies::load(reader, &self.filter.parse(reader)?, focus.map(|task| task.id), self.tasks)
        })
    }
}

pub struct ShowFinished {
    pub choice: ChoiceArguments,
    pub tasks: usize,
}

impl Command for ShowFinished {
    type Output = Finished;

    fn run(self, runner: &Runner) -> Result<Finished> {
        self.choice.prepare(runner);
        runner.read(|reader| Finished::load(reader, &self.choice.parse(reader)?, self.tasks))
    }
}
