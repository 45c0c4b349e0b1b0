//! This machine: its identity, its clock, and what can be proved of its processes and folders.

use std::fs;
use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

use super::processes;
use crate::model::machine::{MachineId, Process, Uptime};
use crate::model::time::Time;

pub trait Machine: Send + Sync {
    fn id(&self) -> &MachineId;

    fn booted_at(&self) -> Time;

    /// True only with proof. The process must be one of this namespace.
    fn has_died(&self, process: &Process) -> bool;

    /// True only with proof.
    fn has_vanished(&self, folder: &str) -> bool;
}

pub struct ThisMachine;

fn line_of(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

fn link(path: &str) -> String {
    fs::read_link(path).unwrap_or_default().to_string_lossy().into_owned()
}

static BOOT: LazyLock<String> = LazyLock::new(|| line_of("/proc/sys/kernel/random/boot_id"));
/// A time namespace shifts both the uptime and the start times of processes.
static TIME_NAMESPACE: LazyLock<String> = LazyLock::new(|| link("/proc/self/ns/time"));

static ID: LazyLock<MachineId> = LazyLock::new(|| {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let pids = Some(link("/proc/self/ns/pid"))
        .filter(|pids| processes::is_own_proc() && !pids.is_empty() && !BOOT.is_empty());
    MachineId {
        name: format!("{host} {}", line_of("/etc/machine-id")),
        boot: BOOT.clone(),
        namespace: pids.map_or(String::new(), |pids| format!("{pids} {}", *TIME_NAMESPACE)),
    }
});

fn millis(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

pub fn uptime() -> Option<Uptime> {
    let clock = || format!("{} {}", *BOOT, *TIME_NAMESPACE);
    (!BOOT.is_empty()).then(|| Uptime { clock: clock(), millis: millis(ClockId::Monotonic) })
}

impl Machine for ThisMachine {
    fn id(&self) -> &MachineId {
        &ID
    }

    fn booted_at(&self) -> Time {
        Time(millis(ClockId::Realtime) - millis(ClockId::Boottime))
    }

    fn has_died(&self, process: &Process) -> bool {
        processes::has_died(process)
    }

    fn has_vanished(&self, folder: &str) -> bool {
        // A path that was not UTF-8 has been altered, so it names no folder.
        !folder.contains(char::REPLACEMENT_CHARACTER) && matches!(fs::exists(folder), Ok(false))
    }
}
