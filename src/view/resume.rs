//! What an agent needs in order to take over the work under way. It must fit in what a host's hook may
//! inject.

use std::fmt;

use serde::Serialize;

use super::protocol;
use super::roster::Header;
use super::summary::{ClaimView, quoted};
use super::task_line::{TaskLine, TaskLines};
use super::unmounted::Unmounted;
use crate::model::breadcrumb::{Breadcrumb, Recovery};
use crate::model::field::Field;
use crate::model::graph::{self, TaskSet};
use crate::model::index_row::TaskIndexRow;
use crate::model::state::Status;
use crate::model::time::Time;
use crate::model::{Result, TaskId, name, text};
use crate::ops::claim_check::ClaimCheck;
use crate::ops::{context, memory, task};
use crate::store::Reader;

pub const BYTES: usize = 10_000;
/// Tasks beyond this many could not fit in [`BYTES`], so they are only counted, not loaded.
const TASKS: usize = 40;
const NOTES: usize = 5;
const LINKS: usize = 5;
const READY: usize = 5;

#[derive(Debug, Serialize)]
pub struct Resume {
    /// The reader's own.
    session: Option<String>,
    unmounted: Unmounted,
    pub tasks: Vec<ActiveTask>,
    /// Further tasks under way.
    omitted: Vec<TaskId>,
    pub memory: String,
    roster: Header,
    ready: TaskLines,
}

#[derive(Debug, Serialize)]
pub struct ActiveTask {
    #[serde(flatten)]
    pub task: TaskLine,
    claim: Option<ClaimView>,
    blocks: Vec<TaskId>,
    discovered: Vec<TaskId>,
    /// The last few lines.
    notes: Vec<String>,
    pub breadcrumb: Option<SavedBreadcrumb>,
    recovery: Recovery,
    /// What git has recorded since the breadcrumb. Only the CLI fills this in.
    pub since: Vec<String>,
    /// Whether the reader must claim the task before it can write to it.
    #[serde(skip)]
    needs_claim: bool,
    /// Whether the claim is that of the reader's session.
    #[serde(skip)]
    is_own: bool,
    #[serde(skip)]
    links: Vec<String>,
    #[serde(skip)]
    has_more_notes: bool,
}

#[derive(Debug, Serialize)]
pub struct SavedBreadcrumb {
    text: String,
    pub at: Time,
    pub tree: String,
    pub host: String,
    branch: Option<String>,
    pub revision: Option<String>,
    #[serde(skip)]
    age: String,
}

impl Resume {
    pub fn load(reader: &Reader) -> Result<Self> {
        let (outstanding, claims) = (reader.outstanding_tasks()?, ClaimCheck::new(reader)?);
        let keys = reader.names(crate::model::change::Scope::Context, "task_#")?;
        let with_breadcrumb: std::collections::HashSet<TaskId> = keys
            .iter()
            .filter_map(|key| name::split_key(key))
            .filter(|(_, key)| *key == name::PROGRESS)
            .map(|(id, _)| id)
            .collect();
        let mut under_way = Vec::new();
        for task in outstanding
            .tasks()
            .iter()
            .filter(|task| task.state.status == Status::InProgress || with_breadcrumb.contains(&task.id))
        {
            let saved = reader.stat(&context::breadcrumb(task.id))?;
            let is_here = match (&task.state.holder, saved) {
                (Some(holder), _) => claims.may_write(task.id, holder, None),
                (None, Some(saved)) => reader.was_written_here(saved.seq)?,
                (None, None) => true,
            };
            let touched =
                saved.map(|saved| saved.at).max(task.state.holder.as_ref().map(|holder| holder.since));
            under_way.push((!is_here, std::cmp::Reverse(touched), task));
        }
        under_way.sort_by_key(|&(elsewhere, touched, _)| (elsewhere, touched));
        let tasks = || under_way.iter().map(|(.., task)| *task);
        Ok(Self {
            session: reader.actor.session.as_ref().map(|session| session.name.clone()),
            unmounted: Unmounted::load(reader)?,
            tasks: tasks()
                .take(TASKS)
                .map(|task| ActiveTask::load(reader, &outstanding, &claims, task))
                .collect::<Result<_>>()?,
            omitted: tasks().skip(TASKS).map(|task| task.id).collect(),
            memory: reader.text(&memory::index())?.unwrap_or_default(),
            roster: Header::count(outstanding.display_statuses(reader.now)?, reader.counts()?.done),
            ready: TaskLines::ready_in(reader, &outstanding, READY)?,
        })
    }

