//! Open files with no mount: the requests that the kernel would send, from processes that are made up.

mod locks;
mod model;
mod names;
mod nfs;
mod races;
mod stale_copies;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::*;
use crate::model::Kind;
use crate::model::session::machine::Process;
use crate::platform::{FdIdentity, Pid, ProcessState};
use crate::tree::node_at;
use crate::tree::testing::{Fixture, file};

const PROGRESS: &str = "tasks/1/progress";
/// The one made-up process that is a shell.
const SHELL: u32 = 777;

/// Each made-up process has one thread, and a count of descriptors for each descriptor identity.
#[derive(Clone, Default)]
struct FakeProcesses(Arc<Mutex<HashMap<u32, FakeProcess>>>);

#[derive(Default)]
struct FakeProcess {
    identities: Vec<FdIdentity>,
    is_killed: bool,
    parent: Option<u32>,
    /// What its other threads do just before its descriptors are next counted, and just after.
    around_count: Option<[Box<dyn FnOnce() + Send>; 2]>,
}

impl Processes for FakeProcesses {
    fn pid(&self, thread: Thread) -> Option<Pid> {
        (thread.0 != 0).then_some(Pid(thread.0))
    }

    fn name(&self, _: Pid) -> String {
        "tool".into()
    }

    fn started(&self, _: Pid) -> Option<u64> {
        Some(1)
    }

    fn is_shell(&self, pid: Pid) -> bool {
        pid.0 == SHELL
    }

    fn ancestors(&self, pid: Pid, _: &[&Process]) -> Vec<Process> {
        vec![crate::tree::testing::process(pid.0)]
    }

    fn process_state(&self, thread: Thread) -> ProcessState {
        if self.0.lock().entry(thread.0).or_default().is_killed {
            ProcessState::Killed
        } else {
            ProcessState::Running
        }
    }

    fn descriptors(&self, thread: Thread, identity: FdIdentity, limit: usize) -> Option<usize> {
        let around = self.0.lock().entry(thread.0).or_default().around_count.take();
        let count = || self.0.lock()[&thread.0].identities.iter().filter(|held| **held == identity).count();
        let Some([before, after]) = around else { return Some(count().min(limit)) };
        before();
        let found = count().min(limit);
        after();
        Some(found)
    }

    fn children(&self, pid: Pid) -> Vec<Pid> {
        self.0
            .lock()
            .iter()
            .filter(|(_, fake)| fake.parent == Some(pid.0))
            .map(|(child, _)| Pid(*child))
            .collect()
    }
}

struct Rig {
    f: Fixture,
    vfs: Vfs,
    table: FakeProcesses,
}

#[derive(Clone, Copy, Debug)]
struct Fd(u32, HandleId, FdIdentity);

impl Rig {
    fn new() -> Self {
        let f = Fixture::with(&["One"]);
        f.put(PROGRESS, "old");
        Self::on(f)
    }

    /// A new mount, which remembers nothing.
    fn on(f: Fixture) -> Self {
        Self::for_client(f, Client::Kernel)
    }

    fn for_client(f: Fixture, client: Client) -> Self {
        let table = FakeProcesses::default();
        Self {
            vfs: Vfs::new(f.runner(), client, Box::new(table.clone()), f.folder.path().join("locks")),
            table,
            f,
        }
    }

    /// `how` is a shell's redirection, `<>` among them, or `x` for an exclusive create.
    fn try_open(&self, pid: u32, how: &str, path: &str) -> Result<Fd> {
        let identity = FdIdentity {
            inode: path.bytes().map(u64::from).sum(),
            read: how.starts_with('<'),
            write: how != "<",
            append: how == ">>",
        };
        let access = OpenMode { identity, truncate: how == ">", create: how != "<", exclusive: how == "x" };
        let id = self.vfs.open(Thread(pid), &self.f.look(|reader| file(reader, path)), access)?;
        Ok(self.share(Fd(pid, id, identity), pid))
    }

    fn open(&self, pid: u32, how: &str, path: &str) -> Fd {
        self.try_open(pid, how, path).unwrap()
    }

    /// `dup` into the same process, or `fork` into another.
    fn share(&self, Fd(from, id, identity): Fd, pid: u32) -> Fd {
        let mut table = self.table.0.lock();
        let fake = table.entry(pid).or_default();
        fake.identities.push(identity);
        fake.parent = fake.parent.or((from != pid).then_some(from));
        Fd(pid, id, identity)
    }

    fn write(&self, fd: Fd, offset: usize, text: &str) -> Result<()> {
        self.vfs.write(Thread(fd.0), fd.1, offset as u64, text.as_bytes())
    }

    fn read(&self, fd: Fd, offset: u64, size: usize) -> String {
        String::from_utf8(self.vfs.read(fd.1, offset, size).unwrap()).unwrap()
    }

    fn close(&self, Fd(pid, id, identity): Fd) -> Result<()> {
        let mut table = self.table.0.lock();
        let identities = &mut table.get_mut(&pid).unwrap().identities;
        identities.remove(identities.iter().position(|held| *held == identity).unwrap());
        drop(table);
        self.vfs.flush(Thread(pid), id)
    }

    /// As `echo` does, which ignores the result of `close`.
    fn echo(&self, pid: u32, how: &str, path: &str, text: &str) -> Result<()> {
        let fd = self.try_open(pid, how, path)?;
        let written = self.write(fd, 0, text);
        self.finish(fd);
        written
    }

    fn finish(&self, fd: Fd) {
        let _ = self.close(fd);
        self.vfs.release(fd.1);
    }

