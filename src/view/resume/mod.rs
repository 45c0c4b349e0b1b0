//! What an agent needs in order to take over the work under way. It compares the last thing that was recorded
//! with the world as it is, and says only what differs. It must fit in what a host's hook may inject.
//!
//! git is slow and may hang, so it is not run inside the store's transaction: [`Resume::load`] leaves it out,
//! and [`Resume::add_git`] brings it in.

mod activity;
mod advice;
mod crash;
mod git_report;
mod last_task;
mod layout;
pub mod open_proof;
mod record;
mod task;
pub mod unmounted;

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use self::activity::SessionTrail;
use self::crash::Crash;
use self::last_task::{ClosedTask, LastTask};
use self::layout::{last_lines, title_line};
use self::task::ActiveTask;
use self::unmounted::Unmounted;
use super::protocol;
use super::reach::Reach;
use super::task::roster::RosterHeader;
use super::task::task_line::TaskLines;
use crate::git::{Baseline, Changes};
use crate::model::graph::Graph;
use crate::model::history::change::Scope;
use crate::model::task::breadcrumb::Recovery;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId, text};
use crate::ops::claim;
use crate::ops::graph::queue;
use crate::ops::memory;
use crate::ops::task::context;
use crate::store::Reader;

pub const BYTES: usize = 10_000;
/// Tasks beyond this many could not fit in [`BYTES`], so they are only counted, not loaded.
const TASKS: usize = 40;
const TASKS_WITH_GIT: usize = 5;
const READY: usize = 5;

#[derive(Debug, Serialize)]
pub struct Resume {
    /// The reader's own.
    session: Option<String>,
    unmounted: Unmounted,
    closed: Option<ClosedTask>,
    crashed: Option<Crash>,
    pub tasks: Vec<ActiveTask>,
    /// Further tasks under way.
    omitted: Vec<TaskId>,
    pub memory: String,
    roster: RosterHeader,
    ready: TaskLines,
    #[serde(skip)]
    ready_lines: Vec<String>,
    /// Why no task is ready.
    not_ready: Vec<String>,
    /// What to pull from a remote, or push to it.
    pub remote: Vec<String>,
    #[serde(skip)]
    access: Reach,
}

/// The tasks under way: this work tree's first, and of those the latest.
fn under_way(reader: &Reader, reclaimed: Option<TaskId>) -> Result<Vec<TaskIndexRow>> {
    let keys = reader.names(Scope::Context, "task_#")?;
    let breadcrumbs =
        keys.iter().filter_map(|key| name::split_key(key)).filter(|(_, key)| *key == name::PROGRESS);
    let known: HashSet<TaskId> = breadcrumbs.map(|(id, _)| id).chain(reclaimed).collect();
    let (mut found, mut blocked_looked_at) = (Vec::new(), 0);
    let mut candidates = reader.watched_tasks()?;
    for id in known.difference(&candidates.iter().map(|task| task.id).collect()) {
        candidates.extend(reader.task(*id)?.filter(TaskIndexRow::is_outstanding));
    }
    candidates.sort_by_key(TaskIndexRow::roster_order);
    for task in candidates {
        let holder = task.state.holder.as_ref();
        let mut last = match task.state.status {
            _ if known.contains(&task.id) || holder.is_some() => None,
            Status::InProgress => None,
            // It has no claim and no breadcrumb, so only its history tells whether work on it had begun.
            Status::Blocked if blocked_looked_at < TASKS => {
                blocked_looked_at += 1;
                let Some(start) = record::start_of_work(reader, task.id)? else { continue };
                Some((start.seq, start.at))
            }
            _ => continue,
        };
        last = reader.stat(&context::breadcrumb(task.id))?.map(|saved| (saved.seq, saved.at)).or(last);
        let claim = claim::of(reader, &task)?;
        let is_here = match (&claim, last) {
            (Some(claim), _) => claim.relation_to(&reader.caller).may_write(),
            (None, Some((seq, _))) => reader.was_written_here(seq)?,
            (None, None) => true,
        };
        // The reader can take over a gone holder's task, so it comes before live holders' and is cut later.
        let is_gone = claim.is_some_and(|claim| claim.is_gone());
        let touched = last.map(|(_, at)| at).max(holder.map(|holder| holder.since));
        found.push(((!is_here, !is_here && !is_gone, std::cmp::Reverse(touched)), task));
    }
    found.sort_by_key(|(order, _)| *order);
    Ok(found.into_iter().map(|(_, task)| task).collect())
}

