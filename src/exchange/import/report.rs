//! What an import did.

use std::fmt;

use serde::Serialize;

use crate::model::text;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub format: &'static str,
    pub commits: usize,
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Tombstones, and tasks that their tracker had deleted.
    pub skipped: usize,
    pub links: usize,
    /// Links that could only be kept as text, in the task's front matter.
    pub links_kept_as_text: usize,
    pub comments: usize,
    pub memories: usize,
    pub warnings: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 30;
        let counts = [
            (self.commits, "changes merged"),
            (self.created, "tasks created"),
            (self.updated, "updated"),
            (self.unchanged, "unchanged"),
            (self.skipped, "deleted ones skipped"),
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
