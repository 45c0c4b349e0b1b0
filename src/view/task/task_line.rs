//! One task as a line of a checklist. This is also a task's shape in JSON.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use serde_json::json;

use crate::model::graph::standing::DisplayStatus;
use crate::model::graph::{Graph, TaskSet, TaskSource};
use crate::model::history::timeline::Times;
use crate::model::request::{self, Awaits};
use crate::model::task::breadcrumb::Breadcrumb;
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::{Span, Time};
use crate::model::{Result, TaskId, text};
use crate::ops::graph::queue;
use crate::ops::task::context;
use crate::store::{Queued, Reader};

#[derive(Debug, Serialize)]
pub struct TaskLine {
    pub id: TaskId,
    pub alias: Option<String>,
    #[serde(rename = "gist")]
    pub title: String,
    pub status: Status,
    pub reason: Option<String>,
    pub awaits: Option<Awaits>,
    /// Differs for each request, and whenever its text does.
    #[serde(skip)]
    pub request_stamp: Option<u64>,
    #[serde(rename = "standing")]
    pub display_status: DisplayStatus,
    pub archived: bool,
    pub owner: Option<String>,
    pub estimate_minutes: Option<u32>,
    pub priority: u8,
    pub sequence: Option<i64>,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub labels: Vec<String>,
    pub defer_until: Option<Time>,
    pub needs: Vec<TaskId>,
    pub parent: Option<TaskId>,
    pub discovered_from: Vec<TaskId>,
    pub related: Vec<TaskId>,
    pub due: Option<String>,
    /// From the breadcrumb of a task in progress.
    pub subtasks: Option<String>,
    /// Loaded only for a caller who wants them.
    #[serde(flatten)]
    pub times: Option<Times>,
}

impl TaskLine {
    pub fn new(graph: &Graph<Reader>, task: &TaskIndexRow) -> Result<Self> {
        let reader = graph.source;
        let mut line = Self::from_row(reader, task.clone(), graph.status(task, reader.now)?)?;
        add_wanted_times(reader, std::slice::from_mut(&mut line)).map(|()| line)
    }

    /// Why a blocked or paused task does not go on, such as `awaits an answer: hex or base64?`.
    pub fn holdup(&self) -> Option<String> {
        let stopped = matches!(self.status, Status::Blocked | Status::Paused).then(|| self.status.name());
        let reason = text::shorten(self.reason.as_deref().unwrap_or_default(), 200);
        Some(request::labelled(self.awaits.map(Awaits::phrase).or(stopped)?, &reason))
    }

    /// Its line, with the title in this form.
    pub fn with_title(&self, title: &str) -> String {
        let estimate = self.estimate_minutes.map(|minutes| format!(" — est {}", Span::minutes(minutes)));
        format!("«#{}» {} {title}{}", self.id, self.display_status.glyph(), estimate.unwrap_or_default())
    }

    /// Differs once its status, its reason, its request or its holder does.
    pub fn state_stamp(&self) -> u64 {
        let state =
            json!([self.status, self.reason, self.awaits, self.request_stamp, self.owner, self.archived]);
        text::fingerprint(state.to_string().bytes())
    }

    pub(in crate::view) fn from_row(
        reader: &Reader,
        task: TaskIndexRow,
        display_status: DisplayStatus,
    ) -> Result<Self> {
        let stored = StoredParts::of(reader, &task)?;
        Ok(Self::from_parts(task, display_status, stored))
    }

    fn from_parts(task: TaskIndexRow, display_status: DisplayStatus, stored: StoredParts) -> Self {
        let reason = task.state.shown_reason();
        Self {
            id: task.id,
            title: match task.title {
                Some(title) => title,
                None => task.display_title().to_owned(),
            },
            alias: task.alias,
            status: task.state.status,
            reason,
            awaits: stored.awaits,
            request_stamp: stored.request_stamp,
            times: None,
            display_status,
            archived: task.state.archived,
            owner: task.state.holder.map(|holder| holder.name),
            estimate_minutes: task.estimate.map(|span| span.0 / 60),
            priority: task.priority,
            sequence: task.sequence,
            kind: task.kind,
            labels: task.labels,
            defer_until: task.defer_until,
            needs: task.needs,
            parent: task.parent,
            discovered_from: task.discovered_from,
            related: task.related,
            due: task.due,
            subtasks: stored.subtasks,
        }
    }
}

/// What a line has that the index lacks.
struct StoredParts {
    subtasks: Option<String>,
    awaits: Option<Awaits>,
    request_stamp: Option<u64>,
}

impl StoredParts {
    fn of(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let request = reader.request(task)?;
        Ok(Self {
            subtasks: subtasks(reader, task)?,
            awaits: request.as_ref().map(|request| request.awaits),
            request_stamp: request.map(|request| text::fingerprint(json!(request).to_string().bytes())),
        })
    }
}

