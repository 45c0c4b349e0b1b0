//! Writing files outside the store, such as exports and settings, atomically and durably.

use std::path::Path;

use tempfile::NamedTempFile;

use super::system::files::{sync, sync_folder};
use crate::model::{Error, Result};

/// What to do about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Replace,
    Refuse,
}

/// `fill` writes a temporary file in the same folder, which is then renamed to `path`. `path` must be
/// absolute.
pub fn write_whole(
    path: &Path,
    existing: Existing,
    fill: impl FnOnce(&NamedTempFile) -> Result<()>,
) -> Result<()> {
    let failed = |error| Error::io(format_args!("write {}", path.display()), &error);
    let folder = path.parent().unwrap_or(Path::new("/"));
    let draft = NamedTempFile::new_in(folder).map_err(failed)?;
    fill(&draft)?;
    sync(draft.as_file()).map_err(failed)?;
    match existing {
        Existing::Replace => draft.persist(path),
        Existing::Refuse => draft.persist_noclobber(path),
    }
    .map_err(|error| failed(error.error))?;
    sync_folder(folder).map_err(failed)
}
