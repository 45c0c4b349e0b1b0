//! How far this store has synced with a remote.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::Result;
use crate::model::history::change::Seq;
use crate::ops::task::numbers;
use crate::store::{Reader, Tx};

/// What this store knows of one remote.
#[derive(Default, Serialize, Deserialize)]
pub struct SyncState {
    /// The last push that has been merged here.
    pub tip: Option<String>,
    /// The commits that the remote has, as ranges of this store's seqs.
    pub has: Vec<Range<Seq>>,
    pub reserved: u64,
    pub has_pushed: bool,
    /// The remote's [address](super::Remote::address) when it was last used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// From `--branch`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The branch that another machine chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found_branch: Option<String>,
    /// Its name among the store's local settings.
    #[serde(skip)]
    pub name: String,
}

/// The prefixes of [`SyncState::name`]: for the log that this store pushes to, and for one that it only reads.
pub const PUSHED_TO: &str = "remote:";
pub const ONLY_READ: &str = "fetched:";

/// The commits that a remote may have, as ranges of this store's seqs.
pub fn on_remotes(reader: &Reader) -> Result<Vec<Range<Seq>>> {
    let states = SyncState::all(reader)?;
    let is_unknown = states.is_empty() && numbers::blocks(reader)?.is_some();
    Ok(states.into_iter().flat_map(|state| state.has).chain(is_unknown.then_some(0..Seq::MAX)).collect())
}

impl SyncState {
    pub fn load(reader: &Reader, name: String) -> Result<Self> {
        let stored = reader.meta(&name)?.and_then(|json| serde_json::from_str(&json).ok());
        Ok(Self { name, ..stored.unwrap_or_default() })
    }

    pub fn all(reader: &Reader) -> Result<Vec<Self>> {
        let stored =
            [reader.metas(&format!("{PUSHED_TO}%"))?, reader.metas(&format!("{ONLY_READ}%"))?].concat();
        Ok(stored
            .into_iter()
            .filter_map(|(name, json)| Some(Self { name, ..serde_json::from_str(&json).ok()? }))
            .collect())
    }

    /// So that the next sync compares everything again.
    pub fn forget_log(&mut self) {
        (self.tip, self.has) = (None, Vec::new());
    }

    pub fn save(&mut self, tx: &mut Tx) -> Result<()> {
        self.has.sort_by_key(|range| range.start);
        self.has.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        tx.set_meta(&self.name, &serde_json::to_string(self).unwrap_or_default())
    }

    /// The seqs that the remote lacks, up to `head`.
    pub fn gaps(&self, head: Seq) -> Vec<Range<Seq>> {
        let starts = [1].into_iter().chain(self.has.iter().map(|range| range.end));
        starts
            .zip(self.has.iter().map(|range| range.start).chain([head + 1]))
            .map(|(start, end)| start..end)
            .collect()
    }
}
