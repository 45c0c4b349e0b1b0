//! Looking a name or a path up in the store.

use super::names::{file_in, link_name, missing, names_in_path};
use super::{Dir, Node, TaskDir, history, snapshots};
use crate::model::claim::holder;
use crate::model::graph::Graph;
use crate::model::task::id::TaskRef;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Kind, Result, TaskId, limits, text};
use crate::ops::task;
use crate::store::Reader;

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
                .filter(|task| !task.state.archived && link_name(task) == name)
                .ok_or_else(absent)?;
            (Graph::new(reader).status(&task, reader.now)? == *display_status)
                .then_some(Node::Link(id))
                .ok_or_else(absent)
        }
        Dir::History(path) => history::child(reader, path, name)?.ok_or_else(absent),
        Dir::Snapshots(path) => snapshots::child(reader, path, name)?.ok_or_else(absent),
        _ => file_in(dir, name).map(Node::File).map_err(|_| absent()),
    }
}

/// `42`, `#42`, `signing`, any of those with `@alice`, or `@alice` alone.
pub(super) fn task_dir(reader: &Reader, entry: &str, archived: bool) -> Result<Option<TaskDir>> {
    let (task, name) = match entry.split_once('@') {
        Some((task, name)) if holder::agent_name(name).is_ok() => (task, Some(name.to_owned())),
        Some(_) => return Ok(None),
        None => (entry, None),
    };
    let found: Result<TaskIndexRow> = match (TaskRef::parse(task), &name) {
        // A path also names its writer, so it never leads to the claim of a namesake in another work tree.
        (_, Some(name)) if task.is_empty() => reader
            .last_claim(name)?
            .ok_or_else(|| missing(entry))
            .and_then(|id| task::find(reader, &TaskRef::Number(id))),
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

/// A path's directory and last name; `None` for the root.
pub fn resolve<'p>(reader: &Reader, path: &'p str) -> Result<Option<(Dir, &'p str)>> {
    let mut names = names_in_path(path);
    let Some(last) = names.pop() else { return Ok(None) };
    let mut dir = Dir::Root;
    for name in names {
        dir = match child(reader, &dir, name)? {
            Node::Dir(inner) => inner,
            Node::Link(id) => Dir::Task(TaskDir::live(id)),
            Node::KeptLink(_) => {
                let cause = format!("{} is a link", text::quote(name));
                return Err(Kind::NotDirectory.because(cause, "check the path"));
            }
            Node::File(file) => {
                return Err(Kind::NotDirectory.because(format!("{file} is a file"), "check the path"));
            }
        };
    }
    Ok(Some((dir, last)))
}

/// The node at a path. A file that is found may have no value.
pub fn node_at(reader: &Reader, path: &str) -> Result<Node> {
    resolve(reader, path)?.map_or(Ok(Node::Dir(Dir::Root)), |(dir, name)| child(reader, &dir, name))
}
