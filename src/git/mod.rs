//! Reading git's files, and running git. No other module starts a git process.

mod changes;
mod command;
mod contents;
mod ignoring;
mod inspection;
mod mount_points;
mod repository;
mod status;
mod work;

pub use self::changes::{Baseline, Changes, Missing, WorkPlace, changes_since};
pub use self::command::run;
pub use self::contents::Contents;
pub use self::ignoring::{add_pattern, pattern_for};
pub use self::inspection::{Inspection, NO_PROMPTS, Unanswered};
pub use self::repository::Repository;
pub use self::work::{Work, commits_of};
