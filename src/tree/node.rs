//! What a path can name.

use std::fmt;

use serde::Serialize;

use crate::model::TaskId;
use crate::model::graph::standing::DisplayStatus;
use crate::model::history::change::{Address, Scope};
use crate::model::task::name::{self, TaskEntry};
use crate::model::task::record::{DEFINITION, TaskFile};
use crate::ops::task;
use crate::view::View;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Dir(Dir),
    File(File),
    /// A symbolic link to a task, under `board/`.
    Link(TaskId),
    /// A symbolic link in a snapshot, by its target.
    KeptLink(Vec<u8>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Dir {
    Root,
    Tasks,
    Archive,
    Context,
    Memory,
    Board,
    Column(DisplayStatus),
    Task(TaskDir),
    /// A path below `.history`, with no slash at either end.
    History(String),
    /// The same below `.snapshots`.
    Snapshots(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TaskDir {
    pub id: TaskId,
    pub archived: bool,
    /// The name in `tasks/42@alice`.
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum File {
    View(View),
    Next,
    /// The highest store format that this release can use. `crumbfs mount` asks a running mount for it.
    Format,
    /// It takes a command, and then reads as that command's result. Only a mount serves it.
    Command,
    /// An ignore file of this name, which keeps the whole tree out of commits or packages.
    Ignore(&'static str),
    Task(TaskDir, TaskEntry),
    Key(String),
    Memory(String),
    Scratch(Dir, String),
    /// An earlier version, by its path below `.history`.
    Version(String),
    /// A snapshot's file, by its path below `.snapshots`.
    Kept {
        path: String,
        is_executable: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Dir,
    File,
    Link,
}

pub const FIXED_DIRS: [(&str, Dir); 7] = [
    ("tasks", Dir::Tasks),
    ("archive", Dir::Archive),
    ("context", Dir::Context),
    ("memory", Dir::Memory),
    ("board", Dir::Board),
    (name::HISTORY, Dir::History(String::new())),
    (name::SNAPSHOTS, Dir::Snapshots(String::new())),
];

impl TaskDir {
    pub fn live(id: TaskId) -> Self {
        Self { id, archived: false, name: None }
    }
}

impl Dir {
    pub fn is_writable(&self) -> bool {
        matches!(self, Self::Tasks | Self::Archive | Self::Context | Self::Memory)
            || self.live_task().is_some()
    }

    pub fn live_task(&self) -> Option<&TaskDir> {
        match self {
            Self::Task(task) if !task.archived => Some(task),
            _ => None,
        }
    }
}

impl File {
    /// The address of the file's stored value, for a file that is stored exactly as it reads.
    pub fn address(&self) -> Option<Address> {
        match self {
            Self::Task(dir, TaskEntry::Notes) => Some(task::notes(dir.id)),
            Self::Task(dir, TaskEntry::Key(key)) => Some(Scope::Context.address(name::task_key(dir.id, key))),
            Self::Key(key) => Some(Scope::Context.address(key)),
            Self::Memory(file) => Some(Scope::Memory.address(file)),
            _ => None,
        }
    }

    pub fn task(&self) -> Option<TaskId> {
        match self {
            Self::Task(dir, _) | Self::Scratch(Dir::Task(dir), _) => Some(dir.id),
            _ => self.address()?.task(),
        }
    }

    pub fn is_writable(&self) -> bool {
        match self {
            Self::View(_)
            | Self::Format
            | Self::Command
            | Self::Ignore(_)
            | Self::Version(_)
            | Self::Kept { .. }
            | Self::Task(_, TaskEntry::Summary | TaskEntry::Number) => false,
            Self::Task(dir, _) => !dir.archived,
            Self::Next | Self::Key(_) | Self::Memory(_) | Self::Scratch(..) => true,
        }
    }

    /// Whether each `write` call commits at once, because the writer must learn the outcome from that call.
    pub fn commits_in_write(&self) -> bool {
        matches!(self, Self::Next | Self::Task(_, TaskEntry::File(TaskFile::Status | TaskFile::Owner)))
    }

    /// Whether a write at offset 0 starts the value afresh.
    pub fn is_one_value(&self) -> bool {
        self.commits_in_write() || matches!(self, Self::Task(_, TaskEntry::File(TaskFile::Field(_))))
    }

    /// Whether a save can be stored as other bytes, such as a date in place of `tomorrow`.
    pub fn may_be_rewritten(&self) -> bool {
        match self {
            Self::Task(_, TaskEntry::File(TaskFile::Field(field))) => field.is_date() || field.is_link(),
            Self::Task(_, TaskEntry::File(TaskFile::Status | TaskFile::Verify)) => true,
            other => other.merged_address().is_some(),
        }
    }

    /// Whether a save is often only a lease's renewal.
    pub fn may_renew(&self) -> bool {
        matches!(self, Self::Task(_, TaskEntry::File(TaskFile::Owner)))
    }

    /// Whether unlinking it succeeds and changes nothing.
    pub fn survives_unlink(&self) -> bool {
        matches!(
            self,
            Self::Task(
                _,
                TaskEntry::File(TaskFile::Definition | TaskFile::Status)
                    | TaskEntry::Summary
                    | TaskEntry::Number
            )
        )
    }

    pub fn is_scratch(&self) -> bool {
        matches!(self, Self::Scratch(..))
    }

    /// Whether a rename to `target` is a tool's way to keep the old content while it saves this file.
    pub fn is_backed_up_as(&self, target: &Self) -> bool {
        let is_backup =
            |file: &Self| name::is_backup(file.to_string().rsplit('/').next().unwrap_or_default());
        is_backup(target) && !self.is_scratch() && !is_backup(self)
    }

    /// The stored value, if this is a text that several writers share, and so is merged with their changes when saved.
    pub fn merged_address(&self) -> Option<Address> {
        match self {
            Self::Task(dir, TaskEntry::File(TaskFile::Definition)) => {
                Some(Scope::Task(dir.id).address(DEFINITION))
            }
            Self::Task(_, TaskEntry::Notes) | Self::Memory(_) => self.address(),
            _ => None,
        }
    }

    /// The task, if this is its `task.md`.
    pub fn definition_of(&self) -> Option<TaskId> {
        match self {
            Self::Task(dir, TaskEntry::File(TaskFile::Definition)) => Some(dir.id),
            _ => None,
        }
    }
}

/// The canonical path of a directory, whichever name it was reached by.
impl fmt::Display for Dir {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Root => f.write_str("."),
            Self::Column(display_status) => write!(f, "board/{}", display_status.name()),
            Self::Task(dir) => write!(f, "{}/{}", if dir.archived { "archive" } else { "tasks" }, dir.id),
            Self::History(path) if !path.is_empty() => write!(f, ".history/{path}"),
            Self::Snapshots(path) if !path.is_empty() => write!(f, "{}/{path}", name::SNAPSHOTS),
            fixed => {
                f.write_str(FIXED_DIRS.iter().find(|(_, dir)| dir == fixed).map_or("", |(name, _)| name))
            }
        }
    }
}

/// The canonical path of a file, whichever name it was reached by.
impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::View(view) => f.write_str(view.name()),
            Self::Format => f.write_str(name::FORMAT_FILE),
            Self::Command => f.write_str(name::COMMAND_FILE),
            Self::Ignore(name) => f.write_str(name),
            Self::Next => f.write_str("next"),
            Self::Task(dir, part) => write!(f, "{}/{}", Dir::Task(dir.clone()), part.name()),
            Self::Key(key) => Scope::Context.address(key).fmt(f),
            Self::Memory(file) => write!(f, "memory/{file}"),
            Self::Scratch(Dir::Root, name) => f.write_str(name),
            Self::Scratch(dir, name) => write!(f, "{dir}/{name}"),
            Self::Version(path) => write!(f, ".history/{path}"),
            Self::Kept { path, .. } => write!(f, "{}/{path}", name::SNAPSHOTS),
        }
    }
}
