//! What an imported task remembers of its source.
//!
//! It holds fingerprints and none of the source's text, so a purge of the task's files leaves no copy here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::task::record::{IMPORTED, TaskRecord};
use crate::model::text;
use crate::model::time::Time;

/// In a Beads export, the id of a task that did not come from Beads is this and its number.
pub const OWN_BEADS_PREFIX: &str = "crumb-";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportState {
    /// Such as `beads:bd-7f3a`. No other task has it, and every clone that imports the item makes the same one.
    pub source: String,
    /// A fingerprint of each part, and of each note, as it was imported.
    pub parts: BTreeMap<String, String>,
    pub notes: Vec<String>,
    /// `None` in old data. They are then worked out from the log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<SourceDetails>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SourceDetails {
    pub origin: Origin,
    /// Its id at the source, which may be empty.
    pub id: String,
    /// The alias that the import gave it.
    pub alias: Option<String>,
    /// A fingerprint.
    pub title: String,
    pub created: Option<Time>,
    pub updated: Option<Time>,
    /// For each list and link, the fingerprints of its items.
    pub items: BTreeMap<String, Vec<String>>,
    /// The fingerprints of the lines of `task.md`, with spaces between them.
    pub lines: String,
}

/// The plan or the project that an item belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// The same for all its items, wherever its file moves.
    pub key: String,
    /// From the top of its work tree, if it is in this repository.
    pub path: Option<String>,
    /// What it calls itself.
    pub name: Option<String>,
}

impl ImportState {
    pub fn save_in(&self, record: &mut TaskRecord) {
        record.set(IMPORTED, serde_json::to_string(self).ok());
    }
}

pub fn import_state(record: &TaskRecord) -> Option<ImportState> {
    serde_json::from_str(record.get(IMPORTED)?).ok()
}

pub fn source_of(record: &TaskRecord) -> Option<String> {
    import_state(record).map(|state| state.source)
}

pub fn fingerprint(content: &str) -> String {
    format!("{:x}", text::fingerprint(content.bytes()))
}

/// For telling apart the lines or the items of one task.
pub fn short_fingerprint(content: &str) -> String {
    let hash = text::fingerprint(content.bytes());
    format!("{:08x}", (hash ^ (hash >> 32)) & 0xffff_ffff)
}
