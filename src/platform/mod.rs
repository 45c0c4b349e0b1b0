//! What crumbfs needs of the operating system, apart from FUSE.

mod byte_locks;
mod filesystems;
mod machine;
pub mod processes;
mod timeout;
mod whole_file;

pub use self::byte_locks::{ByteLocks, LockKind};
pub use self::filesystems::{Device, FileIdentity, Mounted, file_identity, mount_table, shared_filesystem};
pub use self::machine::{Machine, ThisMachine, uptime};
pub use self::timeout::within;
pub use self::whole_file::{Existing, write_whole};
