//! The same system calls reach a mount as different requests from Linux's kernel and from an NFS client. All that
//! depends on which of them is asking lies behind [`Dialect`].

pub mod kernel;
pub mod nfs;

use super::callers::NamedProcess;
use super::contents::Attr;
use super::mount_state::MountState;
use super::open::handle::{Handle, OpenMode};
use super::recent::activity::{DirUse, ProcessActivity, RecentActivity};
use crate::model::Result;
use crate::model::history::change::Seq;
use crate::model::time::Time;
use crate::platform::Thread;
use crate::store::Reader;
use crate::tree::{Dir, File, Node};

pub trait Dialect: Send + Sync {
    /// Whether advice may tell agents to use the mount's files.
    fn is_advised(&self) -> bool;

    fn open(&self, mount: &MountState, thread: Thread, file: &File, how: OpenMode) -> Result<Handle>;

    fn read(&self, mount: &MountState, handle: &Handle, offset: usize, size: usize) -> Result<Vec<u8>>;

    fn write(
        &self,
        mount: &MountState,
        thread: Thread,
        handle: &Handle,
        offset: u64,
        data: &[u8],
    ) -> Result<()>;

    fn truncate(&self, mount: &MountState, handle: &Handle, size: u64) -> Result<()>;

    fn truncate_by_name(&self, mount: &MountState, thread: Thread, file: &File, size: u64) -> Result<()>;

    fn fsync(&self, mount: &MountState, handle: &Handle) -> Result<()>;

    fn flush(&self, mount: &MountState, thread: Thread, handle: &Handle) -> Result<()>;

    fn release(&self, mount: &MountState, handle: &Handle);

    /// A lock is changing hands. Saves what was written, so that the next read sees the stored value afresh.
    fn save_and_refresh(&self, mount: &MountState, handle: &Handle) -> Result<()>;

    /// Saves or gives up what has waited long enough.
    fn tick(&self, mount: &MountState);

    /// The attributes to give for an inode, in place of the `current` ones.
    fn attr(&self, _mount: &MountState, _node: &Node, _inode: u64, current: Attr) -> Attr {
        current
    }

    /// Refuses to move these bytes onto `target`, if they may not be all that the source's writer wrote.
    fn check_move(&self, _reader: &Reader, _target: &File, _bytes: &[u8]) -> Result<()> {
        Ok(())
    }

    fn is_listed(&self, _name: &str) -> bool {
        true
    }

    fn dir_use(&self) -> DirUse;

    /// Whether a later request under this process's name can be taken for the same program's.
    fn can_follow(&self, process: &NamedProcess) -> bool;

    /// Whether an unlink in this task's directory is part of a recursive removal.
    fn is_removing_task(
        &self,
        activity: &mut RecentActivity,
        process: &NamedProcess,
        dir: &Dir,
        now: Time,
    ) -> bool;

    /// Whether an `rmdir` of this directory ends a recursive removal.
    fn has_emptied(&self, recent: &ProcessActivity, dir: &Dir, now: Time) -> bool;

    /// A process has removed a task, in this commit.
    fn note_task_removed(&self, _recent: &mut ProcessActivity, _seq: Seq, _now: Time) {}
}
