//! What happens between a `write` that was accepted and its `close`.

use super::*;

#[test]
fn an_accepted_save_lands_although_its_task_is_removed() {
    for (how, name, text, expected) in [
        (">>", "notes", "late\n", "first\nlate\n"),
        (">", "notes", "late\n", "late\n"),
        (">>", "progress", "+late", "old+late"),
        (">", "k", "late", "late"),
        (">>", "labels", "late\n", "late\n"),
        (">>", "task.md", "\nlate", "One\nlate"),
        (">", "sedentary", "late", "late"),
    ] {
        let (rig, path) = (Rig::new(), format!("tasks/1/{name}"));
        rig.f.put("tasks/1/notes", "first\n");
        let fd = rig.open(1, how, &path);
        rig.write(fd, 0, text).unwrap();
        rig.f.remove("tasks/1").unwrap();
        rig.close(fd).unwrap();
        assert_eq!((rig.f.ls("context").len(), rig.f.get("archive/1/status")), (0, "done\n".into()));
        rig.f.restore("1").unwrap();
        assert_eq!(rig.f.get(&path), expected, "{how} {name}");
        assert_eq!(rig.f.look(|reader| reader.mismatches()), []);
    }
}

#[test]
fn a_key_that_is_saved_as_its_task_closes_is_in_the_history() {
    let rig = Rig::new();
    let fd = rig.open(1, ">>", PROGRESS);
    rig.write(fd, 0, " and new").unwrap();
    rig.f.put("tasks/1/status", "done");
    rig.close(fd).unwrap();
    let kept = format!(".history/{PROGRESS}/{}", rig.f.head());
    assert_eq!((rig.f.bytes(PROGRESS), rig.f.get(&kept)), (None, "old and new".into()));
    assert!(rig.f.get("errors").contains(&kept));
}

#[test]
fn an_append_lands_whole_and_the_next_one_is_refused() {
    let rig = Rig::new();
    let fd = rig.open(1, ">>", PROGRESS);
    rig.write(fd, 0, "a\n").unwrap();
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    rig.write(fd, 0, "b\n").unwrap();
    rig.wait(1);
    assert_eq!(
        (rig.write(fd, 0, "c\n").unwrap_err().kind, rig.f.get(PROGRESS)),
        (Kind::Busy, "olda\nb\n".into())
    );
}

#[test]
fn a_save_never_replaces_the_work_of_an_agent_that_has_just_taken_the_task() {
    let rig = Rig::new();
    let fd = rig.open(1, ">", PROGRESS);
    rig.write(fd, 0, "stale").unwrap();
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    assert_eq!((rig.close(fd).unwrap_err().kind, rig.f.get(PROGRESS)), (Kind::Busy, "old".into()));
    assert_eq!(rig.f.get(".history/tasks/1/progress/refused-1"), "stale");
}

#[test]
fn of_two_halves_of_a_loop_the_second_write_is_refused_in_any_mount() {
    for (path, text, other, other_text) in [
        ("tasks/1/needs", "2", "tasks/2/needs", "1"),
        ("tasks/2/parent", "1", "tasks/1/parent", "2"),
        ("tasks/1/needs", "2", "tasks/1/parent", "2"),
        ("tasks/2/task.md", "---\nblocks: 1\n---\nTwo", "tasks/2/needs", "1"),
    ] {
        let rig = Rig::on(Fixture::with(&["One", "Two"]));
        let (fd, head) = (rig.open(1, ">", path), rig.f.head());
        rig.write(fd, 0, text).unwrap();
        (0..10).for_each(|_| rig.wait(1));
        assert_eq!(
            Rig::on(rig.f.clone()).echo(2, ">", other, other_text).unwrap_err().kind,
            Kind::Loop,
            "{path}"
        );
        assert_eq!((rig.f.refusal(other, other_text), rig.f.head()), (Kind::Loop, head));
        rig.close(fd).unwrap();
        assert_eq!(rig.f.get(path), text);
    }
}

#[test]
fn a_link_that_will_not_be_saved_holds_nobody_up() {
    let endings: [fn(&Rig, Fd); 3] = [
        |rig, fd| {
            rig.kill(fd);
            rig.vfs.release(fd.1);
        },
        |rig, fd| drop(rig.write(fd, 2, "99\n").unwrap_err()),
        // The mount has died.
        |rig, _| rig.f.advance(10),
    ];
    for ending in endings {
        let rig = Rig::on(Fixture::with(&["One", "Two"]));
        let fd = rig.open(1, ">", "tasks/1/needs");
        rig.write(fd, 0, "2\n").unwrap();
        ending(&rig, fd);
        rig.f.put("tasks/2/needs", "1");
    }
}

#[test]
fn an_exclusive_create_has_one_winner_among_mounts() {
    let rig = Rig::new();
    let (other, fd) = (Rig::on(rig.f.clone()), rig.open(1, "x", "tasks/1/lock"));
    (0..10).for_each(|_| rig.wait(1));
    assert_eq!(other.try_open(2, "x", "context/task_#1_lock").unwrap_err().kind, Kind::Exists);
    rig.finish(fd);
    assert_eq!(other.try_open(2, "x", "tasks/1/lock").unwrap_err().kind, Kind::Exists);
    rig.unlink(1, "lock").unwrap();
    other.open(2, "x", "tasks/1/lock");
}

