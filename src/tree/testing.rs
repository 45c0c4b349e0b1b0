//! A store with a manual clock, driven by the tree's own paths, for tests that need no mount.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{EntryKind, File, Node, node_at};
use crate::commands::history::erase::Purge;
use crate::commands::{Runner, WriteKind};
use crate::model::caller::{Caller, Checkout};
use crate::model::error::optional;
use crate::model::session::machine::{MachineId, Process};
use crate::model::task::field::Field;
use crate::model::time::Time;
use crate::model::{Kind, Result};
use crate::ops::Mode;
use crate::ops::task::{self, definition};
use crate::platform::Machine;
use crate::platform::paths::canonical;
use crate::store::{Clock, Location, Reader, Store, Surroundings, Tx};

#[derive(Clone)]
pub struct Fixture {
    pub store: Arc<Store>,
    pub caller: Caller,
    pub machine: Arc<FakeMachine>,
    pub folder: Arc<tempfile::TempDir>,
}

/// Its processes live and its folders exist until a test says otherwise.
#[derive(Default)]
pub struct FakeMachine {
    id: MachineId,
    pub booted_at: Time,
    pub dead: Mutex<Vec<u32>>,
    /// How often it has been asked whether a process has died.
    pub examined: AtomicUsize,
    pub vanished: Mutex<Vec<String>>,
}

impl FakeMachine {
    pub fn named(name: &str, boot: &str, namespace: &str) -> Self {
        Self {
            id: MachineId { name: name.into(), boot: boot.into(), namespace: namespace.into() },
            ..Self::default()
        }
    }
}

impl Machine for FakeMachine {
    fn id(&self) -> &MachineId {
        &self.id
    }

    fn booted_at(&self) -> Time {
        self.booted_at
    }

    fn has_died(&self, process: &Process) -> bool {
        self.examined.fetch_add(1, Ordering::Relaxed);
        self.dead.lock().contains(&process.pid)
    }

    fn has_vanished(&self, folder: &str) -> bool {
        self.vanished.lock().iter().any(|vanished| vanished == folder)
    }
}

/// Processes whose ids have the same last digit run the same program.
pub fn process(pid: u32) -> Process {
    Process { pid, started: 1, command: format!("program {}", pid % 10) }
}

impl Fixture {
    /// On SQLite, or on the server that `CRUMBFS_TEST_POSTGRES` names.
    pub fn new() -> Self {
        // These tests are about rules, so they need not wait for a disk.
        let folder = ["/dev/shm".into(), std::env::temp_dir()]
            .iter()
            .find_map(|place| tempfile::tempdir_in(canonical(place).ok()?).ok())
            .unwrap();
        let location = match std::env::var("CRUMBFS_TEST_POSTGRES") {
            Ok(server) => {
                Location::server(&format!("{server}?schema=test_{:016x}", fastrand::u64(..)), |_| None)
                    .unwrap()
            }
            Err(_) => Location::File(folder.path().join("store.db")),
        };
        Store::create(&location).unwrap();
        Self::open(&location, folder)
    }

    pub fn open(location: &Location, folder: tempfile::TempDir) -> Self {
        let caller = Caller {
            login: "tester".into(),
            host: "laptop".into(),
            top: "/main".into(),
            checkout: Checkout { branch: Some("main".into()), revision: Some("c0ffee12".repeat(5)) },
            ..Caller::default()
        };
        let machine = Arc::new(FakeMachine::named("laptop", "boot 1", "pids 1"));
        let surroundings = Surroundings {
            is_mounted: Arc::new(|| true),
            transcripts: Arc::new(crate::hosts::transcript::HostTranscripts { secrets: Default::default }),
            ..Surroundings::plain(Clock::manual(), machine.clone(), folder.path().join("store.log"))
        };
        let store = Arc::new(Store::open(location, surroundings).unwrap());
        Self { machine, store, caller, folder: Arc::new(folder) }
    }

    /// The same store from another machine.
    pub fn on_machine(&self, machine: FakeMachine) -> Self {
        let machine = Arc::new(machine);
        let surroundings = Surroundings { machine: machine.clone(), ..self.store.surroundings().clone() };
        let store = Arc::new(Store::open(self.store.location(), surroundings).unwrap());
        Self { store, machine, ..self.clone() }
    }

    /// With these tasks, numbered from 1.
    pub fn with(definitions: &[&str]) -> Self {
        let fixture = Self::new();
        for (definition, number) in definitions.iter().zip(1..) {
            fixture.mkdir(&format!("tasks/{number}")).unwrap();
            fixture.put(&format!("tasks/{number}/task.md"), definition);
        }
        fixture
    }

