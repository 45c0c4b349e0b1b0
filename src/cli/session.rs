//! An open store, with the project that it belongs to and the one who is using it.

use std::io::Read;
use std::path::Path;

use super::Globals;
use super::project::Project;
use crate::model::{Error, Result, TaskId, limits};
use crate::ops::task;
use crate::store::{Actor, Reader, Store, Tx};

pub struct Session {
    pub project: Project,
    pub store: Store,
    pub actor: Actor,
}

impl Session {
    pub fn open(globals: &Globals) -> Result<Self> {
        Self::of(Project::find(globals, None)?)
    }

    pub fn of(project: Project) -> Result<Self> {
        Ok(Self { store: project.open()?, actor: project.actor(), project })
    }

    pub fn read<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.store.read(&self.actor, read)
    }

    pub fn write<T>(&self, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.store.write(&self.actor, write)
    }

    pub fn write_unless<T>(&self, dry_run: bool, write: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        if dry_run { self.store.dry_run(&self.actor, write) } else { self.write(write) }
    }

    /// Does one thing to each task that the user named, all in one transaction.
    pub fn each(
        &self,
        tasks: &[String],
        change: impl Fn(&mut Tx, TaskId) -> Result<()>,
    ) -> Result<Vec<TaskId>> {
        self.write(|tx| {
            let ids: Vec<TaskId> =
                tasks.iter().map(|name| Ok(task::lookup(tx, name)?.id)).collect::<Result<_>>()?;
            ids.iter().try_for_each(|id| change(tx, *id)).map(|()| ids)
        })
    }
}

/// A file's bytes, or standard input's for `-`, up to the limit on one value.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::io(format_args!("read {}", path.display()), &error);
    let input: Box<dyn Read> = if path == "-" {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path).map_err(failed)?)
    };
    let mut bytes = Vec::new();
    input.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    limits::check_size(bytes.len() as u64).map(|()| bytes)
}
