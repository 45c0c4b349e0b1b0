//! What is kept about files and never logged: scratch files, refusals and reservations.

pub mod finder_files;
pub mod problems;
pub mod reservations;
pub mod scratch;
