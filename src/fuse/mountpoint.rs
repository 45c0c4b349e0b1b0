//! The place where a store is mounted: what is there now, and clearing it.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::model::task::name::FORMAT_FILE;
use crate::model::{Error, Kind, Result};
use crate::platform::mounting::{self, mounts};
use crate::platform::{Client, Mounted, within};
use crate::store::FORMAT;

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
    match within(timeout, move || mounting::probe(&path)) {
        Some(Ok(())) => Health::Answers(mounted),
        Some(Err(_)) => Health::Dead,
        None => Health::Unresponsive,
    }
}

/// Whether the mount at `path` is run by a release that is too old for an upgraded store.
pub fn is_too_old(path: &Path) -> bool {
    let file = path.join(FORMAT_FILE);
    match within(Duration::from_millis(300), move || fs::read_to_string(file)) {
        Some(Ok(highest)) => highest.trim().parse().is_ok_and(|highest: u32| highest < FORMAT),
        // The release of format 1 has no such file.
        Some(Err(error)) if error.kind() == ErrorKind::NotFound => {
            mounts().iter().any(|mounted| mounted.path == path)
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
    let reason = match mounting::detach(path) {
        Err(reason) if is_mounted() => reason,
        _ => return Ok(true),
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

/// Refuses a mount on a system that has none, or has one that must be asked for.
pub fn check_chosen(is_experimental: bool) -> Result<()> {
    match mounting::CLIENT {
        None => mounting::check_permitted(),
        Some(Client::Nfs) if !is_experimental => Err(Kind::Unavailable.because(
            "the mount is experimental on macOS",
            "run `crumbfs init` and use the CLI or MCP, which need none. `crumbfs help mount` has the risks of \
             `crumbfs mount --experimental`",
        )),
        Some(_) => Ok(()),
    }
}

/// Why this process cannot mount, if it cannot.
pub fn check_available(is_experimental: bool) -> Result<()> {
    check_chosen(is_experimental)?;
    if cfg!(feature = "mount") { mounting::check_permitted() } else { Err(Error::missing_feature("fuse")) }
}
