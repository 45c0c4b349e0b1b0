//! What macOS's NFS client and fuser's bridge send, as `docs/macos-nfs.md` in that crate describes it.

use std::cell::RefCell;

use proptest::prelude::*;

use super::*;
use crate::tree::testing::seeded;

const NOTES: &str = "tasks/1/notes";
const NOBODY: Thread = Thread(0);

/// Each file has one open for all processes, with a handle for reading and one for writing.
struct Mac {
    rig: Rig,
    opens: RefCell<HashMap<String, Open>>,
}

#[derive(Default)]
struct Open {
    handles: Vec<Fd>,
    users: usize,
    writers: usize,
}

impl Mac {
    fn new() -> Self {
        let f = Fixture::with(&["One", "Two", "Three"]);
        [PROGRESS, NOTES, "context/k"].iter().for_each(|path| f.put(path, "old\n"));
        Self { rig: Rig::for_client(f, Client::Nfs), opens: RefCell::default() }
    }

    /// Returns the handle that the bridge then uses: the last that it opened.
    fn open(&self, path: &str, writes: bool) -> Result<Fd> {
        let mut opens = self.opens.borrow_mut();
        let open = opens.entry(path.to_owned()).or_default();
        if !open.handles.iter().any(|fd| fd.2.write || !writes) {
            open.handles.push(self.rig.try_open(0, if writes { "<>" } else { "<" }, path)?);
        }
        (open.users, open.writers) = (open.users + 1, open.writers + usize::from(writes));
        Ok(*open.handles.last().unwrap())
    }

    /// Only the sync's result reaches the process.
    fn close(&self, path: &str, wrote: bool) -> Result<()> {
        let mut opens = self.opens.borrow_mut();
        let open = opens.get_mut(path).unwrap();
        (open.users, open.writers) = (open.users - 1, open.writers - usize::from(wrote));
        let last = open.handles.last().unwrap().1;
        let synced = if wrote { self.rig.vfs.fsync(last) } else { Ok(()) };
        if wrote && open.writers == 0 {
            let _ = self.rig.vfs.flush(NOBODY, last);
        }
        if open.users == 0 {
            open.handles.drain(..).for_each(|fd| self.rig.vfs.release(fd.1));
        }
        synced
    }

    fn attr(&self, path: &str) -> Attr {
        let node = Node::File(self.rig.f.look(|reader| file(reader, path)));
        let inode = path.bytes().map(u64::from).sum();
        self.rig.vfs.attr_for_client(&node, inode, self.rig.vfs.attr(NOBODY, &node, Some(inode)).unwrap())
    }

    fn truncate(&self, path: &str, fd: Option<Fd>, size: u64) -> Result<()> {
        self.rig.vfs.truncate(NOBODY, &self.rig.f.look(|reader| file(reader, path)), fd.map(|fd| fd.1), size)
    }

    /// `>`
    fn save(&self, path: &str, text: &str) -> Result<()> {
        let fd = self.open(path, true)?;
        self.truncate(path, Some(fd), 0)?;
        let written = if text.is_empty() { Ok(()) } else { self.rig.write(fd, 0, text) };
        written.and(self.close(path, true))
    }

    /// `>>`. Something else may happen between the request for the size and the write.
    fn append(&self, path: &str, text: &str, meanwhile: impl FnOnce()) -> Result<()> {
        let (fd, end) = (self.open(path, true)?, self.attr(path).size);
        meanwhile();
        self.rig.write(fd, end as usize, text).and(self.close(path, true))
    }

    /// It asks for the size before each read, and fills a short read with zeros.
    fn cat(&self, path: &str) -> String {
        let (fd, mut text) = (self.open(path, false).unwrap(), String::new());
        while let missing @ 1.. = (self.attr(path).size as usize).saturating_sub(text.len()) {
            let read = self.rig.read(fd, text.len() as u64, missing);
            text = text + &read + &"\0".repeat(missing - read.len());
        }
        self.close(path, false).unwrap();
        text
    }

    /// The listing's handle stays open.
    fn ls(&self, path: &str) -> Vec<String> {
        self.rig.list(0, path).1
    }

    fn remove(&self, task: &str, order: fn(&mut [String])) -> Result<()> {
        let path = format!("tasks/{task}");
        let (dir, mut names) = (self.rig.dir(&path), self.ls(&path));
        order(&mut names);
        names.iter().try_for_each(|name| self.rig.vfs.unlink(NOBODY, &dir, name))?;
        self.rig.vfs.rmdir(NOBODY, &Dir::Tasks, task)
    }

    fn get(&self, path: &str) -> String {
        self.rig.f.get(path)
    }
}

