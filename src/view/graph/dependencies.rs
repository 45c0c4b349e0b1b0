//! Linked outstanding tasks, in groups that are small enough to draw.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};

use serde::Serialize;

use crate::model::graph::critical_path::Schedule;
use crate::model::graph::{Graph, TaskSet, TaskSource, reach};
use crate::model::task::filter::Filter;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::view::task::task_line::TaskLine;

/// Laying a group out takes time for each task, and for each column that a line crosses.
const GROUP_TASKS: usize = 300;
const GROUP_CROSSINGS: usize = 1000;

#[derive(Serialize)]
pub struct Dependencies {
    /// No link leads from one group to another. The first has the focus, or else the critical path.
    pub groups: Vec<Group>,
    pub critical_path: Vec<TaskId>,
    pub minutes: u64,
    pub unestimated: usize,
    pub has_loop: bool,
    pub left_out: usize,
    /// Whether a higher limit would show more.
    pub has_room: bool,
}

#[derive(Serialize)]
pub struct Group {
    pub nodes: Vec<GraphNode>,
    pub links: Vec<GraphLink>,
}

#[derive(Serialize)]
pub struct GraphNode {
    pub task: TaskLine,
    pub is_critical: bool,
    /// Whether it fails the filter, and is there only because it blocks or is blocked.
    pub is_outside: bool,
    /// How many of the tasks that are linked to it are left out.
    pub cut_links: usize,
}

/// `from` must close before `to` can. Both are indexes of nodes.
#[derive(Serialize)]
pub struct GraphLink {
    pub from: usize,
    pub to: usize,
    pub kind: LinkKind,
    pub is_critical: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum LinkKind {
    Need,
    /// An ancestor of `to` has the need.
    InheritedNeed,
    ToParent,
}

impl Dependencies {
    /// Shows the tasks that pass the filter, the parent that it names, and all that blocks those. With a focus, it shows
    /// that task, all that blocks it and all that it blocks.
    pub fn load(reader: &Reader, filter: &Filter, focus: Option<TaskId>, limit: usize) -> Result<Self> {
        let all = reader.outstanding_tasks()?;
        let mut passes_filter = filter.test(reader);
        let mut chosen = Vec::new();
        for task in all.tasks() {
            if Some(task.id) == filter.below || passes_filter(task)? {
                chosen.push(task.id);
            }
        }
        let wanted = match focus {
            Some(id) => &reach::with_blockers(&all, &[id])? | &reach::with_blocked(&all, id)?,
            None => reach::with_blockers(&all, &chosen)?,
        };
        let tasks = standing_alone(&all, &wanted)?;
        let schedule = Schedule::of(&tasks);
        let chart = Chart {
            reader,
            graph: Graph::new(&all),
            neighbours: neighbours(&tasks),
            beyond_focus: focus.map(|_| neighbours(&all)).unwrap_or_default(),
            chosen: chosen.into_iter().collect(),
            tasks: &tasks,
            schedule: &schedule,
        };
        let first = focus.map_or_else(|| schedule.critical_path.clone(), |id| vec![id]);
        let mut groups = Vec::new();
        let mut room = limit;
        let mut has_room = false;
        for ids in chart.connected(first) {
            has_room |= room < ids.len().min(GROUP_TASKS);
            if room == 0 {
                break;
            }
            let group = chart.group_that_fits(&ids[..ids.len().min(room).min(GROUP_TASKS)])?;
            room -= group.nodes.len();
            groups.push(group);
        }
        let left_out = chart.neighbours.len() - (limit - room);
        let Schedule { critical_path, minutes, unestimated, has_loop, .. } = schedule;
        Ok(Self { groups, critical_path, minutes, unestimated, has_loop, left_out, has_room })
    }
}

/// The wanted tasks. One whose parent is not among them gets that parent's needs as its own.
fn standing_alone(all: &TaskSet, wanted: &HashSet<TaskId>) -> Result<TaskSet> {
    let graph = Graph::new(all);
    let mut tasks = Vec::new();
    for task in all.tasks().iter().filter(|task| wanted.contains(&task.id)) {
        let is_orphan = task.parent.is_some_and(|parent| !wanted.contains(&parent));
        let needs = if is_orphan { graph.unmet_needs(task)? } else { task.needs.clone() };
        tasks.push(TaskIndexRow { needs, ..task.clone() });
    }
    Ok(TaskSet::new(tasks))
}

/// For each linked task, those that are linked to it in either direction.
fn neighbours(tasks: &TaskSet) -> HashMap<TaskId, BTreeSet<TaskId>> {
    let mut neighbours: HashMap<TaskId, BTreeSet<TaskId>> = HashMap::new();
    for task in tasks.tasks() {
        for other in task.needs.iter().chain(&task.parent).filter(|other| tasks.get(**other).is_some()) {
            neighbours.entry(task.id).or_default().insert(*other);
            neighbours.entry(*other).or_default().insert(task.id);
        }
    }
    neighbours
}

/// What the groups are cut from.
struct Chart<'c> {
    reader: &'c Reader<'c>,
    /// Of all outstanding tasks.
    graph: Graph<'c, TaskSet>,
    tasks: &'c TaskSet,
    schedule: &'c Schedule,
    neighbours: HashMap<TaskId, BTreeSet<TaskId>>,
    /// With a focus, the neighbours among all outstanding tasks.
    beyond_focus: HashMap<TaskId, BTreeSet<TaskId>>,
    chosen: HashSet<TaskId>,
}

