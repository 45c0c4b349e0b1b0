//! Linked outstanding tasks on a grid, each to the right of those that must close before it.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use serde::Serialize;

use crate::model::graph::critical_path::Schedule;
use crate::model::graph::{Graph, TaskSet};
use crate::model::task::filter::Filter;
use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::view::task::task_line::TaskLine;

#[derive(Serialize)]
pub struct Dependencies {
    /// No link leads from one group to another. The first has the critical path.
    pub groups: Vec<Group>,
    pub critical_path: Vec<TaskId>,
    pub minutes: u64,
    pub unestimated: usize,
    pub has_loop: bool,
    pub left_out: usize,
}

#[derive(Serialize)]
pub struct Group {
    pub nodes: Vec<GridNode>,
    pub links: Vec<GridLink>,
}

#[derive(Serialize)]
pub struct GridNode {
    pub task: TaskLine,
    pub column: usize,
    pub row: usize,
    pub is_critical: bool,
}

/// `from` must close before `to` can. Both are indexes of nodes.
#[derive(Serialize)]
pub struct GridLink {
    pub from: usize,
    pub to: usize,
    /// Otherwise it is a need.
    pub leads_to_parent: bool,
    pub is_critical: bool,
}

impl Dependencies {
    /// Shows the tasks that pass the filter, and the parent that the filter names.
    pub fn load(reader: &Reader, filter: &Filter, limit: usize) -> Result<Self> {
        let (all, mut chosen) = (reader.outstanding_tasks()?, Vec::new());
        let mut passes_filter = filter.test(reader);
        for task in all.tasks().iter().filter(|_| !filter.is_empty()) {
            chosen.extend((Some(task.id) == filter.below || passes_filter(task)?).then(|| task.clone()));
        }
        let chosen = TaskSet::new(chosen);
        let tasks = if filter.is_empty() { &all } else { &chosen };
        let (schedule, graph) = (Schedule::of(tasks), Graph::new(&all));
        let groups = connected(tasks, &schedule, limit);
        let left_out = schedule.depths.len() - groups.iter().map(Vec::len).sum::<usize>();
        let group = |ids: Vec<TaskId>| {
            let line = |id| {
                tasks
                    .get(id)
                    .map(|task| TaskLine::from_row(reader, task.clone(), graph.status(task, reader.now)?))
            };
            Ok(Group::new(ids.into_iter().filter_map(line).collect::<Result<_>>()?, &schedule))
        };
        let groups = groups.into_iter().map(group).collect::<Result<_>>()?;
        let Schedule { critical_path, minutes, unestimated, has_loop, .. } = schedule;
        Ok(Self { groups, critical_path, minutes, unestimated, has_loop, left_out })
    }
}

/// At most `limit` tasks in all. The critical path comes first, and then what is nearest to it.
fn connected(tasks: &TaskSet, schedule: &Schedule, limit: usize) -> Vec<Vec<TaskId>> {
    let mut neighbours: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
    for task in tasks.tasks() {
        for other in task.needs.iter().chain(&task.parent).filter(|other| tasks.get(**other).is_some()) {
            neighbours.entry(task.id).or_default().push(*other);
            neighbours.entry(*other).or_default().push(task.id);
        }
    }
    let others = tasks.tasks().iter().filter(|task| neighbours.contains_key(&task.id));
    let (mut groups, mut seen) = (Vec::new(), HashSet::new());
    for start in [schedule.critical_path.clone()].into_iter().chain(others.map(|task| vec![task.id])) {
        let (mut due, mut group) = (VecDeque::from(start), Vec::new());
        while let Some(id) = due.pop_front().filter(|_| seen.len() < limit) {
            if seen.insert(id) {
                group.push(id);
                due.extend(neighbours.get(&id).into_iter().flatten());
            }
        }
        groups.extend(Some(group).filter(|group| !group.is_empty()));
    }
    groups
}

impl Group {
    fn new(lines: Vec<TaskLine>, schedule: &Schedule) -> Self {
        let places: HashMap<TaskId, usize> = lines.iter().zip(0..).map(|(line, at)| (line.id, at)).collect();
        let path = Vec::from_iter(schedule.critical_path.iter().map_while(|id| places.get(id).copied()));
        let mut links = BTreeMap::new();
        for (line, at) in lines.iter().zip(0..) {
            links.extend(line.needs.iter().filter_map(|need| Some(((*places.get(need)?, at), false))));
        }
        // A task that a sibling needs leads to their parent through that sibling.
        let before_sibling = HashSet::<usize>::from_iter(
            links.keys().filter(|(from, to)| lines[*from].parent == lines[*to].parent).map(|(from, _)| *from),
        );
        for (line, at) in lines.iter().zip(0..).filter(|(_, at)| !before_sibling.contains(at)) {
            links.extend(line.parent.and_then(|parent| Some(((at, *places.get(&parent)?), true))));
        }
        // A child also waits for what its parent needs. Such a step of the critical path has no link yet, so add one.
        let steps =
            HashSet::<(usize, usize)>::from_iter(path.iter().copied().zip(path.iter().copied().skip(1)));
        for step in &steps {
            links.entry(*step).or_default();
        }
        let link = |((from, to), leads_to_parent)| GridLink {
            from,
            to,
            leads_to_parent,
            is_critical: steps.contains(&(from, to)),
        };
        let node = |(at, task)| GridNode { task, column: 0, row: 0, is_critical: path.get(at) == Some(&at) };
        let mut group = Self {
            nodes: lines.into_iter().enumerate().map(node).collect(),
            links: links.into_iter().map(link).collect(),
        };
        group.place(schedule);
        group
    }

    /// The critical path runs along the top. Any other task is as near as it can be to the first that leads to it.
    fn place(&mut self, schedule: &Schedule) {
        let mut columns: BTreeMap<Option<&usize>, Vec<usize>> = BTreeMap::new();
        for (at, node) in self.nodes.iter().enumerate() {
            columns.entry(schedule.depths.get(&node.task.id)).or_default().push(at);
        }
        let mut earlier = vec![Vec::new(); self.nodes.len()];
        self.links.iter().for_each(|link| earlier[link.to].push(link.from));
        let has_path = usize::from(self.nodes.iter().any(|node| node.is_critical));
        for (column, members) in columns.into_values().enumerate() {
            let wanted_row = |at: usize| match self.nodes[at].is_critical {
                true => 0,
                false => {
                    earlier[at].iter().map(|from| self.nodes[*from].row).min().unwrap_or(0).max(has_path)
                }
            };
            let mut wanted = Vec::from_iter(members.into_iter().map(|at| (wanted_row(at), at)));
            wanted.sort_unstable();
            let mut free_row = 0;
            for (row, at) in wanted {
                (self.nodes[at].column, self.nodes[at].row) = (column, row.max(free_row));
                free_row = self.nodes[at].row + 1;
            }
        }
    }
}
