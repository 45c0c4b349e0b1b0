//! When a save ends, and what it commits.

use super::*;

#[test]
fn a_save_is_one_commit_at_the_openers_last_close() {
    let rig = Rig::new();
    let (head, first) = (rig.f.head(), rig.open(1, ">", PROGRESS));
    let fd = rig.share(first, 1);
    rig.close(first).unwrap();
    for (child, offset, text) in [(2, 0, "a\n"), (3, 2, "b\n")] {
        let copy = rig.share(fd, child);
        rig.write(copy, offset, text).unwrap();
        rig.close(copy).unwrap();
    }
    assert_eq!(
        (rig.f.get(PROGRESS), rig.attr(9, PROGRESS).unwrap().size, rig.attr(1, PROGRESS).unwrap().size),
        ("old".into(), 3, 4)
    );
    rig.close(fd).unwrap();
    assert_eq!((rig.f.get(PROGRESS), rig.f.head()), ("a\nb\n".into(), head + 1));
}

#[test]
fn a_killed_writer_leaves_the_old_value_and_its_draft_in_history() {
    let rig = Rig::new();
    let fd = rig.open(1, ">", PROGRESS);
    let child = rig.share(fd, 2);
    rig.write(child, 0, "half").unwrap();
    rig.kill(child);
    rig.close(fd).unwrap();
    rig.vfs.release(fd.1);
    assert_eq!(
        (rig.f.get(PROGRESS), rig.f.get(".history/tasks/1/progress/abandoned-1")),
        ("old".into(), "half".into())
    );
    assert!(rig.f.get("errors").contains("abandoned tasks/1/progress"));
}

#[test]
fn a_child_inherits_a_save_that_has_not_begun() {
    let rig = Rig::new();
    let fd = rig.open(1, ">", "tasks/1/k");
    let child = rig.share(fd, 2);
    rig.close(fd).unwrap();
    assert_eq!(rig.f.bytes("tasks/1/k"), None);
    rig.write(child, 0, "late").unwrap();
    rig.close(child).unwrap();
    assert_eq!(rig.f.get("tasks/1/k"), "late");
}

#[test]
fn a_writer_that_cannot_be_seen_commits_at_a_flush_after_a_write() {
    let rig = Rig::new();
    let fd = rig.open(0, ">", PROGRESS);
    rig.vfs.flush(Thread(0), fd.1).unwrap();
    rig.write(fd, 0, "new").unwrap();
    rig.vfs.flush(Thread(0), fd.1).unwrap();
    assert_eq!((rig.f.get(PROGRESS), rig.f.get("errors")), ("new".into(), String::new()));
}

#[test]
fn a_refusal_comes_at_the_write_and_fails_later_ones() {
    let rig = Rig::new();
    let fd = rig.open(1, ">", "tasks/1/task.md");
    rig.write(fd, 0, "---\nneeds: 99\n").unwrap();
    assert_eq!(rig.write(fd, 14, "---\n").unwrap_err().kind, Kind::Invalid);
    assert!(rig.write(fd, 0, "Title\n").is_err() && rig.close(fd).is_err());
    assert_eq!(rig.f.get("tasks/1/task.md"), "One");

    let fd = rig.open(1, ">", PROGRESS);
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    assert_eq!(rig.write(fd, 0, "stale").unwrap_err().kind, Kind::Busy);
}

#[test]
fn a_claim_that_is_written_in_pieces_claims_one_task() {
    for pieces in [&["alice", "\n"][..], &["alice", " 30m\n"], &["al", "ice", " 30m", "\n"]] {
        for path in ["next", "tasks/1/owner"] {
            let rig = Rig::on(Fixture::with(&["One", "Two"]));
            let fd = rig.open(1, ">", path);
            pieces.iter().fold(0, |at, piece| rig.write(fd, at, piece).map(|()| at + piece.len()).unwrap());
            let holder =
                rig.f.look(|reader| crate::ops::task::lookup(reader, "@alice")).state.holder.unwrap();
            assert_eq!((holder.name.as_str(), rig.f.bytes("tasks/2/owner")), ("alice", None));
            assert_eq!(holder.lease.is_some(), pieces.concat().contains("30m"));
        }
    }
}

