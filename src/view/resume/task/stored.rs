//! What the store knows of a task under way.

use super::changes::StoreChanges;
use crate::model::claim::{Claim, Relation};
use crate::model::graph::{Graph, TaskSource};
use crate::model::request::Awaits;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId};
use crate::ops::claim;
use crate::store::Reader;
use crate::view::claim::ClaimView;
use crate::view::layout::title_line;
use crate::view::reach::Reach;
use crate::view::resume::last_task::LastTask;
use crate::view::resume::record::{LastRecord, SavedBreadcrumb};
use crate::view::resume::under_way::{Nearness, RankedTask};
use crate::view::task::notes::Notes;
use crate::view::task::open_proof::OpenProof;
use crate::view::task::task_line::{TaskLine, TaskLines};

const MAX_NOTES: usize = 5;
/// For each kind of link.
const MAX_LINKS: usize = 5;

pub struct StoredTask {
    pub line: TaskLine,
    pub heading: String,
    pub claim: Option<SeenClaim>,
    pub links: TaskLinks,
    /// The last few lines.
    pub notes: Notes,
    pub has_more_notes: bool,
    pub proof: OpenProof,
    pub record: Option<LastRecord>,
    /// What others have written since that record.
    pub changed: StoreChanges,
    pub reach: Reach,
    pub nearness: Nearness,
}

/// A claim, and what it is to the reader.
pub struct SeenClaim {
    pub claim: Claim,
    pub view: ClaimView,
    pub relation: Relation,
    /// Whether it is that of the reader's session. A shell is never told that a claim is its own.
    pub is_own_sessions: bool,
    /// Whether it has taken the task that the reader's work tree worked on last.
    pub took_last_task: bool,
}

pub struct TaskLinks {
    /// The needs that are not met.
    pub waits_for: Vec<TaskId>,
    pub blocks: Vec<TaskId>,
    pub discovered: Vec<TaskId>,
    pub has_open_children: bool,
    /// A line for each of the first few links of each kind.
    pub lines: Vec<String>,
}

/// Why the reader should leave a task alone.
pub enum Obstacle<'t> {
    Awaits(Awaits),
    HeldBy(&'t ClaimView),
    Needs(&'t [TaskId]),
    Paused,
    Blocked,
}

impl StoredTask {
    pub fn load(
        reader: &Reader,
        graph: &Graph<Reader>,
        RankedTask { task, nearness, .. }: &RankedTask,
        last: Option<&LastTask>,
        reach: Reach,
    ) -> Result<Self> {
        let line = TaskLine::new(graph, task)?;
        let all_notes = Notes::load(reader, task.id)?;
        let claim = claim::of(reader, task)?;
        let record = LastRecord::of(reader, task.id, claim.as_ref())?;
        let changed = match &record {
            Some(record) => StoreChanges::since(reader, task.id, &record.commit, claim.as_ref())?,
            None => StoreChanges::default(),
        };
        let mut proof = OpenProof::load(reader, task.id)?;
        // Whoever sent it back has yet to approve it.
        proof.needs_review |= changed.was_sent_back;
        Ok(Self {
            heading: title_line(reader, &line, 300)?,
            line,
            claim: claim.map(|claim| SeenClaim::new(reader, claim, last)),
            links: TaskLinks::load(reader, graph, task, reach)?,
            notes: all_notes.latest(MAX_NOTES),
            has_more_notes: all_notes.lines().count() > MAX_NOTES,
            proof,
            record,
            changed,
            reach,
            nearness: *nearness,
        })
    }

    pub fn id(&self) -> TaskId {
        self.line.id
    }

    pub fn breadcrumb(&self) -> Option<&SavedBreadcrumb> {
        self.record.as_ref()?.breadcrumb.as_ref()
    }

    /// What the breadcrumb alone would advise.
    pub fn recorded_recovery(&self) -> Recovery {
        match self.breadcrumb() {
            Some(breadcrumb) => breadcrumb.labels.recovery(),
            None => Recovery::Start,
        }
    }

    /// The work tree of the last record, if that is on this machine.
    pub fn tree(&self) -> Option<&str> {
        self.record.as_ref()?.baseline.tree.as_deref()
    }

    pub fn obstacle(&self) -> Option<Obstacle<'_>> {
        if let Some(awaits) = self.line.awaits {
            return Some(Obstacle::Awaits(awaits));
        }
        if let Some(seen) = &self.claim
            && seen.relation == Relation::Rival
        {
            return Some(Obstacle::HeldBy(&seen.view));
        }
        if !self.links.waits_for.is_empty() {
            return Some(Obstacle::Needs(&self.links.waits_for));
        }
        match self.line.status {
            Status::Paused => Some(Obstacle::Paused),
            Status::Blocked => Some(Obstacle::Blocked),
            _ => None,
        }
    }

    pub fn is_held(&self) -> bool {
        matches!(self.obstacle(), Some(Obstacle::HeldBy(_)))
    }

    pub fn is_held_in_another_tree(&self) -> bool {
        matches!(self.obstacle(), Some(Obstacle::HeldBy(claim)) if !claim.here)
    }

    pub fn has_live_owner(&self) -> bool {
        let Some(seen) = &self.claim else { return false };
        seen.claim.owning_session().is_some() && !seen.claim.is_gone() && !seen.claim.is_limited()
    }

    pub fn is_own_sessions(&self) -> bool {
        self.claim.as_ref().is_some_and(|seen| seen.is_own_sessions)
    }

    pub fn was_taken(&self) -> bool {
        self.claim.as_ref().is_some_and(|seen| seen.took_last_task)
    }

    /// Where to read one of its files.
    pub fn source(&self, file: &str) -> String {
        self.reach.source(&format!("tasks/{}/{file}", self.id()))
    }

    pub fn how_to_claim(&self) -> String {
        let id = self.id();
        self.reach.advise(format!("write your name to tasks/{id}/owner"), format_args!("claim {id}"))
    }
}

