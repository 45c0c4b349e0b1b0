//! Locks on ranges of a file's bytes. They belong to one open file, so two in the same process exclude each other.

use std::fs::File;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::AsRawFd;
use std::path::Path;

use super::files;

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
        let lock_type = match kind {
            Some(Self::Shared) => libc::F_RDLCK,
            Some(Self::Exclusive) => libc::F_WRLCK,
            None => libc::F_UNLCK,
        };
        // It is a `short` on macOS.
        lock_type as _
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
        files::private().read(true).write(true).create(true).truncate(false).open(path).map(Self)
    }

    pub(super) fn of(file: File) -> Self {
        Self(file)
    }

    pub(super) fn file(&self) -> &File {
        &self.0
    }

    /// Neither nix nor rustix has these commands on macOS.
    fn control(&self, command: i32, lock: &mut libc::flock) -> io::Result<()> {
        // SAFETY: the descriptor is open, and both commands take a pointer to one `flock`.
        let status = unsafe { libc::fcntl(self.0.as_raw_fd(), command, std::ptr::from_mut(lock)) };
        if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// Takes a lock, or with `None` releases one. Returns `false` if another is in the way.
    pub fn set(&self, range: &RangeInclusive<i64>, kind: Option<LockKind>) -> io::Result<bool> {
        match self.control(libc::F_OFD_SETLK, &mut describe(range, kind)) {
            Err(error) if matches!(error.raw_os_error(), Some(libc::EAGAIN | libc::EACCES)) => Ok(false),
            other => other.map(|()| true),
        }
    }

    pub fn in_the_way(
        &self,
        range: &RangeInclusive<i64>,
        kind: Option<LockKind>,
    ) -> io::Result<Option<(RangeInclusive<i64>, LockKind)>> {
        let mut lock = describe(range, kind);
        self.control(libc::F_OFD_GETLK, &mut lock)?;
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
