//! The process that serves a mount: inodes, errno and its life cycle.

mod adapter;
mod attributes;
mod by_inode;
mod client;
mod daemon;
mod errno;
mod git_callers;
mod inodes;
mod lock_waits;
mod mount;
mod overflow;
mod watchers;

pub use self::daemon::serve;
pub use self::watchers::touch_paths;

#[cfg(test)]
mod tests;
