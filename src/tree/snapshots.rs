//! `.snapshots/N/`: the files of snapshot N that differed from its commit. A name that is not UTF-8 is shown with
//! U+FFFD in it.

use std::collections::BTreeMap;

use super::names::names_in_path;
use super::{Dir, EntryKind, File, Node};
use crate::local::snapshots::Snapshots;
use crate::model::Result;
use crate::model::error::optional;
use crate::model::task::name::SNAPSHOTS;
use crate::model::time::Time;
use crate::model::work::{HashedFile, Snapshot, SnapshotId};
use crate::store::Reader;

/// One snapshot, and a path in it.
struct PlaceInSnapshot<'p> {
    snapshots: Snapshots,
    snapshot: Snapshot,
    inside: &'p str,
}

impl<'p> PlaceInSnapshot<'p> {
    fn find(reader: &Reader, path: &'p str) -> Result<Option<Self>> {
        let (number, inside) = path.split_once('/').unwrap_or((path, ""));
        let Some(id) = number.parse().ok().filter(|id: &SnapshotId| id.to_string() == number) else {
            return Ok(None);
        };
        let snapshots = reader.snapshots()?;
        Ok(optional(snapshots.find(id))?.map(|snapshot| Self { snapshots, snapshot, inside }))
    }

    fn all_files(&self) -> Result<Vec<(String, HashedFile)>> {
        let files = self.snapshots.state_of(&self.snapshot)?.files.into_iter();
        Ok(files.filter_map(|(path, version)| Some((path.to_string(), version.file?))).collect())
    }

    fn file(&self) -> Result<Option<HashedFile>> {
        if !self.inside.contains(char::REPLACEMENT_CHARACTER) {
            return self.snapshots.file_in(&self.snapshot, &self.inside.into());
        }
        Ok(self.all_files()?.into_iter().find(|(path, _)| path == self.inside).map(|(_, file)| file))
    }

    fn entries(&self) -> Result<BTreeMap<String, EntryKind>> {
        let prefix = if self.inside.is_empty() { String::new() } else { format!("{}/", self.inside) };
        let mut entries = BTreeMap::new();
        for (path, file) in self.all_files()? {
            let Some(rest) = path.strip_prefix(&prefix) else { continue };
            let (name, kind) = match rest.split_once('/') {
                Some((folder, _)) => (folder, EntryKind::Dir),
                None if file.mode.is_link() => (rest, EntryKind::Link),
                None => (rest, EntryKind::File),
            };
            entries.insert(name.to_owned(), kind);
        }
        Ok(entries)
    }
}

pub(super) fn child(reader: &Reader, dir: &str, name: &str) -> Result<Option<Node>> {
    let path = if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") };
    let Some(place) = PlaceInSnapshot::find(reader, &path)? else { return Ok(None) };
    Ok(match place.file()? {
        Some(file) if file.mode.is_link() => place.snapshots.content(&file.hash)?.map(Node::KeptLink),
        Some(file) => Some(Node::File(File::Kept { is_executable: file.mode.is_executable(), path })),
        None if dir.is_empty() || !place.entries()?.is_empty() => Some(Node::Dir(Dir::Snapshots(path))),
        None => None,
    })
}

pub(super) fn list(reader: &Reader, dir: &str) -> Result<Vec<(String, EntryKind)>> {
    if dir.is_empty() {
        let all = reader.snapshots()?.list(None, usize::MAX)?.into_iter().rev();
        return Ok(all.map(|snapshot| (snapshot.id.to_string(), EntryKind::Dir)).collect());
    }
    match PlaceInSnapshot::find(reader, dir)? {
        Some(place) => Ok(place.entries()?.into_iter().collect()),
        None => Ok(Vec::new()),
    }
}

pub(super) fn read(reader: &Reader, path: &str) -> Result<Option<Vec<u8>>> {
    let Some(place) = PlaceInSnapshot::find(reader, path)? else { return Ok(None) };
    place.file()?.map_or(Ok(None), |file| place.snapshots.content(&file.hash))
}

/// With the time of its snapshot.
pub(super) fn find(reader: &Reader, path: &str) -> Result<Option<(HashedFile, Time)>> {
    let Some(place) = PlaceInSnapshot::find(reader, path)? else { return Ok(None) };
    Ok(place.file()?.map(|file| (file, place.snapshot.at)))
}

/// For a path below `.snapshots`, what follows the snapshot's number.
pub fn path_in_any(path: &str) -> Option<String> {
    let names = names_in_path(path);
    let inside = names.strip_prefix(&[SNAPSHOTS])?;
    Some(inside.get(1..).unwrap_or_default().join("/"))
}
