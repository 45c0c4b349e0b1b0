//! One task under way: what was recorded of it, and what has happened since.
//!
//! [`ActiveTask`] holds only facts. `advice.rs` derives the `Recovery:` line from them, and `section.rs` and `json.rs`
//! show both.

mod advice;
mod changes;
mod json;
mod open_proof;
mod section;
pub mod stored;
mod trail;

use self::stored::StoredTask;
use self::trail::TaskTrail;
use super::activity::SessionTrail;
use super::git_report::GitReport;
use crate::git::Baseline;
use crate::model::task::breadcrumb::Recovery;
use crate::work::since::WorkSince;

pub struct ActiveTask {
    pub stored: StoredTask,
    /// What sessions did since the last record.
    trail: TaskTrail,
    /// What git shows since then. It is empty until [`Self::add_git`].
    git: GitReport,
}

impl ActiveTask {
    /// With `takes_unclaimed`, it also gets the steps that sessions with no claim took in its work tree.
    pub fn new(stored: StoredTask, trails: &[SessionTrail], takes_unclaimed: bool) -> Self {
        let trail = match &stored.record {
            Some(record) if !stored.is_held() => {
                TaskTrail::of(stored.id(), &record.baseline, trails, takes_unclaimed)
            }
            _ => TaskTrail::default(),
        };
        Self { stored, trail, git: GitReport::default() }
    }

    /// The sessions whose work it shows.
    pub fn session_names(&self) -> impl Iterator<Item = &str> {
        self.trail.sessions.iter().map(|work| work.session.as_str())
    }

    pub fn baselines(&self) -> Vec<Baseline> {
        let Some(record) = &self.stored.record else { return Vec::new() };
        let mut baselines = vec![record.baseline.clone()];
        baselines.extend(record.takeover.clone());
        baselines
    }

    /// Takes one answer for each of its [`baselines`](Self::baselines).
    pub fn add_git(&mut self, answers: &mut impl Iterator<Item = WorkSince>) {
        let Some(record) = &self.stored.record else { return };
        let Some(mut since) = answers.next() else { return };
        let recorded = self.stored.recorded_recovery();
        if recorded == Recovery::Finish {
            // What was made and removed after the work was finished is no reason to go on with it.
            since.kept.losses.retain(|open| open.was_counted_on);
        }
        let is_under_way = recorded != Recovery::Start || self.trail.has_work();
        self.git = GitReport::new(&record.baseline, &since, is_under_way);
        if let Some(takeover) = &record.takeover
            && let Some(later) = answers.next()
        {
            self.git.add_takeover(takeover, &later);
        }
    }

    /// Whether git or the trail shows work that is newer than the last record.
    fn has_unrecorded_work(&self) -> bool {
        self.git.has_work || self.trail.has_work()
    }

    /// What git shows, or else that it shows nothing since the breadcrumb.
    fn git_lines_or_all_clear(&self) -> Vec<String> {
        if self.git.lines.is_empty() && self.git.is_whole && self.stored.breadcrumb().is_some() {
            return vec!["no commit and no changed file".to_owned()];
        }
        self.git.lines.clone()
    }
}
