//! What the requests of a mount mean: drafts, images, staged unlinks and exact times.
//!
//! Callers are opaque here and the clock is the store's, so all of it is tested with no mount. No lock that
//! another file needs is held while the store is written or a process is examined.
//!
//! To follow a save, read `save/admission.rs`, then `writing.rs` and `closing.rs` in `dialect/kernel/`, and then
//! `save/commit.rs`.

mod attrs;
mod callers;
mod contents;
mod copies;
mod dialect;
mod dirs;
mod locks;
mod mount_state;
mod open;
mod recent;
mod save;

use std::path::PathBuf;
use std::time::Duration;

pub use self::contents::Attr;
use self::dialect::Dialect;
use self::dialect::kernel::Kernel;
use self::dialect::nfs::Nfs;
use self::locks::table::LockInTheWay;
pub use self::locks::table::LockRequest;
use self::mount_state::MountState;
pub use self::open::handle::{HandleId, OpenMode};
use self::recent::activity::DirListing;
use crate::commands::session::TendSessions;
use crate::commands::{Relay, Runner};
use crate::model::time::Time;
use crate::model::{Error, Result};
use crate::platform::{Client, Processes, Thread};
use crate::store::{Reader, Store};
use crate::tree::{Dir, File, Node};

pub struct Vfs {
    mount: MountState,
    dialect: Box<dyn Dialect>,
}

impl Vfs {
    /// Mounts that share a `lock_file` respect each other's locks.
    pub fn new(runner: Runner, client: Client, processes: Box<dyn Processes>, lock_file: PathBuf) -> Self {
        let dialect: Box<dyn Dialect> = match client {
            Client::Kernel => Box::new(Kernel),
            Client::Nfs => Box::new(Nfs::default()),
        };
        runner.store().begin_serving(dialect.is_advised());
        Self { mount: MountState::new(runner, processes, lock_file), dialect }
    }

    pub fn with_relay(mut self, relay: Relay) -> Self {
        self.mount.relay = Some(relay);
        self
    }

    pub fn set_notifier(&self, notifier: Thread) {
        self.mount.notifier.get_or_init(|| notifier);
    }

    pub fn store(&self) -> &Store {
        self.mount.store()
    }

    pub fn now(&self) -> Time {
        self.mount.now()
    }

    pub fn read_store<T>(&self, read: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        self.mount.read_store(read)
    }
}

/// Names and their attributes.
impl Vfs {
    /// The node with this name. A file that is found may have no value; [`attr`](Self::attr) tells.
    pub fn find(&self, thread: Thread, dir: &Dir, name: &str) -> Result<Node> {
        dirs::names::find(&self.mount, thread, dir, name)
    }

    /// `inode` is given where the caller may be asking about a file that it has open.
    pub fn attr(&self, thread: Thread, node: &Node, inode: Option<u64>) -> Result<Attr> {
        attrs::of_node(&self.mount, thread, node, inode)
    }

    /// The attributes to give the client for an inode, in place of the `current` ones.
    pub fn attr_for_client(&self, node: &Node, inode: u64, current: Attr) -> Attr {
        self.dialect.attr(&self.mount, node, inode, current)
    }

    /// The file as anyone who has not opened it sees it, but for git's part of `resume` and `summary`.
    pub fn current(&self, file: &File) -> Result<Attr> {
        self.mount.current(file)
    }

    pub fn read_link(&self, node: &Node) -> Result<Vec<u8>> {
        attrs::link_target(node)
    }

    /// Explains a refusal that concerns a name and no open file.
    pub fn refuse_name(&self, thread: Thread, dir: &Dir, name: &str, error: Error) -> Error {
        dirs::names::refuse(&self.mount, thread, dir, name, error)
    }

    pub fn mkdir(&self, thread: Thread, dir: &Dir, name: &str) -> Result<Dir> {
        dirs::names::mkdir(&self.mount, thread, dir, name)
    }

    pub fn unlink(&self, thread: Thread, dir: &Dir, name: &str) -> Result<()> {
        dirs::unlink::unlink(&self.mount, &*self.dialect, thread, dir, name)
    }

    pub fn rmdir(&self, thread: Thread, parent: &Dir, name: &str) -> Result<()> {
        dirs::rmdir::rmdir(&self.mount, &*self.dialect, thread, parent, name)
    }

    /// Returns the node under its new name.
    pub fn rename(
        &self,
        thread: Thread,
        from: (&Dir, &str),
        to: (&Dir, &str),
        may_replace: bool,
    ) -> Result<Node> {
        dirs::rename::rename(&self.mount, &*self.dialect, thread, from, to, may_replace)
    }

    pub fn touch(&self, thread: Thread, file: &File) -> Result<()> {
        save::unopened::touch(&self.mount, thread, file)
    }

