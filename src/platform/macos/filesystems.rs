//! The mount table, which file a path names, and what kind of filesystem it is on.

use std::ffi::c_char;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{io, ptr};

use crate::platform::FileIdentity;

pub const IGNORES_CASE: bool = true;

pub fn file_identity(path: &Path) -> io::Result<FileIdentity> {
    path.metadata().map(|file| (file.dev(), file.ino()))
}

/// Closing any descriptor would end SQLite's locks on the file. So none is kept, and a moved file counts as deleted.
pub struct KeptFile;

impl KeptFile {
    pub fn open(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn has_a_name(&self) -> bool {
        false
    }
}

/// How far behind the clock that dates files may run.
pub fn time_lag_millis() -> i64 {
    0
}

/// The text in a field of a C struct.
pub fn bytes_of(field: &[c_char]) -> Vec<u8> {
    field.iter().map(|byte| byte.cast_unsigned()).take_while(|byte| *byte != 0).collect()
}

/// Oldest first. With MNT_NOWAIT no filesystem gets a request.
pub fn mount_table() -> Vec<libc::statfs> {
    // SAFETY: with no buffer it only counts. With one, it fills at most the given number of bytes, and says how many
    // entries those are.
    unsafe {
        let count = libc::getfsstat(ptr::null_mut(), 0, libc::MNT_NOWAIT);
        let mut table = Vec::<libc::statfs>::with_capacity(usize::try_from(count).unwrap_or(0) + 8);
        let bytes = i32::try_from(table.capacity() * size_of::<libc::statfs>()).unwrap_or(0);
        let filled = libc::getfsstat(table.as_mut_ptr(), bytes, libc::MNT_NOWAIT);
        table.set_len(usize::try_from(filled).unwrap_or(0).min(table.capacity()));
        table
    }
}

/// The kind of filesystem that a path is on or would be made on, if it is one that shows another machine's
/// folder, or another view of a folder. Locks and mapped memory do not reach through those.
pub fn shared_filesystem(path: &Path) -> Option<String> {
    let found = path.ancestors().find_map(|above| rustix::fs::statfs(above).ok())?;
    let kind = String::from_utf8_lossy(&bytes_of(&found.f_fstypename)).to_lowercase();
    let is_local = found.f_flags & libc::MNT_LOCAL.unsigned_abs() != 0;
    (!is_local || kind.contains("virtiofs") || kind.contains("fuse")).then_some(kind)
}
