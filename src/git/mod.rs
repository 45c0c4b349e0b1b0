//! Reading git's files, and running git. No other module starts a git process.

mod changes;
mod command;
mod comparing;
mod contents;
mod filtered;
mod ignoring;
mod inspection;
mod merging;
mod mount_points;
mod movement;
mod objects;
mod repository;
mod status;
mod uncommitted;
mod work;

pub use self::changes::{Baseline, Changes, Missing, WorkPlace, changes_since, files_in, is_line_of};
pub use self::command::{borrowed_hooks, run, run_as_user, run_with_index, setting};
pub use self::comparing::{LineOrigin, is_checked_out, origin_of_line, uncommitted_difference};
pub use self::contents::Contents;
pub use self::filtered::filtered;
pub use self::ignoring::{add_pattern, pattern_for};
pub use self::inspection::{Inspection, NO_PROMPTS, Unanswered, unless_failed};
pub use self::merging::{RECOVERED_MARKER, merge_files};
pub use self::objects::{GitCommit, GitObject, LASTING_REFS, Objects, TreeChange, next_in_batch};
pub use self::repository::{Repository, SCRATCH_TREE, hash};
pub use self::uncommitted::{StatusEntry, Uncommitted, Untracked};
pub use self::work::ReflogEntry;
