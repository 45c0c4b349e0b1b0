//! What an imported task remembers of its source.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::record::{IMPORTED, TaskRecord};

#[derive(Default, Serialize, Deserialize)]
pub struct ImportState {
    pub source: String,
    /// A fingerprint of each part, and of each note, as it was imported.
    pub parts: BTreeMap<String, String>,
    pub notes: Vec<String>,
}

pub fn import_state(record: &TaskRecord) -> Option<ImportState> {
    serde_json::from_str(record.get(IMPORTED)?).ok()
}

/// `beads:bd-7f3a`, for a task that was imported.
pub fn source_of(record: &TaskRecord) -> Option<String> {
    import_state(record).map(|state| state.source)
}
