//! Tasks, one at a time and in lists.

pub mod briefing;
pub mod listing;
pub mod notes;
pub mod open_proof;
pub mod preview;
pub mod roster;
pub mod search;
pub mod stats;
pub mod summary;
pub mod task_line;
