//! Processes' ancestry and liveness, as libproc shows them.

use std::io;
use std::mem::MaybeUninit;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::filesystems::bytes_of;
use crate::model::session::machine::Process;

/// These are above unrelated programs, so none can be an agent's host.
pub const ABOVE_EVERYTHING: &[&str] = &["launchd", "login", "sshd", "sshd-session", "tmux", "screen"];

/// `None` for another user's process too.
pub(super) fn information(pid: u32) -> Option<libc::proc_bsdinfo> {
    const WITH_ZOMBIES: u64 = 1;
    const BYTES: i32 = size_of::<libc::proc_bsdinfo>() as i32;
    let (pid, mut found) = (i32::try_from(pid).ok()?, MaybeUninit::<libc::proc_bsdinfo>::uninit());
    // SAFETY: the buffer has that size, and is read only if all of it was filled.
    unsafe {
        let filled =
            libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, WITH_ZOMBIES, found.as_mut_ptr().cast(), BYTES);
        (filled == BYTES).then(|| found.assume_init())
    }
}

fn process(found: &libc::proc_bsdinfo) -> Process {
    Process {
        pid: found.pbi_pid,
        started: found.pbi_start_tvsec * 1_000_000 + found.pbi_start_tvusec,
        command: String::from_utf8_lossy(&bytes_of(&found.pbi_comm)).into_owned(),
    }
}

/// The process and those above it, nearest first.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    std::iter::successors(information(pid), |child| information(child.pbi_ppid)).map(|found| process(&found))
}

pub fn has_died(known: &Process) -> bool {
    match information(known.pid) {
        Some(found) => process(&found) != *known || found.pbi_status == libc::SZOMB,
        // A sandbox may refuse the question, so that is no proof.
        None => (i32::try_from(known.pid).ok().and_then(Pid::from_raw))
            .is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)),
    }
}

pub fn own_file() -> io::Result<PathBuf> {
    std::env::current_exe()
}

pub fn close_inherited_files() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for number in numbers.into_iter().filter(|number| *number > 2) {
        // SAFETY: nothing in this process has a descriptor open, so only inherited ones are closed.
        unsafe { libc::close(number) };
    }
}

/// No mount here can tell which process a request comes from.
pub fn shares_namespaces(_pid: u32) -> bool {
    false
}
