//! What an agent needs in order to take over the work under way. It compares the last thing that was recorded
//! with the world as it is, and says only what differs. It must fit in what a host's hook may inject.
//!
//! git is slow and may hang, so it is not run inside the store's transaction: [`Resume::load`] leaves it out,
//! and [`Resume::add_git`] brings it in.

mod activity;
mod crash;
mod focus;
mod git_report;
mod kept_work;
mod last_task;
mod page;
mod record;
mod step_list;
mod task;
mod under_way;
mod unmounted;

use serde::Serialize;

use self::crash::Crash;
use self::last_task::{ClosedTask, LastTask};
pub use self::record::clues_to_work;
use self::task::ActiveTask;
use self::task::stored::StoredTask;
use self::unmounted::Unmounted;
use super::layout::title_line;
use super::reach::Reach;
use super::task::roster::RosterHeader;
use super::task::task_line::TaskLines;
use super::trail::SessionTrail;
use crate::git::Baseline;
use crate::model::graph::Graph;
use crate::model::proof::Requirement;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId, text};
use crate::ops::graph::queue;
use crate::ops::run::attempt;
use crate::ops::{config, memory};
use crate::store::Reader;
use crate::work::since::WorkSince;

pub const BYTES: usize = 10_000;
/// Tasks beyond this many could not fit in [`BYTES`], so they are only counted, not loaded.
const TASKS: usize = 40;
const TASKS_WITH_GIT: usize = 5;
const READY: usize = 5;

#[derive(Serialize)]
pub struct Resume {
    /// The reader's own.
    session: Option<String>,
    unmounted: Unmounted,
    closed: Option<ClosedTask>,
    crashed: Option<Crash>,
    /// Where to read the last conversation here, if no work is to be carried on.
    #[serde(skip)]
    last_conversation: Option<String>,
    tasks: Vec<ActiveTask>,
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
    reach: Reach,
    #[serde(skip)]
    needs_review: bool,
    /// The task for which a run has started the reader, who is then shown no other.
    #[serde(skip)]
    run_task: Option<TaskId>,
}

/// A subagent has a request of its own, and must not take up its session's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Addressee {
    MainAgent,
    Subagent,
}

impl Resume {
    pub fn load(reader: &Reader, addressee: Addressee) -> Result<Self> {
        reader.expect_all_claims()?;
        let reach = Reach::of(reader);
        let run_task = attempt::of_caller(reader)?.map(|attempt| attempt.task);
        let last = if run_task.is_some() { None } else { LastTask::find(reader)? };
        let closed = match &last {
            Some(last) => ClosedTask::of(reader, last)?,
            None => None,
        };

        let reclaimed = last.as_ref().and_then(LastTask::reclaimed);
        let mut under_way = under_way::find(reader, reclaimed)?;
        under_way.retain(|ranked| run_task.is_none_or(|own| own == ranked.task.id));
        let (shown, omitted) = under_way.split_at(under_way.len().min(TASKS));
        let graph = Graph::new(reader);
        let load = |ranked| StoredTask::load(reader, &graph, ranked, last.as_ref(), reach);
        let stored = reader.each(shown, load)?;
        let trails = focus::trails_of(reader, &stored)?;
        let mut tasks =
            Vec::from_iter(stored.into_iter().map(|stored| ActiveTask::new(reader, stored, &trails)));
        let mut crashed =
            Crash::find(reader, &trails, addressee == Addressee::MainAgent)?.filter(|_| run_task.is_none());
        focus::choose(reader, &mut tasks, crashed.as_mut())?;
        let is_idle = crashed.is_none() && tasks.iter().all(|task| task.briefing.is_none());
        let last_conversation =
            trails.last_conversation(reader).filter(|_| is_idle && addressee == Addressee::MainAgent);

        let roster = RosterHeader::load(reader)?;
        let ready = TaskLines::ready(reader, &Filter::default(), READY)?;
        let ready_lines = reader.each(&ready.0, |task| title_line(reader, task, 160))?;
        let is_stuck = ready.0.is_empty() && roster.outstanding > 0;
        let not_ready = if is_stuck { why_nothing_is_ready(reader, &tasks)? } else { Vec::new() };

        Ok(Self {
            session: reader.caller.session.as_ref().map(|session| session.name.clone()),
            unmounted: Unmounted::load(reader)?,
            closed,
            crashed,
            last_conversation: last_conversation.map(|from| pointer_to(reader, from)),
            tasks,
            omitted: omitted.iter().map(|ranked| ranked.task.id).collect(),
            memory: reader.text(&memory::index())?.unwrap_or_default(),
            roster,
            ready,
            ready_lines,
            not_ready,
            remote: Vec::new(),
            reach,
            needs_review: config::done_needs(reader)?.contains(&Requirement::Review),
            run_task,
        })
    }

    /// Brings in what git shows. `compare` gives the changes since each baseline, or nothing if it has no git.
    pub fn add_git(&mut self, compare: impl FnOnce(&[Baseline]) -> Vec<WorkSince>) {
        let mut tasks = Vec::from_iter(self.tasks.iter_mut().filter(|task| task.stored.record.is_some()));
        tasks.sort_by_key(|task| task.briefing.is_none());
        tasks.truncate(TASKS_WITH_GIT);
        // Another agent's work in another work tree is none of the reader's business, and costs a `git status`.
        tasks.retain(|task| !task.stored.is_held_in_another_tree());

        let mut baselines = Vec::new();
        for task in &tasks {
            baselines.extend(task.baselines());
        }
        if let Some(closed) = &self.closed {
            baselines.push(closed.baseline.clone());
        }
        if let Some(crashed) = &self.crashed {
            baselines.push(crashed.baseline.clone());
        }
        if baselines.is_empty() {
            return;
        }

        // The answers come in the order of the questions.
        let mut answers = compare(&baselines).into_iter();
        for task in tasks {
            task.add_git(&mut answers);
        }
        if let Some(closed) = &mut self.closed
            && let Some(changes) = answers.next()
        {
            closed.add_git(&changes);
        }
        if let Some(crashed) = &mut self.crashed
            && let Some(changes) = answers.next()
        {
            crashed.add_git(&changes);
        }
    }
}

/// The tasks that the page would show, if it had room for all.
pub fn tasks_under_way(reader: &Reader) -> Result<Vec<TaskIndexRow>> {
    Ok(under_way::find(reader, None)?.into_iter().map(|ranked| ranked.task).collect())
}

/// It quotes nothing, since the user may have wanted a fresh start.
fn pointer_to(reader: &Reader, from: &SessionTrail) -> String {
    format!(
        "The last conversation here ended {} ago. If the user refers to it, read `crumbfs trail --session {}`.\n",
        reader.now.since(from.trail.last_seen).roughly(),
        text::shell_word(&from.session.name)
    )
}

/// A reader with a task to go on with is told only of finished epics.
fn why_nothing_is_ready(reader: &Reader, tasks: &[ActiveTask]) -> Result<Vec<String>> {
    let is_idle = tasks.iter().all(|task| task.stored.obstacle().is_some());
    let mut lines = Vec::new();
    for cause in queue::causes(reader)? {
        if is_idle || cause.is_finished_epic {
            lines.push(cause.line);
        }
    }
    Ok(lines)
}
