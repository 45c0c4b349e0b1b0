//! Cases that cannot be triggered through a real mount of the binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::tz::TimeZone;

use super::adapter::Adapter;
use super::mount::Mount;
use crate::commands::Runner;
use crate::git::Checkout;
use crate::store::{Actor, Clock, Location, Store};
use crate::vfs::{Access, Caller, FdIdentity, Pid, ProcessState, Processes, Vfs};

/// Panics while its flag is set, and otherwise sees no process.
struct Buggy(Arc<AtomicBool>);

impl Processes for Buggy {
    fn pid(&self, _: Caller) -> Option<Pid> {
        assert!(!self.0.load(Ordering::SeqCst), "a bug in a handler");
        None
    }

    fn name(&self, _: Pid) -> String {
        String::new()
    }

    fn started(&self, _: Pid) -> Option<u64> {
        Some(1)
    }

    fn is_shell(&self, _: Pid) -> bool {
        false
    }

    fn requester(&self, _: Pid, _: &[&crate::model::machine::Process]) -> crate::model::session::Requester {
        Default::default()
    }

    fn process_state(&self, _: Caller) -> ProcessState {
        ProcessState::Running
    }

    fn descriptors(&self, _: Caller, _: FdIdentity, _: usize) -> Option<usize> {
        None
    }

    fn children(&self, _: Pid) -> Vec<Pid> {
        Vec::new()
    }
}

fn vfs(location: &Location, is_buggy: &Arc<AtomicBool>) -> Vfs {
    Store::create(location).unwrap();
    let store = Arc::new(Store::open(location, Clock::system(TimeZone::UTC)).unwrap());
    let actor = Actor {
        trail: crate::store::TrailFolder("/no/trail".into()),
        user: "tester".into(),
        name: None,
        session: None,
        wants_times: false,
        connection: None,
        machine: Arc::new(crate::platform::ThisMachine),
        host: "here".into(),
        top: "/tree".into(),
        checkout: Arc::new(Checkout::default),
    };
    Vfs::new(Runner::new(store, actor), Box::new(Buggy(Arc::clone(is_buggy))), "/no/locks".into())
}

/// What the kernel sends when a writer is killed after the reply to its open, but before that call returns.
#[test]
fn a_truncating_open_that_is_released_with_no_flush_saves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let vfs = vfs(&Location::File(scratch.path().join("store.db")), &Arc::default());
    let file = crate::tree::File::Key("k".into());
    let identity = super::proc::identity(2, libc::O_WRONLY);
    let open = || {
        vfs.open(Caller(0), &file, Access { identity, truncate: true, create: true, exclusive: false })
            .unwrap()
    };
    let first = open();
    vfs.write(Caller(0), first, 0, b"whole").unwrap();
    vfs.release(first);
    vfs.release(open());
    assert_eq!(vfs.current(&file).unwrap().size, 5);
}

#[test]
#[ignore = "it mounts; tests/run.sh runs it"]
fn a_panic_fails_its_request_and_the_mount_carries_on() {
    let scratch = tempfile::tempdir().unwrap();
    let (location, root) = (Location::File(scratch.path().join("store.db")), scratch.path().join("mount"));
    std::fs::create_dir(&root).unwrap();
    let is_buggy = Arc::new(AtomicBool::new(false));
    let vfs = vfs(&location, &is_buggy);
    let adapter = Adapter::new(Arc::new(Mount::new(vfs, root.clone(), Arc::default())));
    // With one worker, losing it would end the mount.
    let _session = fuser::Session::new(adapter, &root, &fuser::Config::default()).unwrap().spawn().unwrap();
    // A process that serves a mount must not open a file in it. If it were killed, closing that file would
    // wait for the process itself.
    let sh = |script| {
        let mut shell = std::process::Command::new("sh");
        let output =
            shell.args(["-c", script]).env("K", root.join("context/k")).env("LC_ALL", "C").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };

    assert_eq!(sh("echo old > $K"), "");
    is_buggy.store(true, Ordering::SeqCst);
    for _ in 0..3 {
        assert!(sh("echo new | tee $K").contains("Input/output error"));
    }
    is_buggy.store(false, Ordering::SeqCst);
    assert_eq!(sh("cat $K; echo new > $K; cat $K"), "old\nnew\n");
}
