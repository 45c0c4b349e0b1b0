//! Repositories in unusual states. A snapshot changes nothing in any of them.

use super::*;

/// Does the work, and checks that a snapshot leaves git alone and that all of it comes back after the destruction.
#[track_caller]
fn survives(worker: &Worker, work: &str, destruction: &str) {
    worker.look(SnapshotMoment::BetweenCalls, None);
    worker.sh(work);
    let git_files = "find .git -type f -not -path '*/crumbfs/*' -printf '%p %s %T@\\n' | sort";
    let (before, files) = (worker.sh(git_files), worker.files());
    worker.look(SnapshotMoment::AfterCall, None);
    assert_eq!(worker.sh(git_files), before);
    let losses = worker.call(destruction);
    assert_ne!(worker.files(), files);
    worker.recover(Wanted::Snapshot(losses[0].snapshot));
    assert_eq!(worker.files(), files);
}

#[test]
fn a_repository_with_no_commit() {
    survives(
        &Worker::in_empty_repository(),
        "echo one > staged; git add staged; echo two > loose",
        "rm staged loose",
    );
}

#[test]
fn a_stopped_rebase() {
    let worker = Worker::new();
    worker.sh("git branch topic; echo main >> a; git commit -qam Main; git checkout -q topic; echo topic >> a; git commit -qam Topic");
    survives(&worker, "git rebase main || true; seq 9 > a; seq 20 29 >> a", "git checkout -q HEAD -- a");
    worker.sh("git add a; GIT_EDITOR=true git rebase --continue");
    assert_eq!(worker.loses("true"), "");
}

#[test]
fn a_sparse_checkout() {
    let worker = Worker::new();
    worker.sh("mkdir wanted; echo 1 > wanted/f; git add -A; git commit -qm More; git sparse-checkout set --sparse-index wanted");
    survives(&worker, "echo edit >> wanted/f; echo new > wanted/new", "git reset -q --hard; git clean -fdq");
    assert_eq!(worker.sh("ls; git status --short"), "a\nwanted\n M wanted/f\n?? wanted/new\n");
}

#[test]
fn a_checkout_that_converts_line_endings() {
    let worker = Worker::new();
    worker.sh("git config core.autocrlf true; rm a; git checkout -q a");
    survives(&worker, r"printf 'edit\r\n' >> a", "git checkout -q .");
}

#[test]
fn a_checkout_with_a_filter_and_hooks_runs_neither() {
    let worker = Worker::new();
    worker.sh(r#"
        git config filter.rot.clean 'echo clean >> ../ran; tr a-z b-za'; git config filter.rot.smudge 'tr b-za a-z'
        git config filter.rot.required true; echo '*.rot filter=rot' > .gitattributes; echo plain > f.rot
        git add -A; git commit -qm Filtered; echo edit >> f.rot; rm ../ran
        for hook in post-index-change fsmonitor; do printf '#!/bin/sh\necho hook >> ../ran\n' > .git/hooks/$hook; done
        chmod +x .git/hooks/*; git config core.fsmonitor .git/hooks/fsmonitor
    "#);
    worker.look(SnapshotMoment::AfterCall, None);
    worker.sh("test ! -e ../ran; git config --unset core.fsmonitor");
    survives(&worker, "echo more >> f.rot", "git checkout -q .");
}

#[test]
fn work_inside_a_submodule() {
    let worker = Worker::new();
    worker.sh("git clone -q . ../library; git submodule -q add ../library lib; git commit -qm Submodule");
    let destruction = "git -C lib reset -q --hard; git -C lib clean -fdq";
    survives(&worker, "echo edit >> lib/a; echo new > lib/new", destruction);

    let side = worker.in_new_worktree("side");
    assert!(side.recover_task().files.iter().all(|file| file.outcome == RecoveryOutcome::NoSubmodule));
    side.sh("git submodule -q update --init");
    side.recover_task();
    assert_eq!(side.files(), worker.files());
    assert_eq!(worker.loses("git -C lib add -A; git -C lib commit -qm Inside"), "");
}

#[test]
fn a_home_folder_keeps_only_the_files_that_git_tracks() {
    let worker = Worker::new();
    worker.sh("mkdir .ssh; echo private > .ssh/id; echo edit >> a");
    let folder = SnapshotFolder { home: Some(worker.top.clone()), ..worker.folder() };
    let state = worker.with_site(|site| {
        taking::take(&WorkSite { folder: &folder, ..site.clone() }, &Taker::default())?;
        site.snapshots.state_of(&site.snapshots.find(1)?)
    });
    assert_eq!(Vec::from_iter(state.unwrap().files.into_keys()), ["a".into()]);
}

#[test]
fn no_link_is_followed_and_no_ignored_file_or_pipe_is_read() {
    let worker = Worker::new();
    worker.sh("mkdir ../outside; echo outer-secret > ../outside/b; echo .env > .gitignore; echo inner-secret > .env");
    worker.call("rm -r src; ln -s ../outside src; ln -s .env link; rm a; mkfifo a");
    worker.sh("grep -rq -e outer-secret -e inner-secret .git && exit 1; grep -rq outside .git/crumbfs");
}

#[test]
fn a_file_that_was_taken_out_of_the_index_and_is_now_ignored_is_not_read() {
    let worker = Worker::new();
    worker.call("echo edit >> a");
    worker.sh("git rm -q --cached a; echo a > .gitignore; echo inner-secret > a");
    assert!(worker.call("true").is_empty());
    worker.sh("grep -rq inner-secret .git && exit 1; test -s .git/crumbfs/snapshots/snapshots.db");
}

#[test]
fn a_branch_that_was_stacked_on_another_comes_back_whole() {
    let worker = Worker::new();
    worker.call("git checkout -qb lower; echo 1 > one; git add -A; git commit -qm One");
    worker.call("git checkout -qb upper; echo 2 > two; git add -A; git commit -qm Two");
    let snapshot = worker.last_snapshot();
    worker.call("git checkout -q main; git branch -qD lower upper; git reflog expire --expire=now --all; git gc -q --prune=now");
    worker.recover(Wanted::Snapshot(snapshot));
    assert_eq!(worker.sh("cat one two; git log --format=%s recovered-upper"), "1\n2\nTwo\nOne\nFirst\n");
}
