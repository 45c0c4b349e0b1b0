//! How the mount is set up for each kind of client. What its requests then mean is in `vfs/dialect/`.

use fuser::{FopenFlags, InitFlags, MountOption};

use crate::platform::Client;

/// The kernel faults in this much of a reader's buffer before it sends a read, however short the file. With
/// `cat`'s whole 128 KiB buffer, that takes as long as answering the read.
const READ_BYTES: usize = 16 << 10;

pub struct ClientSetup {
    pub mount_options: Vec<MountOption>,
    pub needed_capabilities: InitFlags,
    pub open_flags: FopenFlags,
    /// Whether a program that watches a file can be told of a change that was made elsewhere.
    pub has_watchers: bool,
}

impl ClientSetup {
    pub fn of(client: Client) -> Self {
        let custom = |option: &str| MountOption::CUSTOM(option.to_owned());
        match client {
            Client::Kernel => Self {
                // fuser passes its own `Subtype` option to fusermount only, and so not when root mounts.
                mount_options: vec![custom("subtype=crumbfs"), custom(&format!("max_read={READ_BYTES}"))],
                // Without this a truncation arrives apart from its open, and could not be part of one save.
                needed_capabilities: InitFlags::FUSE_ATOMIC_O_TRUNC,
                open_flags: FopenFlags::FOPEN_DIRECT_IO,
                has_watchers: true,
            },
            Client::Nfs => Self {
                // Without `AutoUnmount`, a mount whose process has died would hang its callers for five minutes.
                mount_options: vec![custom("actimeo=0"), MountOption::AutoUnmount],
                needed_capabilities: InitFlags::empty(),
                // It caches whatever it is told.
                open_flags: FopenFlags::empty(),
                has_watchers: false,
            },
        }
    }
}
