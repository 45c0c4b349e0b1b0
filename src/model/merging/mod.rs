//! Merging two edits of one text.

pub mod definition_merge;
pub mod diff_cost;
pub mod index_merge;
pub mod line_merge;
