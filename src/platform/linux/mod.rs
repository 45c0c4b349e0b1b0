//! Linux.

#[cfg(feature = "mount")]
mod advice;
#[cfg(feature = "mount")]
mod callers;
pub mod filesystems;
#[cfg(feature = "mount")]
mod heap;
pub mod machine;
pub mod mounting;
pub mod offspring;
pub mod processes;
#[cfg(feature = "mount")]
pub mod serving;

pub use super::unix::{files, process_tree, programs, user};

/// Where programs keep what must outlive them.
pub const STATE_IN_HOME: &str = ".local/state";
/// The folder of a local server's socket.
pub const POSTGRES_HOST: &str = "/var/run/postgresql";
