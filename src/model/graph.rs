//! Waiting, readiness and loops. Every traversal tolerates a cycle, since an import or a merge can create
//! one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use super::index_row::TaskIndexRow;
use super::state::Status;
use super::time::Time;
use super::{Result, TaskId};

/// Where the rules look tasks up. A rule about one task asks the store, and a rule about all of them asks a
/// [`TaskSet`].
pub trait TaskSource {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>>;
    fn children(&self, id: TaskId) -> Result<Vec<TaskId>>;
}

/// Tasks held in memory, usually the outstanding ones.
pub struct TaskSet {
    tasks: Vec<TaskIndexRow>,
    positions: HashMap<TaskId, usize>,
    children: HashMap<TaskId, Vec<TaskId>>,
}

impl TaskSet {
    pub fn new(mut tasks: Vec<TaskIndexRow>) -> Self {
        tasks.sort_by_key(TaskIndexRow::roster_order);
        let positions = tasks.iter().enumerate().map(|(position, task)| (task.id, position)).collect();
        let mut children: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
        for (parent, child) in tasks.iter().filter_map(|task| Some((task.parent?, task.id))) {
            children.entry(parent).or_default().push(child);
        }
        Self { tasks, positions, children }
    }

    /// In the roster's order.
    pub fn tasks(&self) -> &[TaskIndexRow] {
        &self.tasks
    }

    pub fn into_tasks(self) -> Vec<TaskIndexRow> {
        self.tasks
    }

    /// One for each of [`tasks`](Self::tasks).
    pub fn display_statuses(&self, now: Time) -> Result<Vec<DisplayStatus>> {
        self.tasks.iter().map(|task| display_status(self, task, now)).collect()
    }

    pub fn get(&self, id: TaskId) -> Option<&TaskIndexRow> {
        self.tasks.get(*self.positions.get(&id)?)
    }
}

impl TaskSource for TaskSet {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>> {
        Ok(self.get(id).map(Cow::Borrowed))
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        Ok(self.children.get(&id).cloned().unwrap_or_default())
    }
}

/// A link that makes one task wait for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    Needs { task: TaskId, need: TaskId },
    Parent { task: TaskId, parent: TaskId },
}

impl Link {
    /// The task that stores it.
    pub fn task(self) -> TaskId {
        let (Self::Needs { task, .. } | Self::Parent { task, .. }) = self;
        task
    }
}

/// Tasks as they would be with more links.
pub struct WithLinks<'a, S>(pub &'a S, pub &'a [Link]);

impl<S: TaskSource> TaskSource for WithLinks<'_, S> {
    fn find(&self, id: TaskId) -> Result<Option<Cow<'_, TaskIndexRow>>> {
        let Some(mut task) = self.0.find(id)? else { return Ok(None) };
        for link in self.1.iter().filter(|link| link.task() == id) {
            match *link {
                Link::Needs { need, .. } => task.to_mut().needs.push(need),
                Link::Parent { parent, .. } => task.to_mut().parent = Some(parent),
            }
        }
        Ok(Some(task))
    }

    fn children(&self, id: TaskId) -> Result<Vec<TaskId>> {
        let added = self.1.iter().filter(|link| matches!(link, Link::Parent { parent, .. } if *parent == id));
        Ok(self.0.children(id)?.into_iter().chain(added.map(|link| link.task())).collect())
    }
}

/// A status as views show it: the stored status, adjusted for unmet needs and for `defer-until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, EnumIter, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case")]
pub enum DisplayStatus {
    Open,
    InProgress,
    Waiting,
    Blocked,
    Paused,
    Done,
    Cancelled,
}

impl DisplayStatus {
    pub fn glyph(self) -> char {
        match self {
            Self::Open => '○',
            Self::InProgress => '◐',
            Self::Waiting => '⛔',
            Self::Blocked => '⊘',
            Self::Paused => '⏸',
            Self::Done => '✓',
            Self::Cancelled => '✗',
        }
    }

