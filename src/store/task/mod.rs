//! The index of tasks, and what the log says about them.

mod closings;
mod code;
pub mod index;
pub mod search;
pub mod source;
pub mod timelines;
