//! `flock` and `fcntl` locks.

pub mod requests;
pub mod table;
