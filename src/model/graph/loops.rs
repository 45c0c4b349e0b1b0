//! Finding tasks that wait on each other. Closed tasks count, since any of them can be reopened.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::ancestry::Position;
use super::{Graph, TaskSource};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId, text};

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

/// A loop that passes through this task or one of its descendants.
pub fn through(source: &impl TaskSource, id: TaskId) -> Result<Option<Vec<TaskId>>> {
    let graph = Graph::with_closed(source);
    let Some(root) = graph.place(Some(id))? else { return Ok(None) };
    for found in search(&graph, [id])? {
        for &member in &found {
            if graph.is_within(member, root)? {
                return Ok(Some(found));
            }
        }
    }
    Ok(None)
}

/// Loops that can be reached from these tasks.
pub fn from(source: &impl TaskSource, ids: impl IntoIterator<Item = TaskId>) -> Result<Vec<Vec<TaskId>>> {
    search(&Graph::with_closed(source), ids)
}

/// What a task can wait for. All children share the step to their parent's needs, which keeps the search linear.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum LoopStep {
    Task(TaskId),
    NeedsOf(Position),
}

impl LoopStep {
    /// A task waits for its needs, for those of its ancestors, and for its children.
    fn awaited(self, graph: &Graph<impl TaskSource>) -> Result<Vec<Self>> {
        let (needs, above, children) = match self {
            Self::Task(id) => match graph.source.find(id)? {
                Some(task) => (task.needs.clone(), graph.place(task.parent)?, graph.source.children(id)?),
                None => return Ok(Vec::new()),
            },
            Self::NeedsOf(place) => (graph.needs_handed_down(place)?, graph.above(place), Vec::new()),
        };
        [&needs, &children].into_iter().try_for_each(|ids| graph.source.expect(ids))?;
        let tasks = |ids: Vec<TaskId>| ids.into_iter().map(Self::Task);
        Ok(tasks(needs).chain(above.map(Self::NeedsOf)).chain(tasks(children)).collect())
    }
}

fn search(
    graph: &Graph<impl TaskSource>,
    from: impl IntoIterator<Item = TaskId>,
) -> Result<Vec<Vec<TaskId>>> {
    /// Enough to report. A dense graph can have far more.
    const MAX_LOOPS: usize = 100;
    let task =
        |(step, _): &(LoopStep, Vec<LoopStep>)| if let LoopStep::Task(id) = step { Some(*id) } else { None };
    // A step maps to its depth while it is on the path, and to `None` once it is finished.
    let mut depths: HashMap<LoopStep, Option<usize>> = HashMap::new();
    let mut path: Vec<(LoopStep, Vec<LoopStep>)> = Vec::new();
    let mut found = Vec::new();
    let mut roots = from.into_iter().map(LoopStep::Task);
    while found.len() < MAX_LOOPS {
        let next = match path.last_mut() {
            Some((_, rest)) => rest.pop(),
            None => roots.next(),
        };
        match next.map(|step| (step, depths.get(&step))) {
            Some((step, None)) => {
                depths.insert(step, Some(path.len()));
                path.push((step, step.awaited(graph)?));
            }
            Some((_, Some(Some(depth)))) => found.push(path[*depth..].iter().filter_map(task).collect()),
            Some((_, Some(None))) => {}
            None => {
                let Some((step, _)) = path.pop() else { break };
                depths.insert(step, None);
            }
        }
    }
    Ok(found)
}

/// `#1 → #2 → #1`.
pub fn describe(members: &[TaskId]) -> String {
    let steps = text::join(members.iter().chain(members.first()).map(|id| format!("#{id}")), " → ");
    text::shorten(&steps, 200).into_owned()
}
