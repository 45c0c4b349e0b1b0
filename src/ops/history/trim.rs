//! Taking bytes out of the log: `purge` for a secret, and `gc` for old versions.
//!
//! A store that syncs, or has changes from another store, keeps each change's entry in the log and erases
//! only its bytes. Merges need the entries. Keeping them also stops the next pull from bringing the commit
//! back.

use serde::Serialize;

use crate::model::history::change::{Address, Edit, Scope, Seq};
use crate::model::history::replay;
use crate::model::task::record::{STATE, UID};
use crate::model::time::{Span, Time};
use crate::model::{Kind, Result};
use crate::ops::task::{archive, numbers};
use crate::store::{self, Reader, Tx};

#[derive(Debug, Default, Serialize)]
pub struct Trimmed {
    pub versions: u64,
    pub drafts: u64,
    /// Whether the store syncs, so that a remote may still have what was removed here.
    pub is_synced: bool,
}

/// The local settings that say which purge began last, which one finished last, and when the last one began.
const BEGUN: &str = "purge begun";
const FINISHED: &str = "purge finished";
const PURGED_AT: &str = "purged at";

/// What a purge erases stays in the database's free pages and its write-ahead log until those are rewritten, which
/// can fail. So the store remembers that it is due.
pub fn begin_erasing(tx: &mut Tx) -> Result<()> {
    tx.forget_search_index()?;
    tx.set_meta(BEGUN, &format!("{:016x}", store::random()?))?;
    tx.set_meta(PURGED_AT, &tx.now.0.to_string())
}

/// What to give [`finish_erasing`] after the rewrite, if one is due.
pub fn unfinished_erasing(reader: &Reader) -> Result<Option<String>> {
    let finished = reader.meta(FINISHED)?;
    Ok(reader.meta(BEGUN)?.filter(|begun| Some(begun) != finished.as_ref()))
}

pub fn finish_erasing(tx: &mut Tx, mark: &str) -> Result<()> {
    tx.set_meta(FINISHED, mark)
}

pub fn check_erasing_has_finished(reader: &Reader) -> Result<()> {
    match unfinished_erasing(reader)? {
        None => Ok(()),
        Some(_) => Err(Kind::Busy.because(
            "a purge has not finished, so what it erased may still be in the store's files",
            "run the same `crumbfs purge` again",
        )),
    }
}

pub(in crate::ops) fn last_purge(reader: &Reader) -> Result<Option<Time>> {
    Ok(reader.meta(PURGED_AT)?.and_then(|at| at.parse().ok()).map(Time))
}

/// Deletes stored values and erases every version of them.
pub fn purge(tx: &mut Tx, addresses: &[Address]) -> Result<Trimmed> {
    let mut trimmed = Trimmed { is_synced: numbers::blocks(tx)?.is_some(), ..Trimmed::default() };
    let next = tx.head()? + 1;
    for address in addresses {
        if tx.is_logged(address)? {
            tx.apply(address, Edit::Delete)?;
            trimmed.versions += tx.erase_before(address, next + 1)?;
        }
    }
    Ok(trimmed)
}

/// Trims the versions that had already been replaced `age` ago, and drafts of that age.
pub fn gc(tx: &mut Tx, age: Span) -> Result<Trimmed> {
    let (cutoff, is_synced) = (tx.now.minus(age), numbers::blocks(tx)?.is_some());
    let mut trimmed = Trimmed { drafts: tx.delete_problems_before(cutoff)?, versions: 0, is_synced };
    tx.forget_search_index()?;
    let keeps_entries = is_synced || tx.has_commits_from_elsewhere()?;
    // A task's id tells stores apart, and its states decide merges and what a restore returns to.
    let is_kept = |address: &Address| {
        matches!(address.scope, Scope::Task(_)) && [UID, STATE].contains(&address.name.as_str())
    };
    for address in tx.addresses_changed_after(0)?.iter().filter(|address| !is_kept(address)) {
        let edits = tx.logged_edits(address)?;
        let limit = restore_point(tx, address)?.unwrap_or(Seq::MAX);
        let old: Vec<replay::LoggedEdit> = edits
            .iter()
            .filter(|logged| logged.seq < limit)
            .take_while(|logged| logged.at <= cutoff)
            .cloned()
            .collect();
        // Whatever the value was made of at the cutoff, or is made of now, stays.
        let first_needed = |edits: &[replay::LoggedEdit]| {
            replay::replay(address, edits).parts().iter().map(|logged| logged.seq).min()
        };
        let Some(keep_from) = first_needed(&old).min(first_needed(&edits)) else { continue };
        trimmed.versions += if keeps_entries {
            tx.erase_before(address, keep_from)?
        } else {
            tx.drop_before(address, keep_from)?
        };
    }
    if !keeps_entries {
        tx.drop_empty_commits()?;
    }
    Ok(trimmed)
}

/// For a value of an archived task, the commit that archived the task. A restore needs the version before it.
fn restore_point(reader: &Reader, address: &Address) -> Result<Option<Seq>> {
    match address.task().map(|id| reader.task(id)).transpose()?.flatten() {
        Some(task) if task.state.archived => archive::removal(reader, task.id),
        _ => Ok(None),
    }
}