    pub fn open_dir(&self, thread: Thread, dir: &Dir) -> Result<HandleId> {
        dirs::listing::open(&self.mount, thread, dir, self.dialect.dir_use())
    }

    /// The listing is taken at its start and kept, so one pass sees one state of the store.
    pub fn read_dir(&self, id: HandleId, from_start: bool) -> Result<DirListing> {
        dirs::listing::read(&self.mount, &*self.dialect, id, from_start)
    }

    pub fn close_dir(&self, id: HandleId) {
        dirs::listing::close(&self.mount, id);
    }
}

/// Open files.
impl Vfs {
    pub fn open(&self, thread: Thread, file: &File, how: OpenMode) -> Result<HandleId> {
        let handle = self.dialect.open(&self.mount, thread, file, how)?;
        Ok(handle.id)
    }

    pub fn read(&self, id: HandleId, offset: u64, size: usize) -> Result<Vec<u8>> {
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        self.dialect.read(&self.mount, &self.mount.files.get(id)?, offset, size)
    }

    pub fn write(&self, thread: Thread, id: HandleId, offset: u64, data: &[u8]) -> Result<()> {
        self.dialect.write(&self.mount, thread, &self.mount.files.get(id)?, offset, data)
    }

    pub fn truncate(&self, thread: Thread, file: &File, id: Option<HandleId>, size: u64) -> Result<()> {
        match id {
            Some(id) => self.dialect.truncate(&self.mount, &self.mount.files.get(id)?, size),
            None => self.dialect.truncate_by_name(&self.mount, thread, file, size),
        }
    }

    pub fn fsync(&self, id: HandleId) -> Result<()> {
        self.dialect.fsync(&self.mount, &self.mount.files.get(id)?)
    }

    /// A descriptor of the file is being closed.
    pub fn flush(&self, thread: Thread, id: HandleId) -> Result<()> {
        self.dialect.flush(&self.mount, thread, &self.mount.files.get(id)?)
    }

    /// The last descriptor has been closed. Nobody is left to receive a refusal, but it is in `errors`.
    pub fn release(&self, id: HandleId) {
        if let Ok(handle) = self.mount.files.get(id) {
            self.dialect.release(&self.mount, &handle);
            handle.end_reservation(&mut handle.state.lock());
        }
        self.mount.locks.release_handle(id);
        self.mount.files.remove(id);
    }

    /// Returns `false` if another lock is in the way. An unlock takes effect even if its save is refused.
    pub fn try_lock(&self, thread: Thread, request: &LockRequest) -> Result<bool> {
        locks::requests::try_lock(&self.mount, &*self.dialect, thread, request)
    }

    /// Returns when a lock of this mount has been released, or after `timeout`.
    pub fn wait_for_unlock(&self, timeout: Duration) {
        self.mount.locks.wait_for_release(timeout);
    }

    pub fn lock_in_the_way(&self, request: &LockRequest) -> Result<Option<LockInTheWay>> {
        self.mount.locks.in_the_way(&self.mount.files.get(request.handle)?, request)
    }

    /// Closing any descriptor of a file ends its process's `fcntl` locks on it.
    pub fn unlock_at_close(&self, thread: Thread, id: HandleId, owner: u64) -> Result<()> {
        locks::requests::unlock_at_close(&self.mount, &*self.dialect, thread, id, owner)
    }
}

/// Work that no request asks for.
impl Vfs {
    pub fn is_idle(&self) -> bool {
        self.mount.files.is_empty() && self.mount.activity.lock().processes.is_empty()
    }

    /// Call it a few times a second, or once a second if idle.
    pub fn tick(&self) {
        self.dialect.tick(&self.mount);
        self.mount.files.renew_reservations(self.now());
        dirs::staging::apply_expired(&self.mount);
        self.store().record_held(self.mount.runner().caller());
        self.mount.contents.trim();
    }

    /// The periodic work that asks the store even when the mount is idle. Call it once a second.
    pub fn tend_store(&self) -> Result<()> {
        let copies_tended = self.mount.copies.tend(&self.mount.callers);
        let sessions_tended = self.mount.runner().run(TendSessions);
        copies_tended.and(sessions_tended)?;
        self.mount.unsettled.settle_old(|file| self.mount.activity.lock().is_staged(file))
    }

    /// Keeps every unfinished draft as abandoned, when the mount ends while files are open for writing.
    pub fn shut_down(&self) {
        for handle in self.mount.files.matching(|handle| handle.identity.write) {
            let mut state = handle.state.lock();
            if state.draft.is_unsaved() {
                save::failure::abandon_at_end_of_mount(&handle, &mut state);
            }
        }
        self.store().record_held(self.mount.runner().caller());
        if self.mount.unsettled.has_authors() {
            // Failing that, the next mount does it.
            let _ = self.mount.unsettled.settle(|_, _| true);
        }
    }
}

#[cfg(test)]
mod tests;