impl Resume {
    pub fn load(reader: &Reader) -> Result<Self> {
        reader.expect_all_claims()?;
        let graph = Graph::new(reader);
        let last = LastTask::find(reader)?;
        let all = under_way(reader, last.as_ref().and_then(LastTask::reclaimed))?;
        let (session, trails) =
            (reader.caller.session.as_ref().map(|session| session.name.clone()), SessionTrail::all(reader)?);
        let (mut tasks, access) = (Vec::<ActiveTask>::new(), Reach::of(reader));
        for task in all.iter().take(TASKS) {
            let mut active = ActiveTask::load(reader, &graph, task, access)?;
            active.was_taken = active.needs_claim && last.as_ref().is_some_and(|last| last.was_taken(task));
            // Steps that a session took with no claim are shown under one task of that work tree: the latest
            // that no session owns, or whose session is gone.
            let tree =
                |active: &ActiveTask| active.baseline.as_ref().and_then(|baseline| baseline.tree.clone());
            let is_owned = |active: &ActiveTask| {
                active.claim.as_ref().is_some_and(|claim| claim.session.is_some() && !claim.gone)
            };
            let is_latest = !tasks.iter().any(|later| tree(later) == tree(&active) && !is_owned(later));
            active.add_trail(&trails, session.as_deref(), is_latest && !is_owned(&active));
            tasks.push(active);
        }
        let shown: Vec<&str> =
            tasks.iter().flat_map(|task| &task.trail).map(|activity| activity.session.as_str()).collect();
        let (ready, roster) =
            (TaskLines::ready(reader, &Filter::default(), READY)?, RosterHeader::load(reader)?);
        let is_stuck = ready.0.is_empty() && roster.outstanding > 0;
        let mut causes = if is_stuck { queue::causes(reader)? } else { Vec::new() };
        // A reader with a task to go on with is told only of finished epics, not why nothing else is ready.
        let is_idle = tasks.iter().all(|task| matches!(task.recovery, Recovery::Held | Recovery::Wait));
        causes.retain(|cause| is_idle || cause.is_finished_epic);
        Ok(Self {
            unmounted: Unmounted::load(reader)?,
            closed: last.as_ref().map(|last| ClosedTask::of(reader, last)).transpose()?.flatten(),
            crashed: Crash::find(reader, &trails, &shown)?,
            omitted: all.iter().skip(TASKS).map(|task| task.id).collect(),
            memory: reader.text(&memory::index())?.unwrap_or_default(),
            roster,
            ready_lines: ready.0.iter().map(|task| title_line(reader, task, 160)).collect::<Result<_>>()?,
            not_ready: causes.into_iter().map(|cause| cause.line).collect(),
            remote: Vec::new(),
            access,
            session,
            tasks,
            ready,
        })
    }

