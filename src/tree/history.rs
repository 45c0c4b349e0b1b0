//! Earlier versions of every stored file: `.history/tasks/42/progress/SEQ`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Dir, EntryKind, File, Node, TaskDir, file_in};
use crate::model::error::optional;
use crate::model::history::change::{Address, Edit, SEQ_LIMIT, Scope, Seq};
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::problem::Problem;
use crate::model::task::id::TaskRef;
use crate::model::task::name::{self, TaskEntry};
use crate::model::task::record::{NOTES, TaskFile, TaskRecord, UID};
use crate::model::time::Time;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::task;
use crate::store::{Reader, Stage};

/// A file's state after one commit.
#[derive(Debug)]
pub struct Version {
    pub seq: Seq,
    pub at: Time,
    pub what: &'static str,
    /// `None` where the file was deleted, or this version's bytes were erased.
    pub size: Option<usize>,
}

/// The addresses of the stored values that a file is generated from.
pub fn addresses_of(reader: &Reader, file: &File) -> Result<Vec<Address>> {
    let File::Task(dir, TaskEntry::File(task_file)) = file else {
        return Ok(file.address().into_iter().collect());
    };
    let scope = Scope::Task(dir.id);
    Ok(reader
        .logged_names(scope, "")?
        .into_iter()
        .filter(|name| task_file.depends_on(name))
        .map(|name| scope.address(name))
        .collect())
}

/// The versions of a file that is one stored value, oldest first.
fn value_versions(reader: &Reader, address: &Address) -> Result<Vec<Version>> {
    let history = reader.history(address)?;
    let mut edits = Vec::from_iter(history.edits.iter().zip(&history.sizes));
    edits.sort_by_key(|(logged, _)| logged.seq);
    // The size is unknown from an erased change until the next save.
    let (mut versions, mut total) = (Vec::new(), Some(0));
    for (index, (LoggedEdit { seq, at, edit, .. }, size)) in edits.iter().enumerate() {
        let what;
        (what, total) = match edit {
            Edit::Set(_) => ("saved", Some(**size)),
            Edit::Append(_) => ("appended", total.map(|total| total + **size)),
            Edit::Delete => ("deleted", Some(0)),
            Edit::Erased => ("erased", None),
        };
        // A key that was saved as its task closed is deleted by the same commit.
        if edits.get(index + 1).is_none_or(|(next, _)| next.seq != *seq || next.edit == Edit::Delete) {
            versions.push(Version {
                seq: *seq,
                at: *at,
                what,
                size: total.filter(|_| edit.bytes().is_some()),
            });
        }
    }
    Ok(versions)
}

