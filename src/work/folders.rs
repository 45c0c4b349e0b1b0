//! Removing a worktree's folder that crumbfs has made.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use crate::platform::files;

/// It enters no mount, where a removal would close tasks. A build may have left folders that are read-only.
pub fn remove_folder(top: &Path) {
    let walk = || WalkDir::new(top).follow_root_links(false).same_file_system(true);
    for folder in walk().into_iter().flatten().filter(|entry| entry.file_type().is_dir()) {
        let _ = files::let_owner_write(folder.path());
    }
    for entry in walk().contents_first(true).into_iter().flatten() {
        let _ = if entry.file_type().is_dir() {
            fs::remove_dir(entry.path())
        } else {
            fs::remove_file(entry.path())
        };
    }
}
