//! Which file a path names, and what kind of filesystem it is on.

use std::io;
use std::path::{Component, Path, Prefix};

use winapi_util::Handle;
use winsafe::co;

use crate::platform::FileIdentity;

pub const IGNORES_CASE: bool = true;

pub fn file_identity(path: &Path) -> io::Result<FileIdentity> {
    let file = winapi_util::file::information(Handle::from_path_any(path)?)?;
    Ok((file.volume_serial_number(), file.file_index()))
}

/// A file that SQLite has open cannot be moved, so there is none to follow.
pub struct KeptFile;

impl KeptFile {
    pub fn open(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn has_a_name(&self) -> bool {
        false
    }
}

/// The kind of filesystem that a path is on or would be made on, if it is one that shows another machine's
/// folder. Locks and mapped memory do not reach through those. WSL's files are on such a share.
pub fn shared_filesystem(path: &Path) -> Option<String> {
    let Component::Prefix(prefix) = path.components().next()? else { return None };
    let is_shared = match prefix.kind() {
        Prefix::UNC(..) | Prefix::VerbatimUNC(..) => true,
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
            winsafe::GetDriveType(Some(&format!(r"{}:\", char::from(letter)))) == co::DRIVE::REMOTE
        }
        _ => false,
    };
    is_shared.then(|| "a network share".to_owned())
}
