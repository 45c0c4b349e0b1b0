//! Moving state in and out: export, import from other trackers, and sync through a git remote.

pub mod export;
pub mod import;
mod merge;
mod numbering;
mod records;
mod source;
mod streamed;
pub mod sync;

#[cfg(test)]
mod tests;
