//! Callers, as `/proc` shows them.
//!
//! A process in `execve` flushes its close-on-exec files while it holds a lock that much of `/proc` takes,
//! so examining it from that flush would wait for ever. `statm` takes no such lock, and is read first.

use std::fs;
use std::sync::{Arc, OnceLock};

use procfs_core::process::{Stat, StatFlags, StatM};
use rustix::fs::{AtFlags, Mode, OFlags, StatxFlags};

use super::processes::{is_own_proc, parse, read, read_whole};
use crate::model::session::ID_VARIABLES;
use crate::model::session::machine::Process;
use crate::platform::{Device, FdIdentity, Pid, ProcessState, Processes, Thread, processes};

struct Proc {
    device: Arc<OnceLock<Device>>,
}

/// `device` is the mount's, which is known once it is mounted.
pub fn callers(device: Arc<OnceLock<Device>>) -> Box<dyn Processes> {
    Box::new(Proc { device })
}

/// The caller behind a request that names this thread.
pub fn visible_caller(thread: u32) -> Thread {
    Thread(if is_own_proc() { thread } else { 0 })
}

/// The caller's words, each ended by NUL, if it runs this program.
pub fn command_line(Thread(thread): Thread, program: &str) -> Option<String> {
    read(thread, "comm").filter(|name| name.trim_end() == program).and_then(|_| read(thread, "cmdline"))
}

pub fn parent(Thread(thread): Thread) -> Option<Thread> {
    u32::try_from(parse::<Stat>(thread, "stat")?.ppid).ok().map(Thread)
}

/// One line of `status` or `fdinfo`. Every request may need one, so the rest of the file is not parsed.
fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

impl Proc {
    fn was_killed(&self, thread: u32) -> bool {
        let Some(stat) = parse::<Stat>(thread, "stat") else { return false };
        // The low seven bits of the exit status are the signal. It reads as 0 if the process is not ours to examine.
        if stat.exit_code.is_some_and(|status| status & 0x7f != 0) {
            return true;
        }
        // Anyone may see this flag. A clean exit sets it too, on each thread but the one that called `exit`.
        let is_signalled = |stat: &Stat| stat.flags & StatFlags::PF_SIGNALED.bits() != 0;
        let main_thread = || parse::<Stat>(self.pid(Thread(thread))?.0, "stat");
        is_signalled(&stat)
            && fs::read_link(format!("/proc/{thread}/cwd")).is_err()
            && main_thread().is_some_and(|main| is_signalled(&main))
    }
}

impl Processes for Proc {
    fn pid(&self, Thread(thread): Thread) -> Option<Pid> {
        if thread == 0 {
            return None;
        }
        // SAFETY: signal 0 sends nothing and touches no memory. It succeeds only if the thread is its
        // process's main thread, which spares most callers a read of `status`.
        if unsafe { libc::syscall(libc::SYS_tgkill, thread, thread, 0) } == 0 {
            return Some(Pid(thread));
        }
        field(&read(thread, "status")?, "Tgid:")?.parse().ok().map(Pid)
    }

    fn name(&self, Pid(pid): Pid) -> String {
        read(pid, "comm").unwrap_or_default()
    }

    fn started(&self, Pid(pid): Pid) -> Option<u64> {
        parse::<Stat>(pid, "stat").map(|stat| stat.starttime)
    }

    fn is_shell(&self, Pid(pid): Pid) -> bool {
        // A script's process has the script's name.
        let program = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        ["sh", "bash", "dash", "zsh", "ksh", "fish", "busybox"].iter().any(|shell| program.ends_with(shell))
    }

    fn ancestors(&self, Pid(pid): Pid, hosts: &[&Process]) -> Vec<Process> {
        processes::ancestors(pid, hosts)
    }

    fn session_ids(&self, Pid(pid): Pid) -> Vec<String> {
        let environment = read_whole(&format!("/proc/{pid}/environ")).unwrap_or_default();
        let id = |variable: &[u8]| {
            let (name, value) = str::from_utf8(variable).ok()?.split_once('=')?;
            ID_VARIABLES.contains(&name).then(|| value.to_owned())
        };
        environment.split(|byte| *byte == 0).filter_map(id).collect()
    }

    fn process_state(&self, Thread(thread): Thread) -> ProcessState {
        match parse::<StatM>(thread, "statm") {
            // A process with no memory is exiting.
            Some(StatM { size: 0, .. }) if self.was_killed(thread) => ProcessState::Killed,
            Some(StatM { size: 0, .. }) => ProcessState::Exiting,
            // It has memory but no program text yet, so it is inside `execve`.
            Some(StatM { text: 0, .. }) => ProcessState::InExec,
            _ => ProcessState::Running,
        }
    }

    fn descriptors(&self, Thread(thread): Thread, identity: FdIdentity, limit: usize) -> Option<usize> {
        let folder = rustix::fs::open(
            format!("/proc/{thread}/fd"),
            OFlags::DIRECTORY | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .ok()?;
        let has_identity = |number: &str| {
            // With DONT_SYNC no filesystem gets a request. A request to this mount, from here, could
            // deadlock.
            let stat = rustix::fs::statx(&folder, number, AtFlags::STATX_DONT_SYNC, StatxFlags::INO);
            if !stat.is_ok_and(|stat| {
                stat.stx_ino == identity.inode
                    && self.device.get() == Some(&rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor))
            }) {
                return false;
            }
            let info = read(thread, &format!("fdinfo/{number}")).unwrap_or_default();
            field(&info, "flags:")
                .and_then(|flags| i32::from_str_radix(flags, 8).ok())
                .is_some_and(|flags| FdIdentity::new(identity.inode, flags) == identity)
        };
        // A shell's redirection is by far the most common holder.
        let mut found = usize::from(has_identity("1"));
        let mut buffer = [std::mem::MaybeUninit::uninit(); 2048];
        let mut entries = rustix::fs::RawDir::new(&folder, &mut buffer);
        while found < limit {
            let Some(entry) = entries.next() else { break };
            let entry = entry.ok()?;
            let number = entry.file_name().to_str().ok()?;
            found += usize::from(!matches!(number, "." | ".." | "1") && has_identity(number));
        }
        Some(found)
    }

    fn children(&self, Pid(pid): Pid) -> Vec<Pid> {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists: Vec<String> =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
        lists
            .iter()
            .flat_map(|list| list.split_whitespace())
            .filter_map(|child| child.parse().ok())
            .map(Pid)
            .collect()
    }
}
