//! From names to nodes.

use super::node::FIXED_DIRS;
use super::{Dir, File, Node, TaskDir, history, list};
use crate::model::graph::{self, DisplayStatus};
use crate::model::id::TaskRef;
use crate::model::index_row::TaskIndexRow;
use crate::model::name::{self, TaskEntry};
use crate::model::{Error, Kind, Result, TaskId, lease, limits, text};
use crate::ops::task;
use crate::store::Reader;
use crate::view::View;

pub(super) fn missing(path: impl std::fmt::Display) -> Error {
    Kind::NotFound.because(
        format!("there is no {}", text::one_line(&path.to_string())),
        "list its directory to see what there is",
    )
}

/// The file that this name would be in this directory, whether or not it has a value.
pub fn file_in(dir: &Dir, name: &str) -> Result<File> {
    limits::check_name(name)?;
    match dir {
        Dir::Task(_) | Dir::Context | Dir::Memory if name::is_scratch(name) => {
            Ok(File::Scratch(dir.clone(), name.to_owned()))
        }
        Dir::Task(task) => Ok(File::Task(task.clone(), TaskEntry::parse(name)?)),
        Dir::Context => Ok(File::Key(name.to_owned())),
        Dir::Memory => Ok(File::Memory(name.to_owned())),
        Dir::Root if name == "next" => Ok(File::Next),
        Dir::Root => {
            View::ALL.into_iter().find(|view| view.name() == name).map(File::View).ok_or_else(|| {
                Kind::Forbidden.because(
                    "the top of the tree takes no new file",
                    "save it in tasks/N/, context/ or memory/",
                )
            })
        }
        Dir::Tasks => Err(Kind::Forbidden
            .because("tasks/ holds only directories", "mkdir tasks/NAME, then write its task.md")),
        _ => Err(Kind::ReadOnly.because(format!("{dir} is read-only"), "change the task under tasks/")),
    }
}

/// The node with this name. A directory or a link that is found exists; a file may have no value.
pub fn child(reader: &Reader, dir: &Dir, name: &str) -> Result<Node> {
    let absent = || missing(format_args!("{dir}/{name}"));
    if name.len() > limits::NAME_BYTES {
        limits::check_name(name)?;
    }
    if let Some(fixed) = dir.fixed_child(name) {
        return Ok(Node::Dir(fixed));
    }
    match dir {
        Dir::Tasks | Dir::Archive => {
            task_dir(reader, name, *dir == Dir::Archive)?.map(Dir::Task).map(Node::Dir).ok_or_else(absent)
        }
        Dir::Column(display_status) => {
            let id = TaskId::from_canonical(name.split('-').next().unwrap_or_default()).ok_or_else(absent)?;
            let task = reader
                .task(id)?
                .filter(|task| !task.state.archived && list::link_name(task) == name)
                .ok_or_else(absent)?;
            (graph::display_status(reader, &task, reader.now)? == *display_status)
                .then_some(Node::Link(id))
                .ok_or_else(absent)
        }
        Dir::History(path) => history::child(reader, path, name)?.ok_or_else(absent),
        _ => file_in(dir, name).map(Node::File).map_err(|_| absent()),
    }
}

impl Dir {
    /// A subdirectory that is always there.
    pub fn fixed_child(&self, name: &str) -> Option<Self> {
        match self {
            Self::Root => FIXED_DIRS.into_iter().find(|(fixed, _)| *fixed == name).map(|(_, dir)| dir),
            Self::Board => DisplayStatus::ALL
                .into_iter()
                .find(|display_status| display_status.name() == name)
                .map(Self::Column),
            _ => None,
        }
    }
}

/// `42`, `#42`, `signing`, any of those with `@alice`, or `@alice` alone.
pub(super) fn task_dir(reader: &Reader, entry: &str, archived: bool) -> Result<Option<TaskDir>> {
    let (task, name) = match entry.split_once('@') {
        Some((task, name)) if lease::agent_name(name).is_ok() => (task, Some(name.to_owned())),
        Some(_) => return Ok(None),
        None => (entry, None),
    };
    let found: Result<TaskIndexRow> = match (TaskRef::parse(task), &name) {
        (_, Some(_)) if task.is_empty() => task::lookup(reader, entry),
        (Ok(TaskRef::Alias(alias)), _) if archived => reader
            .aliased(&alias)?
            .into_iter()
            .rfind(|task| task.state.archived)
            .ok_or_else(|| missing(entry)),
        (Ok(reference), _) if text::trim(task) == task => task::find(reader, &reference),
        _ => return Ok(None),
    };
    let task = crate::model::error::optional(found)?.filter(|task| task.state.archived == archived);
    Ok(task.map(|task| TaskDir { id: task.id, archived, name }))
}

/// The names in a path that a user gave, which may lead through the mount point, `.crumbs`.
pub(super) fn names_in_path(path: &str) -> Vec<&str> {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    // Further down, and last, it can be a file's name.
    let is_directory = |at: usize| at == 0 || at + 1 < names.len() || path.ends_with('/');
    let is_mount_point = |at: &usize| names[*at] == name::MOUNT_POINT && is_directory(*at);
    names[(0..names.len()).rfind(is_mount_point).map_or(0, |at| at + 1)..].to_vec()
}

/// A path's directory and last name; `None` for the root.
pub fn resolve<'p>(reader: &Reader, path: &'p str) -> Result<Option<(Dir, &'p str)>> {
    let mut names = names_in_path(path);
    let Some(last) = names.pop() else { return Ok(None) };
    let mut dir = Dir::Root;
    for name in names {
        dir = match child(reader, &dir, name)? {
            Node::Dir(inner) => inner,
            Node::Link(id) => Dir::Task(TaskDir::live(id)),
            Node::File(file) => {
                return Err(Kind::NotDirectory.because(format!("{file} is a file"), "check the path"));
            }
        };
    }
    Ok(Some((dir, last)))
}
