//! Importing a source again: finding the tasks that it made before, and bringing them up to date.

pub mod absent;
pub mod covered;
pub mod earlier;
pub mod lineage;
pub mod matching;
pub mod update;
