//! Sixteen writers save numbered records into eight keys while something is killed. Afterwards the store's
//! log must hold every record that was acknowledged, once, and nothing but whole records.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

use super::disk::Disk;
use super::setting;
use crate::harness::{BINARY, Project, eventually};
use crate::life::on_sqlite;

const WRITERS: usize = 16;
const ACKNOWLEDGED: &str = "acknowledged";

struct Writer(Child);

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Load {
    writers: Vec<Writer>,
    started: usize,
    /// How long a writer rests after each piece of a record.
    pause_ms: usize,
    acknowledged: PathBuf,
    random: fastrand::Rng,
}

#[derive(Debug)]
struct Audit {
    acknowledged: usize,
    lost: usize,
    torn: usize,
    doubled: usize,
}

impl Load {
    fn start(project: &Project, pause_ms: usize) -> Self {
        let acknowledged = project.top.join(ACKNOWLEDGED);
        fs::write(&acknowledged, "").unwrap();
        let random = fastrand::Rng::with_seed(setting("CRUMBFS_TEST_SEED", 1));
        let mut load = Self { writers: Vec::new(), started: 0, pause_ms, acknowledged, random };
        load.writers = (0..WRITERS).map(|index| load.spawn(project, index)).collect();
        load
    }

    fn spawn(&mut self, project: &Project, index: usize) -> Writer {
        self.started += 1;
        let mut python = project.command("python3");
        python
            .args(["-S", "-c", include_str!("writer.py")])
            .args([index, self.started, self.pause_ms].map(|n| n.to_string()));
        Writer(python.spawn().unwrap())
    }

    /// Returns at a random moment while saves are being made.
    fn run_a_while(&mut self) {
        let size = || fs::metadata(&self.acknowledged).unwrap().len();
        let before = size();
        eventually("more saves", || size() > before + 50);
        std::thread::sleep(Duration::from_micros(self.random.u64(..20_000)));
    }

    /// Ends the writers, and returns what they noted.
    fn stop(mut self) -> String {
        self.writers.clear();
        fs::read_to_string(&self.acknowledged).unwrap()
    }
}

fn audit(store: &Path, acknowledged: &str) -> Audit {
    let store = rusqlite::Connection::open(store).unwrap();
    assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let name_if_whole = |value: Option<Vec<u8>>| {
        let value = String::from_utf8(value?).ok()?;
        let mut numbers = value.split(' ').map(str::parse::<usize>);
        let (writer, n) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
        (value == format!("{writer} {n} {}.\n", "x".repeat((writer + n) * 7919 % 1500)))
            .then(|| format!("{writer} {n}"))
    };
    let (mut stored, mut torn, mut doubled) = (HashSet::new(), 0, 0);
    let mut changes = store.prepare("SELECT value FROM changes WHERE name LIKE 'key%'").unwrap();
    for value in changes.query_map([], |row| row.get(0)).unwrap() {
        let value: Option<Vec<u8>> = value.unwrap();
        match name_if_whole(value.clone()) {
            Some(name) => doubled += usize::from(!stored.insert(name)),
            None => {
                println!("torn: {:?}", value.as_deref().map(String::from_utf8_lossy));
                torn += 1;
            }
        }
    }
    let lost = acknowledged.lines().filter(|name| !stored.contains(*name)).count();
    Audit { acknowledged: acknowledged.lines().count(), lost, torn, doubled }
}

#[track_caller]
fn assert_intact(project: &Project, faults: &str, result: Audit) {
    println!("{faults}: {result:?}");
    assert!(result.acknowledged > 0);
    assert_eq!((result.lost, result.torn, result.doubled), (0, 0, 0), "{result:?}");
    // `doctor` checks that the current values match the log.
    project.cli("crumbfs unmount; crumbfs doctor >&2");
}

#[test]
fn killing_the_daemon_loses_and_tears_nothing() {
    let (mut project, kills) = (on_sqlite(), setting("CRUMBFS_TEST_KILLS", 20));
    let mut load = Load::start(&project, 0);
    for _ in 0..kills {
        load.run_a_while();
        project.kill();
        project.mount();
    }
    let acknowledged = load.stop();
    assert_intact(&project, &format!("{kills} kills of the daemon"), audit(&project.store(), &acknowledged));
}

#[test]
fn killing_writers_loses_and_tears_nothing() {
    let (project, kills) = (on_sqlite(), setting("CRUMBFS_TEST_KILLS", 20));
    // With no pause, nearly every kill would find its writer waiting for a commit, not half-way through a
    // draft.
    let mut load = Load::start(&project, 10);
    for _ in 0..kills {
        load.run_a_while();
        let index = load.random.usize(..WRITERS);
        load.writers[index] = load.spawn(&project, index);
    }
    let acknowledged = load.stop();
    let abandoned = project.cli("cat .git/crumbfs/store.log* | grep -c abandoned || true");
    let faults = format!("{kills} kills of writers, {} drafts abandoned", abandoned.trim());
    assert_intact(&project, &faults, audit(&project.store(), &acknowledged));
}

/// Returns the saves that were acknowledged before a cut. `preload` is loaded into the daemon.
fn cut_power(disk: &mut Disk, cuts: u64, preload: Option<&Path>) -> String {
    let mut load = Load::start(&disk.project, 0);
    let (mut acknowledged, mut from) = (String::new(), 0);
    for _ in 0..cuts {
        let mut mount = disk.project.command(BINARY);
        mount.args(["mount", "--foreground"]).envs(preload.map(|library| ("LD_PRELOAD", library)));
        let daemon = disk.project.daemon.insert(mount.stdout(Stdio::piped()).spawn().unwrap());
        BufReader::new(daemon.stdout.take().unwrap()).lines().next().expect("a mount").unwrap();
        load.run_a_while();
        let to = disk.cut_power(ACKNOWLEDGED);
        disk.project.kill();
        disk.reboot();
        // After a real cut, nobody would be left to receive an acknowledgement.
        let noted = fs::read_to_string(&load.acknowledged).unwrap();
        let line_start = |at: usize| noted[..at].rfind('\n').map_or(0, |end| end + 1);
        acknowledged += &noted[from..line_start(to)];
        from = line_start(noted.len());
    }
    acknowledged
}

#[test]
#[ignore = "needs root"]
fn a_power_cut_loses_and_tears_nothing() {
    let cuts = setting("CRUMBFS_TEST_CUTS", 4);
    let mut disk = Disk::new(64 + 4 * cuts);
    let acknowledged = cut_power(&mut disk, cuts, None);
    let result = audit(&disk.path.join("store.db"), &acknowledged);
    assert_intact(&disk.project, &format!("{cuts} power cuts"), result);
}

#[test]
#[ignore = "needs root"]
fn the_same_power_cut_loses_saves_when_syncing_is_off() {
    let mut disk = Disk::new(64);
    let shim = "int fsync(int fd) { return 0; } int fdatasync(int fd) { return 0; }";
    disk.project.cli(&format!("echo '{shim}' | cc -shared -fPIC -x c -o nosync.so -"));
    let library = disk.project.top.join("nosync.so");
    let acknowledged = cut_power(&mut disk, 1, Some(&library));
    let result = audit(&disk.path.join("store.db"), &acknowledged);
    println!("1 power cut with syncing off: {result:?}");
    assert!(result.lost > 0, "{result:?}");
}
