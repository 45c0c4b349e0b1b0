//! Telling what was typed here from what an import or a sync brought. A commit's own word is not enough, because an
//! export may claim any origin.

use crate::model::Result;
use crate::model::history::change::{Commit, Seq};
use crate::store::{Reader, Tx};

/// The local setting with the last commit that a merge has brought.
const LAST_MERGED: &str = "last merged";

impl Reader<'_> {
    /// Whether this commit is known to have come through this store's own front ends.
    pub fn was_typed_here(&self, seq: Seq) -> Result<bool> {
        let last_merged: Seq = self.meta(LAST_MERGED)?.and_then(|seq| seq.parse().ok()).unwrap_or(0);
        if seq <= last_merged {
            return Ok(false);
        }
        let origin = self.origin()?;
        Ok(self
            .commit(seq)?
            .is_none_or(|commit| commit.origin == origin && commit.verb != Commit::IMPORT_VERB))
    }
}

impl Tx<'_> {
    pub fn note_merge(&mut self) -> Result<()> {
        self.set_meta(LAST_MERGED, &self.head()?.to_string())
    }
}
