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
use crate::model::history::change::{Address, CommitId, Scope, Seq};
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
    let mut latest = reader.latest_id()?;
    records.iter().try_for_each(|record| check_id(record, &mut latest))?;
    Differences::with(reader, records)?.check()
}

/// Refuses an id so high that no change could come after it.
fn check_id(LogRecord { commit, source, .. }: &LogRecord, latest: &mut CommitId) -> Result<()> {
    if !commit.id.could_follow(*latest) {
        return Err(source.refuse(
            format!("the id {} is too high for any change to follow it, so nothing was changed", commit.id),
            "`crumbfs import --renumber FILE` copies its tasks without their history",
        ));
    }
    *latest = commit.id.max(*latest);
    Ok(())
}

/// Takes another store's commits into the log, one at a time.
pub struct Adoption<'a, 't> {
    pub tx: &'a mut Tx<'t>,
    latest: CommitId,
    is_first: bool,
    count: usize,
}

impl Adoption<'_, '_> {
    /// Returns its seq, if it is new here.
    pub fn take(&mut self, record: &LogRecord) -> Result<Option<Seq>> {
        check_id(record, &mut self.latest)?;
        if self.tx.seq_of(record.commit.id)?.is_some() {
            return Ok(None);
        }
        self.count += 1;
        self.tx.adopt(&record.commit, &record.changes, self.is_first).map(Some)
    }
}

/// Adds the commits that are new here, replays the values that they changed, and repairs what that breaks.
pub fn merge(tx: &mut Tx, records: &[LogRecord]) -> Result<Merged> {
    tx.announce_work(records.iter().map(|record| record.changes.len()).sum())?;
    merge_with(tx, records, |adoption| records.iter().try_for_each(|record| adoption.take(record).map(drop)))
}

/// The same for a stream. `creations` need have only the changes that create tasks, and `adopt` logs all.
pub fn merge_with(
    tx: &mut Tx,
    creations: &[LogRecord],
    adopt: impl FnOnce(&mut Adoption) -> Result<()>,
) -> Result<Merged> {
    Differences::with(tx, creations)?.check()?;
    let head = tx.head()?;
    let mut adoption = Adoption { latest: tx.latest_id()?, is_first: head == 0, count: 0, tx };
    adopt(&mut adoption)?;
    let mut merged = Merged { commits: adoption.count, ..Merged::default() };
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
