//! Recognising the git commands that would delete or commit the whole tree.

use crate::platform::Thread;
use crate::platform::serving::{command_line, parent};

/// The inode of a `.git` at the top of the tree, which only a [sweep](is_sweeping) is shown. git passes over a
/// folder that has a `.git` which it cannot open, and takes it for another repository.
pub const MARKER_INODE: u64 = u64::MAX - 1;

/// Whether the caller is git, with these words as its command.
fn runs(thread: Thread, command: &[&str]) -> bool {
    let Some(line) = command_line(thread, "git") else { return false };
    let mut words = line.split('\0').skip(1).peekable();
    while let Some(option) = words.next_if(|word| word.starts_with('-')) {
        if ["-C", "-c", "--git-dir", "--work-tree", "--namespace"].contains(&option) {
            words.next();
        }
    }
    words.take(command.len()).eq(command.iter().copied())
}

pub fn is_removing_worktree(thread: Thread) -> bool {
    runs(thread, &["worktree", "remove"])
}

pub fn is_sweeping(thread: Thread) -> bool {
    runs(thread, &["clean"]) || runs(thread, &["stash"])
}

/// Given paths, `git stash` has other git commands collect the files and delete them.
pub fn works_for_stash(thread: Thread) -> bool {
    runs(thread, &[]) && parent(thread).is_some_and(|parent| runs(parent, &["stash"]))
}

/// Only such a caller is shown the tree's `.gitignore`. ripgrep and agents' file tools obey that file too, and would
/// find nothing in the tree.
pub fn may_commit_files(thread: Thread) -> bool {
    let is_unseen = parent(thread).is_none();
    is_unseen || ["git", "jj"].iter().any(|program| command_line(thread, program).is_some())
}