    fn cat(&self, pid: u32, path: &str) -> String {
        let fd = self.open(pid, "<", path);
        let text = self.read(fd, 0, 1 << 20);
        self.finish(fd);
        text
    }

    fn kill(&self, fd: Fd) {
        self.table.0.lock().get_mut(&fd.0).unwrap().is_killed = true;
        let _ = self.close(fd);
    }

    fn attr(&self, pid: u32, path: &str) -> Result<Attr> {
        self.vfs.attr(Thread(pid), &self.f.look(|reader| node_at(reader, path)), None)
    }

    fn dir(&self, path: &str) -> Dir {
        let Node::Dir(dir) = self.f.look(|reader| node_at(reader, path)) else {
            panic!("{path} is not a directory")
        };
        dir
    }

    /// Opens and lists a directory, and leaves it open.
    fn list(&self, pid: u32, path: &str) -> (HandleId, Vec<String>) {
        let id = self.vfs.open_dir(Thread(pid), &self.dir(path)).unwrap();
        (id, self.vfs.read_dir(id, true).unwrap().iter().map(|(name, _)| name.clone()).collect())
    }

    fn unlink(&self, pid: u32, name: &str) -> Result<()> {
        self.vfs.unlink(Thread(pid), &self.dir("tasks/1"), name)
    }

    fn rmdir(&self, pid: u32) -> Result<()> {
        self.vfs.rmdir(Thread(pid), &Dir::Tasks, "1")
    }

    fn wait(&self, seconds: i64) {
        self.f.advance(seconds);
        self.vfs.tick();
        self.vfs.tend_store().unwrap();
    }
}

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
fn a_reader_keeps_its_snapshot_but_reads_on_when_the_file_only_grew() {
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

#[test]
fn a_recursive_removal_is_one_commit_and_a_refused_one_is_none() {
    for pids in [[1, 2], [0, 0]] {
        check_recursive_removal(pids);
    }
}

fn check_recursive_removal(pids: [u32; 2]) {
    let rig = Rig::new();
    rig.f.put("tasks/1/notes", "n");
    rig.f.mkdir("tasks/2").unwrap();
    rig.f.put("tasks/2/parent", "1");
    for (pid, succeeds) in pids.into_iter().zip([false, true]) {
        let head = rig.f.head();
        rig.list(pid, "tasks/1").1.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        assert_eq!((rig.list(pid, "tasks/1").1.len(), rig.f.get(PROGRESS)), (0, "old".into()));
        assert_eq!(rig.rmdir(pid).is_ok(), succeeds);
        rig.wait(3);
        assert_eq!(rig.f.head(), head + i64::from(succeeds));
        let _ = rig.f.remove("tasks/2");
    }
    assert_eq!(rig.f.get("archive/1/notes"), "n");
}

#[test]
fn a_removal_that_closes_the_directory_first_loses_nothing() {
    let rig = Rig::on(Fixture::with(&["---\nestimate: 1h\n---\nOne", "---\nparent: 1\n---\nTwo"]));
    ["notes", "progress", "k"].iter().for_each(|name| rig.f.put(&format!("tasks/1/{name}"), name));
    let before = rig.f.dump(&["tasks/1"]);
    for (pid, succeeds) in [(1, false), (0, false), (2, true)] {
        if succeeds {
            rig.f.remove("tasks/2").unwrap();
        }
        let (dir, names) = rig.list(pid, "tasks/1");
        rig.vfs.close_dir(dir);
        names.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        assert_eq!(rig.rmdir(pid).is_ok(), succeeds);
        if succeeds {
            rig.f.restore("1").unwrap();
        }
        assert_eq!(rig.f.dump(&["tasks/1"]), before);
    }
}

#[test]
fn with_no_rmdir_only_the_unlinked_versions_of_keys_are_deleted() {
    let rig = Rig::new();
    rig.f.put("tasks/1/notes", "n");
    rig.f.put("tasks/1/k", "v");
    rig.list(1, "tasks/1").1.iter().for_each(|name| rig.unlink(1, name).unwrap());
    rig.f.put("tasks/1/k", "v");
    rig.wait(2);
    assert_eq!(rig.f.ls("tasks/1"), ["task.md", "status", "notes", "summary", "k"]);
    assert!(rig.f.get("errors").contains("crumbfs rm tasks/1/notes"));
}

#[test]
fn a_wipe_is_refused_until_two_seconds_after_its_last_attempt() {
    let rig = Rig::new();
    ["", "tasks"].into_iter().for_each(|dir| rig.vfs.close_dir(rig.list(1, dir).0));
    for _ in 0..3 {
        rig.wait(1);
        assert_eq!(
            (rig.unlink(1, "progress").unwrap_err().kind, rig.rmdir(1).is_err()),
            (Kind::Forbidden, true)
        );
    }
    rig.wait(2);
    rig.unlink(1, "progress").unwrap();
    assert_eq!(rig.rmdir(1).unwrap_err().kind, Kind::NotEmpty);
}

#[test]
fn readers_of_a_large_file_share_one_copy_of_each_version() {
    let rig = Rig::new();
    let bytes = |fd: Fd| rig.vfs.mount.files.get(fd.1).unwrap().state.lock().snapshot.clone().unwrap().bytes;
    rig.f.put(PROGRESS, &"a".repeat(100_000));
    let old = [1, 2].map(|pid| rig.open(pid, "<", PROGRESS));
    rig.f.put(PROGRESS, &"b".repeat(100_000));
    let new = rig.open(3, "<", PROGRESS);
    assert!(Arc::ptr_eq(&bytes(old[0]), &bytes(old[1])));
    assert_eq!([rig.read(old[1], 0, 1), rig.read(new, 0, 1)], ["a", "b"]);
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
