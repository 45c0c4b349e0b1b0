//! What the trail knows of a task under way.

use std::path::Path;

use crate::git::Baseline;
use crate::model::TaskId;
use crate::model::session::trail::Step;
use crate::view::resume::activity::{SessionTrail, SessionWork, edited_by};

const MAX_SESSIONS: usize = 2;

#[derive(Default)]
pub struct TaskTrail {
    /// What each did since the last record, the earliest first.
    pub sessions: Vec<SessionWork>,
    /// Whether a session has edited a file of the work tree for it, since the work began.
    pub has_edits: bool,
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

        let mut steps = trails.iter().flat_map(|from| &from.trail.steps);
        let has_edits =
            steps.any(|step| step.tasks.contains(&id) && step.at >= record.began && edits_work_tree(step));
        Self { sessions, has_edits }
    }

    pub fn has_work(&self) -> bool {
        self.sessions.iter().any(|session| session.has_work)
    }
}

/// The trail keeps a path inside the work tree as a relative one.
fn edits_work_tree(step: &Step) -> bool {
    edited_by(step).iter().any(|path| !Path::new(path).has_root())
}
