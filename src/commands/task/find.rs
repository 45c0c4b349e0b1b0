//! Finding tasks and text.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::filter::FilterArguments;
use crate::commands::arguments::{comma_separated, one_string, words};
use crate::commands::code::code_of;
use crate::commands::{Command, Runner};
use crate::model::graph::TaskSet;
use crate::model::graph::standing::DisplayStatus;
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, text};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::task::listing::{self, Listing};
use crate::view::task::search::Hits;
use crate::view::task::summary::Summary;
use crate::view::task::task_line::{self, TaskLines};

const ZONES_APART: Span = Span::minutes(26 * 60);

#[derive(Args, Deserialize, JsonSchema)]
pub struct Show {
    /// A number, an alias, or @NAME for that agent's last claim
    #[serde(rename = "task_id")]
    pub task: String,
}

impl Command for Show {
    type Output = Summary;

    fn run(self, runner: &Runner) -> Result<Summary> {
        let mut summary = runner.read(|reader| Summary::load(reader, &task::lookup(reader, &self.task)?))?;
        summary.add_code(|clues| code_of(runner, clues));
        Ok(summary)
    }
}

#[derive(Args, Deserialize, JsonSchema)]
pub struct Search {
    /// Words that a file must all contain, in any letter case and with any accents
    #[arg(required = true)]
    #[serde(rename = "query", deserialize_with = "one_string")]
    #[schemars(with = "String")]
    pub words: Vec<String>,
}

impl Command for Search {
    type Output = Hits;

    fn run(self, runner: &Runner) -> Result<Hits> {
        task::search::update_index(runner.store(), runner.caller());
        runner.read(|reader| Hits::find(reader, &self.words.join(" ")))
    }
}

// MCP filters only by status and labels. The flags marked `serde(skip)` are for the CLI alone.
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
    /// Is a child of this task; with --tree, is anywhere below it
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
    /// Was closed, or is outstanding and was changed, since a time such as yesterday, monday or 2h
    #[arg(long, value_name = "TIME")]
    #[serde(skip)]
    pub since: Option<String>,
    /// Is outstanding and past its due date
    #[arg(long)]
    #[serde(skip)]
    pub overdue: bool,
    /// Also show priority, owner and liveness, due date, criteria and reason
    #[arg(long, short)]
    #[serde(skip)]
    pub long: bool,
    /// Show children under their parents
    #[arg(long)]
    #[serde(skip)]
    pub tree: bool,
}

impl Command for List {
    type Output = Listing;

    fn run(mut self, runner: &Runner) -> Result<Listing> {
        if self.statuses == ["all"] {
            (self.all, self.statuses) = (true, Vec::new());
        }
        runner.read(|reader| {
            let listing = Listing::new(self.find(reader)?, self.tree);
            if self.long { listing.with_details(reader) } else { Ok(listing) }
        })
    }
}

impl List {
    fn find(&self, reader: &Reader) -> Result<TaskLines> {
        let mut filter = FilterArguments {
            labels: self.labels.clone(),
            kind: self.kind.clone(),
            parent: self.parent.clone(),
        }
        .parse(reader)?;
        let parent = if self.tree { filter.below } else { filter.below.take() };
        let priority = Field::Priority
            .parse_absolute(self.priority.as_deref().unwrap_or_default(), reader.zone())?
            .pop();
        let since = self.since.as_ref().map(|since| reader.calendar().past(since)).transpose()?;
        let wants_waiting = self.statuses.iter().any(|word| text::normalize(word) == "waiting");
        let words = self.statuses.iter().filter(|word| text::normalize(word) != "waiting");
        let statuses: Vec<Status> = words.map(|word| Ok(Status::parse(word)?.0)).collect::<Result<_>>()?;

        let wants_closed =
            self.all || self.archived || since.is_some() || statuses.iter().any(|status| status.is_closed());
        let tasks = match since.filter(|_| filter.below.is_none()) {
            // An imported time with no offset was read in the time zone of whoever imported it.
            Some(since) => {
                [reader.tasks(&[Stage::Outstanding])?, reader.closed_since(since.minus(ZONES_APART))?]
                    .concat()
            }
            None => reader.tasks(if wants_closed { &Stage::ALL } else { &[Stage::Outstanding] })?,
        };
        let candidates = TaskSet::new(tasks);
        let mut passes_filter = filter.test(&candidates);
        let matches = |task: &&TaskIndexRow| {
            (!self.overdue || listing::is_overdue(reader, task))
                && priority.as_ref().is_none_or(|priority| task.priority.to_string() == *priority)
                && (parent.is_none() || task.parent == parent || self.tree)
                && self
                    .owner
                    .as_ref()
                    .is_none_or(|name| task.state.holder.as_ref().is_some_and(|holder| holder.is_named(name)))
                && (task.state.archived || !self.archived)
        };
        let mut found = Vec::new();
        for task in candidates.tasks().iter().filter(matches) {
            found.extend(passes_filter(task)?.then_some(task));
        }
        let mut lines = TaskLines::of(reader, &candidates, found)?;
        lines.0.retain(|line| match line.display_status {
            _ if self.statuses.is_empty() => true,
            // As in the roster's header, a waiting task counts as blocked.
            DisplayStatus::Waiting => wants_waiting || statuses.contains(&Status::Blocked),
            DisplayStatus::Paused => statuses.contains(&Status::Paused),
            _ => statuses.contains(&line.status),
        });
        if since.is_some() || self.long && wants_closed {
            task_line::add_times(reader, &mut lines.0)?;
        }
        lines.0.retain(|line| {
            since.is_none() || line.times.and_then(|times| times.closed.or(times.updated)) >= since
        });
        Ok(lines)
    }
}
