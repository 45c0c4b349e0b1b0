//! Taking another store's commits into this one.

use super::records::Record;
use crate::model::change::{Edit, Scope};
use crate::model::record::{SPELLING, UID};
use crate::model::{Error, Kind, Result, TaskId, graph, merge};
use crate::store::{Outcome, Problem, Reader, Tx};

#[derive(Debug, Default)]
pub struct Merged {
    pub commits: usize,
    /// What a person should look at. Each is in `errors` too.
    pub conflicts: Vec<String>,
}

/// Refuses records that hold a different task under a number that this store has used.
pub fn check_numbers(reader: &Reader, records: &[Record]) -> Result<()> {
    for change in records.iter().flat_map(|record| &record.changes).filter(|change| change.cell.name == UID) {
        let (Scope::Task(id), Edit::Set(_)) = (change.cell.scope, &change.edit) else { continue };
        if reader
            .steps(&change.cell)?
            .iter()
            .any(|ours| matches!(ours.edit, Edit::Set(_)) && ours.edit != change.edit)
        {
            return Err(Kind::Exists.because(
                format!("the two stores hold different tasks under the number {id}, so nothing was changed"),
                "`crumbfs import --renumber FILE` copies an export's tasks under new numbers; to join a remote, export this \
                 store, move it aside, run `crumbfs pull`, then import that export so",
            ));
        }
    }
    Ok(())
}

/// Adds the commits that are new here, and folds what they touched.
pub fn merge(tx: &mut Tx, records: &[Record]) -> Result<Merged> {
    check_numbers(tx, records)?;
    let (head, mut merged) = (tx.head()?, Merged::default());
    for Record { commit, changes } in records {
        if tx.seq_of(commit.id)?.is_none() {
            tx.adopt(commit, changes, head == 0)?;
            merged.commits += 1;
        }
    }
    let mut conflicts: Vec<(String, Option<TaskId>, Error)> = Vec::new();
    for lost in
        tx.refold_after(head)?.into_iter().filter(|lost| head > 0 && !lost.cell.name.starts_with(SPELLING))
    {
        let path = lost.cell.to_string();
        let steps = tx.steps(&lost.cell)?;
        // Another change has settled it since.
        if merge::fold(&lost.cell, &steps).heads.len() < 2 {
            continue;
        }
        let cause = format!(
            "it was changed on two machines, and commit {} stands over commit {}",
            lost.winner, lost.loser
        );
        let fix = format!("the other version is .history/{path}/{}; save what should stand", lost.loser);
        conflicts.push((path, lost.cell.task(), Kind::Exists.because(cause, fix)));
    }
    let links = tx
        .cells_changed_after(head)?
        .into_iter()
        .filter(|cell| cell.name.starts_with("needs/") || cell.name == "parent");
    for members in graph::loops(&**tx, links.filter_map(|cell| cell.task()))? {
        let cause = format!("tasks now wait on each other: {}", graph::describe_loop(&members));
        conflicts.push((
            format!("tasks/{}/needs", members[0]),
            Some(members[0]),
            Kind::Loop.because(cause, "drop one of these links"),
        ));
    }
    for (path, task, error) in conflicts {
        merged.conflicts.push(format!("{path}: {error}"));
        tx.record_problem(&Problem::new(Outcome::Conflict, path, task, &error, tx.now))?;
    }
    Ok(merged)
}