    /// Brings in what git shows. `compare` gives the changes since each baseline, or nothing if it has no git.
    pub fn add_git(&mut self, compare: impl FnOnce(&[Baseline]) -> Vec<Changes>) {
        let mut tasks: Vec<_> =
            self.tasks.iter_mut().filter(|task| task.baseline.is_some()).take(TASKS_WITH_GIT).collect();
        // Another agent's work in another work tree is none of the reader's business, and costs a `git status`.
        tasks.retain(|task| {
            task.recovery != Recovery::Held || task.claim.as_ref().is_some_and(|claim| claim.here)
        });
        let (closed, crashed) = (self.closed.as_mut(), self.crashed.as_mut());
        let others = closed
            .iter()
            .map(|closed| &closed.baseline)
            .chain(crashed.iter().map(|crashed| &crashed.baseline));
        let baselines: Vec<Baseline> =
            tasks.iter().flat_map(|task| task.baselines()).chain(others).cloned().collect();
        let all = if baselines.is_empty() { Vec::new() } else { compare(&baselines) };
        let mut changes = all.iter();
        tasks.into_iter().for_each(|task| task.add_git(&mut changes));
        closed.into_iter().zip(changes.by_ref()).for_each(|(closed, changes)| closed.add_git(changes));
        crashed.into_iter().zip(changes).for_each(|(crashed, changes)| crashed.add_git(changes));
    }

    /// At most `limit` bytes. Whatever is cut is named by its path.
    pub fn text(&self, limit: usize) -> String {
        const CUT_NOTICE: usize = 300;
        let mut tail = format!("\n## Roster\n{}\n", self.roster);
        if !self.ready.0.is_empty() {
            tail.push_str("Ready next:\n");
            tail.extend(self.ready_lines.iter().map(|line| format!("- {line}\n")));
        }
        if !self.not_ready.is_empty() {
            tail.push_str("Nothing is ready:\n");
            tail.extend(self.not_ready.iter().map(|line| format!("- {}\n", text::shorten(line, 300))));
        }
        tail.push_str(&format!("\n## Protocol\n{}", protocol::brief(self.access)));

        let mut page = String::from("# Resume\n");
        page.extend(
            self.session.iter().map(|name| format!("You are session {name}. Claim under that name.\n")),
        );
        page.extend(self.remote.iter().map(|line| format!("{}\n", text::one_line(line))));
        page.push_str(&self.unmounted.text(self.access));
        let room = limit.saturating_sub(tail.len() + CUT_NOTICE);
        page.extend(self.closed.iter().map(|closed| closed.text(600)));
        let for_crash = room.saturating_sub(page.len()) / if self.tasks.is_empty() { 1 } else { 2 };
        let sizes = [for_crash / 2, 600].into_iter();
        page.extend(self.crashed.iter().filter_map(|crashed| {
            sizes.clone().map(|size| crashed.text(size)).find(|text| text.len() <= for_crash)
        }));
        let for_tasks = room.saturating_sub(self.memory.len().min(room / 4) + 100);
        let mut cut: Vec<TaskId> = Vec::new();
        for (index, active) in self.tasks.iter().enumerate() {
            let left = for_tasks.saturating_sub(page.len());
            // Each task gets half of the room that is left, and the last gets all of it.
            let share = if index + 1 == self.tasks.len() { left } else { left / 2 };
            let sections = [share, share / 3, 200].into_iter().map(|size| active.text(size.max(200)));
            match sections.into_iter().find(|section| section.len() <= left).filter(|_| cut.is_empty()) {
                Some(section) => page.push_str(&section),
                None => cut.push(active.task.id),
            }
        }
        cut.extend(&self.omitted);
        if !cut.is_empty() {
            let paths = text::join(
                cut.iter().take(5).map(|id| self.access.source(&format!("tasks/{id}/summary"))),
                ", ",
            );
            page.push_str(&format!(
                "\n{} under way did not fit: {paths}; all are in {}.\n",
                text::count(cut.len(), "more task"),
                self.access.source("roster")
            ));
        } else if self.tasks.is_empty() && self.crashed.is_none() {
            page.push_str("No task is under way.\n");
        }
        if !self.memory.trim().is_empty() {
            page.push_str(match self.access {
                Reach::Files => "\n## Memory (files in memory/)\n",
                Reach::Commands => "\n## Memory (read one with `crumbfs cat memory/FILE`)\n",
            });
            let index = self.access.source("memory/MEMORY.md");
            page.push_str(&last_lines(&self.memory, room.saturating_sub(page.len()), &index));
        }
        page + &tail
    }
}

impl fmt::Display for Resume {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text(BYTES))
    }
}
