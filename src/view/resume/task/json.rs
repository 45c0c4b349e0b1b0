//! A task's JSON, whose keys are released.

use serde::{Serialize, Serializer};

use super::ActiveTask;
use super::advice::Advice;
use super::changes::StoreChanges;
use crate::model::TaskId;
use crate::model::task::breadcrumb::Recovery;
use crate::model::time::Time;
use crate::view::claim::ClaimView;
use crate::view::resume::activity::SessionWork;
use crate::view::resume::record::LastRecord;
use crate::view::task::briefing::Briefing;
use crate::view::task::notes::Notes;
use crate::view::task::open_proof::OpenProof;
use crate::view::task::task_line::TaskLine;
use crate::view::trail::conversation::Conversation;

#[derive(Serialize)]
struct ActiveTaskJson<'t> {
    #[serde(flatten)]
    task: &'t TaskLine,
    claim: Option<&'t ClaimView>,
    blocks: &'t [TaskId],
    discovered: &'t [TaskId],
    notes: Vec<&'t str>,
    /// The same, split by author.
    note_entries: &'t Notes,
    proof: &'t OpenProof,
    breadcrumb: Option<BreadcrumbJson<'t>>,
    recovery: Recovery,
    since: Vec<String>,
    changed: &'t StoreChanges,
    trail: &'t [SessionWork],
    said: &'t Conversation,
    briefing: Option<&'t Briefing>,
    /// Whether it is the one to carry on with.
    is_next: bool,
    was_taken: bool,
}

#[derive(Serialize)]
struct BreadcrumbJson<'t> {
    text: &'t str,
    at: Time,
    tree: &'t str,
    host: &'t str,
    branch: Option<&'t str>,
    revision: Option<&'t str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kept_at: Option<&'t str>,
}

impl Serialize for ActiveTask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = &self.stored;
        let json = ActiveTaskJson {
            task: &stored.line,
            claim: stored.claim.as_ref().map(|seen| &seen.view),
            blocks: &stored.links.blocks,
            discovered: &stored.links.discovered,
            notes: stored.notes.lines().collect(),
            note_entries: &stored.notes,
            proof: &stored.proof,
            breadcrumb: stored.record.as_ref().and_then(BreadcrumbJson::of),
            recovery: Advice::on(self).recovery,
            since: self.git_lines_or_all_clear(),
            changed: &stored.changed,
            trail: &self.trail.sessions,
            said: &self.trail.conversation,
            briefing: self.briefing.as_ref(),
            is_next: self.comes_after.is_none() && stored.obstacle().is_none(),
            was_taken: stored.was_taken(),
        };
        json.serialize(serializer)
    }
}

impl<'t> BreadcrumbJson<'t> {
    fn of(record: &'t LastRecord) -> Option<Self> {
        let breadcrumb = record.breadcrumb.as_ref()?;
        let commit = &record.commit;
        Some(Self {
            text: &breadcrumb.text,
            at: commit.at,
            tree: &commit.tree,
            host: &commit.host,
            branch: commit.branch.as_deref(),
            revision: commit.revision.as_deref(),
            kept_at: breadcrumb.kept_at.as_deref(),
        })
    }
}
