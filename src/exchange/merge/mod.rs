//! Taking another store's commits into this one.
//!
//! A replay gives every replica the same values, but perhaps ones that no single store could have. Each such case
//! is then mended by a [repair](repair), or named in `errors`. `docs/sync.md` lists the rules.

mod conflicts;
mod copies;
mod index;
mod notice;
mod repair;
mod tasks;
mod texts;
mod trimmed;

use std::collections::{BTreeSet, HashSet};

use self::notice::Notice;
use super::numbering::Differences;
use super::records::LogRecord;
use crate::model::history::change::{Address, Scope, Seq};
use crate::model::problem::{Outcome, Problem};
use crate::model::{Result, TaskId};
use crate::ops::memory;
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
    Differences::with(reader, records)?.check()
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

/// Adds the commits that are new here, replays the values that they changed, and repairs what that breaks.
pub fn merge(tx: &mut Tx, records: &[LogRecord]) -> Result<Merged> {
    merge_with(tx, records, |tx, seqs| {
        let insert = |(record, seq): (&LogRecord, &Option<Seq>)| {
            seq.map_or(Ok(()), |seq| tx.insert_changes(seq, &record.changes))
        };
        records.iter().zip(seqs).try_for_each(insert)
    })
}

/// The same for records that have only the changes that create tasks. `insert` logs all changes; it gets the seq of each
/// record that is new here.
pub fn merge_with(
    tx: &mut Tx,
    records: &[LogRecord],
    insert: impl FnOnce(&Tx, &[Option<Seq>]) -> Result<()>,
) -> Result<Merged> {
    tx.announce_work(records.iter().map(|record| record.changes.len()).sum())?;
    check(tx, records)?;
    let (head, mut merged) = (tx.head()?, Merged::default());
    let adopt = |LogRecord { commit, .. }: &LogRecord| {
        tx.seq_of(commit.id)?.is_none().then(|| tx.adopt(commit, &[], head == 0)).transpose()
    };
    let seqs: Vec<Option<Seq>> = records.iter().map(adopt).collect::<Result<_>>()?;
    merged.commits = seqs.iter().flatten().count();
    insert(tx, &seqs)?;
    let (adopted, mut changed) = (tx.head()?, tx.addresses_changed_after(head)?);
    if head > 0 {
        changed.iter().try_for_each(|address| trimmed::erase_replaced(tx, address, head))?;
    }
    tx.replay(&changed)?;
    let mut notices = make_repairs(tx, head, &changed)?;
    if merged.commits > 0 {
        tx.note_merge()?;
    }

    // A new replica is not told of all the conflicts that there ever were.
    notices.extend(repair::notices(tx, if head > 0 { head } else { adopted })?);
    changed.extend(tx.addresses_changed_after(adopted)?);
    changed.sort_unstable();
    changed.dedup();
    for address in changed.iter().filter(|_| head > 0) {
        notices.extend(conflicts::lost_saves(tx, address, head)?);
    }
    notices.extend(conflicts::of_links_and_aliases(tx, &changed)?);
    let mut told = HashSet::new();
    // A text that is merged again brings up its earlier conflicts again.
    let earlier = tx.problems(50)?.into_iter().filter(|problem| problem.fix.contains(".history/"));
    told.extend(earlier.map(|problem| format!("{}: {}; {}", problem.path, problem.cause, problem.fix)));
    for Notice { path, error } in
        notices.into_iter().filter(|Notice { path, error }| told.insert(format!("{path}: {error}")))
    {
        merged.conflicts.push(format!("{path}: {error}"));
        let task =
            path.split('/').nth(1).filter(|_| path.starts_with("tasks/")).and_then(TaskId::from_canonical);
        tx.record_problem(&Problem::new(Outcome::Conflict, path, task, &error, tx.now))?;
    }
    Ok(merged)
}

/// `changed` are the addresses that the commits after `head` changed. Returns what it could not repair.
fn make_repairs(tx: &mut Tx, head: Seq, changed: &[Address]) -> Result<Vec<Notice>> {
    let tasks: BTreeSet<TaskId> = changed.iter().filter_map(Address::task).collect();
    tasks::bring_back(tx, &tasks)?;
    let forked = tx.forked(changed)?;
    forked.iter().try_for_each(|address| texts::join(tx, address))?;
    if changed.iter().any(|address| address.scope == Scope::Memory) {
        index::repair(tx, head, &forked)?;
    }
    if changed.contains(&memory::index()) {
        memory::erase_old_indexes(tx)?;
    }
    let notices = copies::remove_unused(tx, head)?;
    let parents = tasks::settle_parents(tx, &tasks)?;
    tasks.union(&parents).try_for_each(|id| tasks::delete_late_keys(tx, *id)).map(|()| notices)
}
