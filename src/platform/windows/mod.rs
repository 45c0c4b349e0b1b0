//! Windows.

pub mod files;
pub mod filesystems;
pub mod machine;
pub mod mounting;
pub mod process_tree;
pub mod processes;
pub mod programs;
pub mod user;
