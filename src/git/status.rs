//! A work tree's uncommitted files, and when each last changed.

use std::path::Path;

use walkdir::WalkDir;

use super::inspection::{Inspection, Unanswered};
use super::mount_points::MountPoints;
use super::uncommitted::{Uncommitted, Untracked};
use crate::model::time::Time;
use crate::platform::files::{changed_by, path_from_bytes};

/// How many uncommitted files are dated, and how many inside each untracked folder.
const MAX_FILES: usize = 5000;
const MAX_IN_FOLDER: usize = 200;

pub(super) struct GitStatus {
    /// The latest first.
    pub files: Vec<UncommittedFile>,
    pub is_whole: bool,
}

pub(super) struct UncommittedFile {
    /// Such as `M src/a.rs`.
    pub line: String,
    pub changed: Time,
    pub has_conflict: bool,
}

impl GitStatus {
    pub fn of(top: &Path, git: Inspection) -> Result<Self, Unanswered> {
        let mount_points = MountPoints::below(top);
        let listed = Uncommitted::of(top, git, Untracked::ByFolder)?.files;
        let mut files = Vec::new();
        for (path, entry) in listed.iter().take(MAX_FILES) {
            files.push(UncommittedFile {
                line: format!("{} {path}", entry.code),
                changed: last_change(&top.join(path_from_bytes(&path.0)), &mount_points),
                has_conflict: entry.has_conflict,
            });
        }
        files.sort_by_key(|file| std::cmp::Reverse(file.changed));
        Ok(Self { files, is_whole: listed.len() <= MAX_FILES })
    }
}

/// The time of a file's last change. A deleted file has its folder's.
fn last_change(path: &Path, mount_points: &MountPoints) -> Time {
    let walk = WalkDir::new(path).follow_root_links(false).same_file_system(true).into_iter();
    let walk = walk.filter_entry(|entry| !mount_points.contain(entry.path())).flatten();
    let files = walk.take(MAX_IN_FOLDER).filter_map(|entry| entry.path().symlink_metadata().ok());
    let of_folder =
        || path.ancestors().find_map(|above| above.symlink_metadata().ok()).map(|folder| changed_by(&folder));
    files.map(|file| changed_by(&file)).max().or_else(of_folder).unwrap_or_default()
}
