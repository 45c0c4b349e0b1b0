//! Recent changes, oldest first: the commit's number, when, who and what.

use std::fmt;

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::history::change::{Commit, Seq};
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

pub const LINES: u32 = 200;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Log {
    pub commits: Vec<Commit>,
    #[serde(skip)]
    zone: TimeZone,
}

impl Log {
    pub fn of(reader: &Reader, commits: Vec<Commit>) -> Self {
        Self { commits, zone: reader.zone().clone() }
    }

    pub fn recent(reader: &Reader) -> Result<Self> {
        Ok(Self::of(reader, reader.last_commits(LINES, Time::EARLIEST)?))
    }

    /// The last `limit` changes of a task or its keys that were made at or after `since`.
    pub fn of_task(reader: &Reader, id: TaskId, limit: u32, since: Time) -> Result<Self> {
        let mut commits = Vec::new();
        for seq in reader.seqs_of_task(id)?.into_iter().rev() {
            if commits.len() >= limit as usize {
                break;
            }
            commits.extend(reader.commit(seq)?.filter(|commit| commit.at >= since));
        }
        commits.reverse();
        Ok(Self::of(reader, commits))
    }

    /// What a reader that has seen commit `seq` has yet to see.
    pub fn after(reader: &Reader, seq: Seq) -> Result<Self> {
        Ok(Self::of(reader, reader.commits_in(seq + 1, Seq::MAX).collect::<Result<_>>()?))
    }
}

impl fmt::Display for Log {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.commits.iter().try_for_each(|Commit { seq, at, actor, verb, subject, .. }| {
            writeln!(
                f,
                "{}",
                text::one_line(&format!("{seq}  {}  {actor}  {verb} {subject}", at.local(&self.zone)))
            )
        })
    }
}
