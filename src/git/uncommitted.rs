//! Asking `git status` which files differ from a work tree's commit, in its submodules too.

use std::collections::BTreeMap;
use std::path::Path;

use super::filtered::as_git_left_them;
use super::inspection::{Inspection, Unanswered, unless_failed};
use super::mount_points::MountPoints;
use super::objects::git_file;
use super::repository::{Repository, hash};
use crate::model::caller::Checkout;
use crate::model::work::{GitFile, WorkPath};
use crate::platform::files::path_from_bytes;
use crate::platform::paths::canonical;

/// git would look inside a submodule under that one's own settings, which a sandbox does not protect. So each is
/// asked by itself, with the same precautions.
const STATUS: [&str; 7] = [
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--ignore-submodules=dirty",
];

/// How to list the files that git neither tracks nor ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untracked {
    None,
    /// A folder that has only such files is one entry.
    ByFolder,
    Each,
}

#[derive(Default)]
pub struct Uncommitted {
    pub checkout: Checkout,
    /// The path of a folder ends with `/`.
    pub files: BTreeMap<WorkPath, StatusEntry>,
    pub submodules: Vec<WorkPath>,
}

#[derive(Clone, Default)]
pub struct StatusEntry {
    /// As `git status --short` has it, such as `M` or `??`.
    pub code: String,
    /// What the commit has.
    pub base: Option<GitFile>,
    pub is_untracked: bool,
    /// If not, it was taken out of the index, and any file that is still there is ignored.
    pub is_known_to_git: bool,
    /// Whether the file is as the index has it.
    pub is_staged: bool,
    pub has_conflict: bool,
}

impl Uncommitted {
    pub fn of(top: &Path, git: Inspection, untracked: Untracked) -> Result<Self, Unanswered> {
        let mut found = Self::default();
        found.checkout = found.add(top, &WorkPath::default(), git, untracked)?;
        Ok(found)
    }

    /// Adds the files of the repository at `top`, which is at `prefix` in the outermost one.
    fn add(
        &mut self,
        top: &Path,
        prefix: &WorkPath,
        git: Inspection,
        untracked: Untracked,
    ) -> Result<Checkout, Unanswered> {
        let pathspecs = MountPoints::below(top).pathspecs(top);
        let mut arguments = STATUS.to_vec();
        arguments.push(match untracked {
            Untracked::None => "--untracked-files=no",
            Untracked::ByFolder => "--untracked-files=normal",
            Untracked::Each => "--untracked-files=all",
        });
        arguments.extend(pathspecs.iter().map(String::as_str));
        let mut checkout = Checkout::default();
        let mut only_on_disk = Vec::new();
        for record in git.ask_without_filters(top, &arguments)?.split(|byte| *byte == 0) {
            if let Some(revision) = record.strip_prefix(b"# branch.oid ") {
                checkout.revision = hash(&String::from_utf8_lossy(revision));
            } else if let Some(branch) = record.strip_prefix(b"# branch.head ") {
                checkout.branch =
                    (branch != b"(detached)").then(|| String::from_utf8_lossy(branch).into_owned());
            } else if let Some((path, entry)) = parse(record) {
                if record.starts_with(b"1 .M") {
                    only_on_disk.push(WorkPath(path.to_vec()));
                }
                // After `git rm --cached` a file is both deleted and untracked. Its first entry has its base.
                let known = self.files.entry(prefix.join(path)).or_insert_with(|| entry.clone());
                known.is_known_to_git |= entry.is_known_to_git;
            }
        }
        for path in as_git_left_them(top, git, &only_on_disk)? {
            self.files.remove(&prefix.join(&path.0));
        }
        for submodule in submodules(top, git)? {
            let inside = prefix.join(&submodule.0);
            // A broken submodule must not cost the rest.
            if unless_failed(self.add(&top.join(path_from_bytes(&submodule.0)), &inside, git, untracked))?
                .is_some()
            {
                self.submodules.push(inside);
            }
        }
        Ok(checkout)
    }
}

fn parse(record: &[u8]) -> Option<(&[u8], StatusEntry)> {
    // The number of fields, and those that have the mode and the id of the commit's version.
    let (count, mode, id) = match record.first()? {
        b'?' => {
            let entry = StatusEntry {
                code: "??".to_owned(),
                is_untracked: true,
                is_known_to_git: true,
                ..StatusEntry::default()
            };
            return Some((record.get(2..)?, entry));
        }
        b'1' => (9, 3, 6),
        b'u' => (11, 4, 8),
        _ => return None,
    };
    let fields = Vec::from_iter(record.splitn(count, |byte| *byte == b' '));
    let field = |index: usize| str::from_utf8(fields.get(index)?).ok();
    let entry = StatusEntry {
        code: field(1)?.replace('.', ""),
        base: git_file(field(mode)?, field(id)?),
        is_untracked: false,
        is_known_to_git: !record.starts_with(b"1 D"),
        is_staged: field(1)?.ends_with('.'),
        has_conflict: record.starts_with(b"u"),
    };
    Some((fields.get(count - 1)?, entry))
}

/// Those that are checked out. Anyone may have written `.gitmodules`, so a path that leads elsewhere does not count.
fn submodules(top: &Path, git: Inspection) -> Result<Vec<WorkPath>, Unanswered> {
    if !top.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }
    let arguments =
        ["config", "-z", "--no-includes", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
    let settings = unless_failed(git.ask(top, &arguments))?.unwrap_or_default();
    let mut found = Vec::new();
    for (_, path) in settings.split_terminator('\0').filter_map(|setting| setting.split_once('\n')) {
        let folder = top.join(path);
        let path = WorkPath::from(path);
        let is_inside = path.is_safe() && canonical(&folder).is_ok_and(|real| real == folder);
        if is_inside && Repository::at(&folder).is_some() && !found.contains(&path) {
            found.push(path);
        }
    }
    Ok(found)
}
