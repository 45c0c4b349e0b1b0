//! Where a task stands: its status as views show it, and whether it is ready.

use serde::Serialize;
use strum::{EnumIter, EnumString, IntoStaticStr};

use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Time;

/// A status as views show it: the stored status, adjusted for unmet needs and for `defer-until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, EnumIter, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum DisplayStatus {
    Open,
    InProgress,
    Waiting,
    Blocked,
    Paused,
    Done,
    Cancelled,
}

impl DisplayStatus {
    pub fn glyph(self) -> char {
        match self {
            Self::Open => '○',
            Self::InProgress => '◐',
            Self::Waiting => '⛔',
            Self::Blocked => '⊘',
            Self::Paused => '⏸',
            Self::Done => '✓',
            Self::Cancelled => '✗',
        }
    }

    /// Its folder under `board/`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// What holds a task back, or what a task does to its descendants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hold {
    pub is_waiting: bool,
    pub paused_until: Option<Time>,
}

impl Hold {
    pub fn and(self, other: Self) -> Self {
        Self {
            is_waiting: self.is_waiting || other.is_waiting,
            paused_until: self.paused_until.max(other.paused_until),
        }
    }
}

/// How needs, ancestors and children affect an outstanding task. It does not depend on the time, so it can be
/// stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// From its own needs, and from its ancestors.
    pub hold: Hold,
    /// What it hands down, if it has outstanding children.
    pub below: Option<Hold>,
}

impl Standing {
    pub fn status(self, task: &TaskIndexRow, now: Time) -> DisplayStatus {
        match task.state.status {
            _ if paused_until(task).is_some_and(|until| now < until) => DisplayStatus::Paused,
            Status::Open | Status::InProgress if self.hold.is_waiting => DisplayStatus::Waiting,
            Status::Open => DisplayStatus::Open,
            Status::InProgress => DisplayStatus::InProgress,
            Status::Blocked => DisplayStatus::Blocked,
            Status::Paused => DisplayStatus::Paused,
            Status::Done => DisplayStatus::Done,
            Status::Cancelled => DisplayStatus::Cancelled,
        }
    }

    /// The time from which the task is ready. If it is held, its claim must have lapsed too.
    pub fn ready_from(self, task: &TaskIndexRow) -> Option<Time> {
        let is_free = task.state.status == Status::Open
            || task.state.status == Status::InProgress && task.state.holder.is_some();
        let is_work = task.title.is_some() && !task.is_epic() && self.below.is_none();
        let from = self.hold.paused_until.max(paused_until(task)).unwrap_or(Time::EARLIEST);
        (is_free && is_work && !self.hold.is_waiting && from != Time::NEVER).then_some(from)
    }
}

pub fn paused_until(task: &TaskIndexRow) -> Option<Time> {
    match task.state.status {
        Status::Paused => Some(Time::NEVER),
        Status::Open => task.defer_until,
        _ => None,
    }
}
