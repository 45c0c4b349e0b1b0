//! Open files with no mount: the requests that the kernel would send, from processes that are made up.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use proptest::prelude::*;

use super::*;
use crate::model::Kind;
use crate::tree::node_at;
use crate::tree::testing::{Fixture, file, seeded};

const PROGRESS: &str = "tasks/1/progress";

/// Each made-up process has one thread, and a count of descriptors for each descriptor identity.
#[derive(Clone, Default)]
struct FakeProcesses(Arc<Mutex<HashMap<u32, FakeProcess>>>);

#[derive(Default)]
struct FakeProcess {
    identities: Vec<FdIdentity>,
    is_killed: bool,
    parent: Option<u32>,
}

impl Processes for FakeProcesses {
    fn pid(&self, caller: Caller) -> Option<Pid> {
        (caller.0 != 0).then_some(Pid(caller.0))
    }

    fn name(&self, _: Pid) -> String {
        "tool".into()
    }

    fn requester(&self, pid: Pid) -> Requester {
        Requester { ancestors: vec![crate::tree::testing::process(pid.0)], ..Requester::default() }
    }

    fn process_state(&self, caller: Caller) -> ProcessState {
        if self.0.lock().entry(caller.0).or_default().is_killed {
            ProcessState::Killed
        } else {
            ProcessState::Running
        }
    }

    fn descriptors(&self, caller: Caller, identity: FdIdentity, limit: usize) -> Option<usize> {
        Some(
            self.0
                .lock()
                .entry(caller.0)
                .or_default()
                .identities
                .iter()
                .filter(|held| **held == identity)
                .take(limit)
                .count(),
        )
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
        let table = FakeProcesses::default();
        Self { vfs: Vfs::new(f.runner(), Box::new(table.clone())), table, f }
    }

    /// `how` is a shell's redirection, or `x` for an exclusive create.
    fn try_open(&self, pid: u32, how: &str, path: &str) -> Result<Fd> {
        let identity = FdIdentity {
            inode: path.bytes().map(u64::from).sum(),
            read: how == "<",
            write: how != "<",
            append: how == ">>",
        };
        let access = Access { identity, truncate: how == ">", create: how != "<", exclusive: how == "x" };
        let id = self.vfs.open(Caller(pid), &self.f.look(|reader| file(reader, path)), access)?;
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
        self.vfs.write(Caller(fd.0), fd.1, offset as u64, text.as_bytes())
    }

    fn read(&self, fd: Fd, offset: u64, size: usize) -> String {
        String::from_utf8(self.vfs.read(fd.1, offset, size).unwrap()).unwrap()
    }

    fn close(&self, Fd(pid, id, identity): Fd) -> Result<()> {
        let mut table = self.table.0.lock();
        let identities = &mut table.get_mut(&pid).unwrap().identities;
        identities.remove(identities.iter().position(|held| *held == identity).unwrap());
        drop(table);
        self.vfs.flush(Caller(pid), id)
    }

    fn kill(&self, fd: Fd) {
        self.table.0.lock().get_mut(&fd.0).unwrap().is_killed = true;
        let _ = self.close(fd);
    }

    fn attr(&self, pid: u32, path: &str) -> Result<Attr> {
        self.vfs.attr(Caller(pid), &self.f.look(|reader| node_at(reader, path)), None)
    }

    fn dir(&self, path: &str) -> Dir {
        let Node::Dir(dir) = self.f.look(|reader| node_at(reader, path)) else {
            panic!("{path} is not a directory")
        };
        dir
    }

    /// Opens and lists a directory, and leaves it open.
    fn list(&self, pid: u32, path: &str) -> (HandleId, Vec<String>) {
        let id = self.vfs.open_dir(Caller(pid), &self.dir(path)).unwrap();
        (id, self.vfs.read_dir(id, true).unwrap().iter().map(|(name, _)| name.clone()).collect())
    }

    fn unlink(&self, pid: u32, name: &str) -> Result<()> {
        self.vfs.unlink(Caller(pid), &self.dir("tasks/1"), name)
    }

    fn rmdir(&self, pid: u32) -> Result<()> {
        self.vfs.rmdir(Caller(pid), &Dir::Tasks, "1")
    }