impl Chart<'_> {
    /// Each set of tasks that hang together. `first` comes first, and then what is nearest to it.
    fn connected(&self, first: Vec<TaskId>) -> Vec<Vec<TaskId>> {
        let mut groups = Vec::new();
        let mut seen = HashSet::new();
        for start in [first].into_iter().chain(self.tasks.tasks().iter().map(|task| vec![task.id])) {
            let mut due = VecDeque::from(start);
            let mut group = Vec::new();
            while let Some(id) = due.pop_front() {
                if let Some(linked) = self.neighbours.get(&id).filter(|_| seen.insert(id)) {
                    group.push(id);
                    due.extend(linked);
                }
            }
            if !group.is_empty() {
                groups.push(group);
            }
        }
        groups
    }

    /// Of as many of the first tasks as can be drawn.
    fn group_that_fits(&self, mut ids: &[TaskId]) -> Result<Group> {
        let depth = |id: TaskId| self.schedule.depths.get(&id).copied().unwrap_or_default();
        loop {
            let links = self.links(ids)?;
            let lengths = links.iter().map(|link| depth(ids[link.from]).abs_diff(depth(ids[link.to])).max(1));
            if lengths.sum::<usize>() <= GROUP_CROSSINGS || ids.len() == 1 {
                return Ok(Group { nodes: self.nodes(ids)?, links });
            }
            ids = &ids[..ids.len() * 3 / 4];
        }
    }

    fn nodes(&self, ids: &[TaskId]) -> Result<Vec<GraphNode>> {
        let shown = HashSet::<&TaskId>::from_iter(ids);
        let critical = HashSet::<&TaskId>::from_iter(&self.schedule.critical_path);
        let mut nodes = Vec::new();
        for task in ids.iter().filter_map(|id| self.graph.source.get(*id)) {
            let linked = [&self.neighbours, &self.beyond_focus].map(|links| links.get(&task.id));
            let linked = HashSet::<&TaskId>::from_iter(linked.into_iter().flatten().flatten());
            nodes.push(GraphNode {
                task: TaskLine::from_row(
                    self.reader,
                    task.clone(),
                    self.graph.status(task, self.reader.now)?,
                )?,
                is_critical: critical.contains(&task.id),
                is_outside: !self.chosen.contains(&task.id),
                cut_links: linked.difference(&shown).count(),
            });
        }
        Ok(nodes)
    }

    /// A line is left out if the lines through a sibling or a child say the same.
    fn links(&self, ids: &[TaskId]) -> Result<Vec<GraphLink>> {
        let all = self.graph.source;
        let places: HashMap<TaskId, usize> = ids.iter().copied().zip(0..).collect();
        let tasks = Vec::from_iter(ids.iter().filter_map(|id| all.get(*id)));
        let mut kinds: BTreeMap<(TaskId, TaskId), LinkKind> = BTreeMap::new();
        let mut before_sibling = HashSet::new();
        for task in &tasks {
            let mut is_first_of_its_family =
                !all.children(task.id)?.iter().any(|child| places.contains_key(child));
            for need in task.needs.iter().filter(|need| places.contains_key(need)) {
                kinds.insert((*need, task.id), LinkKind::Need);
                if all.get(*need).is_some_and(|need| need.parent == task.parent) {
                    before_sibling.insert(*need);
                    is_first_of_its_family = false;
                }
            }
            if is_first_of_its_family {
                for need in self.graph.unmet_needs(task)? {
                    kinds.entry((need, task.id)).or_insert(LinkKind::InheritedNeed);
                }
            }
        }
        for task in tasks.iter().filter(|task| !before_sibling.contains(&task.id)) {
            if let Some(parent) = task.parent {
                kinds.entry((task.id, parent)).or_insert(LinkKind::ToParent);
            }
        }
        let path = &self.schedule.critical_path;
        let steps =
            HashSet::<(TaskId, TaskId)>::from_iter(path.iter().copied().zip(path.iter().copied().skip(1)));
        let link = |((from, to), kind): ((TaskId, TaskId), LinkKind)| {
            let is_critical = steps.contains(&(from, to));
            Some(GraphLink { from: *places.get(&from)?, to: *places.get(&to)?, kind, is_critical })
        };
        Ok(kinds.into_iter().filter(|((from, to), _)| from != to).filter_map(link).collect())
    }
}
