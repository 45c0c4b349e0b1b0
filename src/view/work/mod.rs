//! What is said of snapshots, losses and recoveries.

pub mod news;
pub mod recoverable;
mod recovery;

use crate::model::text;
use crate::model::work::{Shelter, SnapshotId, WorkPath};
use crate::work::survey::SetAside;

const CALL_BYTES: usize = 120;

pub fn command_to_recover(snapshot: SnapshotId) -> String {
    format!("crumbfs recover --snapshot {snapshot}")
}

/// A call, inside a sentence.
pub fn cited(call: &str) -> String {
    text::cite(call, CALL_BYTES)
}

/// As a sentence.
pub fn of_set_aside(SetAside { shelter, paths }: &SetAside) -> String {
    let place = match shelter {
        Shelter::Stash(commit) => {
            format!("a stash, which `git stash apply {}` brings", commit.get(..12).unwrap_or(commit))
        }
        Shelter::Branch(name) => format!("the branch {}", text::as_place(name)),
    };
    format!("The task also has work in {}, in {place}.", WorkPath::list(paths))
}
