//! Changing a host's files for `crumbfs setup`, and telling whether they are set up.

pub(super) mod choices;
pub(super) mod edits;
pub(super) mod hook_command;
pub(super) mod hook_format;
pub(super) mod ignore_files;
pub(super) mod json;
mod originals;
pub(super) mod plan;
mod writing;

use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::Serialize;
use strum::IntoEnumIterator;

pub use self::choices::Choices;
pub use self::edits::names_crumbfs;
use self::edits::{FileEdit, SECTION_MARK};
pub use self::hook_command::HOOK_MARK;
use self::originals::Original;
use self::writing::{HostFile, resolve};
use super::Host;
use super::adapter::SetupSite;
use crate::model::session::event::HookSource;
use crate::model::{Error, Result};

pub const UNCHANGED: &str = "unchanged";
pub const SKIPPED: &str = "skipped";

pub struct Setup {
    pub remove: bool,
    pub dry_run: bool,
    /// Whether a removal leaves the files that another installed host uses too.
    pub keeps_shared: bool,
    /// The folder that keeps files as they were before setup.
    pub originals: PathBuf,
}

#[derive(Serialize)]
pub struct FileOutcome {
    pub file: String,
    pub action: &'static str,
    pub error: Option<Error>,
}

impl FileOutcome {
    pub fn is_unchanged(&self) -> bool {
        self.action == UNCHANGED
    }
}

impl fmt::Display for FileOutcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:<10}{}", self.action, self.file)?;
        self.error.iter().try_for_each(|error| write!(f, ": {error}"))
    }
}

pub fn hook_file(host: Host, top: &Path) -> PathBuf {
    top.join(host.adapter().paths().hooks)
}

pub fn has_hooks(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|content| content.contains(HOOK_MARK.trim_end()))
}

pub fn is_installed(host: Host, top: &Path) -> bool {
    has_hooks(&hook_file(host, top))
}

/// Whether setup has wired this host. Hooks alone may be the user's own.
pub fn is_set_up(host: Host, top: &Path) -> bool {
    is_installed(host, top) && top.join(host.adapter().paths().skill).exists()
}

/// Whether the project has registered the MCP server with this host.
pub fn has_server(host: Host, top: &Path, mount_point: &Path) -> bool {
    let choices = Choices { memory: false, ..Choices::EVERYTHING };
    let mut edits = host.adapter().own_edits(choices, SetupSite { top, mount_point });
    edits.retain(|planned| planned.file != host.adapter().paths().hooks);
    edits.iter().any(|planned| has_entry(&top.join(planned.file)))
}

/// Whether the file has all the hooks of this release.
pub fn is_current(host: Host, file: &Path, source: HookSource) -> bool {
    let content = fs::read_to_string(file).unwrap_or_default();
    plan::hooks(host, source).make(&content).is_ok_and(|after| after == content)
}

/// Whether a file of settings names crumbfs. After a removal, that is an entry which the user has changed.
pub fn has_entry(file: &Path) -> bool {
    let is_settings = file.extension().is_some_and(|extension| extension == "json" || extension == "toml");
    is_settings && names_crumbfs(file)
}

impl Setup {
    /// A file that cannot be changed is reported, and does not stop the rest.
    pub fn in_project(
        &self,
        host: Host,
        top: &Path,
        mount_point: &Path,
        choices: Choices,
    ) -> Vec<FileOutcome> {
        let site = SetupSite { top, mount_point };
        let everything = plan::for_project(host, Choices::EVERYTHING, site);
        let choices = if self.remove { Choices::EVERYTHING } else { choices };
        let mut outcomes = Vec::new();
        for planned in plan::for_project(host, choices, site) {
            if self.remove && self.keeps_shared && is_used_by_another(host, top, planned.file) {
                continue;
            }
            let widest = everything.iter().find(|other| other.file == planned.file).unwrap_or(&planned);
            outcomes.push(self.change(top, planned.file, &planned.edit, &widest.edit));
        }
        outcomes
    }

