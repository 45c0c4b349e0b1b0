//! Counts by status, and the estimate left.

use std::fmt;

use serde::Serialize;

use crate::model::Result;
use crate::model::graph::{self, DisplayStatus};
use crate::model::time::Span;
use crate::ops::claim;
use crate::store::Reader;

#[derive(Debug, Default, Serialize)]
pub struct Stats {
    open: usize,
    in_progress: usize,
    waiting: usize,
    blocked: usize,
    paused: usize,
    done: usize,
    cancelled: usize,
    outstanding: usize,
    ready: usize,
    archived: usize,
    estimate_left_minutes: u32,
    unestimated: usize,
}

impl Stats {
    pub fn load(reader: &Reader) -> Result<Self> {
        let (outstanding, counts) = (reader.outstanding_tasks()?, reader.counts()?);
        let mut stats = Self {
            done: counts.done,
            cancelled: counts.cancelled,
            archived: counts.archived,
            outstanding: outstanding.tasks().len(),
            ready: claim::ready(reader, &outstanding)?.len(),
            ..Self::default()
        };
        for task in outstanding.tasks() {
            match graph::display_status(&outstanding, task, reader.now)? {
                DisplayStatus::Open => stats.open += 1,
                DisplayStatus::InProgress => stats.in_progress += 1,
                DisplayStatus::Waiting => stats.waiting += 1,
                DisplayStatus::Blocked => stats.blocked += 1,
                DisplayStatus::Paused => stats.paused += 1,
                DisplayStatus::Done | DisplayStatus::Cancelled => {}
            }
            match task.estimate {
                Some(span) => {
                    stats.estimate_left_minutes = stats.estimate_left_minutes.saturating_add(span.0 / 60)
                }
                None => stats.unestimated += 1,
            }
        }
        Ok(stats)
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
