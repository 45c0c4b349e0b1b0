//! Files as they were before setup.
//!
//! Undoing an edit cannot tell an empty list that was there from one that setup made, nor put back a layout.
//! So setup keeps a copy of any file that undoing would not restore exactly. `--remove` puts the copy back, unless
//! someone has changed the file since.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::model::{Error, Result, text};
use crate::platform::{Existing, write_whole};

#[derive(Serialize, Deserialize)]
pub struct Original {
    /// `None` if there was no file.
    pub content: Option<String>,
    /// What undoing the edit gave right after setup.
    pub undone: String,
}

impl Original {
    pub fn path(folder: &Path, file: &str) -> PathBuf {
        folder.join(format!("{}.json", text::slug(file, 200)))
    }

    pub fn load(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        if self.content.as_deref() == Some(self.undone.as_str()).filter(|undone| !undone.is_empty()) {
            Self::delete(path);
            return Ok(());
        }
        let failed = |error| Error::io(format_args!("write {}", path.display()), &error);
        path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
        let json = serde_json::json!(self).to_string();
        write_whole(path, Existing::Replace, |draft| {
            draft.as_file().write_all(json.as_bytes()).map_err(failed)
        })
    }

    pub fn delete(path: &Path) {
        let _ = fs::remove_file(path);
        path.parent().map(fs::remove_dir);
    }
}
