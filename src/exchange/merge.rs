//! Taking another store's commits into this one.

use super::records::LogRecord;
use crate::model::change::{Edit, Scope, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::record::{ORIGINAL_TEXT, UID};
use crate::model::{Error, Kind, Result, TaskId, graph, merge, text};
use crate::store::{Reader, Tx};

#[derive(Debug, Default)]
pub struct Merged {
    pub commits: usize,
    /// What a person should look at. Each is in `errors` too.
    pub conflicts: Vec<String>,
}

/// Refuses records that this store cannot take.
pub fn check(reader: &Reader, records: &[LogRecord]) -> Result<()> {
    check_ids(reader, records)?;
    check_numbers(reader, records)
}

/// Refuses an id so high that no change could come after it.
fn check_ids(reader: &Reader, records: &[LogRecord]) -> Result<()> {
    let mut latest = reader.latest_id()?;
    for LogRecord { commit, source, .. } in records {
        if !commit.id.could_follow(latest) {
            return Err(source.refuse(
                format!(
                    "the id {} is too high for any change to follow it, so nothing was changed",
                    commit.id
                ),
                "`crumbfs import --renumber FILE` copies its tasks without their history",
            ));
        }
        latest = latest.max(commit.id);
    }
    Ok(())
}

/// Refuses records that hold a different task under a number that this store has used.
fn check_numbers(reader: &Reader, records: &[LogRecord]) -> Result<()> {
    for change in
        records.iter().flat_map(|record| &record.changes).filter(|change| change.address.name == UID)
    {
        let (Scope::Task(id), Edit::Set(_)) = (change.address.scope, &change.edit) else { continue };
        if reader
            .logged_edits(&change.address)?
            .iter()
            .any(|ours| matches!(ours.edit, Edit::Set(_)) && ours.edit != change.edit)
        {
            return Err(Kind::Exists.because(
                format!("the two stores hold different tasks under the number {id}, so nothing was changed"),
                "`crumbfs import --renumber FILE` copies an export's tasks under new numbers; \
                 to join a remote, export this store, move it aside, run `crumbfs pull`, \
                 then import that export with --renumber",
            ));
        }
    }
    Ok(())
}

/// Who made commit `seq`, for a message. The name comes from another store, so it may be of any length.
fn author(reader: &Reader, seq: Seq) -> Result<String> {
    let actor = reader.commit(seq)?.map_or_else(|| "someone".to_owned(), |commit| commit.actor);
    Ok(text::shorten(&actor, 128).into_owned())
}

/// Adds the commits that are new here, and replays the values that they changed.
pub fn merge(tx: &mut Tx, records: &[LogRecord]) -> Result<Merged> {
    check(tx, records)?;
    let (head, mut merged) = (tx.head()?, Merged::default());
    for LogRecord { commit, changes, .. } in records {
        if tx.seq_of(commit.id)?.is_none() {
            tx.adopt(commit, changes, head == 0)?;
            merged.commits += 1;
        }
    }
    let mut conflicts: Vec<(String, Option<TaskId>, Error)> = Vec::new();
    for lost in tx
        .replay_after(head)?
        .into_iter()
        .filter(|lost| head > 0 && !lost.address.name.starts_with(ORIGINAL_TEXT))
    {
        let path = lost.address.to_string();
        let edits = tx.logged_edits(&lost.address)?;
        // A later change has already resolved the conflict.
        if merge::replay(&lost.address, &edits).heads.len() < 2 {
            continue;
        }
        let (winner, loser) = (author(tx, lost.winner)?, author(tx, lost.loser)?);
        let cause = format!(
            "{winner}'s edit replaced {loser}'s (changes {} and {}, made on two machines)",
            lost.winner, lost.loser
        );
        let fix =
            format!("the other version is .history/{path}/{}; save it again if you prefer it", lost.loser);
        conflicts.push((path, lost.address.task(), Kind::Exists.because(cause, fix)));
    }
    let links = tx
        .addresses_changed_after(head)?
        .into_iter()
        .filter(|address| address.name.starts_with("needs/") || address.name == "parent");
    for members in graph::loops(&**tx, links.filter_map(|address| address.task()))? {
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
