//! Why no task is ready, and what would free one.

use std::collections::HashMap;

use super::claim_check::ClaimCheck;
use crate::model::graph::{self, TaskSet, TaskSource};
use crate::model::index_row::TaskIndexRow;
use crate::model::request::Request;
use crate::model::state::Status;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

const MAX_CAUSES: usize = 5;

pub struct Cause {
    pub line: String,
    /// Whether it is an epic that only needs closing. Nothing else shows that.
    pub is_finished_epic: bool,
}

/// The tasks that hold the others up, the most useful first. Call it only when nothing is ready.
pub fn causes(reader: &Reader, outstanding: &TaskSet) -> Result<Vec<Cause>> {
    let claims = ClaimCheck::new(reader)?;
    let (mut roots, mut waiting) = (Vec::new(), HashMap::<TaskId, Vec<TaskId>>::new());
    for task in outstanding.tasks() {
        let needs = graph::unmet_needs(outstanding, task)?;
        needs.iter().for_each(|need| waiting.entry(*need).or_default().push(task.id));
        if needs.is_empty()
            && (outstanding.children(task.id)?.is_empty() || task.state.status == Status::Paused)
        {
            roots.push(task);
        }
    }
    roots.sort_by_key(|task| (!is_epic(task), std::cmp::Reverse(waiting.get(&task.id).map(Vec::len))));
    let mut causes = Vec::new();
    for task in roots.iter().take(MAX_CAUSES) {
        let is_finished_epic = is_finished_epic(reader, outstanding, task)?;
        let Some(why) = explain(reader, &claims, task, is_finished_epic, reader.request(task)?) else {
            continue;
        };
        let frees = waiting.get(&task.id).map_or(String::new(), |ids| {
            let more = if ids.len() > 3 { " and more" } else { "" };
            format!(" It holds up {}{more}.", text::join(ids.iter().take(3).map(|id| format!("#{id}")), ", "))
        });
        causes.push(Cause {
            line: text::one_line(&format!("#{} {why}.{frees}", task.id)).into_owned(),
            is_finished_epic,
        });
    }
    let last = match (roots.len(), outstanding.tasks().len()) {
        (_, 0) => Some("No task is outstanding.".to_owned()),
        (0, _) => Some("The tasks wait on each other. `crumbfs doctor` names the loop.".to_owned()),
        (count, _) => (count > MAX_CAUSES).then(|| format!("{} more are in the roster.", count - MAX_CAUSES)),
    };
    causes.extend(last.map(|line| Cause { line, is_finished_epic: false }));
    Ok(causes)
}

fn is_epic(task: &TaskIndexRow) -> bool {
    task.kind.as_deref() == Some("epic") && task.state.status != Status::Paused
}

/// Whether it is an epic whose children are all closed, and that only needs closing itself.
pub fn is_finished_epic(reader: &Reader, outstanding: &TaskSet, task: &TaskIndexRow) -> Result<bool> {
    Ok(is_epic(task)
        && outstanding.children(task.id)?.is_empty()
        && graph::unmet_needs(outstanding, task)?.is_empty()
        && !reader.children(task.id)?.is_empty())
}

/// `None` for a task that is held back only by a paused ancestor, which has its own line.
fn explain(
    reader: &Reader,
    claims: &ClaimCheck,
    task: &TaskIndexRow,
    is_finished_epic: bool,
    request: Option<Request>,
) -> Option<String> {
    let id = task.id;
    let reason = task
        .state
        .shown_reason()
        .map_or(String::new(), |reason| format!(" ({})", text::shorten(&reason, 100)));
    let deferred = task.defer_until.filter(|until| reader.now < *until);
    Some(match (task.state.status, &task.state.holder, deferred) {
        (Status::Blocked, ..) => match request {
            Some(request) => {
                format!("{}{reason}. Tell the user, who finds it in the inbox", request.awaits.phrase())
            }
            None => format!(
                "is blocked{reason}. Ask the user; once that is settled, run `crumbfs write tasks/{id}/status open`"
            ),
        },
        (Status::Paused, ..) => {
            format!(
                "is paused{reason}. If the user agrees, `crumbfs write tasks/{id}/status open` brings it back"
            )
        }
        _ if is_finished_epic => {
            format!("is an epic whose children are all closed. Close it with `crumbfs done {id}`")
        }
        (_, Some(holder), _) if claims.is_gone(id, holder) => {
            format!("is held by {}. Take it with `crumbfs claim {id}`", claims.describe(id, holder))
        }
        (_, Some(holder), _) => format!("is held by {}", claims.describe(id, holder)),
        (Status::InProgress, ..) => format!("is in progress, with no holder. `crumbfs claim {id}` takes it"),
        (_, _, Some(until)) => format!(
            "is deferred until {}. If the user agrees, `crumbfs rm tasks/{id}/defer-until` ends that",
            until.local(reader.zone())
        ),
        _ if task.kind.as_deref() == Some("epic") => {
            format!("is an epic with no children. Add some, or run `crumbfs done {id}`")
        }
        _ if task.title.is_none() => format!("has no title. Write tasks/{id}/task.md"),
        _ => return None,
    })
}
