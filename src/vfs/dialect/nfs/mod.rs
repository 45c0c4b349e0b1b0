//! An NFS client, which is how macOS mounts.
//!
//! That client names no process. It caches writes, sends them in any order, and then syncs, at the latest when the file
//! is closed. Only that sync's result reaches the writer, so each sync is one save. A truncation comes apart from its
//! open, and an append looks like any other write.
//!
//! It also merges opens: all of a user's processes share one handle for as long as any has the file open. So after a
//! save, a handle keeps nothing that could undo a later change or refuse the next writer.

mod cache;
mod file;
mod reading;
mod writing;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use self::cache::ClientCache;
use self::file::NfsFile;
use super::Dialect;
use crate::model::history::change::Seq;
use crate::model::task::name;
use crate::model::task::record::TaskFile;
use crate::model::time::Time;
use crate::model::{Kind, Result};
use crate::ops::blank;
use crate::platform::Thread;
use crate::store::Reader;
use crate::tree::{self, Dir, File, Node};
use crate::vfs::callers::{NamedProcess, refuse};
use crate::vfs::contents::Attr;
use crate::vfs::mount_state::MountState;
use crate::vfs::open::handle::{Handle, HandleId, OpenMode};
use crate::vfs::recent::activity::{DirUse, ProcessActivity, RecentActivity, is_recent};
use crate::vfs::save::{admission, unopened};

#[derive(Default)]
pub struct Nfs {
    /// For each open file. Lock one only while its handle's state is locked.
    caches: Mutex<HashMap<HandleId, Arc<Mutex<ClientCache>>>>,
    /// The files that the client has emptied while they were closed, and when. It may be about to write them.
    emptied: Mutex<HashMap<File, Time>>,
}

impl Nfs {
    /// Runs `work` with the file locked.
    fn with_file<T>(&self, mount: &MountState, handle: &Handle, work: impl FnOnce(&mut NfsFile) -> T) -> T {
        let state = &mut handle.state.lock();
        let cache = self.caches.lock().get(&handle.id).cloned().unwrap_or_default();
        work(&mut NfsFile { mount, handle, state, cache: &mut cache.lock() })
    }

    fn prepare_to_write(&self, file: &mut NfsFile) -> Result<()> {
        // An append may come with no request for the size before it.
        if let Ok(current) = file.mount.current(&file.handle.file) {
            reading::show(file, current);
        }
        let was_emptied = self.emptied.lock().remove(&file.handle.file).is_some();
        if was_emptied { writing::truncate(file, 0) } else { Ok(()) }
    }
}

/// The client has one cache for an inode, whichever of its handles it names.
fn handle_for_inode(mount: &MountState, inode: u64) -> Option<Handle> {
    let handles = mount.files.matching(|handle| handle.identity.inode == inode);
    let being_written = handles.iter().find(|handle| handle.state.lock().draft.is_unsaved());
    being_written.or(handles.first()).cloned()
}

impl Dialect for Nfs {
    fn is_advised(&self) -> bool {
        false
    }

    fn open(&self, mount: &MountState, thread: Thread, file: &File, mut how: OpenMode) -> Result<Handle> {
        // The client would answer the read of a reply from its cache of the request.
        if *file == File::Command {
            return Err(Kind::NotFound.because("an NFS mount runs no command", "use MCP from a sandbox"));
        }
        how.identity.append = false;
        let handle = admission::open(mount, thread, file, how)?;
        self.caches.lock().insert(handle.id, Arc::default());
        if handle.identity.write
            && let Err(error) = self.with_file(mount, &handle, |file| self.prepare_to_write(file))
        {
            self.caches.lock().remove(&handle.id);
            mount.files.remove(handle.id);
            return Err(error);
        }
        Ok(handle)
    }

    fn read(&self, mount: &MountState, named: &Handle, offset: usize, size: usize) -> Result<Vec<u8>> {
        let shared = handle_for_inode(mount, named.identity.inode);
        self.with_file(mount, shared.as_ref().unwrap_or(named), |file| reading::read(file, offset, size))
    }

    fn write(&self, mount: &MountState, _: Thread, handle: &Handle, offset: u64, data: &[u8]) -> Result<()> {
        self.with_file(mount, handle, |file| writing::write(file, offset, data))
    }

    fn truncate(&self, mount: &MountState, handle: &Handle, size: u64) -> Result<()> {
        self.with_file(mount, handle, |file| writing::truncate(file, size))
    }

