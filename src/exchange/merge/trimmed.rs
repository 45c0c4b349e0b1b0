//! Logs with gaps. `gc` deletes old changes from a store that does not sync, and an older export still has them.

use std::collections::HashSet;

use crate::model::Result;
use crate::model::history::change::{Address, CommitId, Edit, Seq};
use crate::model::history::fork;
use crate::model::history::replay::LoggedEdit;
use crate::store::{Reader, Tx};

/// The changes that only look concurrent: their own store replaced them, and then deleted the changes in between.
pub fn replaced(reader: &Reader, edits: &[LoggedEdit]) -> Result<HashSet<CommitId>> {
    let (known, mut replaced): (HashSet<CommitId>, _) =
        (edits.iter().map(|logged| logged.id).collect(), HashSet::new());
    for kept in edits {
        let Some(gap) = kept.seen.iter().filter(|seen| !known.contains(seen)).max() else { continue };
        let (origin, seen) = (reader.commit_of(kept.seq)?.origin, fork::past(edits, [kept.id]));
        for older in edits.iter().filter(|older| older.id < *gap && !seen.contains(&older.id)) {
            if reader.commit_of(older.seq)?.origin == origin {
                replaced.insert(older.id);
            }
        }
    }
    Ok(replaced)
}

/// Erases the content of [`replaced`] changes. A replay would take a replaced append for a new one. A replaced save
/// that arrived after `head` would only bring back a version that `gc` had deleted.
pub fn erase_replaced(tx: &mut Tx, address: &Address, head: Seq) -> Result<()> {
    let edits = tx.logged_edits(address)?;
    let replaced = replaced(tx, &edits)?;
    let is_due = |logged: &&LoggedEdit| {
        replaced.contains(&logged.id) && (logged.seq > head || matches!(logged.edit, Edit::Append(_)))
    };
    edits.iter().filter(is_due).try_for_each(|logged| tx.erase_version(address, logged.seq))
}

/// Those of these latest commits that are truly concurrent.
pub fn concurrent(
    reader: &Reader,
    edits: &[LoggedEdit],
    heads: impl IntoIterator<Item = CommitId>,
) -> Result<Vec<CommitId>> {
    let replaced = replaced(reader, edits)?;
    Ok(heads.into_iter().filter(|head| !replaced.contains(head)).collect())
}