#[test]
fn a_truncation_and_the_writes_after_it_are_one_save_in_whatever_order_those_come() {
    for (path, is_truncated_first) in [(PROGRESS, false), ("context/k", true), ("tasks/1/task.md", true)] {
        let m = Mac::new();
        let (head, old) = (m.rig.f.head(), m.get(path));
        is_truncated_first.then(|| m.truncate(path, None, 0).unwrap());
        let fd = m.open(path, true).unwrap();
        (!is_truncated_first).then(|| m.truncate(path, Some(fd), 0).unwrap());
        m.rig.vfs.fsync(fd.1).unwrap();
        m.rig.wait(60);
        assert_eq!((m.attr(path).size, m.get(path)), (0, old));
        m.rig.write(fd, 1, "b").and_then(|()| m.rig.write(fd, 0, "a")).unwrap();
        m.close(path, true).unwrap();
        assert_eq!((m.get(path), m.rig.f.head(), m.get("errors")), ("ab".into(), head + 1, String::new()));
    }
}

#[test]
fn an_empty_value_never_replaces_another() {
    let endings: [fn(&Mac, &str); 4] = [
        |m, path| m.save(path, "").unwrap(),
        |m, path| m.truncate(path, None, 0).unwrap(),
        |m, path| m.open(path, false).and_then(|_| m.save(path, "")).unwrap(),
        |m, path| {
            let (dir, name) = path.rsplit_once('/').map(|(dir, name)| (m.rig.dir(dir), name)).unwrap();
            m.open(&format!("{path}.tmp"), true).unwrap();
            let renamed = m.rig.vfs.rename(NOBODY, (&dir, &format!("{name}.tmp")), (&dir, name), true);
            assert_eq!(renamed.unwrap_err().kind, Kind::Blank);
        },
    ];
    for (ending, path) in
        endings.iter().flat_map(|ending| [PROGRESS, NOTES, "context/k"].map(|path| (ending, path)))
    {
        let m = Mac::new();
        let head = m.rig.f.head();
        ending(&m, path);
        m.rig.wait(2);
        assert_eq!((m.cat(path), m.rig.f.head()), ("old\n".into(), head), "{path}");
        assert!(m.get("errors").contains("nothing was written"));
    }
}

#[test]
fn a_new_file_is_saved_empty_only_if_it_is_closed_so() {
    let m = Mac::new();
    let (head, fd) = (m.rig.f.head(), m.open("context/new", true).unwrap());
    m.rig
        .vfs
        .fsync(fd.1)
        .and_then(|()| m.rig.write(fd, 0, "v"))
        .and_then(|()| m.close("context/new", true))
        .unwrap();
    assert_eq!(m.rig.f.head(), head + 1);
    m.open("context/touched", true).and_then(|_| m.close("context/touched", true)).unwrap();
    assert_eq!(m.get("context/touched"), "");
}

#[test]
fn a_refusal_comes_from_the_write_or_the_sync_and_spares_the_next_writer() {
    let m = Mac::new();
    for (path, bad, good, kind) in [
        ("tasks/1/task.md", "---\nneeds: 99\n---\nOne", "Uno", Kind::Invalid),
        ("tasks/1/status", "sideways\n", "in_progress\n", Kind::Invalid),
    ] {
        // A reader keeps the writers' handle open.
        m.open(path, false).unwrap();
        let before = m.get(path);
        assert_eq!((m.save(path, bad).unwrap_err().kind, m.cat(path)), (kind, before));
        m.save(path, good).unwrap();
        assert_eq!(m.cat(path), good);
    }
    m.open(PROGRESS, false).unwrap();
    let taken = || m.rig.f.in_tree("/other").put("tasks/1/owner", "bob");
    assert_eq!(m.append(PROGRESS, "late\n", taken).unwrap_err().kind, Kind::Busy);
    assert_eq!(m.save("tasks/1/owner", "alice\n").unwrap_err().kind, Kind::Busy);
    m.rig.f.in_tree("/other").remove("tasks/1/owner").unwrap();
    m.append(PROGRESS, "more\n", || {}).unwrap();
    assert_eq!(m.get(PROGRESS), "old\nmore\n");
}

#[test]
fn each_save_of_next_through_one_handle_claims_one_task() {
    let m = Mac::new();
    let fd = m.open("next", true).unwrap();
    m.save("next", "alice").unwrap();
    m.rig.write(fd, 5, "\n").and_then(|()| m.rig.vfs.fsync(fd.1)).unwrap();
    m.save("next", "bob\n").unwrap();
    let owners = [1, 2, 3].map(|id| m.rig.f.bytes(&format!("tasks/{id}/owner")));
    assert_eq!(owners, [None, Some(b"alice\n".to_vec()), Some(b"bob\n".to_vec())]);
}

