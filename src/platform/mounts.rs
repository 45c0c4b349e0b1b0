//! What a system can say of its crumbfs mounts.

use std::path::PathBuf;

use super::system::mounting;

/// What sends a mount its requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// Linux's FUSE driver.
    Kernel,
    /// macOS's NFS client, through fuser's bridge.
    Nfs,
}

/// Whether hooks mount, and the instructions can count on a mount.
pub const MOUNTS_BY_DEFAULT: bool = matches!(mounting::CLIENT, Some(Client::Kernel));

/// Tells a mount from every other that exists at the same time.
pub type Device = u64;

pub struct Mounted {
    pub device: Device,
    pub path: PathBuf,
    pub is_read_only: bool,
    pub allows_other: bool,
    /// The [name](mounting::source_name) of its store.
    pub source: String,
}

impl Mounted {
    pub fn shows(&self, store: &impl ToString) -> bool {
        self.source == mounting::source_name(store.to_string())
    }
}
