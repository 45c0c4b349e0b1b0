//! Views of a task's code.

pub mod diff;
pub mod landed;
pub mod review;
pub mod why;
