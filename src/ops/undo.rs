//! Reverting commits with a new one.

use std::collections::{BTreeMap, HashSet};

use super::task;
use crate::model::change::{Address, Commit, CommitId, Edit, Scope, Seq};
use crate::model::record::{NOTES, UID};
use crate::model::time::Time;
use crate::model::{Error, Kind, Result, TaskId, graph, lease, merge, text};
use crate::store::{Reader, Tx};

pub enum Selection {
    Seq(Seq),
    /// The latest commits that are not undone yet, so that each undo goes one step further back. Under an
    /// agent's name, this and `Since` select only that agent's commits.
    Last(usize),
    Since(Time),
}

/// Returns the commits that it reverted, newest first. It changes nothing if a later change would be lost.
pub fn undo(tx: &mut Tx, selection: &Selection) -> Result<Vec<Commit>> {
    let commits = select(tx, selection)?;
    if commits.is_empty() {
        return Err(
            Kind::NotFound.because("there is nothing to undo", "see `crumbfs log` for the changes' numbers")
        );
    }
    // The value that each address goes back to.
    let mut plan: BTreeMap<Address, Option<Vec<u8>>> = BTreeMap::new();
    let mut touched: BTreeMap<Address, Vec<Seq>> = BTreeMap::new();
    for commit in &commits {
        for change in tx.changes(commit.seq)? {
            touched.entry(change.address).or_default().push(commit.seq);
        }
    }
    for (address, mut seqs) in touched {
        seqs.dedup();
        plan.insert(address.clone(), reverted(tx, &address, &seqs)?);
    }
    let tasks: HashSet<TaskId> = plan.keys().filter_map(Address::task).collect();
    let had_loop = has_loop(tx, &tasks)?;
    for (address, value) in &plan {
        if tx.value(address)? != *value {
            tx.apply(address, Edit::to(value.clone()))?;
        }
    }
    for &id in &tasks {
        check_nothing_orphaned(tx, id, plan.get(&Scope::Task(id).address(UID)) == Some(&None))?;
    }
    if !had_loop && has_loop(tx, &tasks)? {
        return Err(
            Kind::Loop.because("this would leave tasks waiting on each other", "undo the later link too")
        );
    }
    commits.iter().for_each(|commit| tx.undoes(commit.id));
    tx.set_summary(
        "undid",
        text::join(
            commits.iter().map(|commit| format!("{} ({} {})", commit.seq, commit.verb, commit.subject)),
            ", ",
        ),
    );
    Ok(commits)
}

fn select(reader: &Reader, selection: &Selection) -> Result<Vec<Commit>> {
    let (count, since) = match *selection {
        Selection::Seq(seq) => return Ok(reader.commit(seq)?.into_iter().collect()),
        Selection::Last(count) => (count, Time::EARLIEST),
        Selection::Since(since) => (usize::MAX, since),
    };
    let name = reader.actor.name.as_ref();
    let is_chosen = |commit: &Commit| name.is_none_or(|name| lease::is_same_name(name, &commit.actor));
    let (mut found, mut undone) = (Vec::new(), HashSet::<CommitId>::new());
    let mut before = Seq::MAX;
    while let Some(commit) = reader.commit_before(before, since)?.filter(|_| found.len() < count) {
        before = commit.seq;
        match undone.contains(&commit.id) {
            true => {}
            false if commit.undoes.is_empty() && is_chosen(&commit) => found.push(commit),
            false => undone.extend(commit.undoes),
        }
    }
    Ok(found)
}

/// The value as it would be with these commits reverted. `seqs` is newest first.
fn reverted(reader: &Reader, address: &Address, seqs: &[Seq]) -> Result<Option<Vec<u8>>> {
    let edits = reader.logged_edits(address)?;
    let mut value = reader.value(address)?;
    for &seq in seqs {
        let earlier = edits.iter().filter(|logged| logged.seq < seq).max_by_key(|logged| logged.seq);
        let mut own = edits.iter().filter(|logged| logged.seq == seq);
        let is_trimmed =
            earlier.is_none() && own.clone().next().is_some_and(|logged| !logged.seen.is_empty());
        if is_trimmed
            || earlier.is_some_and(|logged| logged.edit == Edit::Erased)
            || own.any(|logged| logged.edit == Edit::Erased)
        {
            return Err(Kind::NotFound.because(
                format!("the earlier value of {address} was purged or trimmed"),
                "save the value by hand",
            ));
        }
        if value != merge::value_before(address, &edits, seq + 1) {
            return Err(would_lose(
                address,
                edits.iter().map(|logged| logged.seq).filter(|later| !seqs.contains(later)).max(),
            ));
        }
        value = merge::value_before(address, &edits, seq);
    }
    Ok(value)
}

fn would_lose(address: &Address, later: Option<Seq>) -> Error {
    let by_change = later.map_or(String::new(), |seq| format!(" by change {seq}"));
    Kind::Busy.because(
        format!("{address} was edited later{by_change}, and that would be lost"),
        "undo the later change first",
    )
}

/// If the undo removed or closed a task, it must not leave behind values that were saved in the task later.
fn check_nothing_orphaned(tx: &mut Tx, id: TaskId, is_removed: bool) -> Result<()> {
    let mut orphaned: Vec<Address> = Vec::new();
    if is_removed {
        orphaned.extend(tx.record(id)?.values.into_keys().map(|name| Scope::Task(id).address(name)));
        orphaned.extend(tx.stat(&task::notes(id))?.map(|_| Scope::Task(id).address(NOTES)));
    }
    match tx.task(id)? {
        Some(task) if task.state.holder.is_some() => tx.renew_lease(id)?,
        Some(task) if !task.is_outstanding() => {
            orphaned.extend(tx.keys_of(id)?.into_iter().map(|key| Scope::Context.address(key)))
        }
        _ => {}
    }
    match orphaned.first() {
        Some(address) => Err(would_lose(address, tx.stat(address)?.map(|stat| stat.seq))),
        None => Ok(()),
    }
}

fn has_loop(reader: &Reader, tasks: &HashSet<TaskId>) -> Result<bool> {
    Ok(!graph::loops(reader, tasks.iter().copied())?.is_empty())
}