    /// The same store from another work tree.
    pub fn in_tree(&self, tree: &str) -> Self {
        Self { caller: Caller { top: tree.into(), ..self.caller.clone() }, ..self.clone() }
    }

    pub fn runner(&self) -> Runner {
        Runner::new(self.store.clone(), self.caller.clone(), None)
    }

    pub fn advance(&self, seconds: i64) {
        self.store.clock().advance(seconds * 1000);
    }

    pub fn look<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> T {
        self.store.read(&self.caller, read).unwrap()
    }

    pub fn change<T>(&self, write: impl FnMut(&mut Tx) -> Result<T>) -> Result<T> {
        self.runner().transact(WriteKind::Durable, write)
    }

    pub fn head(&self) -> i64 {
        self.look(|reader| reader.head())
    }

    pub fn save_bytes(&self, path: &str, bytes: &[u8], mode: Mode) -> Result<()> {
        self.change(|tx| super::save(tx, &file(tx, path)?, bytes, mode).map(drop))
    }

    pub fn save(&self, path: &str, text: &str) -> Result<()> {
        self.save_bytes(path, text.as_bytes(), Mode::Replace)
    }

    pub fn append(&self, path: &str, text: &str) -> Result<()> {
        self.save_bytes(path, text.as_bytes(), Mode::Append)
    }

    #[track_caller]
    pub fn put(&self, path: &str, text: &str) {
        self.save(path, text).unwrap();
    }

    #[track_caller]
    pub fn refusal(&self, path: &str, text: &str) -> Kind {
        let before = self.head();
        let kind = self.save(path, text).unwrap_err().kind;
        assert_eq!(self.head(), before, "a refusal changed the store");
        kind
    }

    pub fn mkdir(&self, path: &str) -> Result<u64> {
        self.change(|tx| {
            super::resolve(tx, path)?.map(|(dir, name)| Ok(super::mkdir(tx, &dir, name)?.id.get())).unwrap()
        })
    }

    pub fn remove(&self, path: &str) -> Result<()> {
        self.change(|tx| match node_at(tx, path)? {
            Node::Dir(dir) => super::rmdir(tx, &dir),
            _ => super::unlink(tx, &file(tx, path)?),
        })
    }

    pub fn restore(&self, task: &str) -> Result<()> {
        self.change(|tx| crate::ops::task::archive::restore(tx, task::lookup(tx, task)?.id))
    }

    pub fn purge(&self, path: &str) -> Result<serde_json::Value> {
        self.runner().run(Purge { path: path.to_owned() }).map(|erased| serde_json::json!(erased))
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.look(|reader| optional(node_at(reader, path).and_then(|node| read(reader, &node))))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path).unwrap_or_else(|| panic!("no {path}"))).unwrap()
    }

    /// The text of each version under `.history`, oldest first.
    pub fn versions(&self, path: &str) -> Vec<String> {
        let folder = format!(".history/{path}");
        self.ls(&folder).iter().map(|version| self.get(&format!("{folder}/{version}"))).collect()
    }

    /// Whether any version of any stored value has this text.
    pub fn is_in_log(&self, text: &str) -> bool {
        let has_text = |bytes: &[u8]| String::from_utf8_lossy(bytes).contains(text);
        !self.look(|reader| super::purge::paths_with(reader, has_text)).is_empty()
    }

    pub fn ls(&self, path: &str) -> Vec<String> {
        self.entries(path).into_iter().map(|(name, _)| name).collect()
    }

    fn entries(&self, path: &str) -> Vec<(String, EntryKind)> {
        self.look(|reader| match node_at(reader, path)? {
            Node::Dir(dir) => super::list(reader, &dir),
            other => panic!("{other:?} is not a directory"),
        })
    }

    /// Every file below these paths, with its bytes escaped for a readable diff.
    pub fn dump(&self, paths: &[&str]) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for path in paths {
            let Some(bytes) = self.bytes(path) else {
                for (name, _) in self.entries(path).into_iter().filter(|(name, _)| name != "summary") {
                    files.extend(self.dump(&[&format!("{path}/{name}")]));
                }
                continue;
            };
            files.insert(path.to_string(), bytes.escape_ascii().to_string());
        }
        files
    }

    /// Everything that is stored, and the views that do not depend on who looks.
    pub fn tree(&self) -> BTreeMap<String, String> {
        self.dump(&["tasks", "archive", "context", "memory", "roster", "graph.md"])
    }
}

