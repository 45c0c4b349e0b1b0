//! One task under way: what was recorded of it, and what has happened since.
//!
//! [`ActiveTask`] holds only facts. `advice.rs` derives the `Recovery:` line from them, and `section.rs` and `json.rs`
//! show both.

mod advice;
mod changes;
mod json;
mod section;
pub mod stored;
mod trail;

use self::stored::StoredTask;
use self::trail::TaskTrail;
use super::git_report::GitReport;
use crate::git::Baseline;
use crate::model::task::breadcrumb::Recovery;
use crate::model::time::Time;
use crate::store::Reader;
use crate::view::task::briefing::Briefing;
use crate::view::trail::Trails;
use crate::work::since::WorkSince;

pub struct ActiveTask {
    pub stored: StoredTask,
    pub trail: TaskTrail,
    /// What git shows since the last record. It is empty until [`Self::add_git`].
    git: GitReport,
    /// Only a task that is shown whole has one.
    pub briefing: Option<Briefing>,
    /// The work that the reader should do first, if this could be carried on too.
    pub comes_after: Option<String>,
}

impl ActiveTask {
    pub fn new(reader: &Reader, stored: StoredTask, trails: &Trails) -> Self {
        let mut trail = TaskTrail::default();
        if let Some(record) = stored.record.as_ref().filter(|_| !stored.is_held()) {
            trail = TaskTrail::of(reader, stored.id(), &record.baseline, trails);
            trail.conversation.breadcrumb = record.breadcrumb.as_ref().map(|_| record.commit.at);
        }
        Self { stored, trail, git: GitReport::default(), briefing: None, comes_after: None }
    }

    /// When it was last worked on.
    pub fn last_seen(&self) -> Option<Time> {
        self.trail.last_seen.max(self.stored.record.as_ref().map(|record| record.commit.at))
    }

    pub fn baselines(&self) -> Vec<Baseline> {
        let Some(record) = &self.stored.record else { return Vec::new() };
        let mut baselines = vec![record.baseline.clone()];
        baselines.extend(record.takeover.clone());
        for baseline in &mut baselines {
            baseline.sessions.extend(self.trail.workers.iter().cloned());
        }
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
