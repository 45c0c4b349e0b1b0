//! What is said of snapshots, losses and recoveries.

pub mod news;
pub mod recoverable;
mod recovery;

use crate::model::text;
use crate::model::work::SnapshotId;

const CALL_BYTES: usize = 120;

pub fn command_to_recover(snapshot: SnapshotId) -> String {
    format!("crumbfs recover --snapshot {snapshot}")
}

/// A call, inside a sentence.
pub fn cited(call: &str) -> String {
    text::cite(call, CALL_BYTES)
}
