//! Taking bytes out of the log: `purge` for a secret, and `gc` for old versions.
//!
//! A store that syncs keeps each change's place and erases only its bytes. Merges need the places, and a
//! commit that is still known does not come back with the next pull.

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

/// Deletes cells and erases every version of them.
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
    // A task's id tells stores apart, and its states decide merges and what a restore returns to.
    let is_kept = |address: &Address| {
        matches!(address.scope, Scope::Task(_)) && [UID, STATE].contains(&address.name.as_str())
    };
    for address in tx.addresses_changed_after(0)?.iter().filter(|address| !is_kept(address)) {
        let logged_edits = tx.logged_edits(address)?;
        let limit = restore_point(tx, address)?.unwrap_or(Seq::MAX);
        let old: Vec<merge::LoggedEdit> = logged_edits
            .iter()
            .filter(|step| step.seq < limit)
            .take_while(|step| step.at <= cutoff)
            .cloned()
            .collect();
        // Whatever the value was made of at the cutoff, or is made of now, stays.
        let first_needed = |logged_edits: &[merge::LoggedEdit]| {
            merge::replay(address, logged_edits).parts().iter().map(|step| step.seq).min()
        };
        let Some(keep_from) = first_needed(&old).min(first_needed(&logged_edits)) else { continue };
        trimmed.versions += if is_synced {
            tx.erase_before(address, keep_from)?
        } else {
            tx.drop_before(address, keep_from)?
        };
    }
    if !is_synced {
        tx.drop_empty_commits()?;
    }
    Ok(trimmed)
}

/// For a cell of an archived task, the commit before which a restore will look.
fn restore_point(reader: &Reader, address: &Address) -> Result<Option<Seq>> {
    match address.task().map(|id| reader.task(id)).transpose()?.flatten() {
        Some(task) if task.state.archived => archive::removal(reader, task.id),
        _ => Ok(None),
    }
}
