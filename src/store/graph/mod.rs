//! The queue: where each outstanding task stands, kept in step with the tasks so that no question needs them all.

mod reading;
mod row;
pub mod stale;
mod updating;

pub use self::reading::Queued;
pub use self::row::Totals;
