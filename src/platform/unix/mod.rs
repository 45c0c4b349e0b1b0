//! What Linux and macOS share.

#[cfg(feature = "mount")]
pub mod byte_locks;
pub mod files;
pub mod process_tree;
pub mod programs;
pub mod user;
#[cfg(feature = "mount")]
pub mod watched_file;
