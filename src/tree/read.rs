//! Reading a file, and its size and time.

use super::ambiguous::stored_as;
use super::names::missing;
use super::{Dir, File, TaskDir, history, snapshots};
use crate::model::Result;
use crate::model::history::change::Seq;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name::{IGNORE_ALL, TaskEntry};
use crate::model::task::record::UID;
use crate::model::time::Time;
use crate::store::{FORMAT, Reader};
use crate::view::task::summary::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stat {
    pub size: u64,
    /// When it last changed, as near as the store knows.
    pub at: Time,
    /// Differs whenever the content does.
    pub version: u64,
}

impl Stat {
    pub fn of(content: &[u8], at: Time) -> Self {
        use std::hash::{DefaultHasher, Hasher};
        let mut hasher = DefaultHasher::new();
        hasher.write(content);
        Self { size: content.len() as u64, at, version: hasher.finish() }
    }
}

/// The task, if it is where this directory says.
pub(super) fn check_there(reader: &Reader, dir: &TaskDir) -> Result<TaskIndexRow> {
    reader
        .task(dir.id)?
        .filter(|task| task.state.archived == dir.archived)
        .ok_or_else(|| missing(Dir::Task(dir.clone())))
}

pub fn read(reader: &Reader, file: &File) -> Result<Vec<u8>> {
    let file = &stored_as(reader, file)?;
    let stored = || file.address().map_or(Ok(None), |address| reader.value(&address));
    let content = match file {
        File::View(view) => Some(view.generate(reader)?.into_bytes()),
        File::Format => Some(format_file()),
        File::Ignore(_) => Some(IGNORE_ALL.into()),
        File::Next | File::Command => Some(Vec::new()),
        File::Task(dir, part) => {
            let task = check_there(reader, dir)?;
            match part {
                TaskEntry::File(task_file) => reader.record(dir.id)?.file(*task_file).map(String::into_bytes),
                TaskEntry::Summary => Some(Summary::load(reader, &task)?.to_string().into_bytes()),
                TaskEntry::Number => Some(format!("{}\n", dir.id).into_bytes()),
                TaskEntry::Notes | TaskEntry::Key(_) => stored()?,
            }
        }
        File::Key(_) | File::Memory(_) => stored()?,
        File::Scratch(dir, name) => reader.scratch(&dir.to_string(), name)?.map(|(bytes, _)| bytes),
        File::Version(path) => history::read(reader, path)?.map(|(bytes, _)| bytes),
        File::Kept { path, .. } => snapshots::read(reader, path)?,
    };
    content.ok_or_else(|| missing(file))
}

/// A task's `summary`, for a caller that adds git's part.
pub fn summary(reader: &Reader, dir: &TaskDir) -> Result<Summary> {
    Summary::load(reader, &check_there(reader, dir)?)
}

/// Needs no store, so that a mount can answer when its store has become too new for it.
pub fn format_file() -> Vec<u8> {
    format!("{FORMAT}\n").into_bytes()
}

pub fn stat(reader: &Reader, file: &File) -> Result<Stat> {
    let file = &stored_as(reader, file)?;
    if let Some(address) = file.address() {
        if let File::Task(dir, _) = file {
            check_there(reader, dir)?;
        }
        let stat = reader.stat(&address)?.ok_or_else(|| missing(file))?;
        return Ok(Stat { size: stat.size, at: stat.at, version: stat.seq.unsigned_abs() ^ stat.size << 40 });
    }
    let (content, at) = match file {
        File::Scratch(dir, name) => reader.scratch(&dir.to_string(), name)?.ok_or_else(|| missing(file))?,
        File::Version(path) => history::read(reader, path)?.ok_or_else(|| missing(file))?,
        File::Kept { path, .. } => {
            let (kept, at) = snapshots::find(reader, path)?.ok_or_else(|| missing(file))?;
            return Ok(Stat { size: kept.size, ..Stat::of(&kept.hash, at) });
        }
        File::Task(dir, TaskEntry::File(task_file)) => (
            read(reader, file)?,
            reader.changed_at(dir.id, |name| name == UID || task_file.depends_on(name))?,
        ),
        File::Task(dir, _) => (read(reader, file)?, reader.changed_at(dir.id, |_| true)?),
        _ => (read(reader, file)?, time_of(reader, reader.head()?)?),
    };
    Ok(Stat::of(&content, at))
}

/// When a directory last changed.
pub fn stat_dir(reader: &Reader, dir: &Dir) -> Result<Time> {
    let Dir::Task(task) = dir else { return time_of(reader, reader.head()?) };
    check_there(reader, task)?;
    let breadcrumb = reader.stat(&crate::ops::task::context::breadcrumb(task.id))?;
    Ok(reader.changed_at(task.id, |_| true)?.max(breadcrumb.map(|stat| stat.at).unwrap_or_default()))
}

fn time_of(reader: &Reader, seq: Seq) -> Result<Time> {
    Ok(reader.commit(seq)?.map_or(reader.now, |commit| commit.at))
}
