//! What each process has done in the last two seconds, and what it must be shown because of that.

pub mod activity;
pub mod hidden;
pub mod rewritten;
