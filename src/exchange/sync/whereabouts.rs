//! A sync carries no code, so it says where the code of the tasks under way is.

use super::SyncReport;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::resume::{clues_to_work, tasks_under_way};
use crate::work::WorkSite;
use crate::work::handoff::Handoff;
use crate::work::outgoing;
use crate::work::task_trees::{TaskClues, tree_of_task};

/// Each may cost a `git status`.
const MAX_TASKS: usize = 10;

pub(super) fn of_tasks_under_way(reader: &Reader) -> Result<Vec<TaskClues>> {
    tasks_under_way(reader)?.iter().take(MAX_TASKS).map(|task| clues_to_work(reader, task)).collect()
}

/// `fetched` are the tasks whose hand-offs have just arrived.
pub(super) fn lines(
    site: &WorkSite,
    under_way: &[TaskClues],
    fetched: &[TaskId],
    report: &SyncReport,
    has_pushed: bool,
) -> Result<Vec<String>> {
    let mut lines = Vec::new();
    for &task in fetched {
        if let Some(handoff) = Handoff::latest(site, task)? {
            let host = text::as_name(&handoff.label.host);
            lines.push(format!(
                "{host} handed off the code of task {task}. `crumbfs recover {task}` brings it here."
            ));
        }
    }
    for clues in under_way {
        let task = clues.task;
        let handoff = Handoff::latest(site, task)?;
        let is_handed_off = handoff.as_ref().is_some_and(|handoff| Some(handoff.at) >= clues.breadcrumb);
        if let Some(machine) = clues.other_machine.as_ref().filter(|_| report.pulled > 0 && !is_handed_off) {
            lines.push(format!(
                "Task {task} was worked on in another clone, on {}. Any code that was not pushed is only there, \
                 until `crumbfs handoff {task}` is run there.",
                text::as_name(machine)
            ));
        }
        if has_pushed
            && let Some(there) = tree_of_task(site, clues)?.and_then(|tree| site.at(&tree))
            && outgoing::has_unsent_work(&there, handoff.as_ref())?
        {
            lines.push(format!(
                "The work tree of task {task} has code that is only on this machine. `crumbfs handoff {task}` sends it."
            ));
        }
    }
    Ok(lines)
}
