//! Open files with no mount: the requests that the kernel would send, from processes that are made up.

mod locks;
mod model;
mod names;
mod nfs;
mod races;
mod reading;
mod removal;
mod saving;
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
