//! A hash of what a work tree's files hold. It ignores what git has staged or committed, so a commit keeps it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::command;
use super::mount_points::MountPoints;
use super::repository::Repository;
use crate::model::proof::verify;
use crate::model::task::name::MOUNT_POINT;
use crate::model::{Error, Result};
use crate::platform::files;

/// Each file's own hash, by its path from the top.
pub struct Contents(BTreeMap<PathBuf, [u8; 32]>);

impl Contents {
    /// Every file that git does not ignore, in submodules too; outside git, every file. A path that begins like
    /// one of `own_files` is crumbfs's, and is left out.
    pub fn read(top: &Path, own_files: &[PathBuf]) -> Result<Self> {
        // Outside git, the store's files have names such as `.crumbs.locks`.
        let side_files = top.join(format!("{MOUNT_POINT}."));
        let mount_points = MountPoints::below(top);
        let is_own = |path: &Path| {
            let begins_like = |own: &PathBuf| {
                path.as_os_str().as_encoded_bytes().starts_with(own.as_os_str().as_encoded_bytes())
            };
            mount_points.contain(path) || own_files.iter().chain([&side_files]).any(begins_like)
        };
        let (mut hashes, mut paths) = (BTreeMap::new(), list(top, &is_own)?);
        while let Some(path) = paths.pop() {
            if !path.is_symlink() && path.is_dir() && Repository::at(&path).is_some() {
                paths.extend(list(&path, &is_own)?);
            }
            let hash = match hash_of(&path) {
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
                {
                    None
                }
                hash => hash.map_err(|error| Error::io(format_args!("read {}", path.display()), &error))?,
            };
            hashes.extend(hash.map(|hash| (path.strip_prefix(top).unwrap_or(&path).to_owned(), hash)));
        }
        Ok(Self(hashes))
    }

    pub fn hash(&self) -> String {
        let mut all = Sha256::new();
        for (path, hash) in &self.0 {
            [&names(path)[..], b"\0", hash].iter().for_each(|part| all.update(part));
        }
        verify::hex(&all.finalize())
    }

    /// A file that is changed or gone in `later`. A new file does not count, since a test may well write a report.
    pub fn changed_in(&self, later: &Self) -> Option<&Path> {
        self.0.iter().find(|(path, hash)| later.0.get(*path) != Some(hash)).map(|(path, _)| path.as_path())
    }
}

/// A relative path, written the same on every system.
fn names(path: &Path) -> Vec<u8> {
    Vec::from_iter(path.iter().map(|name| name.as_encoded_bytes())).join(&b'/')
}

/// A submodule, or another repository inside this one, is one item.
fn list(top: &Path, is_own: &impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    if Repository::at(top).is_none() {
        let mut walk = WalkDir::new(top).min_depth(1).same_file_system(true).into_iter();
        let mut paths = Vec::new();
        while let Some(entry) = walk.next() {
            let entry =
                entry.map_err(|error| Error::io(format_args!("list {}", top.display()), &error.into()))?;
            if entry.file_type().is_dir() && (is_own(entry.path()) || Repository::at(entry.path()).is_some())
            {
                walk.skip_current_dir();
            }
            paths.extend(Some(entry.into_path()).filter(|path| !is_own(path)));
        }
        return Ok(paths);
    }
    let pathspecs = MountPoints::below(top).pathspecs(top);
    let mut arguments =
        vec!["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude", MOUNT_POINT];
    arguments.extend(pathspecs.iter().map(String::as_str));
    let listed = command::run(top, &["core.fsmonitor=false".to_owned()], &arguments, &[])?;
    let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| top.join(files::path_from_bytes(name))).filter(|path| !is_own(path)).collect())
}

/// `None` for a folder, a pipe or the like.
fn hash_of(path: &Path) -> io::Result<Option<[u8; 32]>> {
    let (file, mut hash) = (path.symlink_metadata()?, Sha256::new());
    if file.is_symlink() {
        hash.update([b"link", fs::read_link(path)?.as_os_str().as_encoded_bytes()].concat());
    } else if file.is_file() {
        hash.update(if files::is_executable(&file) { b"exec" } else { b"file" });
        let (mut content, mut block) = (File::open(path)?, Vec::new());
        while (&mut content).take(1 << 16).read_to_end(&mut block)? > 0 {
            hash.update(&block);
            block.clear();
        }
    } else {
        return Ok(None);
    }
    Ok(Some(hash.finalize().into()))
}
