//! What a recovery is asked to bring.

use crate::model::work::{SnapshotId, WorkPath};
use crate::work::task_trees::TaskClues;

pub enum Wanted {
    Task(TaskClues),
    Snapshot(SnapshotId),
    /// Another work tree, as it is now.
    Worktree(String),
}

pub struct RecoveryRequest {
    pub wanted: Wanted,
    /// With none, every file.
    pub paths: Vec<WorkPath>,
    /// Whether to replace a file that has changed here, and not to merge with it.
    pub overwrite: bool,
    pub dry_run: bool,
}
