//! What an import did.

use std::fmt;

use serde::Serialize;

use super::batch::Batch;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

#[derive(Debug, Default, Serialize)]
pub struct ImportReport {
    pub format: &'static str,
    pub commits: usize,
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Tombstones, and tasks that their tracker had deleted.
    pub skipped: usize,
    /// Outstanding tasks whose items are no longer in the source.
    pub absent: Vec<TaskId>,
    pub pruned: usize,
    /// Boxes that were ticked in the source.
    pub ticked: usize,
    pub links: usize,
    /// Links that could only be kept as text, in the task's front matter.
    pub links_kept_as_text: usize,
    pub comments: usize,
    pub memories: usize,
    pub warnings: Vec<String>,
    /// The outstanding items whose own numbers are not their tasks'.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub numbered: Vec<NumberedItem>,
    #[serde(skip)]
    pub new_tasks: Vec<TaskId>,
}

#[derive(Debug, Serialize)]
pub struct NumberedItem {
    pub item: String,
    pub task: TaskId,
    pub alias: String,
    pub title: String,
}

impl ImportReport {
    /// `ids` are the tasks of the batch's items.
    pub(super) fn add_numbers(&mut self, reader: &Reader, batch: &Batch, ids: &[TaskId]) -> Result<()> {
        for (issue, id) in batch.issues.iter().zip(ids) {
            if TaskId::from_canonical(&issue.id).is_some_and(|number| number != *id)
                && let Some(task) = reader.task(*id)?.filter(|task| task.is_outstanding())
                && let Some(alias) = task.alias
            {
                self.numbered.push(NumberedItem {
                    item: issue.id.clone(),
                    task: *id,
                    alias,
                    title: issue.short_title(),
                });
            }
        }
        Ok(())
    }

    pub(super) fn warn(&mut self, place: impl fmt::Display, warning: impl fmt::Display) {
        self.warnings.push(format!("{place}: {warning}"));
    }

    pub(super) fn add_created(&mut self, id: TaskId) {
        self.created += 1;
        self.new_tasks.push(id);
    }
}

impl fmt::Display for ImportReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 30;
        let counts = [
            (self.commits, "changes merged"),
            (self.created, "tasks created"),
            (self.updated, "updated"),
            (self.unchanged, "unchanged"),
            (self.skipped, "deleted ones skipped"),
            (self.absent.len(), "absent"),
            (self.pruned, "pruned"),
            (self.ticked, "boxes ticked"),
            (self.links, "links"),
            (self.links_kept_as_text, "links kept as text"),
            (self.comments, "comments"),
            (self.memories, "memories"),
        ];
        let summary = text::join(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
            ", ",
        );
        writeln!(f, "{}: {}", self.format, if summary.is_empty() { "nothing new" } else { &summary })?;
        if !self.numbered.is_empty() {
            writeln!(f, "A command takes a task's number or its alias, and not its number in the plan:")?;
        }
        for NumberedItem { item, task, alias, title } in self.numbered.iter().take(SHOWN) {
            writeln!(
                f,
                "  item {item} is #{task}, or {alias}: {}",
                text::one_line(&text::shorten(title, 60))
            )?;
        }
        if self.numbered.len() > SHOWN {
            writeln!(f, "  and {} more, which --json lists", self.numbered.len() - SHOWN)?;
        }
        self.warnings
            .iter()
            .take(SHOWN)
            .try_for_each(|warning| writeln!(f, "warning: {}", text::one_line(warning)))?;
        match self.warnings.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more warnings, which --json lists"),
        }
    }
}
