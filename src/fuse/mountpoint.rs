//! The place where a store is mounted: what is there now, and clearing it.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, CWD, StatxFlags};
use rustix::mount::UnmountFlags;

use crate::model::name::FORMAT_FILE;
use crate::model::{Error, Kind, Result};
use crate::platform::{Device, Mounted, mount_table, within};

pub const SUBTYPE: &str = "crumbfs";

/// Every crumbfs mount, oldest first.
pub fn mounts() -> Vec<Mounted> {
    mount_table().into_iter().filter(|mounted| mounted.kind.strip_prefix("fuse.") == Some(SUBTYPE)).collect()
}

/// DONT_SYNC makes no request, so this cannot wait on the mount itself.
pub(super) fn device_at(path: &Path) -> Option<Device> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::STATX_DONT_SYNC, StatxFlags::INO).ok()?;
    Some((stat.stx_dev_major, stat.stx_dev_minor))
}

pub enum Health {
    Absent,
    Answers(Mounted),
    /// Its process has died, or has lost its store.
    Dead,
    /// Its process is there but stopped or stuck.
    Unresponsive,
}

pub fn health(path: &Path) -> Health {
    health_within(path, Duration::from_secs(3))
}

pub fn health_within(path: &Path, timeout: Duration) -> Health {
    let Some(mounted) = mounts().into_iter().rfind(|mounted| mounted.path == path) else {
        return Health::Absent;
    };
    let path = path.to_owned();
    match within(timeout, move || rustix::fs::statvfs(&path)) {
        Some(Ok(_)) => Health::Answers(mounted),
        Some(Err(_)) => Health::Dead,
        None => Health::Unresponsive,
    }
}

/// Whether the mount at `path` is run by a release that is too old for a store of this format.
pub fn is_too_old_for(path: &Path, format: u32) -> bool {
    let file = path.join(FORMAT_FILE);
    match within(Duration::from_millis(300), move || fs::read_to_string(file)) {
        Some(Ok(highest)) => highest.trim().parse().is_ok_and(|highest: u32| highest < format),
        // The release of format 1 has no such file.
        Some(Err(error)) if error.kind() == ErrorKind::NotFound => {
            format > 1 && mounts().iter().any(|mounted| mounted.path == path)
        }
        _ => false,
    }
}

/// Detaches the mount at once, even with a shell inside. Returns whether there was one.
pub fn unmount(path: &Path) -> Result<bool> {
    let is_mounted = || mounts().iter().any(|mounted| mounted.path == path);
    if !is_mounted() {
        return Ok(false);
    }
    if rustix::mount::unmount(path, UnmountFlags::DETACH).is_ok() {
        return Ok(true);
    }
    let helper = |name: &str| Command::new(name).args(["-u", "-z", "--"]).arg(path).output();
    let reason = match helper("fusermount3").or_else(|_| helper("fusermount")) {
        Ok(output) if output.status.success() || !is_mounted() => return Ok(true),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => format!("fusermount3: {error}"),
    };
    Err(Kind::Unavailable.because(
        format!("cannot unmount {}: {reason}", path.display()),
        "run this as the user who mounted it, and outside any sandbox",
    ))
}

/// A mount's processes keep the folder under it locked for as long as they live. Call this before mounting.
pub(super) fn mark_as_served(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.lock_shared().is_ok())
}

/// Unmounts, and waits until the mount's processes have ended. Returns whether there was a mount.
pub fn end(path: &Path) -> Result<bool> {
    const TIMEOUT: Duration = Duration::from_secs(15);
    // One that is stopped will not end by waiting.
    let answers = !matches!(health_within(path, Duration::from_secs(1)), Health::Unresponsive);
    let (was_mounted, deadline) = (unmount(path)?, Instant::now() + TIMEOUT);
    let is_served =
        || File::open(path).is_ok_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)));
    while was_mounted && answers && Instant::now() < deadline && is_served() {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(was_mounted)
}

/// Why FUSE cannot be used here, if it cannot.
pub fn check_available() -> Result<()> {
    let refuse = |cause: &str, fix: &str| {
        Err(Kind::Unavailable.because(cause, format!("{fix}. Every other command works without FUSE")))
    };
    if !cfg!(feature = "fuse") {
        return Err(Error::missing_feature("fuse"));
    }
    let has_helper =
        || ["fusermount3", "fusermount"].iter().any(|name| Command::new(name).arg("-V").output().is_ok());
    match File::options().read(true).write(true).open("/dev/fuse").map_err(|error| error.kind()) {
        Err(ErrorKind::NotFound) => refuse(
            "there is no /dev/fuse",
            "a sandbox cannot mount, so run `crumbfs mount` outside it, as the hooks of `crumbfs setup` do. \
            Give a container `--device /dev/fuse --cap-add SYS_ADMIN`. Elsewhere run `sudo modprobe fuse`",
        ),
        Err(_) => refuse(
            "/dev/fuse cannot be opened",
            "run `sudo chmod 666 /dev/fuse`, or mount from outside this sandbox",
        ),
        Ok(_) if !rustix::process::geteuid().is_root() && !has_helper() => {
            refuse("fusermount3 is not installed", "install the fuse3 package")
        }
        Ok(_) => Ok(()),
    }
}
