//! One task under way: what was recorded of it, and what has happened since.

use std::path::Path;

use serde::Serialize;

use super::activity::{SessionTrail, SessionWork};
use super::git_report::{self, GitReport};
use super::layout::{excerpt, joined, title_line};
use super::open_proof::OpenProof;
use super::record::{LastRecord, StoreChanges};
use crate::git::{Baseline, Changes, WorkPlace};
use crate::model::claim::{Claim, Relation};
use crate::model::graph::{Graph, TaskSource};
use crate::model::request::labelled;
use crate::model::session::trail::{Action, CallOutcome, Step};
use crate::model::task::breadcrumb::{Breadcrumb, Recovery};
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::task::context;
use crate::store::Reader;
use crate::view::claim::ClaimView;
use crate::view::reach::Reach;
use crate::view::task::notes::Notes;
use crate::view::task::task_line::{TaskLine, TaskLines};

const NOTES: usize = 5;
const LINKS: usize = 5;
const SESSIONS: usize = 2;
const NOTHING_IN_GIT: &str = "no commit and no changed file";

#[derive(Debug, Serialize)]
pub struct ActiveTask {
    #[serde(flatten)]
    pub task: TaskLine,
    pub(super) claim: Option<ClaimView>,
    blocks: Vec<TaskId>,
    discovered: Vec<TaskId>,
    /// The last few lines.
    notes: Vec<String>,
    /// The same, split by author.
    note_entries: Notes,
    pub(super) proof: OpenProof,
    breadcrumb: Option<SavedBreadcrumb>,
    pub(super) recovery: Recovery,
    /// What git shows since the last record.
    since: Vec<String>,
    pub(super) changed: StoreChanges,
    /// What sessions did since then, the earliest first.
    pub(super) trail: Vec<SessionWork>,
    /// Whether this work tree worked on it last, and someone elsewhere has taken it.
    pub(super) was_taken: bool,
    #[serde(skip)]
    pub(super) access: Reach,
    #[serde(skip)]
    pub(super) baseline: Option<Baseline>,
    #[serde(skip)]
    takeover: Option<Baseline>,
    /// Whether the work, as far as it is recorded, was never committed.
    #[serde(skip)]
    is_uncommitted: bool,
    /// Whether a session edited a file of the work tree for it.
    #[serde(skip)]
    has_edits: bool,
    #[serde(skip)]
    pub(super) git: GitReport,
    /// What the breadcrumb alone would advise.
    #[serde(skip)]
    pub(super) recorded: Recovery,
    #[serde(skip)]
    pub(super) is_build_failing: bool,
    /// Whether the breadcrumb has both `DONE` and `NOW`.
    #[serde(skip)]
    pub(super) has_labels: bool,
    #[serde(skip)]
    pub(super) waits: Vec<TaskId>,
    #[serde(skip)]
    pub(super) open_children: usize,
    /// Whether the reader must claim the task before it can write to it.
    #[serde(skip)]
    pub(super) needs_claim: bool,
    /// Whether the claim is that of the reader's session.
    #[serde(skip)]
    is_own: bool,
    #[serde(skip)]
    heading: String,
    #[serde(skip)]
    links: Vec<String>,
    #[serde(skip)]
    has_more_notes: bool,
}

#[derive(Debug, Serialize)]
struct SavedBreadcrumb {
    text: String,
    at: Time,
    tree: String,
    host: String,
    branch: Option<String>,
    revision: Option<String>,
    /// Where it can be read, if a blank save has replaced it.
    #[serde(skip_serializing_if = "Option::is_none")]
    kept_at: Option<String>,
    #[serde(skip)]
    age: String,
}