/// Visits each version of one of a task's own files, oldest first, with its content.
fn each_task_file_version(
    reader: &Reader,
    id: TaskId,
    task_file: TaskFile,
    addresses: &[Address],
    mut visit: impl FnMut(Version, Option<&[u8]>),
) -> Result<()> {
    let mut commits: BTreeMap<(Seq, Time), Vec<_>> = BTreeMap::new();
    let uid = Scope::Task(id).address(UID);
    for address in addresses.iter().chain([&uid]) {
        let edits = reader.logged_edits(address)?;
        for logged in &edits {
            // A save that lost a merge is shown as it was made.
            let value = logged
                .edit
                .bytes()
                .map(<[u8]>::to_vec)
                .or_else(|| replay::value_before(address, &edits, logged.seq + 1));
            commits.entry((logged.seq, logged.at)).or_default().push((&address.name, value));
        }
    }
    let (mut record, mut last) = (TaskRecord::empty(id), None);
    for ((seq, at), changes) in commits {
        for (name, value) in changes {
            record.set(name, value.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
        }
        let content = record.file(task_file).filter(|_| record.exists());
        if content != last {
            let what = if content.is_some() { "saved" } else { "deleted" };
            visit(
                Version { seq, at, what, size: content.as_ref().map(String::len) },
                content.as_deref().map(str::as_bytes),
            );
            last = content;
        }
    }
    Ok(())
}

pub fn versions(reader: &Reader, file: &File) -> Result<Vec<Version>> {
    let File::Task(dir, TaskEntry::File(task_file)) = file else {
        return file.address().map_or(Ok(Vec::new()), |address| value_versions(reader, &address));
    };
    let mut all = Vec::new();
    each_task_file_version(reader, dir.id, *task_file, &addresses_of(reader, file)?, |version, _| {
        all.push(version)
    })?;
    Ok(all)
}

/// The content of each version of one of a task's own files, oldest first.
pub(super) fn contents(reader: &Reader, id: TaskId, task_file: TaskFile) -> Result<Vec<Vec<u8>>> {
    let addresses = addresses_of(reader, &File::Task(TaskDir::live(id), TaskEntry::File(task_file)))?;
    let mut all = Vec::new();
    each_task_file_version(reader, id, task_file, &addresses, |_, content| {
        all.extend(content.map(Vec::from))
    })?;
    Ok(all)
}

/// The sizes and times of the versions of the file that was asked about last. Each takes the whole history to work out,
/// and `ls -l` asks for them all.
#[derive(Default)]
pub struct VersionSizes {
    folder: String,
    head: Seq,
    by_name: HashMap<String, (u64, Time)>,
}

impl VersionSizes {
    /// `None` for anything but a version's number, and for a version that is quick to read.
    pub fn find(&mut self, reader: &Reader, path: &str) -> Result<Option<(u64, Time)>> {
        let ((folder, name), head) = (path.rsplit_once('/').unwrap_or_default(), reader.head()?);
        if (self.folder.as_str(), self.head) != (folder, head) {
            let seq = name.parse::<Seq>().ok().filter(|seq| (1..SEQ_LIMIT).contains(seq));
            let Some((file, seq)) = file_at(reader, folder)?.zip(seq) else { return Ok(None) };
            if let Some(address) = file.address()
                && !matches!(reader.edit_in(seq, &address)?, Some(Edit::Append(_)))
            {
                return Ok(None);
            }
            let sized =
                |version: Version| Some((version.seq.to_string(), (version.size? as u64, version.at)));
            *self = Self {
                folder: folder.to_owned(),
                head,
                by_name: versions(reader, &file)?.into_iter().filter_map(sized).collect(),
            };
        }
        Ok(self.by_name.get(name).copied())
    }
}

/// The refused and abandoned drafts of a file.
pub fn drafts(reader: &Reader, file: &File) -> Result<Vec<Problem>> {
    let path = file.to_string();
    Ok(reader.drafts_under(&path)?.into_iter().filter(|problem| problem.path == path).collect())
}

/// The file whose history a path such as `tasks/42/progress` asks for. Its task may be archived.
pub fn file_at(reader: &Reader, path: &str) -> Result<Option<File>> {
    let (dir, name) = match path.split('/').collect::<Vec<_>>()[..] {
        ["context", key] => (Dir::Context, key),
        ["memory", file] => (Dir::Memory, file),
        ["tasks" | "archive", task, name] => match task_id(reader, task)? {
            Some(id) => (Dir::Task(TaskDir::live(id)), name),
            None => return Ok(None),
        },
        _ => return Ok(None),
    };
    Ok(file_in(&dir, name).ok().map(|file| file.settled()).filter(File::is_writable))
}

pub fn task_id(reader: &Reader, entry: &str) -> Result<Option<TaskId>> {
    match TaskRef::parse(entry) {
        Ok(TaskRef::Number(id)) => Ok(reader.is_taken(id)?.then_some(id)),
        Ok(alias) => Ok(optional(task::find(reader, &alias))?.map(|task| task.id)),
        Err(_) => Ok(None),
    }
}

/// Like [`file_at`], for a path that a user gave.
pub fn locate(reader: &Reader, path: &str) -> Result<File> {
    let names = super::names::names_in_path(path);
    file_at(reader, &names.strip_prefix(&[".history"]).unwrap_or(&names).join("/"))?.ok_or_else(|| {
        Kind::NotFound.because(
            format!("{} is not a stored file", text::quote(path)),
            "name one such as tasks/42/progress or context/KEY",
        )
    })
}

/// The names in `tasks/N`, `context` or `memory` that have a history or a kept draft.
fn names_in(reader: &Reader, path: &str, task: Option<TaskId>) -> Result<BTreeSet<String>> {
    let folder = task.map_or_else(|| format!("{path}/"), |id| format!("tasks/{id}/"));
    let drafts = reader
        .drafts_under(&folder)?
        .into_iter()
        .filter_map(|problem| Some(problem.path.strip_prefix(&folder)?.to_owned()));
    let mut names: BTreeSet<String> = drafts.collect();
    let Some(id) = task else {
        names.extend(reader.logged_names(if path == "memory" { Scope::Memory } else { Scope::Context }, "")?);
        return Ok(names);
    };
    for task_file in TaskFile::all() {
        if !versions(reader, &File::Task(TaskDir::live(id), TaskEntry::File(task_file)))?.is_empty() {
            names.insert(task_file.name().to_owned());
        }
    }
    names.extend(reader.logged_names(Scope::Task(id), NOTES)?);
    let keys = reader.logged_names(Scope::Context, &name::key_prefix(id))?;
    let keys = keys.iter().filter_map(|key| name::split_key(key)).map(|(_, key)| key);
    names.extend(keys.filter(|key| name::shows_in_task(key)).map(str::to_owned));
    Ok(names)
}

pub(super) fn list(reader: &Reader, path: &str) -> Result<Vec<(String, EntryKind)>> {
    if let Some(file) = file_at(reader, path)? {
        let saved = versions(reader, &file)?.into_iter().filter(|version| version.size.is_some());
        let names = saved
            .map(|version| version.seq.to_string())
            .chain(drafts(reader, &file)?.iter().map(Problem::draft_name).collect::<Vec<_>>());
        return Ok(names.map(|name| (name, EntryKind::File)).collect());
    }
    let names: Vec<String> = match path.split_once('/') {
        None if path.is_empty() => ["tasks", "context", "memory"].map(str::to_owned).into(),
        None if path == "tasks" => reader.ids(&Stage::ALL)?.iter().map(TaskId::to_string).collect(),
        None => names_in(reader, path, None)?.into_iter().collect(),
        Some((_, task)) => match task_id(reader, task)? {
            Some(id) => names_in(reader, path, Some(id))?.into_iter().collect(),
            None => Vec::new(),
        },
    };
    Ok(names.into_iter().map(|name| (name, EntryKind::Dir)).collect())
}

pub(super) fn child(reader: &Reader, path: &str, name: &str) -> Result<Option<Node>> {
    let inner = if path.is_empty() { name.to_owned() } else { format!("{path}/{name}") };
    let is_dir = match (path, file_at(reader, &inner)?) {
        ("", _) => matches!(name, "tasks" | "context" | "memory"),
        ("tasks", _) => {
            return Ok(task_id(reader, name)?.map(|id| Node::Dir(Dir::History(format!("tasks/{id}")))));
        }
        (_, Some(file)) => {
            let is_logged = match file.address() {
                Some(address) => reader.is_logged(&address)?,
                None => !versions(reader, &file)?.is_empty(),
            };
            is_logged || !drafts(reader, &file)?.is_empty()
        }
        (_, None) => return Ok(file_at(reader, path)?.map(|_| Node::File(File::Version(inner)))),
    };
    Ok(is_dir.then_some(Node::Dir(Dir::History(inner))))
}

pub(super) fn read(reader: &Reader, path: &str) -> Result<Option<(Vec<u8>, Time)>> {
    let (folder, name) = path.rsplit_once('/').unwrap_or_default();
    let Some(file) = file_at(reader, folder)? else { return Ok(None) };
    let Ok(seq) = name.parse::<Seq>() else {
        let Some(problem) = drafts(reader, &file)?.into_iter().find(|problem| problem.draft_name() == name)
        else {
            return Ok(None);
        };
        return Ok(reader.draft(problem.id)?.map(|bytes| (bytes, problem.at)));
    };
    let seq = if seq < SEQ_LIMIT { seq } else { seq_of_version(reader, &file, seq)?.unwrap_or_default() };
    let Some(commit) = reader.commit(seq)? else { return Ok(None) };
    let mut found = None;
    if let File::Task(dir, TaskEntry::File(task_file)) = &file {
        each_task_file_version(
            reader,
            dir.id,
            *task_file,
            &addresses_of(reader, &file)?,
            |version, content| {
                found = found.take().or_else(|| Some(content.filter(|_| version.seq == seq)?.to_vec()));
            },
        )?;
    } else if let Some(address) = file.address() {
        found = reader.content_at(&address, seq)?;
    }
    Ok(found.map(|bytes| (bytes, commit.at)))
}

/// A conflict names a version by a number that is the same on every machine.
fn seq_of_version(reader: &Reader, file: &File, number: i64) -> Result<Option<Seq>> {
    for address in addresses_of(reader, file)? {
        if let Some(logged) =
            reader.logged_edits(&address)?.iter().find(|logged| logged.id.version_number() == number)
        {
            return Ok(Some(logged.seq));
        }
    }
    Ok(None)
}