    /// At most `limit` bytes. Whatever is cut is named by its path.
    pub fn text(&self, limit: usize) -> String {
        const CUT_NOTICE: usize = 300;
        let mut tail = format!("\n## Roster\n{}\n", self.roster);
        if !self.ready.0.is_empty() {
            tail.push_str("Ready next:\n");
            tail.extend(
                self.ready.0.iter().map(|line| format!("- {}\n", text::shorten(&line.to_string(), 160))),
            );
        }
        tail.push_str(&format!("\n## Protocol\n{}", protocol::brief()));

        let mut page = String::from("# Resume\n");
        page.extend(
            self.session.iter().map(|name| format!("You are session {name}. Claim under that name.\n")),
        );
        page.push_str(&self.unmounted.to_string());
        let room = limit.saturating_sub(tail.len() + CUT_NOTICE);
        let for_tasks = room.saturating_sub(self.memory.len().min(room / 4) + 100);
        let mut cut: Vec<TaskId> = Vec::new();
        for (index, active) in self.tasks.iter().enumerate() {
            let left = for_tasks.saturating_sub(page.len());
            // The first task may take most of the room, and the rest share what it leaves.
            let share = if index + 1 == self.tasks.len() { left } else { left / 2 };
            let sections = [share, share / 3, 200].into_iter().map(|size| active.text(size.max(200)));
            match sections.into_iter().find(|section| section.len() <= left).filter(|_| cut.is_empty()) {
                Some(section) => page.push_str(&section),
                None => cut.push(active.task.id),
            }
        }
        cut.extend(&self.omitted);
        if !cut.is_empty() {
            let paths = text::join(cut.iter().take(5).map(|id| format!("tasks/{id}/summary")), ", ");
            page.push_str(&format!(
                "\n{} under way did not fit: {paths}; all are in roster.\n",
                text::count(cut.len(), "more task")
            ));
        } else if self.tasks.is_empty() {
            page.push_str("No task is under way.\n");
        }
        if !self.memory.trim().is_empty() {
            page.push_str("\n## Memory (files in memory/)\n");
            page.push_str(&excerpt(&self.memory, room.saturating_sub(page.len()), "memory/MEMORY.md"));
        }
        page + &tail
    }
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text(BYTES))
    }
}

/// Quoted text in about `limit` bytes, ending with where to find the rest.
fn excerpt(content: &str, limit: usize, path: &str) -> String {
    let whole = quoted(&text::shorten(content, limit));
    if whole.len() <= limit && content.len() <= limit {
        return whole;
    }
    let notice = format!("  (cut; the rest is in {path})\n");
    text::ended(&text::shorten(&whole, limit.saturating_sub(notice.len() + 4))) + &notice
}

impl ActiveTask {
    fn load(
        reader: &Reader,
        outstanding: &TaskSet,
        claims: &ClaimCheck,
        task: &TaskIndexRow,
    ) -> Result<Self> {
        let id = task.id;
        let (claim, address) = (ClaimView::of(reader, claims, task)?, context::breadcrumb(id));
        let bytes = reader.value(&address)?.unwrap_or_default();
        let commit = reader.stat(&address)?.map(|stat| reader.commit(stat.seq)).transpose()?.flatten();
        let blocks = graph::outstanding(outstanding, reader.linking_to(id, Field::Needs)?)?;
        let discovered = reader.linking_to(id, Field::DiscoveredFrom)?;
        let waits = graph::unmet_needs(outstanding, task)?;
        let mut links = Vec::new();
        for (label, ids) in [
            ("Parent", task.parent.as_slice()),
            ("Waits for", &waits),
            ("Blocks", &blocks),
            ("Discovered", &discovered),
        ] {
            let lines = TaskLines::of_ids(reader, &ids[..ids.len().min(LINKS)])?;
            links.extend(
                lines.0.iter().map(|line| format!("{label}: {}", text::shorten(&line.to_string(), 100))),
            );
            if ids.len() > LINKS {
                links.push(format!("{label}: {} more, in tasks/{id}/summary", ids.len() - LINKS));
            }
        }
        let all_notes = reader.text(&task::notes(id))?.unwrap_or_default();
        let all_notes: Vec<&str> = text::lines(&all_notes).filter(|line| !line.trim().is_empty()).collect();
        let holder = task.state.holder.as_ref();
        let needs_claim = holder.is_some_and(|holder| !claims.may_write(id, holder, None));
        let is_held = needs_claim && claim.as_ref().is_some_and(|claim| !claim.lapsed && !claim.gone);
        Ok(Self {
            task: TaskLine::new(reader, outstanding, task)?,
            recovery: if is_held { Recovery::Held } else { Breadcrumb::parse(&bytes).recovery() },
            notes: all_notes[all_notes.len().saturating_sub(NOTES)..]
                .iter()
                .map(|line| (*line).to_owned())
                .collect(),
            has_more_notes: all_notes.len() > NOTES,
            breadcrumb: commit.map(|commit| SavedBreadcrumb {
                text: text::decode(&bytes).into_owned(),
                age: reader.now.since(commit.at).roughly(),
                at: commit.at,
                tree: commit.tree,
                host: commit.host,
                branch: commit.branch,
                revision: commit.revision,
            }),
            since: Vec::new(),
            needs_claim,
            is_own: holder.is_some_and(|holder| claims.is_own(id, holder)),
            claim,
            blocks,
            discovered,
            links,
        })
    }

