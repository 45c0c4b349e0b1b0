//! Finding out what a work tree holds now. It reads only the files whose `stat` has changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::Metadata;
use std::io::ErrorKind;

use super::WorkSite;
use super::disk::{Disk, OnDisk};
use crate::git::{StatusEntry, Uncommitted, Untracked};
use crate::model::Result;
use crate::model::time::Span;
use crate::model::work::limits::{self, LeftOut, Omission};
use crate::model::work::{ContentHash, FileVersion, HashedFile, Stamp, TreeState, WorkPath, hash_of};
use crate::platform::{self, files};

/// How long a file must have been left alone for its `stat` to be trusted. Some filesystems count whole seconds.
const UNSETTLED: Span = Span(2);

#[derive(Default)]
pub struct Scan {
    pub state: TreeState,
    /// The bytes of each file that was read.
    pub contents: HashMap<ContentHash, Vec<u8>>,
}

impl Scan {
    /// Against the work tree's last snapshot.
    pub fn of(site: &WorkSite) -> Result<Self> {
        let before = match site.snapshots.last_of(&site.tree())? {
            Some(last) => site.snapshots.state_of(&last)?,
            None => TreeState::default(),
        };
        Self::since(site, &before, None)
    }

    /// Whatever differs from `before` is the work of `author`.
    pub fn since(site: &WorkSite, before: &TreeState, author: Option<&str>) -> Result<Self> {
        let top = &site.repository.top;
        let settled = platform::now().minus(UNSETTLED);
        let untracked = if site.folder.keeps_new_files_of(top) { Untracked::Each } else { Untracked::None };
        let Uncommitted { checkout, files: mut listed, submodules } =
            Uncommitted::of(top, site.git, untracked)?;
        let mut scan =
            Self { state: TreeState { checkout, submodules, ..TreeState::default() }, ..Self::default() };
        scan.leave_out_folders(site, &mut listed);
        scan.state
            .staged
            .extend(listed.iter().filter(|(_, entry)| entry.is_staged).map(|(path, _)| path.clone()));
        let found = scan.look_at(Disk(top), &listed);
        for (path, metadata) in found {
            site.git.check_time()?;
            let base = listed.get(path).and_then(|entry| entry.base.clone());
            let mut version =
                FileVersion { file: None, base, stamp: None, author: author.map(str::to_owned) };
            let known = before.files.get(path);
            if let Some(metadata) = metadata {
                let is_settled = files::changed_by(&metadata) < settled;
                version.stamp = Some(Stamp { stat: files::stamp_of(&metadata), is_settled });
                match known.filter(|known| is_settled && known.stamp == version.stamp) {
                    Some(known) => version.file = known.file,
                    None => match scan.read(Disk(top), path, &metadata) {
                        Ok(file) => version.file = file,
                        Err(why) => {
                            scan.leave_out(path, why);
                            continue;
                        }
                    },
                }
            }
            if let Some(known) = known.filter(|known| known.file == version.file) {
                version.author.clone_from(&known.author);
            }
            if version.file.is_some() || version.base.is_some() {
                scan.state.files.insert(path.clone(), version);
            }
        }
        Ok(scan)
    }

    fn leave_out(&mut self, path: &WorkPath, why: Omission) {
        self.state.left_out.push(LeftOut::new(path, why));
    }

    /// Other repositories, and the folders that have too many new files.
    fn leave_out_folders(&mut self, site: &WorkSite, listed: &mut BTreeMap<WorkPath, StatusEntry>) {
        for folder in listed.keys().filter_map(|path| path.0.strip_suffix(b"/")) {
            let folder = WorkPath(folder.to_vec());
            // A work tree of this repository has snapshots of its own.
            if site.at(&Disk(&site.repository.top).path(&folder).to_string_lossy()).is_none() {
                self.leave_out(&folder, Omission::Repository);
            }
        }
        listed.retain(|path, _| !path.0.ends_with(b"/"));
        let new_files = listed.iter().filter(|(_, entry)| entry.is_untracked).map(|(path, _)| path);
        let crowded = BTreeSet::from_iter(limits::crowded_folders(new_files.collect()));
        if crowded.is_empty() {
            return;
        }
        let is_crowded = |path: &WorkPath| {
            crowded.contains(path) || path.folders().iter().any(|folder| crowded.contains(folder))
        };
        listed.retain(|path, entry| !entry.is_untracked || !is_crowded(path));
        for folder in &crowded {
            self.leave_out(folder, Omission::TooManyFiles);
        }
    }

    /// The `stat` of each file that is to be kept, or `None` if it has been deleted.
    fn look_at<'l>(
        &mut self,
        disk: Disk,
        listed: &'l BTreeMap<WorkPath, StatusEntry>,
    ) -> BTreeMap<&'l WorkPath, Option<Metadata>> {
        let mut found = BTreeMap::new();
        for (path, entry) in listed {
            match disk.look(path) {
                Ok(OnDisk::File(_)) if !entry.is_known_to_git => self.leave_out(path, Omission::Ignored),
                Ok(OnDisk::File(metadata)) => drop(found.insert(path, Some(metadata))),
                Ok(_) => drop(found.insert(path, None)),
                Err(_) => self.leave_out(path, Omission::Unreadable),
            }
        }
        let sizes = found.iter().filter_map(|(path, metadata)| Some((*path, metadata.as_ref()?.len())));
        for (path, why) in limits::oversized(sizes.collect()) {
            found.remove(&path);
            self.leave_out(&path, why);
        }
        found
    }

    /// `None` if it has just been deleted.
    fn read(
        &mut self,
        disk: Disk,
        path: &WorkPath,
        found: &Metadata,
    ) -> std::result::Result<Option<HashedFile>, Omission> {
        match disk.read_found(path, found) {
            Ok(file) => {
                let hashed =
                    HashedFile { mode: file.mode, hash: hash_of(&file.bytes), size: file.bytes.len() as u64 };
                self.contents.insert(hashed.hash, file.bytes);
                Ok(Some(hashed))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(Omission::TooLarge),
            Err(_) => Err(Omission::Unreadable),
        }
    }
}
