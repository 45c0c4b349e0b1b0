//! What a name means, as far as that can be told without the store.

use strum::IntoEnumIterator;

use super::node::{Dir, FIXED_DIRS, File};
use crate::model::graph::standing::DisplayStatus;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name::{self, TaskEntry};
use crate::model::{Error, Kind, Result, limits, text};

pub fn missing(path: impl std::fmt::Display) -> Error {
    Kind::NotFound.because(
        format!("there is no {}", text::one_line(&path.to_string())),
        "list its directory to see what there is",
    )
}

/// The file that this name would be in this directory, whether or not it has a value.
pub fn file_in(dir: &Dir, name: &str) -> Result<File> {
    limits::check_name(name)?;
    match dir {
        Dir::Task(_) | Dir::Context | Dir::Memory if name::may_be_scratch(name) => {
            Ok(File::Scratch(dir.clone(), name.to_owned()))
        }
        Dir::Task(task) => Ok(File::Task(task.clone(), TaskEntry::parse(name)?)),
        Dir::Context => Ok(File::Key(name.to_owned())),
        Dir::Memory => Ok(File::Memory(name.to_owned())),
        Dir::Root if name == name::FORMAT_FILE => Ok(File::Format),
        Dir::Root if name == name::COMMAND_FILE => Ok(File::Command),
        Dir::Root if name == name::GIT_IGNORE => Ok(File::Ignore(name::GIT_IGNORE)),
        Dir::Root if name == name::NPM_IGNORE => Ok(File::Ignore(name::NPM_IGNORE)),
        Dir::Root if name == "next" => Ok(File::Next),
        // Agents' file tools save `next` through a temporary file beside it.
        Dir::Root if name.starts_with("next.") && name::may_be_scratch(name) => {
            Ok(File::Scratch(Dir::Root, name.to_owned()))
        }
        Dir::Root => name.parse().map(File::View).map_err(|_| {
            Kind::Forbidden.because(
                "files cannot be created at the top of the tree",
                "save it in tasks/N/, context/ or memory/",
            )
        }),
        Dir::Tasks => Err(Kind::Forbidden.because(
            "tasks/ holds only directories",
            "make the task first, with mkdir or `crumbfs add`, then write its task.md",
        )),
        _ => Err(Kind::ReadOnly.because(format!("{dir} is read-only"), "change the task under tasks/")),
    }
}

impl Dir {
    /// A subdirectory that is always there.
    pub fn fixed_child(&self, name: &str) -> Option<Self> {
        match self {
            Self::Root => FIXED_DIRS.into_iter().find(|(fixed, _)| *fixed == name).map(|(_, dir)| dir),
            Self::Board => {
                DisplayStatus::iter().find(|display_status| display_status.name() == name).map(Self::Column)
            }
            _ => None,
        }
    }
}

/// The names in a path that a user gave, which may lead through the mount point, `.crumbs`.
pub(super) fn names_in_path(path: &str) -> Vec<&str> {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    // As the last name of a longer path, `.crumbs` can be an ordinary file's name.
    let is_directory = |at: usize| at == 0 || at + 1 < names.len() || path.ends_with('/');
    let is_mount_point = |at: &usize| names[*at] == name::MOUNT_POINT && is_directory(*at);
    names[(0..names.len()).rfind(is_mount_point).map_or(0, |at| at + 1)..].to_vec()
}

/// `42-add-request-signing`.
pub(super) fn link_name(task: &TaskIndexRow) -> String {
    format!("{}-{}", task.id, text::slug(task.display_title(), 60)).trim_end_matches('-').to_owned()
}
