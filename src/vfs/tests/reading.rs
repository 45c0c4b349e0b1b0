//! What a reader sees: content, sizes and times.

use super::*;

#[test]
fn a_reader_keeps_its_image_but_reads_on_when_the_file_only_grew() {
    let rig = Rig::new();
    let fd = rig.open(1, "<", PROGRESS);
    rig.f.put(PROGRESS, "brand new");
    assert_eq!(
        (rig.attr(1, PROGRESS).unwrap().size, rig.read(fd, 0, 9), rig.read(fd, 3, 9)),
        (3, "old".into(), String::new())
    );
    assert_eq!(rig.read(fd, 0, 20), "brand new");
    rig.f.append(PROGRESS, "!").unwrap();
    assert_eq!((rig.attr(1, PROGRESS).unwrap().size, rig.read(fd, 9, 20)), (10, "!".into()));
}

#[test]
fn a_follower_of_the_log_misses_nothing() {
    let rig = Rig::new();
    let fd = rig.open(1, "<", "log");
    let seen = rig.read(fd, 0, 4096).len();
    (0..250).for_each(|_| rig.f.put("context/k", "v"));
    assert_eq!(rig.read(fd, seen as u64, 1 << 20).lines().count(), 250);
}

#[test]
fn mtime_moves_with_each_change_and_only_then_even_if_the_clock_is_stopped() {
    let rig = Rig::new();
    let times = || [PROGRESS, "roster", "tasks/1/status"].map(|path| rig.attr(1, path).unwrap().mtime.0);
    let before = times();
    rig.f.put(PROGRESS, "SUBTASKS: a");
    assert_eq!(times(), [before[0] + 1, before[1] + 1, before[2]]);
    rig.wait(5);
    rig.f.put("tasks/1/notes", "n");
    assert_eq!(times(), [before[0] + 1, before[1] + 1, before[2]]);
}

#[test]
fn the_writer_of_a_relative_date_is_told_its_own_size_until_that_could_mislead() {
    const PATH: &str = "tasks/1/defer-until";
    let endings: [fn(&Rig); 3] = [
        |rig| rig.wait(2),
        |rig| assert_eq!(rig.read(rig.open(1, "<", PATH), 0, 99), "2027-01-18"),
        |rig| rig.f.put(PATH, "2027-01-19"),
    ];
    for (ending, name) in endings.into_iter().zip(["defer-until", "defer-until.tmp", "defer-until"]) {
        let rig = Rig::new();
        let (fd, dir) = (rig.open(1, ">", &format!("tasks/1/{name}")), rig.dir("tasks/1"));
        rig.write(fd, 0, "monday").and_then(|()| rig.close(fd)).unwrap();
        rig.vfs.release(fd.1);
        if name != "defer-until" {
            rig.vfs.rename(Thread(1), (&dir, name), (&dir, "defer-until"), true).unwrap();
        }
        assert_eq!([1, 2].map(|pid| rig.attr(pid, PATH).unwrap().size), [6, 10]);
        ending(&rig);
        assert_eq!(rig.attr(1, PATH).unwrap().size, 10);
    }
}

#[test]
fn readers_of_a_large_file_share_one_copy_of_each_version() {
    let rig = Rig::new();
    let bytes = |fd: Fd| rig.vfs.mount.files.get(fd.1).unwrap().state.lock().image.clone().unwrap().bytes;
    rig.f.put(PROGRESS, &"a".repeat(100_000));
    let old = [1, 2].map(|pid| rig.open(pid, "<", PROGRESS));
    rig.f.put(PROGRESS, &"b".repeat(100_000));
    let new = rig.open(3, "<", PROGRESS);
    assert!(Arc::ptr_eq(&bytes(old[0]), &bytes(old[1])));
    assert_eq!([rig.read(old[1], 0, 1), rig.read(new, 0, 1)], ["a", "b"]);
}