    fn truncate_by_name(&self, mount: &MountState, thread: Thread, file: &File, size: u64) -> Result<()> {
        let writers = mount.files.matching(|handle| handle.identity.write && handle.file == *file);
        if let Some(writer) = writers.first() {
            return self.with_file(mount, writer, |open| writing::truncate_by_name(open, size));
        }
        if size > 0 {
            return unopened::truncate(mount, thread, file, size);
        }
        let checked = mount.read_store(|reader| tree::check_writable(reader, file));
        checked.map_err(|error| refuse(mount.runner(), file, error))?;
        self.emptied.lock().insert(file.clone(), mount.now());
        Ok(())
    }

    fn fsync(&self, mount: &MountState, handle: &Handle) -> Result<()> {
        self.with_file(mount, handle, writing::sync)
    }

    fn flush(&self, mount: &MountState, _: Thread, handle: &Handle) -> Result<()> {
        self.with_file(mount, handle, writing::close)
    }

    fn release(&self, mount: &MountState, handle: &Handle) {
        self.with_file(mount, handle, |file| {
            if !handle.identity.write || !file.state.draft.may_be_a_failed_open() {
                writing::end(file);
            }
        });
        self.caches.lock().remove(&handle.id);
    }

    fn save_and_refresh(&self, mount: &MountState, handle: &Handle) -> Result<()> {
        self.with_file(mount, handle, |file| {
            writing::sync(file)?;
            file.cache.mtime = None;
            Ok(())
        })
    }

    /// Gives up on the truncations that no write has followed.
    fn tick(&self, mount: &MountState) {
        let now = mount.now();
        let expired = Vec::from_iter(self.emptied.lock().extract_if(|_, at| !is_recent(Some(at), now)));
        for (file, _) in &expired {
            writing::refuse_emptying(mount, file);
        }
        for handle in mount.files.matching(|handle| handle.identity.write && !handle.state.is_locked()) {
            self.with_file(mount, &handle, |file| {
                let was_closed_long_ago = file.cache.closed.is_some_and(|at| !is_recent(Some(&at), now));
                if was_closed_long_ago && file.state.draft.is_unsaved() {
                    writing::end(file);
                }
            });
        }
    }

    fn attr(&self, mount: &MountState, node: &Node, inode: u64, current: Attr) -> Attr {
        match node {
            Node::File(file) if self.emptied.lock().contains_key(file) => Attr { size: 0, ..current },
            Node::File(_) => match handle_for_inode(mount, inode) {
                Some(handle) => self.with_file(mount, &handle, |file| reading::show(file, current)),
                None => current,
            },
            // A listing is cached until its time moves, and not all that changes one is in the log.
            Node::Dir(_) | Node::Link(_) | Node::KeptLink(_) => {
                let this_second = Time(mount.now().0 / 1000 * 1000);
                Attr { mtime: current.mtime.max(this_second), ..current }
            }
        }
    }

    /// The client may still have the source's content in its cache.
    fn check_move(&self, reader: &Reader, target: &File, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() && !target.is_scratch() && admission::stored_version(reader, target)?.is_some() {
            return Err(blank(&target.to_string()));
        }
        Ok(())
    }

    /// macOS removes `._f` along with `f`, so `rm -r` would not find all that it had listed.
    fn is_listed(&self, name: &str) -> bool {
        !name::is_finder_file(name)
    }

    fn dir_use(&self) -> DirUse {
        DirUse::Unknown
    }

    /// All callers are one here, so this is the only way to see a removal whole.
    fn can_follow(&self, _: &NamedProcess) -> bool {
        true
    }

    fn is_removing_task(
        &self,
        activity: &mut RecentActivity,
        process: &NamedProcess,
        dir: &Dir,
        now: Time,
    ) -> bool {
        self.has_emptied(activity.of(process, now), dir, now)
    }

    /// Only a recursive removal unlinks `task.md` or `status`, and a listing begins with those.
    fn has_emptied(&self, recent: &ProcessActivity, dir: &Dir, now: Time) -> bool {
        let has_unlinked = |file: TaskFile| recent.has_hidden(&format!("{dir}/{}", file.name()), now);
        recent.staged.contains_key(&dir.to_string())
            || has_unlinked(TaskFile::Definition)
            || has_unlinked(TaskFile::Status)
    }

    /// A wipe cannot be seen until its `rmdir` of `tasks/`, which then puts these tasks back.
    fn note_task_removed(&self, recent: &mut ProcessActivity, seq: Seq, now: Time) {
        recent.unlinked_in.insert(Dir::Tasks.to_string(), now);
        recent.applied.entry(Dir::Tasks.to_string()).or_default().push(seq);
    }
}