    /// Its folder under `board/`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

pub fn display_status(source: &impl TaskSource, task: &TaskIndexRow, now: Time) -> Result<DisplayStatus> {
    Ok(match task.state.status {
        _ if is_paused(task, now) => DisplayStatus::Paused,
        Status::Open | Status::InProgress if !unmet_needs(source, task)?.is_empty() => DisplayStatus::Waiting,
        Status::Open => DisplayStatus::Open,
        Status::InProgress => DisplayStatus::InProgress,
        Status::Blocked => DisplayStatus::Blocked,
        Status::Paused => DisplayStatus::Paused,
        Status::Done => DisplayStatus::Done,
        Status::Cancelled => DisplayStatus::Cancelled,
    })
}

fn is_paused(task: &TaskIndexRow, now: Time) -> bool {
    let status = task.state.status;
    status == Status::Paused || status == Status::Open && task.defer_until.is_some_and(|until| now < until)
}

/// Whether the task can be taken now. `has_lapsed` says that its claim's lease and grace period have both run
/// out.
pub fn is_ready(source: &impl TaskSource, task: &TaskIndexRow, has_lapsed: bool, now: Time) -> Result<bool> {
    let is_free = task.state.status == Status::Open || task.state.status == Status::InProgress && has_lapsed;
    Ok(is_free
        && task.title.is_some()
        && task.kind.as_deref() != Some("epic")
        && !is_paused(task, now)
        && unmet_needs(source, task)?.is_empty()
        && !ancestors(source, task, TaskIndexRow::is_outstanding)?
            .iter()
            .any(|ancestor| is_paused(ancestor, now))
        && outstanding(source, source.children(task.id)?)?.is_empty())
}

/// The outstanding tasks that hold this one back, its ancestors' needs included.
pub fn unmet_needs(source: &impl TaskSource, task: &TaskIndexRow) -> Result<Vec<TaskId>> {
    outstanding(source, needs(source, task, TaskIndexRow::is_outstanding)?)
}

pub fn outstanding(source: &impl TaskSource, ids: Vec<TaskId>) -> Result<Vec<TaskId>> {
    let mut found = Vec::new();
    for id in ids {
        if source.find(id)?.is_some_and(|task| task.is_outstanding()) {
            found.push(id);
        }
    }
    Ok(found)
}

/// The task's ancestors, parent first. It stops at the first one that `include` rejects.
fn ancestors<'t>(
    source: &'t impl TaskSource,
    task: &TaskIndexRow,
    include: fn(&TaskIndexRow) -> bool,
) -> Result<Vec<Cow<'t, TaskIndexRow>>> {
    let (mut found, mut seen, mut next) = (Vec::new(), HashSet::new(), task.parent);
    while let Some(id) = next.filter(|id| *id != task.id && seen.insert(*id)) {
        let Some(parent) = source.find(id)?.filter(|parent| include(parent)) else { break };
        next = parent.parent;
        found.push(parent);
    }
    Ok(found)
}

/// A task's own needs, and those of each ancestor that point outside that ancestor's subtree.
fn needs(
    source: &impl TaskSource,
    task: &TaskIndexRow,
    include: fn(&TaskIndexRow) -> bool,
) -> Result<Vec<TaskId>> {
    let mut all = task.needs.clone();
    for ancestor in ancestors(source, task, include)? {
        for &need in &ancestor.needs {
            if !is_within(source, need, ancestor.id, include)? && !all.contains(&need) {
                all.push(need);
            }
        }
    }
    Ok(all)
}

fn is_within(
    source: &impl TaskSource,
    id: TaskId,
    root: TaskId,
    include: fn(&TaskIndexRow) -> bool,
) -> Result<bool> {
    let Some(task) = source.find(id)? else { return Ok(false) };
    Ok(id == root || ancestors(source, &task, include)?.iter().any(|ancestor| ancestor.id == root))
}

/// A loop of waiting that passes through this task or one of its descendants. Closed tasks count, since
/// any of them can be reopened.
pub fn loop_through(source: &impl TaskSource, id: TaskId) -> Result<Option<Vec<TaskId>>> {
    for found in loops(source, [id])? {
        for &member in &found {
            if is_within(source, member, id, |_| true)? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Loops that can be reached from these tasks. A task waits for its needs and for its children.
pub fn loops(source: &impl TaskSource, from: impl IntoIterator<Item = TaskId>) -> Result<Vec<Vec<TaskId>>> {
    /// Enough to report. A dense graph can have far more.
    const MAX_LOOPS: usize = 100;
    let awaited = |id: TaskId| -> Result<Vec<TaskId>> {
        let Some(task) = source.find(id)? else { return Ok(Vec::new()) };
        Ok([needs(source, &task, |_| true)?, source.children(id)?].concat())
    };
    // A task maps to its depth while it is on the path, and to `None` once it is finished.
    let mut depths: HashMap<TaskId, Option<usize>> = HashMap::new();
    let mut path: Vec<(TaskId, Vec<TaskId>)> = Vec::new();
    let (mut found, mut roots) = (Vec::new(), from.into_iter());
    while found.len() < MAX_LOOPS {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.pop(),
            None => roots.next(),
        };
        match next.map(|id| (id, depths.get(&id))) {
            Some((id, None)) => {
                depths.insert(id, Some(path.len()));
                path.push((id, awaited(id)?));
            }
            Some((_, Some(Some(depth)))) => found.push(path[*depth..].iter().map(|step| step.0).collect()),
            Some((_, Some(None))) => {}
            None => {
                let Some((id, _)) = path.pop() else { break };
                depths.insert(id, None);
            }
        }
    }
    Ok(found)
}

/// `#1 → #2 → #1`.
pub fn describe_loop(members: &[TaskId]) -> String {
    let steps = super::text::join(members.iter().chain(members.first()).map(|id| format!("#{id}")), " → ");
    super::text::shorten(&steps, 200).into_owned()
}