impl ActiveTask {
    pub(super) fn load(
        reader: &Reader,
        graph: &Graph<Reader>,
        task: &TaskIndexRow,
        access: Reach,
    ) -> Result<Self> {
        let (id, holder) = (task.id, task.state.holder.as_ref());
        let claim = claim::of(reader, task)?;
        let relation = claim.as_ref().map(|claim| claim.relation_to(&reader.caller));
        let record = LastRecord::of(reader, claim.as_ref(), task)?;
        let (seq, bytes) = context::last_breadcrumb(reader, id)?.unwrap_or_default();
        let is_blanked = reader.stat(&context::breadcrumb(id))?.is_some_and(|stat| stat.seq != seq);
        let blocks = reader.outstanding_linking_to(&[id], Field::Needs)?;
        let (discovered, waits) = (reader.linking_to(id, Field::DiscoveredFrom)?, graph.unmet_needs(task)?);
        let links = [
            ("Parent", task.parent.as_slice()),
            ("Waits for", &waits),
            ("Blocks", &blocks),
            ("Discovered", &discovered),
        ];
        let all_notes = Notes::load(reader, id)?;
        let note_entries = all_notes.latest(NOTES);
        let changes_since = |record: &LastRecord| {
            let session = claim.as_ref().and_then(Claim::session);
            // With no session, the log cannot tell an agent from a person under the same login.
            let is_own = |actor: &str| {
                actor == record.commit.actor
                    || holder.is_some_and(|holder| holder.is_named(actor))
                    || session.is_some_and(|session| session.goes_by(actor))
            };
            StoreChanges::since(reader, id, &record.commit, is_own)
        };
        let breadcrumb = Breadcrumb::parse(&bytes);
        let line = TaskLine::new(graph, task)?;
        Ok(Self {
            heading: title_line(reader, &line, 300)?,
            task: line,
            claim: claim.as_ref().map(|claim| ClaimView::new(reader, claim)),
            access,
            links: link_lines(reader, &access.source(&format!("tasks/{id}/summary")), links)?,
            notes: note_entries.lines().map(str::to_owned).collect(),
            note_entries,
            has_more_notes: all_notes.lines().count() > NOTES,
            proof: OpenProof::load(reader, id)?,
            changed: record.as_ref().map(changes_since).transpose()?.unwrap_or_default(),
            baseline: record.as_ref().map(|record| record.baseline.clone()),
            takeover: record.as_ref().and_then(|record| record.takeover.clone()),
            is_uncommitted: record.as_ref().is_some_and(|record| record.is_uncommitted),
            has_edits: false,
            has_labels: !breadcrumb.done.is_empty() && !breadcrumb.now.is_empty(),
            breadcrumb: record.filter(|record| record.is_breadcrumb).map(|LastRecord { commit, .. }| {
                SavedBreadcrumb {
                    text: text::decode(&bytes).into_owned(),
                    age: reader.now.since(commit.at).roughly(),
                    at: commit.at,
                    tree: commit.tree,
                    host: commit.host,
                    branch: commit.branch,
                    revision: commit.revision,
                    kept_at: is_blanked.then(|| format!(".history/tasks/{id}/progress/{seq}")),
                }
            }),
            recorded: breadcrumb.recovery(),
            recovery: breadcrumb.recovery(),
            is_build_failing: breadcrumb.is_build_failing(),
            open_children: reader.outstanding_children(id)?.len(),
            needs_claim: relation.is_some_and(|relation| !relation.may_write()),
            is_own: reader.caller.session.is_some() && relation == Some(Relation::Mine),
            was_taken: false,
            since: Vec::new(),
            trail: Vec::new(),
            git: GitReport::default(),
            blocks,
            discovered,
            waits,
        })
    }

