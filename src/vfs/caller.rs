//! What the filesystem needs to know of the processes that call it.

use crate::model::machine::Process;
use crate::model::session::Requester;

/// The thread behind a request. `Caller(0)` is one that cannot be seen from here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caller(pub u32);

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessState {
    Running,
    /// In the middle of `execve`, when its descriptors cannot safely be examined.
    InExec,
    Exiting,
    Killed,
}

pub trait Processes: Send + Sync {
    fn pid(&self, caller: Caller) -> Option<Pid>;

    /// The command's name. It distinguishes a program from the shell that started it with `exec`.
    fn name(&self, pid: Pid) -> String;

    /// With its id, this tells a process from a later one. `None` if it has ended.
    fn started(&self, pid: Pid) -> Option<u64>;

    fn is_shell(&self, pid: Pid) -> bool;

    /// Never call it from a flush, because the process may be in `execve`. It need not look above any of `hosts`.
    fn requester(&self, pid: Pid, hosts: &[&Process]) -> Requester;

    fn process_state(&self, caller: Caller) -> ProcessState;

    /// How many descriptors with this identity the caller has, counting no further than `limit`. `None` if
    /// they cannot be seen.
    fn descriptors(&self, caller: Caller, identity: FdIdentity, limit: usize) -> Option<usize>;

    fn children(&self, pid: Pid) -> Vec<Pid>;
}
