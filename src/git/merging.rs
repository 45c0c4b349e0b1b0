//! Merging two versions of a text file, as `git merge` would.

use std::fs;

use tempfile::TempDir;

use super::command;
use crate::model::{Error, Result};

/// It ends each conflict that a merge leaves.
pub const RECOVERED_MARKER: &[u8] = b">>>>>>> recovered";

pub struct MergedFile {
    pub bytes: Vec<u8>,
    /// Whether both changed a line, so that both versions of it stand between markers.
    pub has_conflicts: bool,
}

/// `None` if git cannot merge them.
pub fn merge_files(base: &[u8], here: &[u8], recovered: &[u8]) -> Result<Option<MergedFile>> {
    /// git exits with the number of conflicts, up to this.
    const MAX_CONFLICTS: i32 = 127;
    let run = || {
        let folder = TempDir::new()?;
        for (name, bytes) in [("here", here), ("base", base), ("recovered", recovered)] {
            fs::write(folder.path().join(name), bytes)?;
        }
        command::git()
            .current_dir(folder.path())
            .args(["merge-file", "--stdout", "here", "base", "recovered"])
            .output()
    };
    let output = run().map_err(|error| Error::io("run git merge-file", &error))?;
    Ok(match output.status.code() {
        Some(conflicts @ 0..=MAX_CONFLICTS) => {
            Some(MergedFile { bytes: output.stdout, has_conflicts: conflicts > 0 })
        }
        _ => None,
    })
}
