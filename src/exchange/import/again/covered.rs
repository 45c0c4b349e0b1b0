//! Items that an earlier import kept only as the text of a task, which has been closed since. They are no new work.

use std::collections::{HashMap, HashSet};

use super::earlier::Earlier;
use crate::exchange::import::batch::{Batch, Issue};
use crate::exchange::source::short_fingerprint;
use crate::model::task::record::DEFINITION;
use crate::model::task::state::Status;
use crate::model::{Result, TaskId, text};
use crate::ops::Force;
use crate::ops::task::{archive, status};
use crate::store::{Reader, Tx};

/// Each such item, with that task's status. `tasks` are all that came from the batch's source.
pub fn by_closed_tasks(
    reader: &Reader,
    batch: &Batch,
    pairs: &[Option<&Earlier>],
    tasks: &[&Earlier],
) -> Result<Vec<(usize, Status)>> {
    let new = || batch.issues.iter().enumerate().filter(|(index, _)| pairs[*index].is_none());
    if tasks.is_empty() || new().all(|(_, issue)| issue.line.is_none() && issue.written.is_empty()) {
        return Ok(Vec::new());
    }
    if let [whole] = &batch.issues[..]
        && pairs[0].is_none()
        && tasks.iter().all(|earlier| is_closed_part_of(earlier, whole))
    {
        return Ok(vec![(0, Status::Done)]);
    }
    let items: HashMap<TaskId, &Issue> = pairs
        .iter()
        .zip(&batch.issues)
        .filter_map(|(earlier, issue)| Some(((*earlier)?.task.id, issue)))
        .collect();
    let mut moved_lines: HashMap<String, Status> = HashMap::new();
    for earlier in tasks.iter().filter(|earlier| !earlier.task.is_outstanding()) {
        let imported = HashSet::<&str>::from_iter(earlier.details.lines.split(' '));
        let body = items.get(&earlier.task.id).map_or("", |issue| &issue.body);
        let kept = HashSet::<&str>::from_iter(text::lines(body).map(text::trim));
        let record = reader.record(earlier.task.id)?;
        for line in text::lines(record.get(DEFINITION).unwrap_or_default()) {
            if !kept.contains(text::trim(line)) && imported.contains(short_fingerprint(line).as_str()) {
                moved_lines.insert(text::trim(line).to_owned(), earlier.task.state.status);
            }
        }
    }
    moved_lines.remove("");
    Ok(new().filter_map(|(index, issue)| Some((index, *moved_lines.get(&issue.written)?))).collect())
}

/// For a plan that is now read as one task.
fn is_closed_part_of(earlier: &Earlier, whole: &Issue) -> bool {
    !earlier.task.is_outstanding() && whole.body.contains(earlier.task.display_title())
}

pub fn close(tx: &mut Tx, id: TaskId, status: Status) -> Result<()> {
    let task = tx.record(id)?.index_row();
    if task.is_outstanding() {
        status::set(tx, id, status, Some("with the task that had its text".to_owned()), Force::Yes)?;
    }
    if task.state.archived { Ok(()) } else { archive::remove(tx, id, Force::Yes) }
}
