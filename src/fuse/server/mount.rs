//! One running mount: the state that its threads share, and how it lets go of its mount point.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustix::fs::StatVfs;

use super::client::ClientSetup;
use super::inodes::Inodes;
use crate::fuse::{guards, mountpoint};
use crate::model::{Error, Result};
use crate::platform::mounting::{self, device_at};
use crate::platform::{Client, Device};
use crate::vfs::Vfs;

pub struct Mount {
    pub vfs: Vfs,
    pub client: ClientSetup,
    pub inodes: Mutex<Inodes>,
    pub owner: (u32, u32),
    pub path: PathBuf,
    pub is_read_only: bool,
    pub device: Arc<OnceLock<Device>>,
    /// The mount's own `/dev/fuse`, or over NFS a placeholder that never fails.
    pub connection: OnceLock<OwnedFd>,
    /// Held to keep the process from ending.
    pub ending: Mutex<()>,
    /// A test has Linux stand in for an NFS client, which syncs a file before it closes it.
    #[cfg(test)]
    pub syncs_before_flush: bool,
}

impl Mount {
    pub fn new(vfs: Vfs, client: Client, path: PathBuf, device: Arc<OnceLock<Device>>) -> Self {
        let owner = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        Self {
            vfs,
            client: ClientSetup::of(client),
            inodes: Mutex::new(Inodes::new()),
            owner,
            path,
            is_read_only: false,
            device,
            connection: OnceLock::new(),
            ending: Mutex::new(()),
            #[cfg(test)]
            syncs_before_flush: client == Client::Nfs,
        }
    }

    /// The disk that holds the store, or for a server the one around the mount.
    pub fn disk(&self) -> Result<StatVfs> {
        self.vfs.store().check_present()?;
        let beside = self.vfs.store().location().file().or(self.path.parent()).unwrap_or(Path::new("/"));
        rustix::fs::statvfs(beside).map_err(|errno| Error::io("measure the disk", &errno.into()))
    }

    /// Unmounts and removes the mount point, and lives until `reply` has been sent.
    pub fn unmount_for_removal(&self, reply: impl FnOnce()) {
        let _ending = self.ending.lock();
        self.detach();
        guards::remove(&self.path);
        reply();
    }

    /// Unmounts this mount wherever it now is, and never a later one in its place.
    pub fn detach(&self) {
        let mounts = mounting::mounts();
        let ours = mounts.iter().find(|mounted| Some(&mounted.device) == self.device.get());
        // A device number is given out again once its mount is gone. It was still ours when the table was
        // read only if the connection is alive after that.
        let ours = ours.filter(|_| self.is_connected());
        if let Some(Err(error)) = ours.map(|mounted| mountpoint::unmount(&mounted.path)) {
            tracing::warn!("{error}");
        }
    }

    fn is_connected(&self) -> bool {
        let Some(connection) = self.connection.get() else { return false };
        let mut asked = libc::pollfd { fd: connection.as_raw_fd(), events: 0, revents: 0 };
        // SAFETY: the pointer is to one `pollfd`, which outlives the call.
        unsafe { libc::poll(&raw mut asked, 1, 0) };
        asked.revents & libc::POLLERR == 0
    }

    pub fn reason_to_end(&self, anchor: &Path) -> Option<String> {
        match self.vfs.store().check_present() {
            Err(error) => Some(error.cause),
            Ok(()) if !anchor.exists() => Some("the work tree is gone".to_owned()),
            Ok(()) => {
                (device_at(&self.path).as_ref() != self.device.get()).then(|| "it was unmounted".to_owned())
            }
        }
    }
}
