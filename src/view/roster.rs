//! The checklist.

use std::fmt;

use serde::Serialize;

use super::line::Lines;
use crate::model::Result;
use crate::model::graph::Standing;
use crate::store::Reader;

#[derive(Debug, Serialize)]
pub struct Header {
    pub outstanding: usize,
    /// Outstanding plus done, archived or not.
    pub total: usize,
    /// Blocked by hand, or waiting on a need.
    pub blocked: usize,
}

impl Header {
    pub fn count(outstanding: impl IntoIterator<Item = Standing>, done: usize) -> Self {
        let mut header = Self { outstanding: 0, total: done, blocked: 0 };
        for standing in outstanding {
            header.outstanding += 1;
            header.total += 1;
            header.blocked += usize::from(matches!(standing, Standing::Blocked | Standing::Waiting));
        }
        header
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} outstanding · {} blocked", self.outstanding, self.total, self.blocked)
    }
}

#[derive(Debug, Serialize)]
pub struct Roster {
    #[serde(flatten)]
    pub header: Header,
    pub tasks: Lines,
}

impl Roster {
    pub fn load(reader: &Reader) -> Result<Self> {
        Ok(Self::new(Lines::of_board(reader, reader.board()?)?, reader.tallies()?.done))
    }

    /// The roster of just these tasks, closed or not.
    pub fn among(mut tasks: Lines) -> Self {
        let done = tasks.0.iter().filter(|line| line.standing == Standing::Done).count();
        tasks.0.retain(|line| !line.status.is_closed());
        Self::new(tasks, done)
    }

    fn new(tasks: Lines, done: usize) -> Self {
        Self { header: Header::count(tasks.0.iter().map(|line| line.standing), done), tasks }
    }
}

impl fmt::Display for Roster {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.header)?;
        if self.tasks.0.is_empty() { Ok(()) } else { write!(f, "\n{}", self.tasks) }
    }
}
