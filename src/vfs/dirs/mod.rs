//! Directories, and the requests that change their names.
//!
//! A recursive removal unlinks a directory's children and then calls `rmdir`. So when a process is seen to be removing
//! a task, its unlinks are staged: reported as done, but not yet applied. Its `rmdir` then commits the whole removal at
//! once. Some tools cannot be seen in time, so their unlinks are applied. Their `rmdir` then undoes those before it
//! removes the task, or is refused.

pub mod listing;
pub mod names;
pub mod rename;
pub mod rmdir;
pub mod staging;
pub mod unlink;
mod wipe;
