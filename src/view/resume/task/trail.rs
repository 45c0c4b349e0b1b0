//! What the trail knows of a task under way.

use crate::git::Baseline;
use crate::model::TaskId;
use crate::view::resume::activity::{SessionTrail, SessionWork};

const MAX_SESSIONS: usize = 2;

#[derive(Default)]
pub struct TaskTrail {
    /// What each did since the last record, the earliest first.
    pub sessions: Vec<SessionWork>,
}

impl TaskTrail {
    pub fn of(id: TaskId, record: &Baseline, trails: &[SessionTrail], takes_unclaimed: bool) -> Self {
        let mut sessions = Vec::new();
        for from in trails {
            let is_bystander = !from.has_stopped && !from.is_readers_own;
            let belongs = |tree: &str, held: &[TaskId]| match held {
                [] => takes_unclaimed && !is_bystander && record.tree.as_deref() == Some(tree),
                held => held.contains(&id),
            };
            sessions.extend(SessionWork::of(from, record.at, belongs));
            if sessions.len() == MAX_SESSIONS {
                break;
            }
        }
        sessions.reverse();
        Self { sessions }
    }

    pub fn has_work(&self) -> bool {
        self.sessions.iter().any(|session| session.has_work)
    }
}
