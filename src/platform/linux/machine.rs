//! The machine's identity and its clocks.

use std::fs;
use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

use super::processes;
use crate::model::session::machine::{MachineId, Uptime};

fn line_of(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_default().trim().to_owned()
}

fn link(path: &str) -> String {
    fs::read_link(path).unwrap_or_default().to_string_lossy().into_owned()
}

static BOOT: LazyLock<String> = LazyLock::new(|| line_of("/proc/sys/kernel/random/boot_id"));
/// A time namespace shifts both the uptime and the start times of processes.
static TIME_NAMESPACE: LazyLock<String> = LazyLock::new(|| link("/proc/self/ns/time"));

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn id() -> MachineId {
    let pids = Some(link("/proc/self/ns/pid"))
        .filter(|pids| processes::is_own_proc() && !pids.is_empty() && !BOOT.is_empty());
    MachineId {
        name: format!("{} {}", host_name(), line_of("/etc/machine-id")),
        boot: BOOT.clone(),
        namespace: pids.map_or(String::new(), |pids| format!("{pids} {}", *TIME_NAMESPACE)),
    }
}

fn millis(clock: ClockId) -> i64 {
    let time = clock_gettime(clock);
    time.tv_sec * 1000 + time.tv_nsec / 1_000_000
}

/// Sleep included.
pub fn millis_since_boot() -> i64 {
    millis(ClockId::Boottime)
}

pub fn uptime() -> Option<Uptime> {
    let clock = || format!("{} {}", *BOOT, *TIME_NAMESPACE);
    (!BOOT.is_empty()).then(|| Uptime { clock: clock(), millis: millis(ClockId::Monotonic) })
}
