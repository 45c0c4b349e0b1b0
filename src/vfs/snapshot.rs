//! The content that a reader sees, and the views that have been generated.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::resume::GitAnswers;
use super::summaries::Summaries;
use crate::model::change::Seq;
use crate::model::session::Identity;
use crate::store::Version;
use crate::tree;
use crate::view::View;

#[derive(Clone)]
pub(super) struct Snapshot {
    pub bytes: Arc<Vec<u8>>,
    /// For a view, the last commit that it shows.
    pub head: Seq,
    /// How far the reader has come, once it has begun.
    pub position: Option<usize>,
}

impl Snapshot {
    pub fn new(bytes: Vec<u8>, head: Seq) -> Self {
        Self { bytes: Arc::new(bytes), head, position: None }
    }

    pub fn is_exhausted(&self) -> bool {
        self.position.is_some_and(|position| position >= self.bytes.len())
    }
}

#[derive(Default)]
pub(super) struct Views {
    pub generated: Mutex<HashMap<View, GeneratedView>>,
    pub git: GitAnswers,
    pub summaries: Summaries,
    /// What was last written to `next` through this mount, for tools that read a save back.
    pub next: Mutex<Vec<u8>>,
}

#[derive(Clone)]
pub(super) struct GeneratedView {
    /// Leases and deferrals run out with no change to the store, so a generated view is cached for one second
    /// at most.
    pub key: (Version, i64),
    /// Whom it was generated for.
    pub session: Option<Identity>,
    pub snapshot: Snapshot,
    pub stat: tree::Stat,
}
