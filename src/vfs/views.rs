//! What a mount keeps of the files that cost much to make.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::resume::GitAnswers;
use super::snapshot::{LargeFiles, Snapshot};
use super::summaries::Summaries;
use crate::model::caller::CallerSession;
use crate::model::time::Time;
use crate::store::StoreVersion;
use crate::tree::Stat;
use crate::tree::history::VersionSizes;
use crate::view::View;

/// The store's version, and the time in seconds. The time counts because leases run out with no change to the store.
pub(super) type StoreState = (StoreVersion, i64);

#[derive(Clone)]
pub(super) struct GeneratedView {
    /// The last state in which it was known to be right.
    pub state: StoreState,
    /// See [`View::inputs`].
    pub inputs: Option<u64>,
    /// Whom it was generated for.
    pub session: Option<CallerSession>,
    pub snapshot: Snapshot,
    pub stat: Stat,
}

impl GeneratedView {
    pub fn new(text: String, state: StoreState, at: Time) -> Self {
        let stat = Stat::of(text.as_bytes(), at);
        Self {
            state,
            inputs: None,
            session: None,
            snapshot: Snapshot::new(text.into_bytes(), state.0.head),
            stat,
        }
    }
}

#[derive(Default)]
pub(super) struct Views {
    pub generated: Mutex<HashMap<View, Arc<Mutex<Option<GeneratedView>>>>>,
    pub git: GitAnswers,
    pub summaries: Summaries,
    pub large_files: LargeFiles,
    pub versions: Mutex<VersionSizes>,
    /// What was last written to `next` through this mount, for tools that read a save back.
    pub next: Mutex<Vec<u8>>,
}
