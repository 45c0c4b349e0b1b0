//! A run whose agent is git itself, so that it needs no shell.

use crate::project::{Project, assert_has};

#[test]
fn a_run_lands_one_task_and_gives_up_the_next() {
    let p = Project::with_tasks(&["Sign", "Retry"]);
    p.git(&["config", "user.name", "test"]);
    p.git(&["config", "user.email", "test@example.invalid"]);
    p.write("old.txt", "text\n");
    p.git(&["add", "old.txt"]);
    p.git(&["commit", "-qm", "Start"]);
    let output = p.pipe(&[], &["run", "--land", "--attempts", "1", "--", "git", "mv", "old.txt", "new.txt"]);
    assert_has(&String::from_utf8_lossy(&output.stdout), &["Landed 1 task: #1", "Given up: #2"]);
    assert_eq!((output.status.code(), p.read("new.txt").trim()), (Some(1), "text"));
    assert_eq!(p.git(&["worktree", "list"]).lines().count(), 2);
}
