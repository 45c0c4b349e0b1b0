//! Linux's own FUSE client. It names the thread behind each request, and with direct I/O it passes each `write` on.

mod closing;
mod reading;
mod relay;
mod writing;

use super::Dialect;
use crate::model::Result;
use crate::model::time::Time;
use crate::platform::{Pid, Thread};
use crate::tree::{Dir, File};
use crate::vfs::callers::NamedProcess;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::{Handle, OpenMode};
use crate::vfs::recent::activity::{DirUse, ProcessActivity, RecentActivity};
use crate::vfs::save::{admission, commit, unopened};

pub struct Kernel;

impl Dialect for Kernel {
    fn is_advised(&self) -> bool {
        true
    }

    fn open(&self, mount: &MountState, thread: Thread, file: &File, how: OpenMode) -> Result<Handle> {
        admission::open(mount, thread, file, how)
    }

    fn read(&self, mount: &MountState, handle: &Handle, offset: usize, size: usize) -> Result<Vec<u8>> {
        match handle.file {
            File::Command => Ok(relay::read_reply(mount, handle, offset, size)),
            _ => reading::read(mount, handle, offset, size),
        }
    }

    fn write(
        &self,
        mount: &MountState,
        thread: Thread,
        handle: &Handle,
        offset: u64,
        data: &[u8],
    ) -> Result<()> {
        let writer = mount.callers.pid(thread);
        // The opener has closed the file, so the save now ends when this process does.
        if !handle.opener.has_descriptor {
            mount.files.update(handle.id, |handle| handle.opener.hand_over_to(writer));
        }
        match handle.file {
            File::Command => relay::write_request(handle, offset, data),
            _ => writing::write(mount, handle, writer, offset, data),
        }
    }

    fn truncate(&self, mount: &MountState, handle: &Handle, size: u64) -> Result<()> {
        writing::truncate(mount, handle, size)
    }

    fn truncate_by_name(&self, mount: &MountState, thread: Thread, file: &File, size: u64) -> Result<()> {
        unopened::truncate(mount, thread, file, size)
    }

    fn fsync(&self, mount: &MountState, handle: &Handle) -> Result<()> {
        commit::finish(mount, handle, &mut handle.state.lock())
    }

    fn flush(&self, mount: &MountState, thread: Thread, handle: &Handle) -> Result<()> {
        match handle.file {
            File::Command => Ok(()),
            _ => closing::flush(mount, thread, handle),
        }
    }

    fn release(&self, mount: &MountState, handle: &Handle) {
        closing::release(mount, handle);
    }

    fn save_and_refresh(&self, mount: &MountState, handle: &Handle) -> Result<()> {
        let mut state = handle.state.lock();
        if state.draft.awaits_text() {
            return Ok(());
        }
        commit::finish(mount, handle, &mut state)?;
        state.image = None;
        // An unlinked file has no stored value to start from again.
        if !handle.is_unlinked() {
            state.draft.discard();
        }
        Ok(())
    }

    fn tick(&self, mount: &MountState) {
        closing::commit_lines_of_appenders(mount);
    }

    fn dir_use(&self) -> DirUse {
        DirUse::Held
    }

    fn can_follow(&self, process: &NamedProcess) -> bool {
        process.pid != Pid::UNSEEN
    }

    /// `rm -r` has the directory open while it unlinks.
    fn is_removing_task(
        &self,
        activity: &mut RecentActivity,
        process: &NamedProcess,
        dir: &Dir,
        _: Time,
    ) -> bool {
        let task_of = |dir: &Dir| dir.live_task().map(|task| task.id);
        activity.has_dir_open(process, |open| task_of(&open.dir) == task_of(dir))
    }

    fn has_emptied(&self, recent: &ProcessActivity, dir: &Dir, now: Time) -> bool {
        recent.has_listed(dir, now)
    }
}
