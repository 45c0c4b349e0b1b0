//! The index of tasks, and what the log says about them.

mod code;
pub mod index;
pub mod source;
pub mod timelines;
