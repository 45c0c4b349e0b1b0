//! git's part in `crumbfs run`: a worktree for each task, and committing what its agent leaves there.

mod committing;
mod submodules;
mod worktree;
mod yard;

pub use self::committing::CommitOutcome;
pub use self::worktree::TaskWorktree;
pub use self::yard::Yard;
