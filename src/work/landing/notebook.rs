//! The notes of the steps that a landing has begun. Each is a file of JSON.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{Error, Result};
use crate::platform::files;

pub(super) struct Notebook(pub PathBuf);

impl Notebook {
    /// It is whole and on the disk before the step begins.
    pub fn write(&self, name: &str, note: &impl Serialize) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(&serde_json::to_vec(note)?)?;
            files::sync(file.as_file())?;
            file.persist(self.0.join(name))?;
            files::sync_folder(&self.0)
        };
        write().map_err(|error| Error::io(format_args!("write in {}", self.0.display()), &error))
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&fs::read(self.0.join(name)).ok()?).ok()
    }

    pub fn erase(&self, name: &str) {
        let _ = fs::remove_file(self.0.join(name));
    }
}
