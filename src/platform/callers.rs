//! What the filesystem needs to know of the processes that call it.

use crate::model::session::machine::Process;

/// The thread behind a request. `Thread(0)` is one that cannot be seen from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pid(pub u32);

impl Pid {
    /// All the callers that cannot be seen count as this one process.
    pub const UNSEEN: Self = Self(0);
}

/// What distinguishes the descriptors of one open file from others: the inode and the open flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FdIdentity {
    pub inode: u64,
    pub read: bool,
    pub write: bool,
    pub append: bool,
}

impl FdIdentity {
    pub fn new(inode: u64, flags: i32) -> Self {
        let (access, append) = (flags & libc::O_ACCMODE, flags & libc::O_APPEND != 0);
        Self { inode, read: access != libc::O_WRONLY, write: access != libc::O_RDONLY, append }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(dead_code, reason = "only Linux can examine a caller")]
pub enum ProcessState {
    Running,
    /// In the middle of `execve`, when its descriptors cannot safely be examined.
    InExec,
    Exiting,
    Killed,
}

/// Each default is the answer for a caller that cannot be seen.
pub trait Processes: Send + Sync {
    fn pid(&self, _: Thread) -> Option<Pid> {
        None
    }

    /// The command's name. It distinguishes a program from the shell that started it with `exec`.
    fn name(&self, _: Pid) -> String {
        String::new()
    }

    /// With its id, this tells a process from a later one. `None` if it has ended.
    fn started(&self, _: Pid) -> Option<u64> {
        None
    }

    fn is_shell(&self, _: Pid) -> bool {
        false
    }

    /// The process and those above it, nearest first. It need not look above any of `hosts`.
    fn ancestors(&self, _: Pid, _hosts: &[&Process]) -> Vec<Process> {
        Vec::new()
    }

    /// The session ids in its environment. Never call it from a flush, because the process may be in `execve`.
    fn session_ids(&self, _: Pid) -> Vec<String> {
        Vec::new()
    }

    fn process_state(&self, _: Thread) -> ProcessState {
        ProcessState::Running
    }

    /// How many descriptors with this identity the caller has, counting no further than `limit`. `None` if
    /// they cannot be seen.
    fn descriptors(&self, _: Thread, _: FdIdentity, _limit: usize) -> Option<usize> {
        None
    }

    fn children(&self, _: Pid) -> Vec<Pid> {
        Vec::new()
    }
}