    /// Adds what sessions did while they held the task. With `takes_unclaimed`, it also adds what those with no
    /// claim did in its work tree, unless they are live sessions other than `reader`.
    pub(super) fn add_trail(&mut self, trails: &[SessionTrail], reader: Option<&str>, takes_unclaimed: bool) {
        self.recovery = self.decide();
        let Some(baseline) = self.baseline.as_ref().filter(|_| self.recovery != Recovery::Held) else {
            return;
        };
        let activity = |from: &SessionTrail| {
            let is_bystander = !from.has_stopped && reader != Some(&from.session.name);
            SessionWork::of(from, baseline.at, |tree, tasks| match tasks {
                [] => takes_unclaimed && !is_bystander && baseline.tree.as_deref() == Some(tree),
                held => held.contains(&self.task.id),
            })
        };
        self.trail = trails.iter().filter_map(activity).take(SESSIONS).collect();
        self.trail.reverse();
        let is_edit = |step: &Step| {
            let is_inside = matches!(&step.action, Action::Edit(paths) if paths.iter().any(|path| !Path::new(path).has_root()));
            is_inside
                && step.tasks.contains(&self.task.id)
                && step.at >= baseline.began
                && step.outcome.is_some_and(|outcome| outcome != CallOutcome::Failed)
        };
        self.has_edits = trails.iter().flat_map(|from| &from.trail.steps).any(is_edit);
        self.recovery = self.decide();
    }

    pub(super) fn baselines(&self) -> impl Iterator<Item = &Baseline> {
        self.baseline.iter().chain(&self.takeover)
    }

