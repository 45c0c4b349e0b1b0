//! A work tree's uncommitted files, and when each last changed.

use std::path::Path;

use walkdir::WalkDir;

use super::inspection::{Inspection, Unanswered};
use super::mount_points::MountPoints;
use crate::model::time::Time;
use crate::platform::files::changed_by;

/// How many uncommitted files are dated, and how many inside each untracked folder.
const MAX_FILES: usize = 5000;
const MAX_IN_FOLDER: usize = 200;

/// Looking inside a submodule would run git under that one's settings, which a sandbox does not protect.
const STATUS: [&str; 6] = [
    "status",
    "--porcelain=v1",
    "-z",
    "--no-renames",
    "--untracked-files=normal",
    "--ignore-submodules=dirty",
];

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
        let pathspecs = mount_points.pathspecs(top);
        let arguments = Vec::from_iter(STATUS.into_iter().chain(pathspecs.iter().map(String::as_str)));
        let output = git.ask_without_filters(top, &arguments)?;
        let mut entries = output.split_inclusive('\0');
        let file = |entry: &str| {
            let (code, path) = entry.strip_suffix('\0')?.split_at_checked(3)?;
            let has_conflict = code.contains('U') || ["AA ", "DD "].contains(&code);
            Some(UncommittedFile {
                line: format!("{} {path}", code.trim()),
                changed: last_change(&top.join(path), &mount_points),
                has_conflict,
            })
        };
        let mut files: Vec<_> = entries.by_ref().take(MAX_FILES).filter_map(file).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.changed));
        Ok(Self {
            files,
            is_whole: entries.next().is_none() && output.len() < super::inspection::OUTPUT_BYTES,
        })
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
