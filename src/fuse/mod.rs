//! The way in from the kernel: inodes, `/proc`, errno and the life of a mount. It holds no rule.

mod adapter;
mod daemon;
mod errno;
mod heap;
mod inodes;
mod mountpoint;
mod proc;
mod watchers;

pub use self::daemon::{Options, serve};
pub use self::mountpoint::{Health, check_available, health, unmount};
pub use self::watchers::touch_paths;

#[cfg(test)]
mod tests;
