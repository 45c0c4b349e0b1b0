//! A row of the `queue` table, and the sums of such rows.

use crate::model::Result;
use crate::model::graph::standing::{DisplayStatus, Hold, Standing, paused_until};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::store::driver::{Param, Row, required};

/// In the order of [`QueueRow::read`].
macro_rules! queue_columns {
    () => {
        "status, deferred_until, ready_from, lease, is_watched, priority, is_unsequenced, sequence, minutes,
         is_waiting, paused_until, children_wait, children_pause"
    };
}
pub(super) use queue_columns;

/// `queue.sql` explains its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueRow {
    pub status: DisplayStatus,
    pub deferred_until: Option<Time>,
    pub ready_from: Option<Time>,
    pub lease: Option<i64>,
    /// Whether `resume`, `agents` or `inbox` may show it.
    pub is_watched: bool,
    pub priority: i64,
    pub sequence: Option<i64>,
    pub minutes: Option<i64>,
    pub standing: Standing,
}

impl QueueRow {
    pub const COLUMNS: usize = 13;

    pub fn new(task: &TaskIndexRow, standing: Standing) -> Self {
        let (state, deferral) = (&task.state, paused_until(task).filter(|until| *until != Time::NEVER));
        let holder = state.holder.as_ref().filter(|_| state.status != Status::Open);
        Self {
            status: standing.status(task, deferral.unwrap_or(Time::EARLIEST)),
            deferred_until: deferral,
            ready_from: standing.ready_from(task),
            lease: holder.map(|holder| holder.lease.map_or(0, |lease| lease.0.into())),
            is_watched: state.holder.is_some()
                || matches!(state.status, Status::InProgress | Status::Blocked)
                || task.is_epic() && standing.below.is_none(),
            priority: task.priority.into(),
            sequence: task.sequence,
            minutes: task.estimate.map(|span| (span.0 / 60).into()),
            standing,
        }
    }

    /// From the first columns of a row.
    pub fn read(row: &dyn Row) -> Result<Self> {
        let time = |column| row.maybe_int(column).map(|millis| millis.map(Time));
        let hold = |is_waiting: i64, column| {
            time(column).map(|paused_until| Hold { is_waiting: is_waiting != 0, paused_until })
        };
        Ok(Self {
            status: required(row.text(0)?.parse().ok())?,
            deferred_until: time(1)?,
            ready_from: time(2)?,
            lease: row.maybe_int(3)?,
            is_watched: row.int(4)? != 0,
            priority: row.int(5)?,
            sequence: (row.int(6)? == 0).then_some(row.int(7)?),
            minutes: row.maybe_int(8)?,
            standing: Standing {
                hold: hold(row.int(9)?, 10)?,
                below: row.maybe_int(11)?.map(|is_waiting| hold(is_waiting, 12)).transpose()?,
            },
        })
    }

    /// In the order of [`read`](Self::read).
    pub fn params(&self) -> [Param<'static>; Self::COLUMNS] {
        let (time, flag) = (
            |time: Option<Time>| Param::Int(time.map(|time| time.0)),
            |flag: bool| Param::Int(Some(flag.into())),
        );
        let Standing { hold, below } = self.standing;
        [
            Param::Text(Some(self.status.name())),
            time(self.deferred_until),
            time(self.ready_from),
            Param::Int(self.lease),
            flag(self.is_watched),
            Param::Int(Some(self.priority)),
            flag(self.sequence.is_none()),
            Param::Int(self.sequence.or(Some(0))),
            Param::Int(self.minutes),
            flag(hold.is_waiting),
            time(hold.paused_until),
            Param::Int(below.map(|below| below.is_waiting.into())),
            time(below.and_then(|below| below.paused_until)),
        ]
    }

    /// Whether it is ready, and would be so with no claim having lapsed.
    pub fn is_free_at(&self, now: Time) -> bool {
        self.lease.is_none() && self.ready_from.is_some_and(|from| from <= now)
    }
}

/// Sums over the outstanding tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub open: i64,
    pub in_progress: i64,
    pub waiting: i64,
    pub blocked: i64,
    pub paused: i64,
    /// Without those whose claims have lapsed.
    pub ready: i64,
    pub minutes: i64,
    pub unestimated: i64,
}

impl Totals {
    pub fn outstanding(&self) -> i64 {
        self.open + self.in_progress + self.waiting + self.blocked + self.paused
    }

    pub fn with_status(&self, status: DisplayStatus) -> i64 {
        match status {
            DisplayStatus::Open => self.open,
            DisplayStatus::InProgress => self.in_progress,
            DisplayStatus::Waiting => self.waiting,
            DisplayStatus::Blocked => self.blocked,
            DisplayStatus::Paused => self.paused,
            DisplayStatus::Done | DisplayStatus::Cancelled => 0,
        }
    }

    /// Adds a row as it is at this time, or with a `sign` of -1 takes it away.
    pub(super) fn add(&mut self, row: &QueueRow, now: Time, sign: i64) {
        let is_deferred = row.deferred_until.is_some_and(|until| now < until);
        self.add_status(if is_deferred { DisplayStatus::Paused } else { row.status }, sign);
        self.ready += sign * i64::from(row.is_free_at(now));
        self.minutes += sign * row.minutes.unwrap_or(0);
        self.unestimated += sign * i64::from(row.minutes.is_none());
    }

    pub(super) fn add_status(&mut self, status: DisplayStatus, count: i64) {
        match status {
            DisplayStatus::Open => self.open += count,
            DisplayStatus::InProgress => self.in_progress += count,
            DisplayStatus::Waiting => self.waiting += count,
            DisplayStatus::Blocked => self.blocked += count,
            DisplayStatus::Paused => self.paused += count,
            DisplayStatus::Done | DisplayStatus::Cancelled => {}
        }
    }
}
