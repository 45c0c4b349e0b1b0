//! `flock` and `fcntl` locks, in two mounts of one store.

use std::ops::RangeInclusive;

use super::*;
use crate::platform::LockKind::{self, Exclusive, Shared};

impl Rig {
    pub(super) fn lock(&self, fd: Fd, range: Option<RangeInclusive<u64>>, kind: Option<LockKind>) -> bool {
        self.vfs
            .try_lock(Thread(fd.0), &LockRequest { handle: fd.1, owner: fd.0.into(), range, kind })
            .unwrap()
    }
}

#[test]
fn an_unlock_saves_and_a_lock_sees_that() {
    for range in [None, Some(0..=u64::MAX)] {
        let first = Rig::new();
        let rigs = [Rig::on(first.f.clone()), first];
        let fds = [1, 2].map(|pid| rigs[pid as usize - 1].open(pid, "<>", "context/n"));
        for count in 0..6 {
            let (rig, fd, other) = (&rigs[count % 2], fds[count % 2], (count + 1) % 2);
            assert!(rig.lock(fd, range.clone(), Some(Exclusive)));
            assert!(!rigs[other].lock(fds[other], range.clone(), Some(Shared)));
            assert_eq!(rig.read(fd, 0, 99), "x".repeat(count));
            rig.write(fd, count, "x").unwrap();
            rig.lock(fd, range.clone(), None);
        }
        assert_eq!(rigs[0].f.get("context/n"), "xxxxxx");
    }
}

#[test]
fn a_lock_after_a_truncating_open_shows_nobody_an_empty_file() {
    let rig = Rig::new();
    let fd = rig.open(1, ">", PROGRESS);
    assert!(rig.lock(fd, None, Some(Exclusive)));
    assert_eq!((rig.f.get(PROGRESS), rig.f.get("errors")), ("old".into(), String::new()));
    rig.write(fd, 0, "n").unwrap();
    rig.lock(fd, None, None);
    assert_eq!(rig.f.get(PROGRESS), "n");
}

#[test]
fn ranges_kinds_and_files_conflict_as_on_a_disk() {
    let rig = Rig::new();
    let [one, two] = [1, 2].map(|pid| rig.open(pid, "<>", PROGRESS));
    assert!(
        rig.lock(one, Some(0..=9), Some(Exclusive)) && rig.lock(two, Some(10..=u64::MAX), Some(Exclusive))
    );
    let asked = LockRequest { handle: one.1, owner: 1, range: Some(5..=20), kind: Some(Shared) };
    let found = rig.vfs.lock_in_the_way(&asked).unwrap().unwrap();
    assert_eq!((found.range, found.kind, found.pid), (10..=i64::MAX as u64, Exclusive, Some(Pid(2))));
    assert!(rig.lock(rig.open(3, "<>", "context/k"), Some(0..=20), Some(Exclusive)));

    assert!(rig.lock(one, None, Some(Shared)) && rig.lock(two, None, Some(Shared)));
    assert!(!rig.lock(one, None, Some(Exclusive)) && rig.lock(two, None, Some(Exclusive)));

    rig.vfs.unlock_at_close(Thread(2), two.1, 2).unwrap();
    assert!(rig.lock(one, Some(0..=20), Some(Exclusive)) && !rig.lock(one, None, Some(Shared)));
    rig.finish(two);
    assert!(rig.lock(one, None, Some(Exclusive)));
}

#[test]
fn a_lock_follows_a_rename() {
    let rig = Rig::new();
    let fd = rig.open(1, "x", "context/pid.tmp");
    assert!(rig.lock(fd, None, Some(Exclusive)));
    rig.write(fd, 0, "1").unwrap();
    rig.vfs.rename(Thread(1), (&Dir::Context, "pid.tmp"), (&Dir::Context, "pid"), true).unwrap();
    let rival = rig.open(2, "<", "context/pid");
    assert!(!rig.lock(rival, None, Some(Shared)));
    rig.finish(fd);
    assert!(rig.lock(rival, None, Some(Shared)));
}
