//! All that differs between operating systems.
//!
//! `linux/`, `macos/` and `windows/` each offer the same items, and one of them is compiled as `system`. The first two
//! share `unix/`. The other files here are the same everywhere.

#[cfg(feature = "mount")]
mod callers;
mod file_end;
mod machine;
mod mounts;
pub mod paths;
pub mod processes;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod test_shell;
mod timeout;
#[cfg(unix)]
mod unix;
mod whole_file;

#[cfg(feature = "mount")]
pub use self::callers::{FdIdentity, Pid, ProcessState, Processes, Thread};
pub use self::file_end::read_end;
pub use self::machine::{Machine, ThisMachine};
pub use self::mounts::{Client, Device, MOUNTS_BY_DEFAULT, Mounted};
pub use self::system::filesystems::{KeptFile, file_identity, shared_filesystem};
pub use self::system::machine::{host_name, uptime};
#[cfg(feature = "mount")]
pub use self::system::serving;
pub use self::system::{files, mounting, process_tree, programs, user};
pub use self::test_shell::strict_shell;
pub use self::timeout::within;
#[cfg(feature = "mount")]
pub use self::unix::byte_locks::{ByteLocks, LockKind};
#[cfg(feature = "mount")]
pub use self::unix::watched_file::WatchedFile;
pub use self::whole_file::{Existing, write_whole};
use crate::model::time::Time;

/// A process of crumbfs has this variable if it is meant to outlive whatever started it.
pub const DAEMON_VARIABLE: &str = "CRUMBFS_DAEMON";

/// By this machine's clock, which is not always the store's.
pub fn now() -> Time {
    Time(jiff::Timestamp::now().as_millisecond())
}

/// A device and an inode, or what stands for them.
pub type FileIdentity = (u64, u64);

#[cfg(test)]
mod tests;