/// From the breadcrumb of a task in progress.
pub fn subtasks(reader: &Reader, task: &TaskIndexRow) -> Result<Option<String>> {
    const BYTES: usize = 4000;
    let breadcrumb = match task.state.status {
        Status::InProgress => reader.value(&context::breadcrumb(task.id))?,
        _ => None,
    };
    let subtasks =
        breadcrumb.map(|bytes| text::shorten(&Breadcrumb::parse(&bytes).subtasks, BYTES).into_owned());
    Ok(subtasks.filter(|subtasks| !subtasks.is_empty()))
}

fn add_wanted_times(reader: &Reader, lines: &mut [TaskLine]) -> Result<()> {
    if reader.caller.wants_times { add_times(reader, lines) } else { Ok(()) }
}

pub fn add_times(reader: &Reader, lines: &mut [TaskLine]) -> Result<()> {
    let missing = Vec::from_iter(lines.iter().filter(|line| line.times.is_none()).map(|line| line.id));
    let timelines = reader.timelines(&missing)?;
    for line in lines {
        line.times = line.times.or_else(|| Some(timelines.get(&line.id)?.times(line.status)));
    }
    Ok(())
}

/// `«#41» ◐ Add request signing — est 1h 30m`.
impl fmt::Display for TaskLine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.with_title(&text::one_line(&self.title)))
    }
}

#[derive(Debug, Default, Serialize)]
pub struct TaskLines(pub Vec<TaskLine>);

impl TaskLines {
    pub fn of<'c>(
        reader: &Reader,
        source: &impl TaskSource,
        tasks: impl IntoIterator<Item = &'c TaskIndexRow>,
    ) -> Result<Self> {
        let graph = Graph::new(source);
        let line =
            |task: &TaskIndexRow| TaskLine::from_row(reader, task.clone(), graph.status(task, reader.now)?);
        let mut lines = reader.each(&Vec::from_iter(tasks), |task| line(task))?;
        add_wanted_times(reader, &mut lines).map(|()| Self(lines))
    }

    /// A line for every task in the set. It consumes the set, so that nothing is copied.
    pub fn of_set(reader: &Reader, task_set: TaskSet) -> Result<Self> {
        let display_statuses = task_set.display_statuses(reader.now)?;
        Self::of_rows(reader, task_set.into_tasks(), display_statuses)
    }

    fn of_rows(
        reader: &Reader,
        tasks: Vec<TaskIndexRow>,
        display_statuses: Vec<DisplayStatus>,
    ) -> Result<Self> {
        let stored = reader.each(&tasks, |task| StoredParts::of(reader, task))?;
        let parts = tasks.into_iter().zip(display_statuses).zip(stored);
        let mut lines =
            Vec::from_iter(parts.map(|((task, status), stored)| TaskLine::from_parts(task, status, stored)));
        add_wanted_times(reader, &mut lines).map(|()| Self(lines))
    }

    /// These tasks, in the roster's order, leaving out any that is gone.
    pub fn of_ids(reader: &Reader, ids: &[TaskId]) -> Result<Self> {
        let mut tasks = Vec::from_iter(reader.each(ids, |id| reader.task(*id))?.into_iter().flatten());
        tasks.sort_by_key(TaskIndexRow::roster_order);
        Self::of(reader, reader, &tasks)
    }

    pub fn ready(reader: &Reader, filter: &Filter, limit: usize) -> Result<Self> {
        let ready = queue::ready(reader, filter, limit)?;
        let display_statuses =
            ready.iter().map(|Queued { task, standing }| standing.status(task, reader.now)).collect();
        Self::of_rows(reader, ready.into_iter().map(|queued| queued.task).collect(), display_statuses)
    }

    /// Each task after its parent, if that is here, and with its depth. Siblings keep their order.
    pub fn nested(self) -> Vec<(usize, TaskLine)> {
        let positions: HashMap<TaskId, usize> =
            self.0.iter().zip(0..).map(|(line, at)| (line.id, at)).collect();
        let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); self.0.len()]);
        for (at, line) in self.0.iter().enumerate() {
            line.parent
                .and_then(|parent| positions.get(&parent))
                .map_or(&mut roots, |parent| &mut children[*parent])
                .push(at);
        }
        let (mut lines, mut nested) = (Vec::from_iter(self.0.into_iter().map(Some)), Vec::new());
        // A merge can make a loop of parents, which no root leads to.
        let mut due = Vec::from_iter(roots.into_iter().chain(0..lines.len()).rev().map(|at| (0, at)));
        while let Some((depth, at)) = due.pop() {
            if let Some(line) = lines[at].take() {
                nested.push((depth, line));
                due.extend(children[at].iter().rev().map(|child| (depth + 1, *child)));
            }
        }
        nested
    }
}

impl fmt::Display for TaskLines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for line in &self.0 {
            writeln!(f, "- {line}")?;
            if let Some(subtasks) = &line.subtasks {
                writeln!(f, "  SUBTASKS: {}", text::one_line(subtasks))?;
            }
        }
        Ok(())
    }
}
