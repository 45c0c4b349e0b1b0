//! Reading, writing and deleting one of a host's files, which may be a link.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::git::Repository;
use crate::model::{Error, Kind, Result, text};
use crate::platform::{Existing, files, paths, write_whole};

pub struct HostFile<'p> {
    top: &'p Path,
    name: &'p str,
    /// Where any links lead.
    path: PathBuf,
    /// `None` if there is no file.
    pub content: Option<String>,
}

impl<'p> HostFile<'p> {
    pub fn read(top: &'p Path, name: &'p str) -> Result<Self> {
        let mut file = Self { top, name, path: resolve(&top.join(name)), content: None };
        check_stays_inside(top, name, &file.path)?;
        match fs::read(&file.path) {
            Ok(bytes) => file.content = Some(text::utf8(&bytes)?.to_owned()),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(file.failure(&error)),
        }
        Ok(file)
    }

    pub fn text(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    /// A file outside the project has its whole path.
    pub fn path_in_project(&self) -> &Path {
        self.path.strip_prefix(self.top).unwrap_or(&self.path)
    }

    pub fn write(&self, content: &str) -> Result<()> {
        let failed = |error| self.failure(&error);
        let old = fs::metadata(&self.path);
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).map_err(failed)?;
        }
        write_whole(&self.path, Existing::Replace, |draft| {
            let mut file = draft.as_file();
            file.write_all(content.as_bytes()).map_err(failed)?;
            match old {
                Ok(old) => file.set_permissions(old.permissions()).map_err(failed),
                Err(_) => files::let_others_read(file).map_err(failed),
            }
        })
    }

    /// Also deletes the folders below the top that this leaves empty. A link stays, and leads to an empty file.
    pub fn delete(&self) -> Result<()> {
        if self.top.join(self.name).is_symlink() {
            return self.write("");
        }
        fs::remove_file(&self.path).map_err(|error| self.failure(&error))?;
        for folder in self.path.ancestors().skip(1) {
            let is_below_top = folder != self.top && folder.starts_with(self.top);
            if !is_below_top || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn failure(&self, error: &io::Error) -> Error {
        Error::io(format_args!("change {}", self.name), error)
    }
}

/// One host's instructions are often a link to another's, and must stay one even if that does not exist yet.
pub fn resolve(path: &Path) -> PathBuf {
    if let Ok(resolved) = paths::canonical(path) {
        return resolved;
    }
    match path.read_link() {
        Ok(target) => path.with_file_name(target),
        Err(_) => path.to_owned(),
    }
}

/// A user may link a file to their own dotfiles. A link that came with a clone must not lead setup out of the project.
fn check_stays_inside(top: &Path, file: &str, resolved: &Path) -> Result<()> {
    let Some(git) = Repository::at(top) else { return Ok(()) };
    let named = top.join(file);
    let is_committed_link = |part: &Path| part.is_symlink() && git.tracks(part);
    if git.is_in_work_tree(&paths::resolve(resolved)) || !named.ancestors().any(is_committed_link) {
        return Ok(());
    }
    Err(Kind::Forbidden.because(
        "a symbolic link that git tracks leads it out of the project, so it is left alone",
        "replace the link with a real file or folder, and run this again",
    ))
}
