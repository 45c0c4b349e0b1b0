//! What a lock means for an open file: an unlock saves what was written under it, and a lock sees the latest save.

use super::table::LockRequest;
use crate::model::Result;
use crate::platform::{Pid, Thread};
use crate::vfs::dialect::Dialect;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::{Handle, HandleId};

pub fn try_lock(
    mount: &MountState,
    dialect: &dyn Dialect,
    thread: Thread,
    request: &LockRequest,
) -> Result<bool> {
    let handle = mount.files.get(request.handle)?;
    let pid = mount.callers.pid(thread);
    let has_a_lock = mount.locks.is_held(&handle, request.owner, request.is_flock());
    let saved = if has_a_lock { save_and_refresh(mount, dialect, pid, &handle) } else { Ok(()) };
    let is_set = mount.locks.set(&handle, request, pid)?;
    if request.is_unlock() {
        return saved.map(|()| true);
    }
    if is_set {
        // The lock is taken either way, and the next write repeats any refusal.
        let _ = save_and_refresh(mount, dialect, pid, &handle);
    }
    Ok(is_set)
}

pub fn unlock_at_close(
    mount: &MountState,
    dialect: &dyn Dialect,
    thread: Thread,
    id: HandleId,
    owner: u64,
) -> Result<()> {
    let handle = mount.files.get(id)?;
    if !mount.locks.is_held(&handle, owner, false) {
        return Ok(());
    }
    let saved = save_and_refresh(mount, dialect, mount.callers.pid(thread), &handle);
    mount.locks.release_owner(&handle, owner);
    saved
}

/// A process may lock a file through one descriptor, and use it through another.
fn save_and_refresh(
    mount: &MountState,
    dialect: &dyn Dialect,
    pid: Option<Pid>,
    locked: &Handle,
) -> Result<()> {
    let is_callers_too =
        |other: &Handle| other.path == locked.path && pid.is_some() && other.opener.pid == pid;
    for handle in mount.files.matching(|other| other.id == locked.id || is_callers_too(other)) {
        dialect.save_and_refresh(mount, &handle)?;
    }
    Ok(())
}
