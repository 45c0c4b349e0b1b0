//! Finding tasks and text.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{comma_separated, one_string, words};
use super::{Command, Runner};
use crate::model::field::Field;
use crate::model::graph::{DisplayStatus, TaskSet};
use crate::model::index_row::TaskIndexRow;
use crate::model::state::Status;
use crate::model::{Result, text};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::search::Hits;
use crate::view::summary::Summary;
use crate::view::task_line::TaskLines;

#[derive(Args, Deserialize, JsonSchema)]
pub struct Show {
    /// A number, an alias, or @NAME for that agent's last claim
    #[serde(rename = "task_id")]
    pub task: String,
}

impl Command for Show {
    type Output = Summary;

    fn run(self, runner: &Runner) -> Result<Summary> {
        runner.read(|reader| Summary::load(reader, &task::lookup(reader, &self.task)?))
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Search {
    /// Words that a file must all contain, in any letter case
    #[arg(required = true)]
    #[serde(rename = "query", deserialize_with = "one_string")]
    #[schemars(with = "String")]
    pub words: Vec<String>,
}

impl Command for Search {
    type Output = Hits;

    fn run(self, runner: &Runner) -> Result<Hits> {
        runner.read(|reader| Hits::find(reader, &self.words.join(" ")))
    }
}

// The filters marked `serde(skip)` stay out of MCP. Released versions ignore them there, so accepting them
// could fail a call that succeeds today.
#[derive(Args, Deserialize, JsonSchema)]
pub struct List {
    /// open, in_progress, waiting, blocked, paused, done or cancelled, with commas between; or all
    #[arg(long = "status", value_name = "STATUS", value_delimiter = ',')]
    #[serde(rename = "status", default, deserialize_with = "comma_separated")]
    #[schemars(with = "Option<String>")]
    pub statuses: Vec<String>,
    /// Has all of these labels
    #[arg(long = "label", value_name = "LABEL", value_delimiter = ',')]
    #[serde(rename = "tags", default, deserialize_with = "words")]
    pub labels: Vec<String>,
    /// Has this type
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(skip)]
    pub kind: Option<String>,
    /// Has this priority
    #[arg(long)]
    #[serde(skip)]
    pub priority: Option<String>,
    /// Is held by this agent
    #[arg(long, value_name = "NAME")]
    #[serde(skip)]
    pub owner: Option<String>,
    /// Is a child of this task
    #[arg(long, value_name = "TASK")]
    #[serde(skip)]
    pub parent: Option<String>,
    /// Closed and archived tasks too
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
    /// Archived tasks only
    #[arg(long)]
    #[serde(skip)]
    pub archived: bool,
}

impl Command for List {
    type Output = TaskLines;

    fn run(mut self, runner: &Runner) -> Result<TaskLines> {
        if self.statuses == ["all"] {
            (self.all, self.statuses) = (true, Vec::new());
        }
        runner.read(|reader| self.find(reader))
    }
}

impl List {
    fn find(&self, reader: &Reader) -> Result<TaskLines> {
        let parse = |field: Field, written: Option<&str>| {
            field.parse_absolute(written.unwrap_or_default(), reader.zone())
        };
        let labels = parse(Field::Labels, Some(&self.labels.join(",")))?;
        let (kind, priority) = (
            parse(Field::Type, self.kind.as_deref())?.pop(),
            parse(Field::Priority, self.priority.as_deref())?.pop(),
        );
        let parent =
            self.parent.as_ref().map(|parent| task::lookup(reader, parent)).transpose()?.map(|task| task.id);
        let wants_waiting = self.statuses.iter().any(|word| text::normalize(word) == "waiting");
        let words = self.statuses.iter().filter(|word| text::normalize(word) != "waiting");
        let statuses: Vec<Status> = words.map(|word| Ok(Status::parse(word)?.0)).collect::<Result<_>>()?;

        let wants_closed = self.all || self.archived || statuses.iter().any(|status| status.is_closed());
        let tasks = reader.tasks(if wants_closed { &Stage::ALL } else { &[Stage::Outstanding] })?;
        let candidates = TaskSet::new(tasks);
        let matches = |task: &&TaskIndexRow| {
            labels.iter().all(|label| task.labels.contains(label))
                && (kind.is_none() || task.kind == kind)
                && priority.as_ref().is_none_or(|priority| task.priority.to_string() == *priority)
                && (parent.is_none() || task.parent == parent)
                && self
                    .owner
                    .as_ref()
                    .is_none_or(|name| task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name)))
                && (task.state.archived || !self.archived)
        };
        let mut lines = TaskLines::of(reader, &candidates, candidates.tasks().iter().filter(matches))?;
        lines.0.retain(|line| match line.display_status {
            _ if self.statuses.is_empty() => true,
            // As in the roster's header, a waiting task counts as blocked.
            DisplayStatus::Waiting => wants_waiting || statuses.contains(&Status::Blocked),
            DisplayStatus::Paused => statuses.contains(&Status::Paused),
            _ => statuses.contains(&line.status),
        });
        Ok(lines)
    }
}
