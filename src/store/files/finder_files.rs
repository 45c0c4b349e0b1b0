//! The `.DS_Store` and `._*` files that macOS scatters. Refusing them would fail a `cp`, and they are worth nothing to
//! anyone else. So a mount keeps the latest in its memory.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::model::limits;
use crate::model::time::Time;

const MAX_FILES: usize = 1024;

struct FinderFile {
    folder: String,
    name: String,
    bytes: Vec<u8>,
    at: Time,
}

impl FinderFile {
    fn is(&self, folder: &str, name: &str) -> bool {
        self.folder == folder && self.name == name
    }
}

/// The oldest first.
#[derive(Default)]
pub struct FinderFiles(Mutex<VecDeque<FinderFile>>);

impl FinderFiles {
    pub(in crate::store) fn get(&self, folder: &str, name: &str) -> Option<(Vec<u8>, Time)> {
        self.0.lock().iter().find(|file| file.is(folder, name)).map(|file| (file.bytes.clone(), file.at))
    }

    pub(in crate::store) fn names(&self, folder: &str) -> Vec<String> {
        self.0.lock().iter().filter(|file| file.folder == folder).map(|file| file.name.clone()).collect()
    }

    pub(in crate::store) fn put(&self, folder: &str, name: &str, bytes: &[u8], at: Time) {
        let mut files = self.0.lock();
        files.retain(|file| !file.is(folder, name));
        files.push_back(FinderFile { folder: folder.into(), name: name.into(), bytes: bytes.into(), at });
        let mut size: usize = files.iter().map(|file| file.bytes.len()).sum();
        while files.len() > MAX_FILES || size > limits::FILE_BYTES {
            size -= files.pop_front().map_or(size, |oldest| oldest.bytes.len());
        }
    }

    /// Returns whether there was such a file.
    pub(in crate::store) fn delete(&self, folder: &str, name: &str) -> bool {
        let mut files = self.0.lock();
        files.iter().position(|file| file.is(folder, name)).and_then(|index| files.remove(index)).is_some()
    }
}