    /// `size` limits the breadcrumb. The notes and git's lines each get a fraction of it.
    fn text(&self, size: usize) -> String {
        let id = self.task.id;
        let mut lines = vec![format!("\n## {}", text::shorten(&self.task.to_string(), 300))];
        if let (Status::Blocked | Status::Paused, Some(reason)) = (self.task.status, &self.task.reason) {
            lines.push(format!(
                "Status: {} {}",
                self.task.status.name(),
                text::one_line(&text::shorten(reason, 200))
            ));
        }
        lines.extend(self.claim.as_ref().map(|claim| {
            let remark = match self.is_own {
                true => ". This claim is yours.",
                false if claim.gone && !self.needs_claim => ". Its process died, so carry on in its place.",
                false => "",
            };
            format!("Owner: {}{remark}", claim.described)
        }));
        lines.extend(self.links.iter().cloned());
        let mut page = lines.join("\n") + "\n";
        if !self.notes.is_empty() {
            let path = format!("tasks/{id}/notes");
            page.push_str(&if self.has_more_notes {
                format!("Latest notes (all in {path}):\n")
            } else {
                "Notes:\n".to_owned()
            });
            page.push_str(&excerpt(&self.notes.join("\n"), (size / 4).max(200), &path));
        }
        if let Some(SavedBreadcrumb { text: content, age, tree, branch, revision, .. }) = &self.breadcrumb {
            let branch = branch.as_ref().map_or(String::new(), |branch| format!(" on {branch}"));
            let revision = revision
                .as_ref()
                .map_or(String::new(), |hash| format!(" at {}", hash.get(..8).unwrap_or(hash)));
            page.push_str(&format!(
                "Breadcrumb, {age} old, from {}:\n",
                text::one_line(&format!("{tree}{branch}{revision}"))
            ));
            page.push_str(&excerpt(content, size * 2 / 3, &format!("tasks/{id}/progress")));
        }
        if !self.since.is_empty() {
            page.push_str("Since then, in git:\n");
            page.push_str(&excerpt(&self.since.join("\n"), (size / 4).max(200), "git log and git status"));
        }
        page + &self.advice()
    }

    fn advice(&self) -> String {
        let id = self.task.id;
        let take_over =
            if self.needs_claim { format!("write your name to tasks/{id}/owner, ") } else { String::new() };
        match (self.recovery, &self.claim) {
            (Recovery::Held, Some(ClaimView { described, lease_expires: None, .. })) => {
                format!(
                    "Recovery: held by {described}. Take another task, \
                    or this one with `crumbfs assign {id} NAME`.\n"
                )
            }
            (Recovery::Held, claim) => {
                format!(
                    "Recovery: held by {}. Take another task.\n",
                    claim.as_ref().map_or("another", |claim| &claim.described)
                )
            }
            (Recovery::Finish, _) => format!(
                "Recovery: finish: {take_over}verify against tasks/{id}/task.md, then `rm -r tasks/{id}`.\n"
            ),
            (Recovery::Start, _) => format!(
                "Recovery: start: {take_over}read tasks/{id}/task.md, plan, write tasks/{id}/progress.\n"
            ),
            (Recovery::Continue, _) => {
                format!("Recovery: continue: {take_over}check that DONE landed, go on from NOW.\n")
            }
        }
    }
}