/// Of task 1, as `crumbfs edit --due` does.
pub fn set_due(f: &Fixture, written: &str) {
    f.change(|tx| {
        let items = Field::Due.parse(written, &tx.calendar())?;
        definition::edit(tx, task::lookup(tx, "1")?.id, vec![(Field::Due, items)])
    })
    .unwrap();
}

pub fn file(reader: &Reader, path: &str) -> Result<File> {
    super::resolve(reader, path)?.map(|(dir, name)| super::file_in(&dir, name)).unwrap()
}

fn read(reader: &Reader, node: &Node) -> Result<Vec<u8>> {
    match node {
        Node::File(file) => super::read(reader, file),
        _ => Err(Kind::NotFound.because("no file", "")),
    }
}

/// Something that a user might do. Many are refused, which must change nothing.
#[derive(Clone, Debug)]
pub enum Action {
    Mkdir(String),
    Save(String, Vec<u8>, Mode),
    Remove(String),
    Restore(String),
    Wait(i64),
}

impl Action {
    /// On tasks 1 to 3, and any that `Mkdir` adds.
    pub fn any() -> impl proptest::strategy::Strategy<Value = Self> {
        use proptest::prelude::*;
        use proptest::sample::select;
        let task = || select(vec!["1", "2", "3", "alpha"]);
        let mode = || select(vec![Mode::Replace, Mode::Replace, Mode::Append]);
        let free = || {
            let in_task = (task(), select(vec!["progress", "notes", "k"]))
                .prop_map(|(task, name)| format!("tasks/{task}/{name}"));
            prop_oneof![3 => in_task, 1 => select(vec!["context/x", "memory/a.md", "memory/b.md"]).prop_map(String::from)]
        };
        let values = vec![
            ("status", "Done"),
            ("status", "open\n"),
            ("status", "blocked on keys\n"),
            ("status", "cancelled\n"),
            ("owner", "alice 30m"),
            ("owner", "bob\n"),
            ("estimate", "90"),
            ("estimate", "2h\n"),
            ("labels", "UI, api"),
            ("labels", "db\n"),
            ("needs", "#1"),
            ("needs", "2\n"),
            ("needs", "3"),
            ("parent", "3"),
            ("due", "2027/02/01"),
            ("due", "tomorrow\n"),
            ("verify", "make test\n"),
            ("task.md", "Plain\r\n"),
            ("task.md", "---\ndue: monday\n---\nDated\n"),
            ("task.md", "---\ndue: whenever\n---\nVague\n"),
            ("task.md", "---\nestimate: 1,5 h\ntags: [x]\nmine: kept\n---\n# Formatted\n"),
        ];
        let checked = move || {
            (task(), select(values.clone()))
                .prop_map(|(task, (name, value))| (format!("tasks/{task}/{name}"), value))
        };
        prop_oneof![
            1 => Just(Self::Mkdir("tasks/alpha".into())),
            6 => (free(), prop::collection::vec(any::<u8>(), 1..12), mode()).prop_map(|(path, bytes, mode)| Self::Save(path, bytes, mode)),
            1 => (free(), mode()).prop_map(|(path, mode)| Self::Save(path, vec![b'x'; 1500], mode)),
            7 => (checked(), mode()).prop_map(|((path, value), mode)| Self::Save(path, value.into(), mode)),
            1 => free().prop_map(Self::Remove),
            1 => checked().prop_map(|(path, _)| Self::Remove(path)),
            1 => task().prop_map(|task| Self::Remove(format!("tasks/{task}"))),
            1 => task().prop_map(|task| Self::Restore(task.into())),
            1 => (1..2000_i64).prop_map(Self::Wait),
        ]
    }

    pub fn run(&self, fixture: &Fixture) {
        let result = match self {
            Self::Mkdir(path) => fixture.mkdir(path).map(drop),
            Self::Save(path, bytes, mode) => fixture.save_bytes(path, bytes, *mode),
            Self::Remove(path) => fixture.remove(path),
            Self::Restore(task) => fixture.restore(task),
            Self::Wait(seconds) => return fixture.advance(*seconds),
        };
        assert!(!result.as_ref().is_err_and(|error| error.kind.is_system_failure()), "{self:?}: {result:?}");
    }
}

/// The same cases at every run. A server is slower, and gets fewer. `CRUMBFS_TEST_CASES_FACTOR` multiplies them.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let cases = if std::env::var_os("CRUMBFS_TEST_POSTGRES").is_some() { cases.div_ceil(8) } else { cases };
    let cases =
        cases * std::env::var("CRUMBFS_TEST_CASES_FACTOR").map_or(1, |factor| factor.parse().unwrap());
    let rng_seed = proptest::test_runner::RngSeed::Fixed(42);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
