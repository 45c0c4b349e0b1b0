//! All that blocks some tasks, and all that a task blocks, however far away.

use std::collections::{HashMap, HashSet};

use super::{Graph, TaskSet, TaskSource};
use crate::model::{Result, TaskId};

/// These tasks, and all that must close before one of them can.
pub fn with_blockers(all: &TaskSet, tasks: &[TaskId]) -> Result<HashSet<TaskId>> {
    let graph = Graph::new(all);
    let mut found = HashSet::new();
    let mut seen_ancestors = HashSet::new();
    let mut due = tasks.to_vec();
    while let Some(id) = due.pop() {
        let Some(task) = all.get(id).filter(|_| found.insert(id)) else { continue };
        due.extend(&task.needs);
        due.extend(all.children(id)?);
        let mut ancestor = graph.place(task.parent)?;
        while let Some(place) = ancestor.filter(|place| seen_ancestors.insert(*place)) {
            due.extend(graph.needs_handed_down(place)?);
            ancestor = graph.above(place);
        }
    }
    Ok(found)
}

/// This task, and all that cannot close before it has.
pub fn with_blocked(all: &TaskSet, first: TaskId) -> Result<HashSet<TaskId>> {
    let graph = Graph::new(all);
    let mut dependants: HashMap<TaskId, Vec<TaskId>> = HashMap::new();
    for task in all.tasks() {
        task.needs.iter().for_each(|need| dependants.entry(*need).or_default().push(task.id));
    }
    let mut found = HashSet::new();
    let mut seen_heirs = HashSet::new();
    let mut due = vec![first];
    while let Some(id) = due.pop() {
        let Some(task) = all.get(id).filter(|_| found.insert(id)) else { continue };
        due.extend(task.parent);
        for dependant in dependants.get(&id).into_iter().flatten() {
            due.push(*dependant);
            // A parent hands down only a need that points outside it.
            let Some(place) = graph.place(Some(*dependant))? else { continue };
            let mut heirs = if graph.is_within(id, place)? { Vec::new() } else { all.children(*dependant)? };
            while let Some(heir) = heirs.pop() {
                if seen_heirs.insert(heir) {
                    due.push(heir);
                    heirs.extend(all.children(heir)?);
                }
            }
        }
    }
    Ok(found)
}
