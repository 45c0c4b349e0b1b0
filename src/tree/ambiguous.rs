//! Files whose names may be a tool's or a person's, such as `sedentary`.
//!
//! Such a file starts as a scratch file, so that `sed -i` stays one change. Unless it is promptly renamed or removed,
//! it *settles*: it becomes the key or the memory of that name, and its path means that from then on.

use super::names::file_in;
use super::{Dir, File, TaskDir};
use crate::model::history::change::Scope;
use crate::model::problem::{Outcome, Problem};
use crate::model::task::name::{self, TaskEntry};
use crate::model::time::{Span, Time};
use crate::model::{Kind, Result, TaskId, limits};
use crate::ops::task::context;
use crate::ops::{Mode, memory};
use crate::store::{Reader, Tx};

/// How long a tool has to rename or remove it.
pub const PROMPTLY: Span = Span(2);

impl File {
    /// The file that this one becomes when it settles. Any other file stays what it is.
    pub fn settled(&self) -> Self {
        let settled = match self {
            Self::Scratch(_, name) if !name::is_ambiguous(name) => None,
            Self::Scratch(Dir::Task(task), name) => {
                TaskEntry::parse(name).ok().map(|key| Self::Task(task.clone(), key))
            }
            Self::Scratch(Dir::Context, name) => Some(Self::Key(name.clone())),
            Self::Scratch(Dir::Memory, name) => Some(Self::Memory(name.clone())),
            _ => None,
        };
        let fits =
            |file: &Self| file.address().is_some_and(|address| limits::check_name(&address.name).is_ok());
        settled.filter(fits).unwrap_or_else(|| self.clone())
    }
}

/// What a file's path means now.
pub fn stored_as(reader: &Reader, file: &File) -> Result<File> {
    let settled = file.settled();
    let address = settled.address().filter(|_| file.is_scratch());
    Ok(if address.map(|address| reader.stat(&address)).transpose()?.flatten().is_some() {
        settled
    } else {
        file.clone()
    })
}

/// The files that can settle, each with the time at which it was saved.
pub fn unsettled(reader: &Reader) -> Result<Vec<(File, Time)>> {
    let mut files = Vec::new();
    for (folder, name, at) in reader.scratch_files()? {
        let task = folder.strip_prefix("tasks/").and_then(TaskId::from_canonical);
        let dir = task.map(|id| Dir::Task(TaskDir::live(id))).or_else(|| Dir::Root.fixed_child(&folder));
        if let Some(file) = dir.and_then(|dir| file_in(&dir, &name).ok())
            && can_settle(reader, &file)?
        {
            files.push((file, at));
        }
    }
    Ok(files)
}

/// A closed task has no keys, so its files wait until it is reopened or restored.
fn can_settle(reader: &Reader, file: &File) -> Result<bool> {
    let settled = file.settled();
    let task = settled.task().map(|id| reader.task(id)).transpose()?.flatten();
    let takes_keys = task.map_or(!matches!(settled, File::Task(..)), |task| task.is_outstanding());
    Ok(settled != *file && takes_keys)
}

/// Does nothing for a file that cannot settle, or is gone.
pub fn settle(tx: &mut Tx, file: &File) -> Result<()> {
    let (File::Scratch(dir, name), Some(address)) = (file, file.settled().address()) else { return Ok(()) };
    let Some((bytes, _)) = tx.scratch(&dir.to_string(), name)? else { return Ok(()) };
    if !can_settle(tx, file)? {
        return Ok(());
    }
    tx.delete_scratch(&dir.to_string(), name)?;
    match tx.value(&address)? {
        None if address.scope == Scope::Memory => memory::save(tx, name, &bytes, Mode::Replace),
        None => context::add_unchecked(tx, &address, &bytes, Mode::Replace),
        Some(there) if there == bytes => Ok(()),
        Some(_) => {
            let error = Kind::Exists
                .because("another save of this name came first", "save it again if you prefer it");
            let problem =
                Problem::new(Outcome::Abandoned, address.to_string(), address.task(), &error, tx.now);
            tx.record_problem(&problem.keeping(bytes))
        }
    }
}
