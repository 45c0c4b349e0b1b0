//! How far this store has synced with a remote.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::remote::Remote;
use crate::model::Result;
use crate::model::change::Seq;
use crate::ops::numbers;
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
}

/// The commits that a remote may have, as ranges of this store's seqs.
pub fn on_remotes(reader: &Reader) -> Result<Vec<Range<Seq>>> {
    let states = reader
        .metas("remote:%")?
        .into_iter()
        .filter_map(|(_, json)| serde_json::from_str::<SyncState>(&json).ok());
    let states = Vec::from_iter(states);
    let is_unknown = states.is_empty() && numbers::blocks(reader)?.is_some();
    Ok(states.into_iter().flat_map(|state| state.has).chain(is_unknown.then_some(0..Seq::MAX)).collect())
}

impl SyncState {
    pub fn load(reader: &Reader, remote: &Remote) -> Result<Self> {
        Ok(reader
            .meta(&format!("remote:{}", remote.key()))?
            .and_then(|json| serde_json::from_str(&json).ok())
            .unwrap_or_default())
    }

    pub fn save(&mut self, tx: &mut Tx, remote: &Remote) -> Result<()> {
        self.has.sort_by_key(|range| range.start);
        self.has.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            kept.end = if touches { kept.end.max(next.end) } else { kept.end };
            touches
        });
        tx.set_meta(&format!("remote:{}", remote.key()), &serde_json::to_string(self).unwrap_or_default())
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
