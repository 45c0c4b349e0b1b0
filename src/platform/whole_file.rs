//! Files outside the store, such as exports and settings, that appear whole and on disk or not at all.

use std::fs::File;
use std::path::Path;

use tempfile::NamedTempFile;

use crate::model::{Error, Result};

/// What to do about a file that is there already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Existing {
    Replace,
    Refuse,
}

/// `fill` writes a draft beside the absolute `path`, which then takes its name.
pub fn write_whole(
    path: &Path,
    existing: Existing,
    fill: impl FnOnce(&NamedTempFile) -> Result<()>,
) -> Result<()> {
    let failed = |error| Error::io(format_args!("write {}", path.display()), &error);
    let folder = path.parent().unwrap_or(Path::new("/"));
    let draft = NamedTempFile::new_in(folder).map_err(failed)?;
    fill(&draft)?;
    draft.as_file().sync_all().map_err(failed)?;
    match existing {
        Existing::Replace => draft.persist(path),
        Existing::Refuse => draft.persist_noclobber(path),
    }
    .map_err(|error| failed(error.error))?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)
}
