//! Processes' ancestry and liveness, as `/proc` shows them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::LazyLock;

use procfs_core::FromRead;
use procfs_core::process::Stat;
use rustix::io::Errno;

use crate::model::session::machine::Process;

/// These are above unrelated programs, so none can be an agent's host.
pub const ABOVE_EVERYTHING: &[&str] = &["systemd", "init", "sshd", "sshd-session", "tmux: server", "screen"];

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

/// A whole file of `/proc`. These have no size, so with no buffer to start from they would take many small reads.
pub fn read_whole(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(16 << 10);
    File::open(path)?.take(u64::MAX).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn parse<T: FromRead>(thread: u32, file: &str) -> Option<T> {
    T::from_read(read(thread, file)?.as_bytes()).ok()
}

/// The process and those above it, nearest first.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    let mut next = Some(pid).filter(|_| is_own_proc());
    std::iter::from_fn(move || {
        let stat = parse::<Stat>(next?, "stat")?;
        next = u32::try_from(stat.ppid).ok();
        Some(Process { pid: stat.pid.unsigned_abs(), started: stat.starttime, command: stat.comm })
    })
}

pub fn has_died(process: &Process) -> bool {
    match parse::<Stat>(process.pid, "stat") {
        // A process whose main thread has exited shows as a zombie while its other threads run.
        Some(stat) => stat.starttime != process.started || stat.state == 'Z' && stat.num_threads <= 1,
        // `/proc` can be set to hide other users' processes, so a missing entry is no proof.
        None => (i32::try_from(process.pid).ok().and_then(rustix::process::Pid::from_raw))
            .is_some_and(|pid| rustix::process::test_kill_process(pid) == Err(Errno::SRCH)),
    }
}

/// It holds even if the file has been replaced since this process started.
pub fn own_file() -> io::Result<PathBuf> {
    Ok("/proc/self/exe".into())
}

pub fn close_inherited_files() {
    // SAFETY: nothing in this process has a descriptor open, so only inherited ones are closed.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

/// A sandbox or a container has a namespace of its own for its processes, for its mounts, or for both.
pub fn shares_namespaces(pid: u32) -> bool {
    const KINDS: [&str; 2] = ["pid", "mnt"];
    fn namespaces(process: &str) -> [Option<PathBuf>; 2] {
        KINDS.map(|kind| fs::read_link(format!("/proc/{process}/ns/{kind}")).ok())
    }
    static OWN: LazyLock<[Option<PathBuf>; 2]> = LazyLock::new(|| namespaces("self"));
    OWN.iter().all(Option::is_some) && namespaces(&pid.to_string()) == *OWN
}
