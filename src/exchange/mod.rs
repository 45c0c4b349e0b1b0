//! Moving state in and out: export, import from other trackers, and sync through a git remote.

mod backlog;
mod beads;
pub mod export;
pub mod import;
mod issues;
mod merge;
mod records;
mod remote;
mod renumber;
pub mod sync;
mod taskwarrior;

#[cfg(test)]
mod tests;
