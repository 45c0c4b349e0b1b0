//! The longest chain of work, by estimate. However many agents there are, the whole takes at least that long.

use std::collections::HashMap;

use super::TaskSet;
use crate::model::TaskId;

#[derive(Debug, Default)]
pub struct Schedule {
    /// First to last. Of chains with the same estimate, it is the one with the most tasks.
    pub critical_path: Vec<TaskId>,
    pub minutes: u64,
    /// The tasks on that path that have neither an estimate nor children.
    pub unestimated: usize,
    /// For each linked task, the most tasks that must close one after another before it can.
    pub depths: HashMap<TaskId, usize>,
    /// Whether some tasks wait for each other. Neither they nor those behind them are on the path.
    pub has_loop: bool,
}

/// The start of a task, or its end.
#[derive(Clone, Default)]
struct Milestone {
    later: Vec<usize>,
    unvisited_earlier: usize,
    /// Of the longest chain that leads here: its minutes and its number of tasks.
    length: (u64, usize),
    previous: Option<usize>,
    depth: usize,
}

impl Schedule {
    /// A task starts after its needs have ended, and not before its parent. A parent ends after its children, and its
    /// own estimate is taken to be theirs. Links to tasks outside the set do not count.
    pub fn of(set: &TaskSet) -> Self {
        let tasks = set.tasks();
        let (start, end) = (|task: usize| 2 * task, |task: usize| 2 * task + 1);
        let mut moments = vec![Milestone::default(); 2 * tasks.len()];
        let (mut is_linked, mut is_parent) = (vec![false; tasks.len()], vec![false; tasks.len()]);
        let mut order = |earlier: usize, later: usize| {
            moments[earlier].later.push(later);
            moments[later].unvisited_earlier += 1;
        };
        for (at, task) in tasks.iter().enumerate() {
            order(start(at), end(at));
            for need in task.needs.iter().filter_map(|need| set.position(*need)) {
                order(end(need), start(at));
                (is_linked[at], is_linked[need]) = (true, true);
            }
            if let Some(parent) = task.parent.and_then(|parent| set.position(parent)) {
                order(start(parent), start(at));
                order(end(at), end(parent));
                (is_linked[at], is_linked[parent], is_parent[parent]) = (true, true, true);
            }
        }
        let own_minutes =
            |at: usize| tasks[at].estimate.filter(|_| !is_parent[at]).map_or(0, |span| span.0 / 60);

        let mut due = Vec::from_iter((0..moments.len()).filter(|at| moments[*at].unvisited_earlier == 0));
        while let Some(at) = due.pop() {
            let moment = &mut moments[at];
            if at == end(at / 2) {
                moment.length = (moment.length.0 + u64::from(own_minutes(at / 2)), moment.length.1 + 1);
                moment.depth += 1;
            }
            let (length, depth) = (moment.length, moment.depth);
            for later in std::mem::take(&mut moment.later) {
                let next = &mut moments[later];
                if length > next.length {
                    (next.length, next.previous) = (length, Some(at));
                }
                next.depth = next.depth.max(depth);
                next.unvisited_earlier -= 1;
                due.extend((next.unvisited_earlier == 0).then_some(later));
            }
        }

        let linked = || (0..tasks.len()).filter(|at| is_linked[*at]);
        let ends = linked().rev().map(end).filter(|at| moments[*at].unvisited_earlier == 0);
        let last = ends.max_by_key(|at| moments[*at].length);
        let chain = std::iter::successors(last, |at| moments[*at].previous);
        let path = Vec::from_iter(chain.filter(|at| *at == end(at / 2)).map(|at| at / 2));
        Self {
            critical_path: path.iter().rev().map(|at| tasks[*at].id).collect(),
            minutes: last.map_or(0, |at| moments[at].length.0),
            unestimated: path.iter().filter(|at| tasks[**at].estimate.is_none() && !is_parent[**at]).count(),
            depths: linked().map(|at| (tasks[at].id, moments[end(at)].depth.saturating_sub(1))).collect(),
            has_loop: moments.iter().any(|moment| moment.unvisited_earlier > 0),
        }
    }
}
