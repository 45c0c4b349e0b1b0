//! Keeping track of all that a process has started, even of what detaches itself.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use procfs_core::process::Stat;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::processes::{is_own_proc, parse, read_whole};
use crate::platform::DAEMON_VARIABLE;

/// The program is killed with the thread that starts it, and its orphans become this process's children.
pub fn bind_to_this_process(command: &mut Command) {
    let _ = process::set_child_subreaper(Some(process::getpid()));
    // SAFETY: it makes one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(process::set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

/// A script that waits for its daemon to go would otherwise see the zombie for ever.
pub fn reap_orphans(own_child: u32) {
    let listed = read_whole(&format!("/proc/self/task/{}/children", std::process::id())).unwrap_or_default();
    for pid in String::from_utf8_lossy(&listed).split_whitespace().filter_map(|pid| pid.parse::<i32>().ok()) {
        if let Some(orphan) = Pid::from_raw(pid).filter(|_| pid.unsigned_abs() != own_child) {
            let _ = process::waitpid(Some(orphan), WaitOptions::NOHANG);
        }
    }
}

/// Those that are alive, without crumbfs's own daemons.
pub fn descendants(top: u32) -> Vec<u32> {
    let mut others = living();
    let mut found = Vec::new();
    let mut parents = vec![top];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |other| other.ppid.unsigned_abs() == parent) {
            let pid = child.pid.unsigned_abs();
            if !is_daemon(pid) {
                found.push(pid);
                parents.push(pid);
            }
        }
    }
    found
}

/// The same for those that have this in their environment.
pub fn marked_with(variable: &str, value: &str) -> Vec<u32> {
    let others =
        living().into_iter().map(|stat| stat.pid.unsigned_abs()).filter(|pid| *pid != std::process::id());
    others.filter(|pid| has_variable(*pid, variable, value) && !is_daemon(*pid)).collect()
}

fn living() -> Vec<Stat> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten().filter(|_| is_own_proc());
    let all = entries.filter_map(|entry| parse::<Stat>(entry.file_name().to_str()?.parse().ok()?, "stat"));
    all.filter(|stat| stat.state != 'Z' || stat.num_threads > 1).collect()
}

fn is_daemon(pid: u32) -> bool {
    has_variable(pid, DAEMON_VARIABLE, "1")
}

fn has_variable(pid: u32, variable: &str, value: &str) -> bool {
    let wanted = format!("{variable}={value}");
    let environment = read_whole(&format!("/proc/{pid}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|entry| entry == wanted.as_bytes())
}
