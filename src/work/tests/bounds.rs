//! What snapshots leave out, how long they last, and erasing them.

use std::collections::BTreeSet;

use super::*;
use crate::model::work::limits::{LIFETIME, LeftOut};
use crate::work::trimming;

impl Worker {
    fn snapshots(&self) -> Vec<SnapshotId> {
        let all = self.with_site(|site| site.snapshots.list(None, usize::MAX)).unwrap();
        all.iter().rev().map(|snapshot| snapshot.id).collect()
    }

    fn trim(&self, outstanding: &[u64], bytes: u64) -> Vec<Loss> {
        let outstanding = BTreeSet::from_iter(outstanding.iter().filter_map(|task| TaskId::new(*task)));
        self.with_site(|site| trimming::trim_to(site, &outstanding, self.clock.get(), bytes)).unwrap()
    }
}

#[test]
fn nothing_is_stored_unless_something_changed() {
    let worker = Worker::new();
    worker.call("echo edit >> a");
    worker.call("cat a; touch a src/b; git add a");
    assert_eq!(worker.snapshots(), [1, 2]);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_seen() {
    let worker = Worker::new();
    worker.call("echo one > new; touch -d 2020-01-01 new");
    worker.call("echo two > new; touch -d 2020-01-01 new");
    worker.call("rm new");
    worker.recover_task();
    assert_eq!(worker.sh("cat new"), "two\n");
}

#[test]
fn what_is_left_out_is_named_once_and_the_rest_is_kept() {
    let worker = Worker::new();
    worker.sh("truncate -s 20G huge; mkdir modules; (cd modules; seq 2001 | xargs touch); git init -q inner; echo 1 > small");
    let named = || LeftOut::list(&worker.look(SnapshotMoment::AfterCall, None).left_out);
    assert_eq!(named(), "inner (another repository), modules (too many new files), huge (over 5 MB)");
    worker.sh("echo 2 > small");
    assert_eq!(named(), "");
    assert_eq!(worker.loses("rm -rf huge modules inner small"), "small");
}

#[test]
fn an_edit_of_one_file_adds_little_more_than_that_file() {
    let worker = Worker::new();
    worker.call("for n in $(seq 10); do head -c 20000 /dev/urandom > $n; done");
    let before = worker.folder().size();
    for round in 0..50 {
        worker.sh(&format!("head -c 20000 /dev/urandom > {}", round % 10 + 1));
        worker.look(SnapshotMoment::AfterCall, None);
    }
    assert!(worker.folder().size() - before <= 50 * 25_000);
}

#[test]
fn after_two_weeks_only_an_outstanding_tasks_last_snapshot_and_its_losses_stay() {
    let worker = Worker::new();
    worker.call("echo one > lost");
    let lost = worker.call("rm lost")[0].snapshot;
    worker.call("echo two > kept");
    worker.call("echo three >> kept");
    let all = worker.snapshots();
    assert!(worker.trim(&[], u64::MAX).is_empty());
    assert_eq!(worker.snapshots(), all);

    worker.advance(LIFETIME);
    worker.advance(Span::minutes(1));
    assert!(worker.trim(&[1], u64::MAX).is_empty());
    assert_eq!(worker.snapshots(), [lost, worker.last_snapshot()]);
    worker.sh("grep -q one .git/crumbfs/snapshots/snapshots.db");

    assert_eq!(worker.trim(&[], u64::MAX)[0].paths, ["lost".into()], "the last copy does not go in silence");
    assert_eq!(worker.snapshots(), [0; 0]);
    let losses = worker.call("rm kept");
    worker.recover(Wanted::Snapshot(losses[0].snapshot));
    assert_eq!(worker.sh("cat kept"), "two\nthree\n");
}

#[test]
fn an_old_snapshot_stays_while_its_work_tree_is_still_like_that() {
    let worker = Worker::new();
    worker.call("echo one > new");
    worker.advance(LIFETIME);
    worker.advance(Span::minutes(1));
    worker.look(SnapshotMoment::BetweenCalls, None);
    worker.trim(&[], u64::MAX);
    worker.sh("rm new");
    assert_eq!(worker.look(SnapshotMoment::AfterCall, None).losses.len(), 1);
}

#[test]
fn when_there_is_no_room_the_oldest_go_first() {
    let worker = Worker::new();
    for _ in 0..6 {
        worker.call("head -c 1000000 /dev/urandom > data");
    }
    worker.trim(&[], 3_500_000);
    assert_eq!(worker.snapshots(), [5, 6, 7]);
    assert!(worker.folder().size() <= 3_500_000);
}

#[test]
fn a_purge_leaves_no_version_no_copy_and_no_kept_commit_of_a_file() {
    let worker = Worker::new();
    worker.call("echo secret-one > key; echo other > other");
    worker.call("echo secret-two > key; cp key copy");
    worker.call("git checkout -qb topic; echo secret-three > key; git add key; git commit -qm Key; rm copy");
    worker.call("git checkout -q main; git branch -qD topic; git reflog expire --expire=now --all; git gc -q --prune=now");
    worker
        .with_site(|site| {
            site.snapshots.purge(|path| *path == "key".into()).and(site.snapshots.forget_calls())
        })
        .unwrap();
    worker.sh("grep -rq secret- .git/crumbfs && exit 1; grep -rq other .git/crumbfs");
    let report = worker.recover(Wanted::Snapshot(4));
    assert_eq!(outcomes(&report), [("key".to_owned(), RecoveryOutcome::NotKept)]);
    assert!(report.commits[0].branch.is_none());
}

#[test]
fn when_what_must_stay_fills_the_room_small_files_are_still_kept() {
    let worker = Worker::new();
    worker.call("true");
    worker.sh("head -c 200000 /dev/zero > large; echo source > small");
    let taken = worker.with_site(|site| {
        worker.sh("truncate -s 460000000 .git/crumbfs/snapshots/snapshots.db");
        taking::take(site, &Taker::default())
    });
    assert_eq!(LeftOut::list(&taken.unwrap().left_out), "large (there is no room for it)");
    assert_eq!(worker.loses("rm small"), "small");
}
