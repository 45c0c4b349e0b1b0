//! Counts by status, and the estimate left.

use std::fmt;

use serde::Serialize;

use crate::model::Result;
use crate::model::time::Span;
use crate::ops::graph::queue;
use crate::store::{Reader, Totals};

#[derive(Debug, Serialize)]
pub struct Stats {
    pub open: i64,
    pub in_progress: i64,
    pub waiting: i64,
    pub blocked: i64,
    pub paused: i64,
    pub done: i64,
    pub cancelled: i64,
    pub outstanding: i64,
    pub ready: i64,
    pub archived: i64,
    pub estimate_left_minutes: u32,
    pub unestimated: i64,
}

impl Stats {
    pub fn load(reader: &Reader) -> Result<Self> {
        let (totals, counts) = (reader.totals()?, reader.counts()?);
        let Totals { open, in_progress, waiting, blocked, paused, ready, minutes, unestimated } = totals;
        Ok(Self {
            open,
            in_progress,
            waiting,
            blocked,
            paused,
            done: counts.done as i64,
            cancelled: counts.cancelled as i64,
            outstanding: totals.outstanding(),
            ready: ready + queue::lapsed(reader)?.len() as i64,
            archived: counts.archived as i64,
            estimate_left_minutes: u32::try_from(minutes).unwrap_or(u32::MAX),
            unestimated,
        })
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counts = [
            ("open", self.open),
            ("in_progress", self.in_progress),
            ("waiting", self.waiting),
            ("blocked", self.blocked),
            ("paused", self.paused),
            ("done", self.done),
            ("cancelled", self.cancelled),
            ("outstanding", self.outstanding),
            ("ready", self.ready),
            ("archived", self.archived),
            ("unestimated", self.unestimated),
        ];
        counts.iter().try_for_each(|(name, count)| writeln!(f, "{name}: {count}"))?;
        writeln!(f, "estimate left: {}", Span::minutes(self.estimate_left_minutes))?;
        match self.waiting {
            0 => Ok(()),
            waiting => writeln!(f, "the roster's blocked (waiting + blocked): {}", waiting + self.blocked),
        }
    }
}
