//! Cases that cannot be triggered through a real mount of the binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;

use super::mount::Mount;
use super::requests::adapter::Adapter;
use crate::commands::Runner;
use crate::model::caller::Caller;
use crate::platform::{Client, FdIdentity, Pid, Processes, ThisMachine, Thread};
use crate::store::{Clock, Location, Store, Surroundings};
use crate::vfs::{OpenMode, Vfs};

/// Panics while its flag is set, and otherwise sees no process.
struct Buggy(Arc<AtomicBool>);

impl Processes for Buggy {
    fn pid(&self, _: Thread) -> Option<Pid> {
        assert!(!self.0.load(Ordering::SeqCst), "a bug in a handler");
        None
    }
}

fn vfs(location: &Location, client: Client, is_buggy: &Arc<AtomicBool>) -> Vfs {
    Store::create(location).unwrap();
    let surroundings =
        Surroundings::plain(Clock::system(TimeZone::UTC), Arc::new(ThisMachine), "/no/log".into());
    let store = Arc::new(Store::open(location, surroundings).unwrap());
    let caller =
        Caller { login: "tester".into(), host: "here".into(), top: "/tree".into(), ..Caller::default() };
    Vfs::new(
        Runner::new(store, caller, None),
        client,
        Box::new(Buggy(Arc::clone(is_buggy))),
        "/no/locks".into(),
    )
}

/// What the kernel sends when a writer is killed after the reply to its open, but before that call returns.
#[test]
fn a_truncating_open_that_is_released_with_no_flush_saves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let vfs = vfs(&Location::File(scratch.path().join("store.db")), Client::Kernel, &Arc::default());
    let file = crate::tree::File::Key("k".into());
    let identity = FdIdentity::new(2, libc::O_WRONLY);
    let open = || {
        vfs.open(Thread(0), &file, OpenMode { identity, truncate: true, create: true, exclusive: false })
            .unwrap()
    };
    let first = open();
    vfs.write(Thread(0), first, 0, b"whole").unwrap();
    vfs.release(first);
    vfs.release(open());
    assert_eq!(vfs.current(&file).unwrap().size, 5);
}

/// A real mount that sees no process.
struct Mounted {
    _session: fuser::BackgroundSession,
    mount: Arc<Mount>,
    is_buggy: Arc<AtomicBool>,
    scratch: tempfile::TempDir,
}

impl Mounted {
    fn new(client: Client) -> Self {
        let (scratch, is_buggy) = (tempfile::tempdir().unwrap(), Arc::default());
        let (location, root) =
            (Location::File(scratch.path().join("store.db")), scratch.path().join("mount"));
        std::fs::create_dir(&root).unwrap();
        let mount =
            Arc::new(Mount::new(vfs(&location, client, &is_buggy), client, root.clone(), Arc::default()));
        // With one worker, losing it would end the mount.
        let session = fuser::Session::new(Adapter::new(Arc::clone(&mount)), &root, &fuser::Config::default());
        Self { _session: session.unwrap().spawn().unwrap(), mount, is_buggy, scratch }
    }

    /// A process that serves a mount must not open a file in it. If it were killed, closing that file would
    /// wait for the process itself.
    fn sh(&self, script: &str) -> String {
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &format!("cd \"$0\"; {script}")]).arg(&self.mount.path).env("LC_ALL", "C");
        let output = shell.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}

#[test]
#[ignore = "it mounts; tests/run.sh runs it"]
fn a_panic_fails_its_request_and_the_mount_carries_on() {
    let m = Mounted::new(Client::Kernel);
    assert_eq!(m.sh("echo old > context/k"), "");
    m.is_buggy.store(true, Ordering::SeqCst);
    for _ in 0..3 {
        assert!(m.sh("echo new | tee context/k").contains("Input/output error"));
    }
    m.is_buggy.store(false, Ordering::SeqCst);
    assert_eq!(m.sh("cat context/k; echo new > context/k; cat context/k"), "old\nnew\n");
}

/// Served as for NFS, Linux too caches pages, reads as far as a file's size, truncates apart from the open, and chooses
/// the offset of an append.
#[test]
#[ignore = "it mounts; tests/run.sh runs it"]
fn real_tools_lose_nothing_on_a_mount_that_is_served_as_for_nfs() {
    let m = Mounted::new(Client::Nfs);
    let saves = "mkdir tasks/1 tasks/2; echo One > tasks/1/task.md; echo Two > tasks/2/task.md
        echo 'NOW: a longer line' > tasks/1/progress; echo 'NOW: b' > tasks/1/progress; sed -i s/b/c/ tasks/1/progress
        echo a >> tasks/1/notes; echo b >> tasks/1/notes; echo alice > tasks/1/owner
        echo finder > tasks/1/.DS_Store; echo attributes > tasks/1/._progress
        cat tasks/@alice/progress tasks/1/notes tasks/1/._progress errors; grep -c One roster
        cat .history/tasks/1/progress/? .history/tasks/1/progress/?? 2>/dev/null; grep -c appended log";
    assert_eq!(m.sh(saves), "NOW: c\na\nb\nattributes\n1\nNOW: a longer line\nNOW: b\nNOW: c\n2\n");

    let refused = m.sh("echo '3 days' | dd of=tasks/1/estimate conv=fsync status=none");
    assert!(refused.contains("fsync failed") && refused.contains("Invalid argument"), "{refused}");
    let emptied = "false > tasks/1/progress; until grep -q 'nothing was written' errors; do sleep 0.01; done";
    assert_eq!(m.sh(&format!("timeout 20 sh -c \"{emptied}\"; cat tasks/1/progress")), "NOW: c\n");

    let removal =
        "echo 1 > tasks/2/parent; rm -r tasks/1 2>&1 | grep -c busy; cat tasks/1/progress tasks/1/notes
        rm -r tasks/2; before=$(wc -l < log); rm -r tasks/1; echo $(($(wc -l < log) - before))
        cat archive/1/notes; mv archive/1 tasks/; cat tasks/1/progress";
    assert_eq!(m.sh(removal), "1\nNOW: c\na\nb\n1\na\nb\nNOW: c\n");
    for file in ["store.db", "store.db-wal"] {
        let stored =
            String::from_utf8_lossy(&std::fs::read(m.scratch.path().join(file)).unwrap()).into_owned();
        assert!(!stored.contains("DS_Store") && !stored.contains("._progress"), "{file}");
    }
}
