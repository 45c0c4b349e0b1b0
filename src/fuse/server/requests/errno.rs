//! The one place where an error becomes an errno.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fuser::Errno;

use crate::model::{Error, Kind, Result};

/// Runs a handler. A panic fails its one request, and does not end the worker thread.
pub fn answer<T>(handler: impl FnOnce() -> Result<T>) -> std::result::Result<T, Errno> {
    catch_unwind(AssertUnwindSafe(handler)).map_err(|_| Errno::EIO)?.map_err(|error| errno(&error))
}

fn errno(error: &Error) -> Errno {
    if error.kind.is_system_failure() {
        tracing::warn!("{error}");
    }
    match error.kind {
        Kind::NotFound => Errno::ENOENT,
        Kind::Exists => Errno::EEXIST,
        Kind::Invalid | Kind::Blank => Errno::EINVAL,
        Kind::Busy => Errno::EBUSY,
        Kind::Loop => Errno::ELOOP,
        Kind::NoneReady => Errno::from_i32(libc::ENODATA),
        Kind::ReadOnly => Errno::EACCES,
        Kind::Forbidden => Errno::EPERM,
        Kind::NotEmpty => Errno::ENOTEMPTY,
        Kind::IsDirectory => Errno::EISDIR,
        Kind::NotDirectory => Errno::ENOTDIR,
        Kind::NameTooLong => Errno::ENAMETOOLONG,
        Kind::TooLarge => Errno::EFBIG,
        Kind::NoSpace => Errno::ENOSPC,
        // Not EBUSY, which tells an agent that it lost a claim, nor EAGAIN, on which runtimes spin.
        Kind::Locked => Errno::ETIMEDOUT,
        Kind::StoreReadOnly => Errno::EROFS,
        Kind::Outdated | Kind::Unavailable => Errno::EIO,
    }
}
