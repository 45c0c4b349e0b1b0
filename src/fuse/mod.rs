//! The FUSE front end: the mount point, and the server behind it. It has no rules about tasks.
//!
//! A build with no server can still guard a mount point, and examine and unmount what another build mounted.

mod guards;
mod mountpoint;
mod options;
mod probe;
// `platform/build.rs` sets `mount` when the `fuse` feature is on and the system is a Unix.
#[cfg_attr(not(feature = "mount"), path = "server/disabled.rs")]
mod server;
mod unmounted;

pub use self::guards::has_guards;
pub use self::mountpoint::{Health, check_available, check_chosen, end, health, health_within, is_too_old};
pub use self::options::MountOptions;
pub use self::probe::MountProbe;
pub use self::server::{serve, touch_paths};
pub use self::unmounted::{StrayFiles, guard, remove_mount_point};