    /// Keeps the mount and the store out of packages, formatters and images. All hosts share these files.
    pub fn in_ignore_files(&self, top: &Path, store_patterns: &[String]) -> Vec<FileOutcome> {
        let edits = ignore_files::for_project(top, store_patterns);
        edits.iter().map(|(file, edit)| self.change(top, file, edit, edit)).collect()
    }

    /// Changes only the hooks, in the user's own file.
    pub fn for_user(&self, host: Host, file: &Path) -> FileOutcome {
        let hooks = plan::hooks(host, HookSource::User);
        self.change(file.parent().unwrap_or(file), &file.to_string_lossy(), &hooks, &hooks)
    }

    /// `widest` covers all that any setup could have put in the file.
    fn change(&self, top: &Path, name: &str, edit: &FileEdit, widest: &FileEdit) -> FileOutcome {
        let changed = match HostFile::read(top, name) {
            Ok(file) if self.remove => self.take_out(&file, widest),
            Ok(file) => self.put_in(&file, edit, widest),
            Err(error) => Err(error),
        };
        match changed {
            Ok(action) => FileOutcome { file: name.to_owned(), action, error: None },
            Err(error) => FileOutcome { file: name.to_owned(), action: SKIPPED, error: Some(error) },
        }
    }

    fn put_in(&self, file: &HostFile, edit: &FileEdit, widest: &FileEdit) -> Result<&'static str> {
        let edited = edit.make(file.text())?;
        let undone = widest.undo(file.text())?;
        if edited == file.text() {
            return Ok(UNCHANGED);
        }
        if !self.dry_run {
            let was_set_up = matches!(edit, FileEdit::Whole(_))
                || file.text().contains(HOOK_MARK)
                || file.text().contains(SECTION_MARK);
            let content = if was_set_up || self.kept_original(file, &undone).is_some() {
                self.before_setup(file, undone)
            } else {
                file.content.clone()
            };
            Original { content, undone: widest.undo(&edited)? }.save(&self.path_of_original(file))?;
            file.write(&edited)?;
        }
        Ok(if file.content.is_some() { "updated" } else { "created" })
    }

    fn take_out(&self, file: &HostFile, widest: &FileEdit) -> Result<&'static str> {
        let undone = widest.undo(file.text())?;
        if undone == file.text() {
            return Ok(UNCHANGED);
        }
        let restored = self.before_setup(file, undone);
        if restored == file.content {
            return Ok(UNCHANGED);
        }
        if !self.dry_run {
            match &restored {
                Some(content) => file.write(content)?,
                None => file.delete()?,
            }
            Original::delete(&self.path_of_original(file));
        }
        Ok(if restored.is_some() { "updated" } else { "removed" })
    }

    /// The file's content without setup's part, or `None` if there would be no file.
    fn before_setup(&self, file: &HostFile, undone: String) -> Option<String> {
        match self.kept_original(file, &undone) {
            Some(original) => original.content,
            None if undone.is_empty() => None,
            None => Some(undone),
        }
    }

    /// `None` also if someone has changed the file since that copy was kept.
    fn kept_original(&self, file: &HostFile, undone: &str) -> Option<Original> {
        Original::load(&self.path_of_original(file)).filter(|original| original.undone == undone)
    }

    fn path_of_original(&self, file: &HostFile) -> PathBuf {
        Original::path(&self.originals, &file.path_in_project().to_string_lossy())
    }
}

/// Hosts share instructions and skills, which stay for as long as another needs them.
fn is_used_by_another(host: Host, top: &Path, file: &str) -> bool {
    let file = resolve(&top.join(file));
    let uses_file = |other: Host| {
        [plan::instructions_file(other, top), other.adapter().paths().skill]
            .iter()
            .any(|shared| resolve(&top.join(shared)) == file)
    };
    Host::iter().any(|other| other != host && uses_file(other) && is_installed(other, top))
}
