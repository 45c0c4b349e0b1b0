//! What a recovery did.

use serde::Serialize;

use super::branch::RecoveredCommits;
use crate::model::time::Time;
use crate::model::work::limits::LeftOut;
use crate::model::work::{SnapshotId, WorkPath};
use crate::work::survey::SetAside;

#[derive(Default, Serialize)]
pub struct RecoveryReport {
    pub sources: Vec<RecoverySource>,
    pub files: Vec<RecoveredFile>,
    pub commits: Vec<RecoveredCommits>,
    /// What the sources never had.
    pub left_out: Vec<LeftOut>,
    /// More of the task's work, which was not brought.
    pub set_aside: Vec<SetAside>,
    /// Whether git has pruned commits that were too large to keep.
    pub lacks_commits: bool,
    /// The snapshot that has this work tree as it was.
    pub before: Option<SnapshotId>,
    pub dry_run: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum RecoverySource {
    Snapshot { snapshot: SnapshotId, tree: String, at: Time },
    Worktree { tree: String },
    Handoff { host: String, at: Time },
}

#[derive(Serialize)]
pub struct RecoveredFile {
    pub path: WorkPath,
    pub outcome: RecoveryOutcome,
    /// The name that it has here, if that is not its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub written_to: Option<WorkPath>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RecoveryOutcome {
    Restored,
    Deleted,
    Merged,
    /// Both versions of some lines stand between markers.
    Conflict,
    /// No merge was possible, so it has another name.
    Beside,
    /// This work tree has had that version, and has gone on from it.
    CarriedOn,
    /// The work deleted it, and it has been changed here.
    NotDeleted,
    /// It was too large to keep, or has been purged.
    NotKept,
    NoSubmodule,
    /// Its path would lead out of the work tree, or into git's folder.
    Unsafe,
}

impl RecoveryOutcome {
    /// Whether the work that it stands for is still not here.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::NotKept | Self::NoSubmodule | Self::Unsafe)
    }
}