    /// Takes the changes since each of its [`baselines`](Self::baselines).
    pub(super) fn add_git<'c>(&mut self, all: &mut impl Iterator<Item = &'c Changes>) {
        let Some((baseline, changes)) = self.baseline.as_ref().zip(all.next()) else { return };
        self.git =
            GitReport::new(baseline, changes, self.recorded != Recovery::Start || self.has_unrecorded_work());
        if let Some((takeover, changes)) =
            self.takeover.as_ref().and_then(|takeover| Some((takeover, all.next()?)))
        {
            self.git.extend(
                takeover.tree.as_deref().unwrap_or("another clone"),
                GitReport::new(takeover, changes, false),
            );
        }
        if self.has_edits
            && self.is_uncommitted
            && changes.place == WorkPlace::Here
            && self.git.lines.is_empty()
        {
            self.git
                .lines
                .push("the files that were edited for it are neither changed nor committed".to_owned());
            self.git.steps.push(
                "unless git ignores those files, their edits were discarded and must be made again"
                    .to_owned(),
            );
        }
        self.since.clone_from(&self.git.lines);
        if self.since.is_empty() && self.git.is_whole && self.breadcrumb.is_some() {
            self.since.push(NOTHING_IN_GIT.to_owned());
        }
        self.recovery = self.decide();
    }

    /// Each part that quotes users' text gets a fraction of `size`, so the whole may be longer than that.
    pub(super) fn text(&self, size: usize) -> String {
        let (id, part) = (self.task.id, (size / 4).max(200));
        let mut page = self.heading();
        if !self.notes.is_empty() {
            let path = self.source("notes");
            page.push_str(&if self.has_more_notes {
                format!("Latest notes (all in {path}):\n")
            } else {
                "Notes:\n".to_owned()
            });
            page.push_str(&self.note_entries.excerpt(part, |note, size| excerpt(note, size, &path)));
        }
        if let Some(SavedBreadcrumb { text: content, age, tree, branch, revision, kept_at, .. }) =
            &self.breadcrumb
        {
            let branch =
                branch.as_ref().map_or(String::new(), |branch| format!(" on {}", text::as_place(branch)));
            let revision = revision
                .as_ref()
                .map_or(String::new(), |hash| format!(" at {}", text::as_name(git_report::short(hash))));
            if kept_at.is_some() {
                page.push_str("A blank save has wiped the breadcrumb. This is the last one that had text.\n");
            }
            page.push_str(&format!(
                "Breadcrumb, {age} old, from {}{branch}{revision}:\n",
                text::as_place(tree)
            ));
            let share =
                if self.trail.is_empty() && self.git.lines.is_empty() { size * 2 / 3 } else { size / 3 };
            let path =
                kept_at.as_ref().map_or_else(|| self.source("progress"), |path| self.access.source(path));
            page.push_str(&excerpt(content, share, &path));
        }
        page + &self.since_then(part) + &self.proof.text(id, part * 2) + &self.advice()
    }

    /// Where to read one of its files.
    pub(super) fn source(&self, file: &str) -> String {
        self.access.source(&format!("tasks/{}/{file}", self.task.id))
    }

    fn heading(&self) -> String {
        let mut lines = vec![format!("\n## {}", self.heading)];
        let reason = self.task.reason.as_ref().map(|reason| text::cite(reason, 200));
        match (self.task.awaits, self.task.status, reason) {
            (Some(awaits), _, reason) => {
                lines.push(format!("Status: {}", labelled(awaits.phrase(), &reason.unwrap_or_default())));
            }
            (None, status @ (Status::Blocked | Status::Paused), Some(reason)) => {
                lines.push(format!("Status: {} {reason}", status.name()));
            }
            _ => {}
        }
        lines.extend(self.claim.as_ref().map(|claim| {
            let remark = match self.is_own {
                true => ". This claim is yours.".to_owned(),
                false if claim.gone && !self.needs_claim && self.recovery != Recovery::Wait => {
                    // Saving a key would adopt it too, but an agent that begins with the code would be late.
                    let id = self.task.id;
                    let take = self
                        .access
                        .advise(format!("write your name to tasks/{id}/owner"), format_args!("claim {id}"));
                    format!(". Its process died, so carry on in its place: first {take}.")
                }
                false => String::new(),
            };
            format!("Owner: {}{remark}", claim.described)
        }));
        lines.extend(
            self.was_taken.then(|| "This work tree was working on it, until that owner took it.".to_owned()),
        );
        lines.extend(self.links.iter().cloned());
        lines.join("\n") + "\n"
    }

    fn since_then(&self, size: usize) -> String {
        let (id, mut page) = (self.task.id, String::new());
        let since = match (&self.breadcrumb, &self.claim) {
            (Some(_), _) => "Since then",
            (None, Some(_)) => "Since the claim",
            (None, None) => "Since its start",
        };
        if let Some(actor) = &self.changed.defined_by {
            let changed = match self.access {
                Reach::Files => format!("tasks/{id}/task.md"),
                Reach::Commands => "its definition".to_owned(),
            };
            page.push_str(&format!("{since}, {} changed {changed}:\n", text::as_name(actor)));
            page.push_str(&excerpt(&joined(&self.changed.definition), size, &self.source("task.md")));
        }
        if let Some(actor) = &self.changed.answered_by {
            let outcome = if self.task.awaits.is_none() { ", and handed the task back" } else { "" };
            page.push_str(&format!("{since}, {} answered in the notes{outcome}.\n", text::as_name(actor)));
        }
        if !self.changed.noted_by.is_empty() {
            let actors =
                text::join(self.changed.noted_by.iter().take(3).map(|actor| text::as_name(actor)), ", ");
            page.push_str(&format!("{since}, {actors} added the last notes above.\n"));
        }
        // That nothing has changed is news only where the work is about to be closed.
        let lines = if self.recovery == Recovery::Finish { &self.since } else { &self.git.lines };
        if !lines.is_empty() {
            page.push_str(&format!(
                "{since}, in git:\n{}",
                excerpt(&joined(lines), size, "git log and git status")
            ));
        }
        page.extend(
            self.trail.iter().map(|activity| {
                format!("{since}, from {}", activity.text((size / self.trail.len()).max(200)))
            }),
        );
        if self.recorded != Recovery::Start && self.has_unrecorded_work() && self.recovery != Recovery::Held {
            page.push_str(
                "The breadcrumb may be out of date. Review that work, and do not redo what is done.\n",
            );
        }
        page
    }
}

/// A line for each of the first few links of each kind. `summary` says where to read the rest.
fn link_lines(reader: &Reader, summary: &str, links: [(&str, &[TaskId]); 4]) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for (label, ids) in links {
        let tasks = TaskLines::of_ids(reader, &ids[..ids.len().min(LINKS)])?;
        for task in &tasks.0 {
            lines.push(format!("{label}: {}", title_line(reader, task, 100)?));
        }
        lines.extend(
            (ids.len() > LINKS).then(|| format!("{label}: {} more, in {summary}", ids.len() - LINKS)),
        );
    }
    Ok(lines)
}