#[test]
fn an_append_keeps_what_was_added_since_the_client_learned_the_size() {
    let m = Mac::new();
    m.append(NOTES, "mac\n", || {
        m.rig.f.append(NOTES, "command line\n").unwrap();
        m.attr(NOTES);
    })
    .unwrap();
    assert_eq!(m.get(NOTES), "old\ncommand line\nmac\n");

    // It may send the whole page.
    let (fd, page) = (m.open(NOTES, true).unwrap(), m.cat(NOTES));
    m.rig.f.append(NOTES, "2\n").unwrap();
    m.rig.write(fd, 0, &format!("{page}3\n")).and_then(|()| m.close(NOTES, true)).unwrap();
    assert_eq!(m.get(NOTES), format!("{page}2\n3\n"));

    m.append("tasks/2/notes", "b\n", || m.rig.f.append("tasks/2/notes", "a\n").unwrap()).unwrap();
    assert_eq!(m.get("tasks/2/notes"), "a\nb\n");
}

#[test]
fn an_append_to_a_new_key_keeps_what_another_has_just_saved() {
    let m = Mac::new();
    m.append("tasks/1/found", "b\n", || m.rig.f.append("tasks/1/found", "a\n").unwrap()).unwrap();
    assert_eq!(m.get("tasks/1/found"), "a\nb\n");
}

#[test]
fn a_write_at_a_size_that_the_file_once_had_is_no_append() {
    let m = Mac::new();
    let fd = m.open("context/k", true).unwrap();
    for (offset, text) in [(4, "a\n"), (6, "b\n"), (6, "c\n"), (0, "old\nd\nc\n")] {
        m.rig.write(fd, offset, text).and_then(|()| m.rig.vfs.fsync(fd.1)).unwrap();
        m.attr("context/k");
    }
    assert_eq!(m.get("context/k"), "old\nd\nc\n");
}

#[test]
fn a_refused_sync_fails_again_when_it_is_resent_but_not_for_ever() {
    let (m, path) = (Mac::new(), "tasks/1/needs");
    m.rig.f.put(path, "2\n");
    let fd = m.open(path, true).unwrap();
    m.rig.write(fd, 2, "99\n").unwrap();
    assert!(m.rig.vfs.fsync(fd.1).is_err());
    m.attr(path);
    assert_eq!(m.rig.write(fd, 2, "99\n").unwrap_err().kind, Kind::Invalid);
    m.rig.wait(2);
    assert!(m.rig.write(fd, 5, "the rest of the refused save").is_err());
    m.append(path, "3\n", || {}).unwrap();
    assert_eq!(m.get(path), "2\n3\n");
}

#[test]
fn a_forced_unmount_keeps_an_unfinished_save_as_a_draft() {
    let m = Mac::new();
    let fd = m.open(PROGRESS, true).unwrap();
    m.truncate(PROGRESS, Some(fd), 0).and_then(|()| m.rig.write(fd, 0, "half")).unwrap();
    m.rig.finish(fd);
    assert_eq!(
        [PROGRESS, ".history/tasks/1/progress/abandoned-1"].map(|path| m.get(path)),
        ["old\n", "half"]
    );
}

#[test]
fn a_file_that_is_held_open_and_polled_is_soon_current() {
    let m = Mac::new();
    m.open(PROGRESS, false).unwrap();
    m.cat(PROGRESS);
    m.rig.f.put(PROGRESS, "new\n");
    let poll = |()| {
        m.rig.f.store.clock().advance(500);
        m.cat(PROGRESS)
    };
    assert_eq!([(); 3].map(poll), ["old\n", "old\n", "new\n"]);
}

#[test]
fn the_resume_teaches_the_claim_that_a_shell_cannot_lose_unawares() {
    assert!(Mac::new().cat("resume").contains("- Start: crumbfs claim"));
}

#[test]
fn a_write_in_place_changes_only_its_bytes_unless_the_file_is_one_value() {
    let m = Mac::new();
    m.rig.f.put("tasks/1/estimate", "1h 30m\n");
    for (path, written, stored) in [("context/k", "n", "nld\n"), ("tasks/1/estimate", "2h\n", "2h\n")] {
        m.open(path, true)
            .and_then(|fd| m.rig.write(fd, 0, written))
            .and_then(|()| m.close(path, true))
            .unwrap();
        assert_eq!(m.get(path), stored);
    }
}

#[test]
fn an_open_file_has_the_size_and_the_time_of_what_is_read_until_its_reader_rests() {
    let m = Mac::new();
    let (fd, before, text) = (m.open("roster", false).unwrap(), m.attr("roster"), m.get("roster"));
    m.rig.f.put("tasks/1/task.md", "A much longer title");
    assert_eq!((m.attr("roster"), m.rig.read(fd, 0, 9999), m.attr("roster")), (before, text, before));
    m.rig.wait(1);
    assert_eq!(m.cat("roster"), m.get("roster"));
    let after = m.attr("roster");
    m.rig.wait(5);
    assert!(after.mtime > before.mtime && m.attr("roster") == after);
}

