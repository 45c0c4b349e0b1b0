//! The process that serves a mount: inodes, errno and its life cycle.

mod client;
mod daemon;
mod inodes;
mod mount;
mod requests;
mod watchers;

pub use self::daemon::serve;
pub use self::watchers::touch_paths;

#[cfg(test)]
mod tests;