#[test]
fn polling_leaves_one_entry_in_errors() {
    let rig = Rig::new();
    rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    rig.echo(1, ">", "tasks/1/estimate", "3 days").unwrap_err();
    for _ in 0..30 {
        ["next", "tasks/1/owner"].iter().for_each(|path| drop(rig.echo(1, ">", path, "alice").unwrap_err()));
    }
    let paths = rig.f.look(|reader| reader.all_problems()).into_iter().map(|problem| problem.path);
    assert_eq!(Vec::from_iter(paths), ["tasks/1/estimate", "next", "tasks/1/owner"]);
}

#[test]
fn an_open_appender_commits_whole_lines_each_second() {
    let rig = Rig::new();
    let fd = rig.open(1, ">>", "tasks/1/notes");
    rig.write(fd, 0, "one\ntw").unwrap();
    rig.wait(1);
    rig.f.append("tasks/1/notes", "other\n").unwrap();
    rig.write(fd, 0, "o\n").unwrap();
    rig.close(fd).unwrap();
    assert_eq!(rig.f.get("tasks/1/notes"), "one\nother\ntwo\n");
}

#[test]
fn an_exclusive_create_sees_a_file_that_others_do_not() {
    let rig = Rig::new();
    rig.open(1, "x", "tasks/1/lock");
    assert!(rig.attr(1, "tasks/1/lock").is_ok() && rig.attr(2, "tasks/1/lock").is_err());
    assert_eq!(rig.try_open(2, "x", "tasks/1/lock").unwrap_err().kind, Kind::Exists);
}

#[test]
fn a_backup_rename_keeps_the_old_value_until_the_new_one_is_saved() {
    let rig = Rig::new();
    let dir = rig.dir("tasks/1");
    rig.vfs.rename(Thread(1), (&dir, "progress"), (&dir, "progress~"), true).unwrap();
    assert_eq!((rig.attr(1, PROGRESS).is_err(), rig.f.get(PROGRESS)), (true, "old".into()));
    let fd = rig.open(1, "x", PROGRESS);
    rig.write(fd, 0, "new").unwrap();
    rig.close(fd).unwrap();
    rig.vfs.rename(Thread(1), (&dir, "progress"), (&dir, "decisions"), true).unwrap();
    assert_eq!((rig.f.bytes(PROGRESS), rig.f.get("tasks/1/decisions")), (None, "new".into()));
}

/// Counts the transactions that this thread begins.
#[derive(Clone, Default)]
struct Transactions(Arc<Mutex<usize>>);

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Transactions {
    fn on_event(&self, event: &tracing::Event, _: tracing_subscriber::layer::Context<S>) {
        *self.0.lock() += usize::from(format!("{event:?}").contains(" transaction"));
    }
}

#[test]
fn a_save_to_a_sqlite_store_is_two_transactions() {
    use tracing_subscriber::prelude::*;
    let rig = Rig::new();
    let expected = if rig.vfs.store().location().file().is_some() { 2 } else { 4 };
    for (how, path) in
        [(">", PROGRESS), (">>", "tasks/1/notes"), (">", "memory/new.md"), (">", "tasks/1/owner")]
    {
        let file = rig.f.look(|reader| file(reader, path));
        let identity = FdIdentity { inode: 9, read: false, write: true, append: how == ">>" };
        let mode = OpenMode { identity, truncate: how == ">", create: true, exclusive: false };
        let count = Transactions::default();
        tracing::subscriber::with_default(tracing_subscriber::registry().with(count.clone()), || {
            let id = rig.vfs.open(Thread(1), &file, mode).unwrap();
            rig.vfs.write(Thread(1), id, 0, b"alice").unwrap();
            rig.vfs.flush(Thread(1), id).unwrap();
            rig.vfs.release(id);
        });
        assert!(rig.f.get(path).contains("alice"));
        assert_eq!(*count.0.lock(), if file.commits_in_write() { 2 } else { expected }, "{path}");
    }
}
