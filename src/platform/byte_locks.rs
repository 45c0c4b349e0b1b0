//! Locks on ranges of a file's bytes. They belong to one open file, so two in the same process exclude each other.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    Shared,
    Exclusive,
}

impl LockKind {
    /// `None` for `F_UNLCK`.
    pub fn from_type(lock_type: i32) -> Option<Self> {
        [Self::Shared, Self::Exclusive].into_iter().find(|kind| Self::to_type(Some(*kind)) == lock_type)
    }

    pub fn to_type(kind: Option<Self>) -> i32 {
        match kind {
            Some(Self::Shared) => libc::F_RDLCK,
            Some(Self::Exclusive) => libc::F_WRLCK,
            None => libc::F_UNLCK,
        }
    }
}

/// Dropping it releases its locks.
pub struct ByteLocks(File);

/// The range must end below `i64::MAX`.
fn describe(range: &RangeInclusive<i64>, kind: Option<LockKind>) -> libc::flock {
    libc::flock {
        l_type: LockKind::to_type(kind) as _,
        l_whence: libc::SEEK_SET as _,
        l_start: *range.start(),
        l_len: range.end() - range.start() + 1,
        l_pid: 0,
    }
}

impl ByteLocks {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path).map(Self)
    }

    /// Takes a lock, or with `None` releases one. Returns `false` if another is in the way.
    pub fn set(&self, range: &RangeInclusive<i64>, kind: Option<LockKind>) -> io::Result<bool> {
        match fcntl(&self.0, FcntlArg::F_OFD_SETLK(&describe(range, kind))) {
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
            other => Ok(other.map(|_| true)?),
        }
    }

    pub fn in_the_way(
        &self,
        range: &RangeInclusive<i64>,
        kind: Option<LockKind>,
    ) -> io::Result<Option<(RangeInclusive<i64>, LockKind)>> {
        let mut lock = describe(range, kind);
        fcntl(&self.0, FcntlArg::F_OFD_GETLK(&mut lock))?;
        let range = lock.l_start..=lock.l_start.saturating_add(lock.l_len - 1);
        Ok(LockKind::from_type(lock.l_type.into()).map(|kind| (range, kind)))
    }
}

impl Drop for ByteLocks {
    fn drop(&mut self) {
        // Closing is not enough: a child that has yet to `exec` has a copy of the descriptor.
        let _ = self.set(&(0..=i64::MAX - 1), None);
    }
}
