//! The tasks that match a filter.

use super::task_line::TaskLines;
use crate::model::field::Field;
use crate::model::graph::{DisplayStatus, TaskSet};
use crate::model::index_row::TaskIndexRow;
use crate::model::state::Status;
use crate::model::{Result, text};
use crate::ops::task;
use crate::store::{Reader, Stage};

/// Values are as the user wrote them. With no status and no flag, only outstanding tasks match.
#[derive(Debug, Default)]
pub struct Filter {
    pub statuses: Vec<String>,
    pub labels: Vec<String>,
    pub kind: Option<String>,
    pub priority: Option<String>,
    pub owner: Option<String>,
    pub parent: Option<String>,
    pub all: bool,
    pub archived: bool,
}

impl Filter {
    pub fn apply(&self, reader: &Reader) -> Result<TaskLines> {
        let parse =
            |field: Field, written: Option<&str>| field.parse(written.unwrap_or_default(), reader.zone());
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
        let task_set = TaskSet::new(tasks);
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
        let mut lines = TaskLines::of(reader, &task_set, task_set.tasks().iter().filter(matches))?;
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
