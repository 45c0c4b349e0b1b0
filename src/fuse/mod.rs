//! The FUSE front end: inodes, `/proc`, errno and the life cycle of a mount. It has no rules about tasks.
//!
//! A build without the `fuse` feature cannot mount, but can still examine and unmount what another build
//! mounted.

#[cfg(feature = "fuse")]
mod adapter;
#[cfg(feature = "fuse")]
mod advice;
#[cfg(feature = "fuse")]
mod attributes;
#[cfg_attr(not(feature = "fuse"), path = "disabled.rs")]
mod daemon;
#[cfg(feature = "fuse")]
mod errno;
#[cfg(feature = "fuse")]
mod git_callers;
mod guards;
#[cfg(feature = "fuse")]
mod heap;
mod inodes;
#[cfg(feature = "fuse")]
mod lock_waits;
mod mount;
mod mountpoint;
mod options;
#[cfg(feature = "fuse")]
mod overflow;
mod proc;
mod unmounted;
mod watchers;

pub use self::daemon::serve;
pub use self::guards::has_guards;
pub use self::mountpoint::{Health, check_available, end, health, health_within, is_too_old_for, mounts};
pub use self::options::Options;
pub use self::unmounted::{Found, guard};
pub use self::watchers::touch_paths;

#[cfg(all(test, feature = "fuse"))]
mod tests;
