//! The index of tasks, and what the log says about them.

pub mod index;
pub mod source;
pub mod timelines;
