//! Views of a task's code.

pub mod diff;
pub mod diff_files;
pub mod landed;
pub mod review;
pub mod why;
