//! What the trail knows of a task under way.

use crate::git::Baseline;
use crate::model::TaskId;
use crate::model::time::Time;
use crate::store::Reader;
use crate::view::resume::activity::SessionWork;
use crate::view::trail::conversation::Conversation;
use crate::view::trail::{SessionTrail, Trails};

const MAX_SESSIONS: usize = 3;

#[derive(Default)]
pub struct TaskTrail {
    /// All that was said, also before the last record.
    pub conversation: Conversation,
    /// What each did since the last record, the earliest first.
    pub sessions: Vec<SessionWork>,
    /// The names of all that worked on it.
    pub workers: Vec<String>,
    /// Whether a session has stopped before it had answered a request that came after the last record.
    pub has_open_request: bool,
    pub last_seen: Option<Time>,
}

impl TaskTrail {
    pub fn of(reader: &Reader, id: TaskId, record: &Baseline, trails: &Trails) -> Self {
        let workers = Vec::from_iter(trails.0.iter().filter(|from| from.is_about(id)));
        let belongs = |_: &str, held: &[TaskId]| held.contains(&id);
        let with_work =
            trails.0.iter().filter_map(|from| SessionWork::of(from, record.at, reader.zone(), belongs));
        let mut sessions = Vec::from_iter(with_work.take(MAX_SESSIONS));
        sessions.reverse();
        Self {
            conversation: Conversation::of_task(reader, trails, id),
            sessions,
            has_open_request: workers.iter().any(|from| has_open_request(from, id, record.at)),
            last_seen: workers.first().map(|from| from.trail.last_seen),
            workers: workers.iter().map(|from| from.session.name.clone()).collect(),
        }
    }

    pub fn has_work(&self) -> bool {
        self.sessions.iter().any(|session| session.has_work)
    }
}

fn has_open_request(from: &SessionTrail, id: TaskId, recorded: Time) -> bool {
    let Some(last) = from.trail.prompts().next_back() else { return false };
    let is_new_request = last.tasks.contains(&id) && last.at > recorded && !last.is_assent();
    is_new_request
        && from.trail.is_in_turn
        && (from.has_stopped || from.is_readers_own && from.trail.has_restarted)
}