#[test]
fn a_lock_file_that_is_unlinked_before_its_close_does_not_come_back() {
    let rig = Rig::new();
    let fd = rig.open(1, "x", "tasks/1/lock");
    rig.write(fd, 0, "pid").unwrap();
    rig.unlink(1, "lock").unwrap();
    let second = Rig::on(rig.f.clone());
    let next = second.open(2, "x", "tasks/1/lock");
    rig.finish(fd);
    assert_eq!(rig.f.bytes("tasks/1/lock"), None);
    second.finish(next);
}

#[test]
fn a_rename_that_may_not_replace_sees_a_file_from_another_mount() {
    let (rig, dir) = (Rig::new(), Dir::Context);
    ["context/mine", "context/lock"].iter().for_each(|path| rig.f.put(path, path));
    assert_eq!(
        rig.vfs.rename(Thread(1), (&dir, "mine"), (&dir, "lock"), false).unwrap_err().kind,
        Kind::Exists
    );
    assert_eq!(rig.f.get("context/lock"), "context/lock");
}

#[test]
fn an_open_that_wrote_nothing_does_not_wipe_a_later_save() {
    for how in [">", "<>", "x"] {
        let rig = Rig::new();
        let fd = rig.open(1, how, "context/k");
        rig.f.put("context/k", "later");
        rig.finish(fd);
        assert_eq!(rig.f.get("context/k"), "later");
    }
}

#[test]
fn a_name_that_begins_with_the_holders_does_not_take_its_task() {
    let rig = Rig::new();
    rig.f.put("tasks/1/owner", "agent1");
    let fd = rig.open(1, ">", "tasks/1/owner");
    rig.write(fd, 0, "agent1").unwrap();
    assert_eq!(
        (rig.write(fd, 6, "2\n").unwrap_err().kind, rig.f.get("tasks/1/owner")),
        (Kind::Busy, "agent1".into())
    );
}

#[test]
fn polling_next_by_rename_leaves_one_error() {
    let rig = Rig::on(Fixture::new());
    for _ in 0..3 {
        rig.echo(1, ">", "next.tmp", "al").unwrap();
        rig.vfs.rename(Thread(1), (&Dir::Root, "next.tmp"), (&Dir::Root, "next"), true).unwrap_err();
    }
    assert_eq!(rig.f.look(|reader| reader.all_problems()).len(), 1);
}

#[test]
fn a_refused_removal_puts_back_what_a_glob_or_a_slow_answer_deleted() {
    for is_slow in [false, true] {
        let rig = Rig::new();
        rig.f.mkdir("tasks/2").unwrap();
        rig.f.put("tasks/2/parent", "1");
        let open = is_slow.then(|| rig.list(1, "tasks/1").0);
        rig.unlink(1, "progress").unwrap();
        (0..if is_slow { 9 } else { 0 }).for_each(|_| rig.wait(1));
        assert_eq!(rig.f.bytes(PROGRESS), None);
        rig.vfs.close_dir(open.unwrap_or_else(|| rig.list(1, "tasks/1").0));
        assert_eq!((rig.rmdir(1).unwrap_err().kind, rig.f.get(PROGRESS)), (Kind::Busy, "old".into()));
    }
}

#[test]
fn another_threads_whole_open_during_a_close_does_not_put_off_the_save() {
    let rig = Arc::new(Rig::new());
    let fd = rig.open(1, ">>", PROGRESS);
    rig.write(fd, 0, " and new").unwrap();
    let ((opened, to_close), [opener, closer]) = (std::sync::mpsc::channel(), [rig.clone(), rig.clone()]);
    rig.table.0.lock().get_mut(&1).unwrap().around_count = Some([
        Box::new(move || opened.send(opener.open(1, ">>", PROGRESS)).unwrap()),
        Box::new(move || closer.finish(to_close.recv().unwrap())),
    ]);
    rig.close(fd).unwrap();
    assert_eq!(rig.f.get(PROGRESS), "old and new");
}

#[test]
fn an_accepted_append_lands_after_its_lines_were_committed_or_a_child_was_killed() {
    let rig = Rig::new();
    let fd = rig.open(1, ">>", PROGRESS);
    rig.write(fd, 0, "a\nb").unwrap();
    rig.wait(1);
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    rig.close(fd).unwrap();
    assert_eq!(rig.f.get(PROGRESS), "olda\nb");

    let rig = Rig::new();
    let fd = rig.open(1, ">>", PROGRESS);
    let child = rig.share(fd, 2);
    rig.write(child, 0, "a").unwrap();
    rig.kill(child);
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    rig.write(fd, 0, "b").unwrap();
    rig.close(fd).unwrap();
    assert_eq!(rig.f.get(PROGRESS), "oldab");
}

#[test]
fn an_appender_that_stays_open_is_checked_again_after_each_commit() {
    let rig = Rig::new();
    let fd = rig.open(1, ">>", PROGRESS);
    rig.write(fd, 0, "a\nb").unwrap();
    rig.wait(1);
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    assert_eq!(rig.write(fd, 0, "\nc").unwrap_err().kind, Kind::Busy);
}
