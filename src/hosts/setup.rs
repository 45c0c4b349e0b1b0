//! Changing a host's files for `crumbfs setup`, and telling whether they are set up.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::Serialize;
use strum::IntoEnumIterator;

use super::edits::{self, FileEdit};
use super::hook_command::HOOK_MARK;
use super::originals::Original;
use super::plan::{self, SECTION_MARK};
pub use super::plan::{Choices, allowed};
use super::{Host, ignore_files, json};
use crate::git::Repository;
use crate::model::session::event::HookSource;
use crate::model::{Error, Kind, Result, text};
use crate::platform::{Existing, files, paths, write_whole};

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
    top.join(host.hook_file())
}

pub fn has_hooks(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|content| content.contains(HOOK_MARK.trim_end()))
}

pub fn is_installed(host: Host, top: &Path) -> bool {
    has_hooks(&hook_file(host, top))
}

/// Whether setup has wired this host. Hooks alone may be the user's own.
pub fn is_set_up(host: Host, top: &Path) -> bool {
    let [_, skill] = plan::shared_files(host);
    is_installed(host, top) && top.join(skill).exists()
}

pub fn has_allow_list(host: Host, top: &Path) -> bool {
    let rules = &json::read(&hook_file(host, top))["permissions"]["allow"];
    rules.as_array().is_some_and(|rules| rules.iter().any(|rule| rule == plan::FIRST_RULE))
}

/// Whether the file has all the hooks of this release.
pub fn is_current(host: Host, file: &Path, source: HookSource) -> bool {
    let content = fs::read_to_string(file).unwrap_or_default();
    edits::apply(&content, &plan::hooks(host, source), false).is_ok_and(|after| after == content)
}

/// Whether the project's `opencode.json` has the layout of version 2.
pub fn has_opencode_2_layout(top: &Path) -> bool {
    json::read(&top.join("opencode.json"))["mcp"]["servers"].is_object()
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
        let everything = || plan::for_project(host, Choices::EVERYTHING, mount_point);
        let all = everything();
        let mut plan = if self.remove { everything() } else { plan::for_project(host, choices, mount_point) };
        if host == Host::Codex
            && !self.remove
            && !choices.mcp
            && names_crumbfs(&top.join(plan::CODEX_SETTINGS))
        {
            plan.push((plan::CODEX_SETTINGS, FileEdit::TomlServer(None)));
        }
        // Hosts share some files, which stay for as long as another needs them.
        let is_needed = |file: &str| {
            let is_same = |other: &&str| resolve(&top.join(other)) == resolve(&top.join(file));
            Host::iter().any(|other| {
                other != host && plan::shared_files(other).iter().any(is_same) && is_installed(other, top)
            })
        };
        let change = |(file, edit): &(&str, FileEdit)| {
            let undo = all.iter().find(|(other, _)| other == file).map_or(edit, |(_, undo)| undo);
            self.change(top, file, edit, undo)
        };
        plan.iter()
            .filter(|(file, _)| !(self.remove && self.keeps_shared && is_needed(file)))
            .map(change)
            .collect()
    }

    /// Keeps the mount and the store out of packages, formatters and images. All hosts share these files.
    pub fn in_ignore_files(&self, top: &Path, store_patterns: &[String]) -> Vec<FileOutcome> {
        let change = |(file, edit): &(String, FileEdit)| self.change(top, file, edit, edit);
        ignore_files::for_project(top, store_patterns).iter().map(change).collect()
    }

    /// Changes only the hooks, in the user's own file.
    pub fn for_user(&self, host: Host, file: &Path) -> FileOutcome {
        let hooks = plan::hooks(host, HookSource::User);
        self.change(file.parent().unwrap_or(file), &file.to_string_lossy(), &hooks, &hooks)
    }

    /// `undo` covers all that any setup could have put in the file.
    fn change(&self, top: &Path, file: &str, edit: &FileEdit, undo: &FileEdit) -> FileOutcome {
        match self.try_change(top, file, edit, undo) {
            Ok(action) => FileOutcome { file: file.to_owned(), action, error: None },
            Err(error) => FileOutcome { file: file.to_owned(), action: SKIPPED, error: Some(error) },
        }
    }

    fn try_change(&self, top: &Path, file: &str, edit: &FileEdit, undo: &FileEdit) -> Result<&'static str> {
        let failed = |error| Error::io(format_args!("change {file}"), &error);
        let path = resolve(&top.join(file));
        check_stays_inside(top, file, &path)?;
        let before = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            bytes => Some(text::utf8(&bytes.map_err(failed)?)?.to_owned()),
        };
        let source = before.as_deref().unwrap_or_default();
        let edited = edits::apply(source, edit, self.remove)?;
        let record =
            Original::path(&self.originals, &path.strip_prefix(top).unwrap_or(&path).to_string_lossy());
        let undone = edits::apply(source, undo, true)?;
        let original = match Original::load(&record).filter(|original| original.undone == undone) {
            Some(original) => original.content,
            None => {
                let is_ours = matches!(edit, FileEdit::Whole(_))
                    || [HOOK_MARK, SECTION_MARK].iter().any(|mark| source.contains(mark));
                if is_ours || self.remove {
                    Some(undone).filter(|undone| !undone.is_empty())
                } else {
                    before.clone()
                }
            }
        };
        let after = if self.remove { original.clone() } else { Some(edited.clone()) };
        let action = match (&before, &after) {
            _ if edited == source || before == after => return Ok(UNCHANGED),
            (None, _) => "created",
            (_, None) => "removed",
            _ => "updated",
        };
        if self.dry_run {
            return Ok(action);
        }
        if !self.remove {
            Original { content: original, undone: edits::apply(&edited, undo, true)? }.save(&record)?;
        }
        match after {
            None if !top.join(file).is_symlink() => delete(&path, top).map_err(failed)?,
            after => write(&path, &after.unwrap_or_default(), failed)?,
        }
        if self.remove {
            Original::delete(&record);
        }
        Ok(action)
    }
}

/// CLAUDE.md is often a link to AGENTS.md, and must stay one even if that does not exist yet.
fn resolve(path: &Path) -> PathBuf {
    let dangling = |_| path.read_link().map(|target| path.with_file_name(target));
    paths::canonical(path).or_else(dangling).unwrap_or_else(|_| path.to_owned())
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

/// Whether a file of settings names crumbfs. After a removal, that is an entry which the user has changed.
pub fn has_entry(file: &Path) -> bool {
    let is_settings = file.extension().is_some_and(|extension| extension == "json" || extension == "toml");
    is_settings && names_crumbfs(file)
}

pub fn names_crumbfs(file: &Path) -> bool {
    fs::read(file).is_ok_and(|content| text::decode(&content).contains("crumbfs"))
}

/// Deletes a file, and the folders below `top` that this leaves empty.
fn delete(path: &Path, top: &Path) -> std::io::Result<()> {
    fs::remove_file(path)?;
    let folders = path.ancestors().skip(1).take_while(|folder| *folder != top && folder.starts_with(top));
    folders.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
    Ok(())
}

fn write(path: &Path, content: &str, failed: impl Fn(std::io::Error) -> Error) -> Result<()> {
    let old = fs::metadata(path);
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(&failed)?;
    write_whole(path, Existing::Replace, |draft| {
        let mut file = draft.as_file();
        file.write_all(content.as_bytes()).map_err(&failed)?;
        old.map_or_else(|_| files::let_others_read(file), |old| file.set_permissions(old.permissions()))
            .map_err(failed)
    })
}
