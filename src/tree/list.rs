//! Listing a directory.

use strum::IntoEnumIterator;

use super::names::link_name;
use super::node::FIXED_DIRS;
use super::{Dir, EntryKind, TaskDir, history, read, snapshots};
use crate::model::Result;
use crate::model::graph::TaskSet;
use crate::model::graph::standing::DisplayStatus;
use crate::model::history::change::Scope;
use crate::model::task::name;
use crate::model::task::record::{NOTES, TaskFile};
use crate::ops::task;
use crate::store::{Reader, Stage};
use crate::view::View;

/// Nothing that walks the tree should go in.
const UNLISTED: [&str; 2] = [name::HISTORY, name::SNAPSHOTS];

pub fn list(reader: &Reader, dir: &Dir) -> Result<Vec<(String, EntryKind)>> {
    fn all<T: ToString>(kind: EntryKind, names: impl IntoIterator<Item = T>) -> Vec<(String, EntryKind)> {
        names.into_iter().map(|name| (name.to_string(), kind)).collect()
    }
    let with_scratch = |names: Vec<String>| {
        let mut scratch = reader.scratch_names(&dir.to_string())?;
        scratch.retain(|name| !names.contains(name));
        Ok(all(EntryKind::File, [names, scratch].concat()))
    };
    match dir {
        Dir::Root => {
            // npm heeds only an ignore file that is listed.
            let files = View::iter().map(View::name).chain(["next", name::NPM_IGNORE]);
            let folders =
                FIXED_DIRS.map(|(name, _)| name).into_iter().filter(|name| !UNLISTED.contains(name));
            Ok([with_scratch(files.map(str::to_owned).collect())?, all(EntryKind::Dir, folders)].concat())
        }
        Dir::Tasks => Ok(all(EntryKind::Dir, reader.ids(&[Stage::Outstanding, Stage::Closed])?)),
        Dir::Archive => Ok(all(EntryKind::Dir, reader.ids(&[Stage::Archived])?)),
        Dir::Context => with_scratch(reader.names(Scope::Context, "")?),
        Dir::Memory => with_scratch(reader.names(Scope::Memory, "")?),
        Dir::Task(task) => with_scratch(task_files(reader, task)?),
        Dir::Board => Ok(all(EntryKind::Dir, DisplayStatus::iter().map(DisplayStatus::name))),
        Dir::Column(display_status) => Ok(all(EntryKind::Link, column(reader, *display_status)?)),
        Dir::History(path) => history::list(reader, path),
        Dir::Snapshots(path) => snapshots::list(reader, path),
    }
}

fn task_files(reader: &Reader, dir: &TaskDir) -> Result<Vec<String>> {
    read::check_there(reader, dir)?;
    let record = reader.record(dir.id)?;
    let mut names: Vec<String> = TaskFile::all()
        .filter(|task_file| record.has(*task_file))
        .map(|task_file| task_file.name().to_owned())
        .collect();
    names.extend(reader.stat(&task::notes(dir.id))?.map(|_| NOTES.to_owned()));
    names.push("summary".to_owned());
    let keys = reader.keys_of(dir.id)?;
    let keys = keys.iter().filter_map(|key| name::split_key(key)).map(|(_, key)| key);
    names.extend(keys.filter(|key| name::shows_in_task(key)).map(str::to_owned));
    Ok(names)
}

fn column(reader: &Reader, display_status: DisplayStatus) -> Result<Vec<String>> {
    let is_closed = matches!(display_status, DisplayStatus::Done | DisplayStatus::Cancelled);
    let candidates =
        TaskSet::new(reader.tasks(&[if is_closed { Stage::Closed } else { Stage::Outstanding }])?);
    let tasks = candidates.tasks().iter().zip(candidates.display_statuses(reader.now)?);
    Ok(tasks.filter(|(_, status)| *status == display_status).map(|(task, _)| link_name(task)).collect())
}
