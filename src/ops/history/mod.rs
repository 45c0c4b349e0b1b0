//! Undoing what the log holds, and erasing it.

pub mod trim;
pub mod undo;
