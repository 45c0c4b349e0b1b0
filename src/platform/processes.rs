//! Processes' ancestry, environment and liveness, as `/proc` shows them.

use std::fs::{self, File};
use std::io::Read;
use std::sync::LazyLock;

use procfs_core::FromRead;
use procfs_core::process::Stat;
use rustix::io::Errno;

use crate::model::machine::Process;
use crate::model::session::{ID_VARIABLES, Requester};

/// These are above unrelated programs, so none can be an agent's host.
const ABOVE_EVERYTHING: [&str; 6] = ["systemd", "init", "sshd", "sshd-session", "tmux: server", "screen"];
const MAX_ANCESTORS: usize = 64;

/// Whether `/proc` uses this process's own ids. A sandbox may have a namespace of its own and still show the
/// outer one's `/proc`, where the same id means another process.
pub fn is_own_proc() -> bool {
    static IS_OWN: LazyLock<bool> = LazyLock::new(|| {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        // This line has the process's id in each namespace from that of `/proc` inwards.
        let ids = ["NSpid:", "Pid:"]
            .iter()
            .find_map(|name| status.lines().find_map(|line| line.strip_prefix(name)));
        ids.is_some_and(|ids| ids.trim() == std::process::id().to_string())
    });
    *IS_OWN
}

/// The start of one of a thread's small files, in one read.
pub fn read(thread: u32, file: &str) -> Option<String> {
    let mut buffer = [0; 1024];
    let length = File::open(format!("/proc/{thread}/{file}")).ok()?.read(&mut buffer).ok()?;
    Some(String::from_utf8_lossy(&buffer[..length]).into_owned())
}

pub fn parse<T: FromRead>(thread: u32, file: &str) -> Option<T> {
    T::from_read(read(thread, file)?.as_bytes()).ok()
}

/// The process and those above it, nearest first.
pub fn ancestors(pid: u32) -> Vec<Process> {
    ancestors_up_to(pid, &[])
}

/// The same, as far as the nearest of `hosts`.
fn ancestors_up_to(pid: u32, hosts: &[&Process]) -> Vec<Process> {
    let (mut found, mut next) = (Vec::new(), Some(pid).filter(|_| is_own_proc()));
    while let Some(stat) = next.and_then(|pid| parse::<Stat>(pid, "stat"))
        && !ABOVE_EVERYTHING.contains(&stat.comm.as_str())
        && found.len() < MAX_ANCESTORS
    {
        let process = Process { pid: stat.pid.unsigned_abs(), started: stat.starttime, command: stat.comm };
        next = u32::try_from(stat.ppid).ok().filter(|_| !hosts.contains(&&process));
        found.push(process);
    }
    found
}

/// Its ancestors end at the nearest of `hosts`.
pub fn requester(pid: u32, hosts: &[&Process]) -> Requester {
    let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    let id = |variable: &[u8]| {
        let (name, value) = str::from_utf8(variable).ok()?.split_once('=')?;
        ID_VARIABLES.contains(&name).then(|| value.to_owned())
    };
    let ids = environment.split(|byte| *byte == 0).filter_map(id).collect();
    Requester { ancestors: ancestors_up_to(pid, hosts), ids, uses_mount: false }
}

/// In a sandbox, `/proc` may give this process's id to another. So its environment is not read from there.
pub fn own_requester() -> Requester {
    let ids = ID_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).collect();
    Requester { ancestors: ancestors(std::process::id()), ids, uses_mount: false }
}

pub(super) fn has_died(process: &Process) -> bool {
    match parse::<Stat>(process.pid, "stat") {
        // A process whose main thread has exited shows as a zombie while its other threads run.
        Some(stat) => stat.starttime != process.started || stat.state == 'Z' && stat.num_threads <= 1,
        // `/proc` can be set to hide other users' processes, so a missing entry is no proof.
        None => (i32::try_from(process.pid).ok().and_then(rustix::process::Pid::from_raw))
            .is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(Errno::SRCH)),
    }
}
