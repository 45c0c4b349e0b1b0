//! Taking bytes out of the log: `purge` for a secret, and `gc` for old versions.
//!
//! A store that syncs, or has changes from another store, keeps each change's entry in the log and erases
//! only its bytes. Merges need the entries. Keeping them also stops the next pull from bringing the commit
//! back.

use serde::Serialize;

use super::{archive, numbers};
use crate::model::change::{Address, Edit, Scope, Seq};
use crate::model::record::{STATE, UID};
use crate::model::time::Span;
use crate::model::{Result, merge};
use crate::store::{Reader, Tx};

#[derive(Debug, Default, Serialize)]
pub struct Trimmed {
    pub versions: u64,
    pub drafts: u64,
    /// Whether the store syncs, so that a remote may still have what was removed here.
    pub is_synced: bool,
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
    let keeps_entries = is_synced || tx.has_commits_from_elsewhere()?;
    // A task's id tells stores apart, and its states decide merges and what a restore returns to.
    let is_kept = |address: &Address| {
        matches!(address.scope, Scope::Task(_)) && [UID, STATE].contains(&address.name.as_str())
    };
    for address in tx.addresses_changed_after(0)?.iter().filter(|address| !is_kept(address)) {
        let edits = tx.logged_edits(address)?;
        let limit = restore_point(tx, address)?.unwrap_or(Seq::MAX);
        let old: Vec<merge::LoggedEdit> = edits
            .iter()
            .filter(|logged| logged.seq < limit)
            .take_while(|logged| logged.at <= cutoff)
            .cloned()
            .collect();
        // Whatever the value was made of at the cutoff, or is made of now, stays.
        let first_needed = |edits: &[merge::LoggedEdit]| {
            merge::replay(address, edits).parts().iter().map(|logged| logged.seq).min()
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
