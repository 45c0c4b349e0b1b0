//! What a refused write was about.

use crate::model::{Result, TaskId};
use crate::store::Reader;
use crate::tree::{self, File, Node};

/// The file or directory that a write tried to change. `errors` lists a refusal under its path.
#[derive(Clone)]
pub struct Target {
    pub(super) path: String,
    pub(super) task: Option<TaskId>,
    /// Whether `path` is as the user gave it, perhaps with an alias in it.
    pub(super) is_unresolved: bool,
    pub(super) draft: Vec<u8>,
}

impl Target {
    pub fn new(path: String, task: Option<TaskId>) -> Self {
        Self { path, task, is_unresolved: false, draft: Vec::new() }
    }

    pub fn file(file: &File) -> Self {
        Self::new(file.to_string(), file.task())
    }

    pub(super) fn path(path: impl Into<String>) -> Self {
        Self { is_unresolved: true, ..Self::new(path.into(), None) }
    }

    /// Keeps the bytes that were not saved, under `.history`.
    pub fn keeping(self, draft: impl Into<Vec<u8>>) -> Self {
        Self { draft: draft.into(), ..self }
    }

    /// Resolves the path to the one that the mount would report. The draft is kept only for a stored file,
    /// because nothing else has a place in `.history`.
    pub(super) fn resolve(self, reader: &Reader) -> Result<Self> {
        match tree::history::locate(reader, &self.path)
            .map(Node::File)
            .or_else(|_| tree::node_at(reader, &self.path))
        {
            Ok(Node::File(file)) if file.is_writable() && file != File::Next => {
                Ok(Self::file(&file).keeping(self.draft))
            }
            Ok(Node::File(file)) => Ok(Self::file(&file)),
            Ok(Node::Dir(dir)) => Ok(Self::new(dir.to_string(), dir.live_task().map(|task| task.id))),
            Err(error) if error.kind.is_system_failure() => Err(error),
            _ => Ok(Self::new(self.path, None)),
        }
    }
}
