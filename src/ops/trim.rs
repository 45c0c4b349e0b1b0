//! Taking bytes out of the log: `purge` for a secret, and `gc` for old versions.
//!
//! A store that syncs keeps each change's place and erases only its bytes. Merges need the places, and a
//! commit that is still known does not come back with the next pull.

use serde::Serialize;

use super::{archive, numbers};
use crate::model::change::{Cell, Edit, Scope, Seq};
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
pub fn purge(tx: &mut Tx, cells: &[Cell]) -> Result<Trimmed> {
    let mut trimmed = Trimmed { is_synced: numbers::blocks(tx)?.is_some(), ..Trimmed::default() };
    let next = tx.head()? + 1;
    for cell in cells {
        if tx.is_logged(cell)? {
            tx.apply(cell, Edit::Delete)?;
            trimmed.versions += tx.erase_before(cell, next + 1)?;
        }
    }
    Ok(trimmed)
}

/// Trims the versions that had already been replaced `age` ago, and drafts of that age.
pub fn gc(tx: &mut Tx, age: Span) -> Result<Trimmed> {
    let (cutoff, is_synced) = (tx.now.minus(age), numbers::blocks(tx)?.is_some());
    let mut trimmed = Trimmed { drafts: tx.delete_problems_before(cutoff)?, versions: 0, is_synced };
    // A task's id tells stores apart, and its states decide merges and what a restore returns to.
    let is_kept =
        |cell: &Cell| matches!(cell.scope, Scope::Task(_)) && [UID, STATE].contains(&cell.name.as_str());
    for cell in tx.cells_changed_after(0)?.iter().filter(|cell| !is_kept(cell)) {
        let steps = tx.steps(cell)?;
        let limit = restore_point(tx, cell)?.unwrap_or(Seq::MAX);
        let old: Vec<merge::Step> = steps
            .iter()
            .filter(|step| step.seq < limit)
            .take_while(|step| step.at <= cutoff)
            .cloned()
            .collect();
        // Whatever the value was made of at the cutoff, or is made of now, stays.
        let first_needed =
            |steps: &[merge::Step]| merge::fold(cell, steps).parts().iter().map(|step| step.seq).min();
        let Some(keep_from) = first_needed(&old).min(first_needed(&steps)) else { continue };
        trimmed.versions +=
            if is_synced { tx.erase_before(cell, keep_from)? } else { tx.drop_before(cell, keep_from)? };
    }
    if !is_synced {
        tx.drop_empty_commits()?;
    }
    Ok(trimmed)
}

/// For a cell of an archived task, the commit before which a restore will look.
fn restore_point(reader: &Reader, cell: &Cell) -> Result<Option<Seq>> {
    match cell.task().map(|id| reader.card(id)).transpose()?.flatten() {
        Some(card) if card.state.archived => archive::removal(reader, card.id),
        _ => Ok(None),
    }
}
