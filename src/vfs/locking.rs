//! `flock` and `fcntl` locks. An unlock saves what was written under the lock, and a lock sees the latest save.

use std::sync::Arc;
use std::time::Duration;

use super::handle::Handle;
use super::locks::{LockInTheWay, LockRequest};
use super::{HandleId, Vfs};
use crate::model::Result;
use crate::platform::Thread;

impl Vfs {
    /// Returns `false` if another lock is in the way. An unlock takes effect even if its save is refused.
    pub fn try_lock(&self, thread: Thread, request: &LockRequest) -> Result<bool> {
        let (handle, pid) = (self.handle(request.handle)?, self.processes.pid(thread));
        let is_holder = self.locks.is_held(&handle, request.owner, request.range.is_none());
        let saved = if is_holder { self.save_and_refresh(thread, &handle) } else { Ok(()) };
        let is_set = self.locks.set(&handle, request, pid)?;
        if request.kind.is_none() {
            return saved.map(|()| true);
        }
        if is_set {
            // The lock is taken either way, and the next write repeats any refusal.
            let _ = self.save_and_refresh(thread, &handle);
        }
        Ok(is_set)
    }

    /// Returns when a lock of this mount has been released, or after `timeout`.
    pub fn wait_for_unlock(&self, timeout: Duration) {
        self.locks.wait_for_release(timeout);
    }

    pub fn lock_in_the_way(&self, request: &LockRequest) -> Result<Option<LockInTheWay>> {
        self.locks.in_the_way(&self.handle(request.handle)?, request)
    }

    /// Closing any descriptor of a file ends its process's `fcntl` locks on it.
    pub fn unlock_at_close(&self, thread: Thread, id: HandleId, owner: u64) -> Result<()> {
        let handle = self.handle(id)?;
        if !self.locks.is_held(&handle, owner, false) {
            return Ok(());
        }
        let saved = self.save_and_refresh(thread, &handle);
        self.locks.release_owner(&handle, owner);
        saved
    }

    /// Saves what this open file, or another of the caller's on the same path, has written. Each then reads the
    /// stored value afresh.
    fn save_and_refresh(&self, thread: Thread, locked: &Handle) -> Result<()> {
        let pid = self.processes.pid(thread);
        let is_callers = |other: &Handle| other.path == locked.path && pid.is_some() && other.opener == pid;
        for (id, handle) in
            self.handles_where(|other| Arc::ptr_eq(&other.state, &locked.state) || is_callers(other))
        {
            let mut state = handle.state.lock();
            if self.is_nfs() {
                self.sync_for_nfs(id, &handle, &mut state)?;
                state.nfs.mtime = None;
            // After `open(O_TRUNC)` and a lock, the new value is yet to be written.
            } else if state.untouched.is_none_or(|untouched| !untouched.truncates) {
                self.finish(id, &handle, &mut state)?;
                (state.snapshot, state.has_draft, state.written) = (None, false, 0);
            }
        }
        Ok(())
    }
}
