//! Listing a folder of crumbfs's own.

use std::fs;
use std::path::{Path, PathBuf};

/// In order. A folder that is not there has none.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()));
    files.sort();
    files
}