#[test]
fn a_recursive_removal_loses_nothing_in_any_order() {
    let orders: [fn(&mut [String]); 3] = [|_| {}, <[String]>::sort, <[String]>::reverse];
    for (index, order) in orders.into_iter().enumerate() {
        let m = Mac::new();
        [("tasks/1/estimate", "1h"), ("tasks/1/owner", "al"), ("tasks/2/parent", "1")]
            .iter()
            .for_each(|(path, text)| m.rig.f.put(path, text));
        let files = || [PROGRESS, NOTES, "tasks/1/estimate", "tasks/1/task.md"].map(|path| m.get(path));
        let before = files();
        ["", "tasks"].iter().for_each(|path| drop(m.ls(path)));
        assert_eq!(m.remove("1", order).unwrap_err().kind, Kind::Busy);
        m.rig.wait(3);
        assert_eq!((files(), m.get("tasks/1/owner").trim()), (before.clone(), "al"));
        m.remove("2", order).unwrap();
        let head = m.rig.f.head();
        m.remove("1", order).unwrap();
        assert!(index > 0 || m.rig.f.head() == head + 1, "in the listing's order it is one change");
        m.rig.f.restore("1").unwrap();
        assert_eq!(files(), before);
    }
}

#[test]
fn a_listing_makes_no_unlink_a_removal() {
    let m = Mac::new();
    m.ls("tasks/1");
    m.rig.unlink(0, "notes").unwrap();
    // `git apply` prunes the parent of a file that it deletes.
    assert_eq!((m.rig.f.bytes(NOTES), m.rig.rmdir(0).unwrap_err().kind), (None, Kind::NotEmpty));
}

#[test]
fn a_wipe_changes_nothing() {
    let m = Mac::new();
    let before = m.rig.f.dump(&["tasks", "context"]);
    m.ls("tasks").iter().for_each(|task| m.remove(task, |_| {}).unwrap());
    assert_eq!(m.rig.vfs.rmdir(NOBODY, &Dir::Root, "tasks").unwrap_err().kind, Kind::Forbidden);
    assert_eq!(m.rig.f.dump(&["tasks", "context"]), before);

    m.rig.wait(3);
    assert!(m.rig.vfs.unlink(NOBODY, &Dir::Root, &m.ls("")[0]).is_err() && m.remove("1", |_| {}).is_err());
    assert_eq!(m.rig.f.dump(&["tasks", "context"]), before);
}

#[test]
fn finders_files_can_be_used_and_stay_out_of_the_store() {
    let m = Mac::new();
    let outside = m.rig.f.on_machine(Default::default());
    let before = outside.tree();
    let dir = m.rig.dir("tasks/1");
    for path in ["tasks/1/.DS_Store", "tasks/1/._a.tmp", "context/._k", "memory/._m.md"] {
        m.save(path, "finder").unwrap();
    }
    m.rig.vfs.rename(NOBODY, (&dir, "._a.tmp"), (&dir, "._progress"), true).unwrap();
    m.rig.wait(5);
    assert_eq!((m.cat("tasks/1/._progress"), outside.tree()), ("finder".into(), before));
    assert_eq!(
        (m.ls("tasks/1"), m.rig.f.look(|reader| reader.scratch_files())),
        (outside.ls("tasks/1"), vec![])
    );
    m.rig.unlink(0, "._progress").unwrap();
    assert!(m.rig.attr(0, "tasks/1/.DS_Store").is_ok() && m.open("tasks/1/._progress", false).is_err());
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn saves_through_merged_opens_and_from_elsewhere_agree_with_a_plain_file(
        steps in proptest::collection::vec((0..8, "[a-z]{1,9}\n"), 1..25),
    ) {
        const KEY: &str = "tasks/1/progress";
        let (m, mut expected, mut readers) = (Mac::new(), "old\n".to_owned(), 0);
        m.rig.f.put(KEY, &expected);
        for (step, text) in steps {
            match step {
                0 => m.save(KEY, &text).map(|()| expected = text),
                1 => m.rig.f.save(KEY, &text).map(|()| expected = text),
                2 => m.append(KEY, &text, || {}).map(|()| expected += &text),
                3 => m.append(KEY, &text, || m.rig.f.append(KEY, "-\n").unwrap()).map(|()| expected += &format!("-\n{text}")),
                4 => m.save(KEY, "").map(|()| m.rig.wait(2)),
                5 => m.open(KEY, false).map(|_| readers += 1),
                6 if readers > 0 => m.close(KEY, false).map(|()| readers -= 1),
                _ => {
                    m.rig.wait(1);
                    prop_assert_eq!(&m.cat(KEY), &expected);
                    Ok(())
                }
            }
            .unwrap();
            prop_assert_eq!(&m.get(KEY), &expected);
        }
    }
}