impl SeenClaim {
    fn new(reader: &Reader, claim: Claim, last: Option<&LastTask>) -> Self {
        let relation = claim.relation_to(&reader.caller);
        Self {
            view: ClaimView::new(reader, &claim),
            relation,
            is_own_sessions: relation == Relation::Mine && reader.caller.session.is_some(),
            took_last_task: !relation.may_write() && last.is_some_and(|last| last.was_taken_by(&claim)),
            claim,
        }
    }
}

impl TaskLinks {
    fn load(reader: &Reader, graph: &Graph<Reader>, task: &TaskIndexRow, reach: Reach) -> Result<Self> {
        let id = task.id;
        let waits_for = graph.unmet_needs(task)?;
        let blocks = reader.outstanding_linking_to(&[id], Field::Needs)?;
        let discovered = reader.linking_to(id, Field::DiscoveredFrom)?;
        let has_open_children = !reader.outstanding_children(id)?.is_empty();

        let summary = reach.source(&format!("tasks/{id}/summary"));
        let mut lines = link_lines(reader, "Parent", task.parent.as_slice(), &summary)?;
        lines.extend(link_lines(reader, "Waits for", &waits_for, &summary)?);
        lines.extend(link_lines(reader, "Blocks", &blocks, &summary)?);
        lines.extend(link_lines(reader, "Discovered", &discovered, &summary)?);
        Ok(Self { waits_for, blocks, discovered, has_open_children, lines })
    }
}

/// `summary` says where to read the links that get no line.
fn link_lines(reader: &Reader, label: &str, ids: &[TaskId], summary: &str) -> Result<Vec<String>> {
    let (shown, rest) = ids.split_at(ids.len().min(MAX_LINKS));
    let tasks = TaskLines::of_ids(reader, shown)?.0;
    let mut lines = reader.each(&tasks, |task| Ok(format!("{label}: {}", title_line(reader, task, 100)?)))?;
    if !rest.is_empty() {
        lines.push(format!("{label}: {} more, in {summary}", rest.len()));
    }
    Ok(lines)
}
