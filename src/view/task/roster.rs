//! The checklist.

use std::fmt;

use serde::Serialize;

use super::task_line::TaskLines;
use crate::model::Result;
use crate::model::graph::standing::DisplayStatus;
use crate::store::Reader;

#[derive(Debug, Serialize)]
pub struct RosterHeader {
    pub outstanding: usize,
    /// Outstanding plus done, archived or not.
    pub total: usize,
    /// Blocked by hand, or waiting on a need.
    pub blocked: usize,
}

impl RosterHeader {
    pub fn load(reader: &Reader) -> Result<Self> {
        let totals = reader.totals()?;
        let (outstanding, blocked) =
            (totals.outstanding() as usize, (totals.blocked + totals.waiting) as usize);
        Ok(Self { outstanding, total: outstanding + reader.counts()?.done, blocked })
    }

    pub fn count(outstanding: impl IntoIterator<Item = DisplayStatus>, done: usize) -> Self {
        let mut header = Self { outstanding: 0, total: done, blocked: 0 };
        for display_status in outstanding {
            header.outstanding += 1;
            header.total += 1;
            header.blocked +=
                usize::from(matches!(display_status, DisplayStatus::Blocked | DisplayStatus::Waiting));
        }
        header
    }
}

impl fmt::Display for RosterHeader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} outstanding · {} blocked", self.outstanding, self.total, self.blocked)
    }
}

#[derive(Debug, Serialize)]
pub struct Roster {
    #[serde(flatten)]
    pub header: RosterHeader,
    pub tasks: TaskLines,
}

impl Roster {
    pub fn load(reader: &Reader) -> Result<Self> {
        Ok(Self::new(TaskLines::of_set(reader, reader.outstanding_tasks()?)?, reader.counts()?.done))
    }

    /// The roster of just these tasks, closed or not.
    pub fn among(mut tasks: TaskLines) -> Self {
        let done = tasks.0.iter().filter(|line| line.display_status == DisplayStatus::Done).count();
        tasks.0.retain(|line| !line.status.is_closed());
        Self::new(tasks, done)
    }

    fn new(tasks: TaskLines, done: usize) -> Self {
        Self { header: RosterHeader::count(tasks.0.iter().map(|line| line.display_status), done), tasks }
    }
}

impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.header)?;
        if self.tasks.0.is_empty() { Ok(()) } else { write!(f, "\n{}", self.tasks) }
    }
}
