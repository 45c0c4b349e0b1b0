//! Permissions, locks and syncing.

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use rustix::fs::XattrFlags;
use rustix::process::{Flock, FlockOffsetType, FlockType};

use crate::model::time::Time;
use crate::model::work::FileMode;
use crate::platform::system::filesystems::time_lag_millis;

/// An exclusive lock on a file or a folder. It keeps out only those who take it too.
pub struct Lock(File);

impl Lock {
    pub fn wait_for(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        file.lock().map(|()| Self(file))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a forked child has a copy of the descriptor.
        let _ = self.0.unlock();
    }
}

/// On macOS `sync_all` asks for a full sync, which a network share refuses.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => Ok(rustix::fs::fsync(file)?),
        other => other,
    }
}

/// Makes the folder's list of names durable.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    sync(&File::open(folder)?)
}

/// A file that these options create is for its owner alone.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Gives a temporary file the permissions of an ordinary new one.
pub fn keep_others_out(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

pub fn let_others_read(file: &File) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(0o644))
}

pub fn let_owner_write(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

/// Only root may give a file away, so a failure is ignored.
pub fn copy_owner(from: &Metadata, to: &File) {
    let _ = fchown(to, Some(from.uid()), Some(from.gid()));
}

pub fn is_readable_by_others(file: &Metadata) -> bool {
    file.mode() & 0o077 != 0
}

pub fn is_executable(file: &Metadata) -> bool {
    file.mode() & 0o100 != 0
}

pub fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

/// The latest time at which the file may have changed. `mv` and `cp -p` cannot set it back.
pub fn changed_by(file: &Metadata) -> Time {
    Time(file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 + time_lag_millis() + 1)
}

/// A path as git prints it.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// Whether a path as git prints it means the same on this system.
pub fn is_valid_path(_: &[u8]) -> bool {
    true
}

pub fn mode_of(file: &Metadata) -> FileMode {
    if file.is_symlink() { FileMode::LINK } else { FileMode::of_file(file.mode()) }
}

pub fn set_mode(file: &File, mode: FileMode) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode.permissions()))
}

/// It differs whenever the file has changed, unless that was within a tick of the filesystem's clock.
pub fn stamp_of(file: &Metadata) -> String {
    format!("{} {} {}.{} {}", file.ino(), file.size(), file.ctime(), file.ctime_nsec(), file.mtime())
}

/// Opens a file to read it. If it has just become a link or a pipe, that is neither followed nor waited for.
pub fn open_plain(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// A link's target, as git stores it.
pub fn link_bytes(path: &Path) -> io::Result<Vec<u8>> {
    Ok(fs::read_link(path)?.as_os_str().as_bytes().to_vec())
}

pub fn make_link(target: &[u8], path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(OsStr::from_bytes(target), path)
}

/// A short extended attribute.
pub fn attribute(path: &Path, name: &str) -> Option<String> {
    let mut value = [0; 128];
    let length = rustix::fs::getxattr(path, name, &mut value).ok()?;
    String::from_utf8(value[..length].to_vec()).ok()
}

/// Not every filesystem has them, so a failure is ignored.
pub fn set_attribute(path: &Path, name: &str, value: &str) {
    let _ = rustix::fs::setxattr(path, name, value.as_bytes(), XattrFlags::empty());
}

/// Names another process that has locked any of these bytes. Asking ends this process's own locks on the file.
pub fn lock_holder(path: &Path, start: u64, length: u64) -> Option<String> {
    let wanted =
        Flock { start, length, pid: None, typ: FlockType::WriteLock, offset_type: FlockOffsetType::Set };
    let lock = rustix::process::fcntl_getlk(File::open(path).ok()?, &wanted).ok()??;
    Some(lock.pid.map_or("another process".to_owned(), |pid| format!("process {}", pid.as_raw_nonzero())))
}
