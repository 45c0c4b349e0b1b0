//! Reading and writing a work tree's files. No link is ever followed, so no path leads out of the work tree.

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::model::text;
use crate::model::time::Time;
use crate::model::work::limits::FILE_BYTES;
use crate::model::work::{FileVersion, WholeFile, WorkPath};
use crate::platform::files;

#[derive(Clone, Copy)]
pub struct Disk<'d>(pub &'d Path);

/// What is at a path.
pub enum OnDisk {
    Nothing,
    /// A plain file or a link.
    File(Metadata),
    Folder,
    /// A pipe, a socket or a device.
    Special,
    /// This folder of the path is a file or a link.
    Behind(WorkPath),
}

impl Disk<'_> {
    pub fn path(self, path: &WorkPath) -> PathBuf {
        self.0.join(files::path_from_bytes(&path.0))
    }

    pub fn look(self, path: &WorkPath) -> io::Result<OnDisk> {
        for folder in path.folders() {
            match self.metadata(&folder)? {
                None => return Ok(OnDisk::Nothing),
                Some(found) if found.is_dir() => {}
                Some(_) => return Ok(OnDisk::Behind(folder)),
            }
        }
        Ok(match self.metadata(path)? {
            None => OnDisk::Nothing,
            Some(found) if found.is_dir() => OnDisk::Folder,
            Some(found) if found.is_file() || found.is_symlink() => OnDisk::File(found),
            Some(_) => OnDisk::Special,
        })
    }

    fn metadata(self, path: &WorkPath) -> io::Result<Option<Metadata>> {
        match self.path(path).symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// `None` if there is no file. It fails for a file that is too large for a snapshot.
    pub fn read(self, path: &WorkPath) -> io::Result<Option<WholeFile>> {
        match self.look(path)? {
            OnDisk::File(found) => self.read_found(path, &found).map(Some),
            _ => Ok(None),
        }
    }

    pub fn read_found(self, path: &WorkPath, found: &Metadata) -> io::Result<WholeFile> {
        let mut bytes = Vec::new();
        if found.is_symlink() {
            bytes = files::link_bytes(&self.path(path))?;
        } else if found.len() <= FILE_BYTES {
            files::open_plain(&self.path(path))?.take(FILE_BYTES + 1).read_to_end(&mut bytes)?;
        }
        if found.len().max(bytes.len() as u64) > FILE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(WholeFile { mode: files::mode_of(found), bytes })
    }

    /// Whether `stat` shows the file as it was.
    pub fn looks_like(self, path: &WorkPath, version: &FileVersion) -> bool {
        match (self.look(path), &version.stamp) {
            (Ok(OnDisk::File(found)), Some(stamp)) => files::stamp_of(&found) == stamp.stat,
            (found, _) => matches!(found, Ok(OnDisk::Nothing)) && version.file.is_none(),
        }
    }

    /// The latest time at which a file may have changed or gone.
    pub fn changed_by(self, path: &WorkPath) -> Option<Time> {
        let nearest = self.path(path).ancestors().find_map(|above| above.symlink_metadata().ok())?;
        Some(files::changed_by(&nearest))
    }

    /// The file appears whole or not at all.
    pub fn write(self, path: &WorkPath, file: &WholeFile) -> io::Result<()> {
        let target = self.path(path);
        match self.look(path)? {
            OnDisk::Behind(_) => return Err(io::ErrorKind::NotADirectory.into()),
            OnDisk::Folder => remove_empty_folders(&target)?,
            OnDisk::Nothing | OnDisk::File(_) | OnDisk::Special => {}
        }
        let folder = target.parent().unwrap_or(self.0);
        fs::create_dir_all(folder)?;
        // Its name follows from the file's, so one that a kill leaves is replaced the next time.
        let draft = folder.join(format!(".recovering-{:016x}", text::fingerprint(path.0.iter().copied())));
        let _ = fs::remove_file(&draft);
        let written = write_new(&draft, file).and_then(|()| fs::rename(&draft, target));
        if written.is_err() {
            let _ = fs::remove_file(draft);
        }
        written
    }

    /// Folders that it leaves empty go too, as with git.
    pub fn delete(self, path: &WorkPath) -> io::Result<()> {
        fs::remove_file(self.path(path))?;
        for folder in path.folders().iter().rev() {
            if fs::remove_dir(self.path(folder)).is_err() {
                break;
            }
        }
        Ok(())
    }
}

fn write_new(path: &Path, file: &WholeFile) -> io::Result<()> {
    if file.mode.is_link() {
        return files::make_link(&file.bytes, path);
    }
    let mut new = files::private().write(true).create_new(true).open(path)?;
    new.write_all(&file.bytes)?;
    files::set_mode(&new, file.mode)
}

/// It fails at any file.
fn remove_empty_folders(top: &Path) -> io::Result<()> {
    for entry in WalkDir::new(top).contents_first(true) {
        fs::remove_dir(entry?.path())?;
    }
    Ok(())
}