    fn wait(&self, seconds: i64) {
        self.f.advance(seconds);
        self.vfs.tick();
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
    rig.vfs.flush(Caller(0), fd.1).unwrap();
    rig.write(fd, 0, "new").unwrap();
    rig.vfs.flush(Caller(0), fd.1).unwrap();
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
fn a_name_and_its_newline_claim_one_task() {
    let rig = Rig::on(Fixture::with(&["One", "Two"]));
    let fd = rig.open(1, ">", "next");
    rig.write(fd, 0, "alice").unwrap();
    rig.write(fd, 5, "\n").unwrap();
    assert_eq!((rig.f.get("tasks/1/owner"), rig.f.bytes("tasks/2/owner")), ("alice\n".into(), None));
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
            rig.vfs.rename(Caller(1), (&dir, name), (&dir, "defer-until")).unwrap();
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
    rig.vfs.rename(Caller(1), (&dir, "progress"), (&dir, "progress~")).unwrap();
    assert_eq!((rig.attr(1, PROGRESS).is_err(), rig.f.get(PROGRESS)), (true, "old".into()));
    let fd = rig.open(1, "x", PROGRESS);
    rig.write(fd, 0, "new").unwrap();
    rig.close(fd).unwrap();
    rig.vfs.rename(Caller(1), (&dir, "progress"), (&dir, "decisions")).unwrap();
    assert_eq!((rig.f.bytes(PROGRESS), rig.f.get("tasks/1/decisions")), (None, "new".into()));
}

#[test]
fn a_recursive_removal_is_one_commit_and_a_refused_one_is_none() {
    let rig = Rig::new();
    rig.f.mkdir("tasks/2").unwrap();
    rig.f.put("tasks/2/parent", "1");
    for (pid, succeeds) in [(1, false), (2, true)] {
        let head = rig.f.head();
        rig.list(pid, "tasks/1").1.iter().for_each(|name| rig.unlink(pid, name).unwrap());
        assert_eq!((rig.list(pid, "tasks/1").1.len(), rig.f.get(PROGRESS)), (0, "old".into()));
        assert_eq!(rig.rmdir(pid).is_ok(), succeeds);
        rig.wait(3);
        assert_eq!(rig.f.head(), head + i64::from(succeeds));
        let _ = rig.f.remove("tasks/2");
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

#[derive(Clone, Debug)]
enum Step {
    Open(&'static str, &'static str),
    Write(usize, String),
    Sync(usize),
    Close(usize),
    Kill(usize),
    Restart,
}

proptest! {
    #![proptest_config(seeded(96))]

    /// The model: a map of values, and for each writer the text that it has yet to commit.
    #[test]
    fn random_writers_kills_and_restarts_agree_with_a_simple_model(steps in prop::collection::vec(prop_oneof![
        3 => (prop::sample::select(vec![">", ">>"]), prop::sample::select(vec![PROGRESS, "tasks/1/notes", "context/k"]))
            .prop_map(|(how, path)| Step::Open(how, path)),
        5 => (0..4_usize, "[a-z\n]{1,5}").prop_map(|(which, text)| Step::Write(which, text)),
        1 => (0..4_usize).prop_map(Step::Sync),
        3 => (0..4_usize).prop_map(Step::Close),
        1 => (0..4_usize).prop_map(Step::Kill),
        1 => Just(Step::Restart),
    ], 1..60)) {
        let mut rig = Rig::new();
        let mut values = BTreeMap::from([(PROGRESS, "old".to_owned())]);
        let mut writers: Vec<(Fd, &str, String, bool)> = Vec::new();
        for (step, pid) in steps.into_iter().zip(1..) {
            match step {
                Step::Open(how, path) => writers.push((rig.open(pid, how, path), path, String::new(), how == ">" || !values.contains_key(path))),
                Step::Restart => (rig, writers) = (Rig::on(rig.f.clone()), Vec::new()),
                Step::Write(which, text) if which < writers.len() => {
                    let (fd, _, draft, is_dirty) = &mut writers[which];
                    rig.write(*fd, draft.len(), &text).unwrap();
                    draft.push_str(&text);
                    *is_dirty = true;
                }
                Step::Kill(which) if which < writers.len() => {
                    let (fd, ..) = writers.remove(which);
                    rig.kill(fd);
                    rig.vfs.release(fd.1);
                }
                Step::Sync(which) | Step::Close(which) if which < writers.len() => {
                    let (fd, path, draft, is_dirty) = &mut writers[which];
                    if std::mem::take(is_dirty) {
                        let value = values.entry(path).or_default();
                        if fd.2.append {
                            value.push_str(&std::mem::take(draft));
                        } else if !draft.is_empty() || *path == "context/k" {
                            value.clone_from(draft);
                        }
                    }
                    if matches!(step, Step::Sync(_)) { rig.vfs.fsync(fd.1) } else { rig.close(writers.remove(which).0) }.unwrap();
                }
                _ => {}
            }
            for path in [PROGRESS, "tasks/1/notes", "context/k"] {
                prop_assert_eq!(rig.f.bytes(path), values.get(path).map(|value| value.clone().into_bytes()));
                prop_assert_eq!(rig.attr(1000, path).ok().map(|attr| attr.size), values.get(path).map(|value| value.len() as u64));
            }
        }
    }
}
