//! FUSE's requests and replies. Each request has a tracing span.

use std::ffi::OsStr;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use fuser::{
    AccessFlags, BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation,
    INodeNo, InitFlags, KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate,
    ReplyData, ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyLock, ReplyOpen, ReplyStatfs, ReplyWrite,
    ReplyXattr, Request, TimeOrNow, WriteFlags,
};
use tracing::Span;

use super::attributes::NEVER;
use super::by_inode::{NameEntry, open_mode};
use super::errno::answer;
use super::git_callers;
use super::lock_waits::LockWaits;
use super::overflow::Overflow;
use crate::fuse::server::inodes;
use crate::fuse::server::mount::Mount;
use crate::model::{Result, limits};
use crate::platform::{LockKind, Thread, serving};
use crate::tree::{EntryKind, File, Node};
use crate::vfs::{HandleId, LockRequest};

pub struct Adapter {
    mount: Arc<Mount>,
    lock_waits: LockWaits,
    overflow: Overflow,
}

/// Replies with a handler's value or its errno.
macro_rules! respond {
    ($reply:ident, $handler:expr, |$value:pat_param| $success:expr) => {
        match answer(|| $handler) {
            Ok($value) => $success,
            Err(errno) => $reply.error(errno),
        }
    };
    ($reply:ident, $handler:expr) => {
        respond!($reply, $handler, |()| $reply.ok())
    };
}

/// A request's caller, and its span.
struct Asked {
    thread: Thread,
    span: Span,
}

fn asked(name: &'static str, request: &Request, inode: INodeNo) -> Asked {
    let thread = serving::visible_caller(request.pid());
    Asked { thread, span: tracing::debug_span!("fuse", request = name, inode = inode.0, thread = thread.0) }
}

impl Adapter {
    pub fn new(mount: Arc<Mount>) -> Self {
        Self { mount, lock_waits: LockWaits::default(), overflow: Overflow::default() }
    }

    /// For a request that never waits for the store's write lock.
    fn at_once(&self, asked: Asked, handle: impl FnOnce(&Mount, Thread)) {
        asked.span.in_scope(|| handle(&self.mount, asked.thread));
    }

    /// For a request that may write to the store.
    fn may_wait(&self, asked: Asked, handle: impl FnOnce(&Mount, Thread) + Send + 'static) {
        let mount = Arc::clone(&self.mount);
        self.overflow.run(move || asked.span.in_scope(|| handle(&mount, asked.thread)));
    }
}

fn reply_entry(reply: ReplyEntry, find: impl FnOnce() -> Result<NameEntry>) {
    respond!(reply, find(), |entry| reply.entry_with_ttls(
        &NEVER,
        &entry.lifetime,
        &entry.attr,
        Generation(0)
    ));
}

fn lock_request(
    handle: FileHandle,
    owner: LockOwner,
    range: Option<RangeInclusive<u64>>,
    lock_type: i32,
) -> LockRequest {
    LockRequest { handle: HandleId(handle.0), owner: owner.0, range, kind: LockKind::from_type(lock_type) }
}

fn allows(attr: &FileAttr, wanted: AccessFlags) -> bool {
    let has = |flag: AccessFlags, bit: u16| !wanted.contains(flag) || attr.perm & bit != 0;
    has(AccessFlags::W_OK, 0o200) && has(AccessFlags::X_OK, 0o100)
}

/// Adds as many entries from `offset` as the reply has room for. Offsets 0 and 1 are `.` and `..`.
fn add_entries(
    reply: &mut ReplyDirectory,
    mount: &Mount,
    dir: INodeNo,
    listing: &[(String, EntryKind)],
    offset: u64,
) {
    /// What FUSE libraries give for an entry that has not been looked up.
    const UNKNOWN: u64 = 0xffff_ffff;
    let dots = [(".", EntryKind::Dir), ("..", EntryKind::Dir)].into_iter().skip(offset as usize);
    let rest = listing.get((offset as usize).saturating_sub(2)..).unwrap_or_default();
    let entries = dots.chain(rest.iter().map(|(name, kind)| (name.as_str(), *kind)));
    for ((name, kind), next_offset) in entries.zip(offset.saturating_add(1)..) {
        let kind = match kind {
            EntryKind::Dir => FileType::Directory,
            EntryKind::File => FileType::RegularFile,
            EntryKind::Link => FileType::Symlink,
        };
        let inode = mount.inodes.lock().known(dir.0, name).unwrap_or(UNKNOWN);
        let is_full = reply.add(INodeNo(inode), next_offset, kind, name);
        if is_full {
            break;
        }
    }
}

impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        let needed = config.add_capabilities(self.mount.client.needed_capabilities);
        needed.map_err(|_| io::Error::from_raw_os_error(libc::ENOSYS))?;
        let _ = config.add_capabilities(serving::EXTRA_CAPABILITIES);
        // An unlock saves a draft, so the mount must handle locks itself. A read-only mount has no drafts, and leaves
        // locks to the kernel.
        if !self.mount.is_read_only {
            // A client may have only one of the two kinds.
            let _ = config.add_capabilities(InitFlags::FUSE_FLOCK_LOCKS);
            let _ = config.add_capabilities(InitFlags::FUSE_POSIX_LOCKS);
        }
        let _ = config.set_max_write(128 << 10);
        let _ = config.set_max_background(64);
        Ok(())
    }

    fn interrupt(&self, _: &Request, id: fuser::RequestId) -> std::result::Result<(), Errno> {
        self.lock_waits.interrupt(id);
        Ok(())
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.at_once(asked("lookup", request, parent), |mount, thread| {
            reply_entry(reply, || mount.lookup(thread, parent, name));
        });
    }

    fn forget(&self, _: &Request, inode: INodeNo, lookups: u64) {
        self.mount.inodes.lock().forget(inode.0, lookups);
    }

    fn getattr(&self, request: &Request, inode: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        self.at_once(asked("getattr", request, inode), |mount, thread| {
            respond!(reply, mount.attr(thread, inode), |attr| reply.attr(&NEVER, &attr));
        });
    }

    fn setattr(
        &self,
        request: &Request,
        inode: INodeNo,
        _mode: Option<u32>,
        _uid: Option<u32>,
        _gid: Option<u32>,
        size: Option<u64>,
        _atime: Option<TimeOrNow>,
        mtime: Option<TimeOrNow>,
        _ctime: Option<SystemTime>,
        handle: Option<FileHandle>,
        _crtime: Option<SystemTime>,
        _chgtime: Option<SystemTime>,
        _bkuptime: Option<SystemTime>,
        _flags: Option<BsdFileFlags>,
        _kill_suid_gid: bool,
        reply: ReplyAttr,
    ) {
        let handle = handle.map(|handle| HandleId(handle.0));
        self.may_wait(asked("setattr", request, inode), move |mount, thread| {
            let set = || match (size, mtime) {
                (Some(size), _) => mount.truncate(thread, inode, handle, size),
                (None, Some(TimeOrNow::SpecificTime(UNIX_EPOCH))) => mount.touch_for_watchers(thread, inode),
                (None, Some(_)) => mount.touch(thread, inode),
                (None, None) => mount.attr(thread, inode),
            };
            respond!(reply, set(), |attr| reply.attr(&NEVER, &attr));
        });
    }

    fn access(&self, request: &Request, inode: INodeNo, wanted: AccessFlags, reply: ReplyEmpty) {
        self.at_once(asked("access", request, inode), |mount, thread| {
            match answer(|| mount.attr(thread, inode)) {
                Ok(attr) if allows(&attr, wanted) => reply.ok(),
                Ok(_) => reply.error(Errno::EACCES),
                Err(errno) => reply.error(errno),
            }
        });
    }

    fn readlink(&self, request: &Request, inode: INodeNo, reply: ReplyData) {
        self.at_once(asked("readlink", request, inode), |mount, _| {
            respond!(reply, mount.vfs.read_link(&mount.node(inode)?), |target| reply.data(&target));
        });
    }

    fn mknod(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.at_once(asked("mknod", request, parent), |mount, thread| {
            reply_entry(reply, || mount.refuse_special(thread, parent, name));
        });
    }

    fn symlink(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: &Path,
        _: Owner,
        reply: ReplyEntry,
    ) {
        self.at_once(asked("symlink", request, parent), |mount, thread| {
            reply_entry(reply, || mount.refuse_special(thread, parent, name));
        });
    }

    fn link(&self, request: &Request, _: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        self.at_once(asked("link", request, parent), |mount, thread| {
            reply_entry(reply, || mount.refuse_special(thread, parent, name));
        });
    }

    fn mkdir(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        _: Owner,
        reply: ReplyEntry,
    ) {
        let name = name.to_owned();
        self.may_wait(asked("mkdir", request, parent), move |mount, thread| {
            reply_entry(reply, || mount.mkdir(thread, parent, &name));
        });
    }

    fn unlink(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.may_wait(asked("unlink", request, parent), move |mount, thread| {
            respond!(reply, mount.unlink(thread, parent, &name));
        });
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.may_wait(asked("rmdir", request, parent), move |mount, thread| {
            respond!(reply, mount.rmdir(thread, parent, &name));
        });
    }

    fn rename(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        new_parent: INodeNo,
        new_name: &OsStr,
        flags: RenameFlags,
        _: Option<Owner>,
        reply: ReplyEmpty,
    ) {
        if flags.bits() & !serving::RENAME_WITHOUT_REPLACING != 0 {
            return reply.error(Errno::EINVAL);
        }
        let name = name.to_owned();
        let new_name = new_name.to_owned();
        let may_replace = flags.is_empty();
        self.may_wait(asked("rename", request, parent), move |mount, thread| {
            respond!(reply, mount.rename(thread, (parent, &name), (new_parent, &new_name), may_replace));
        });
    }

    fn open(&self, request: &Request, inode: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let how = open_mode(inode.0, flags.0);
        let is_writer = how.may_change_the_file();
        let mut reply_flags = self.mount.client.open_flags;
        reply_flags.set(FopenFlags::FOPEN_NOFLUSH, !is_writer);
        self.at_once(asked("open", request, inode), |mount, thread| {
            match answer(|| mount.vfs.open(thread, &mount.file(inode)?, how)) {
                Ok(id) => reply.opened(FileHandle(id.0), reply_flags),
                // The cached name outlived its file. ESTALE makes the kernel look again, and create it if asked to.
                Err(errno) if errno == Errno::ENOENT && is_writer => reply.error(Errno::ESTALE),
                Err(errno) => reply.error(errno),
            }
        });
    }

    fn create(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
        _: u32,
        _: u32,
        flags: i32,
        _: bool,
        _: Owner,
        reply: ReplyCreate,
    ) {
        let name = name.to_owned();
        self.may_wait(asked("create", request, parent), move |mount, thread| {
            match answer(|| mount.create(thread, parent, &name, flags)) {
                Ok((NameEntry { attr, lifetime }, id)) => {
                    let flags = mount.client.open_flags;
                    reply.created_with_ttls(&NEVER, &lifetime, &attr, Generation(0), FileHandle(id.0), flags);
                }
                Err(errno) => reply.error(errno),
            }
        });
    }

    fn read(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let id = HandleId(handle.0);
        let read = move |mount: &Mount, _| {
            respond!(reply, mount.vfs.read(id, offset, size as usize), |data| reply.data(&data));
        };
        let asked = asked("read", request, inode);
        match self.mount.node(inode) {
            // Reading this file runs a command.
            Ok(Node::File(File::Command)) => self.may_wait(asked, read),
            _ => self.at_once(asked, read),
        }
    }

    fn write(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let id = HandleId(handle.0);
        let data = data.to_owned();
        self.may_wait(asked("write", request, inode), move |mount, thread| {
            respond!(reply, mount.vfs.write(thread, id, offset, &data), |()| reply
                .written(data.len() as u32));
        });
    }

    fn flush(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        reply: ReplyEmpty,
    ) {
        let id = HandleId(handle.0);
        self.may_wait(asked("flush", request, inode), move |mount, thread| {
            #[cfg(test)]
            if mount.syncs_before_flush {
                let _ = mount.vfs.fsync(id);
            }
            respond!(reply, {
                let flushed = mount.vfs.flush(thread, id);
                let unlocked = mount.vfs.unlock_at_close(thread, id, owner.0);
                flushed.and(unlocked)
            });
        });
    }

    fn flock(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        lock_type: i32,
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let lock = lock_request(handle, owner, None, lock_type);
        self.at_once(asked("flock", request, inode), |_, thread| {
            self.lock_waits.lock(&self.mount, (request.request_id(), thread), lock, may_wait, reply);
        });
    }

    fn setlk(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        start: u64,
        end: u64,
        lock_type: i32,
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let lock = lock_request(handle, owner, Some(start..=end), lock_type);
        self.at_once(asked("setlk", request, inode), |_, thread| {
            self.lock_waits.lock(&self.mount, (request.request_id(), thread), lock, may_wait, reply);
        });
    }

    fn getlk(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        start: u64,
        end: u64,
        lock_type: i32,
        _: u32,
        reply: ReplyLock,
    ) {
        let lock = lock_request(handle, owner, Some(start..=end), lock_type);
        self.at_once(asked("getlk", request, inode), |mount, _| {
            match answer(|| mount.vfs.lock_in_the_way(&lock)) {
                Ok(Some(found)) => {
                    let (start, end) = found.range.into_inner();
                    reply.locked(
                        start,
                        end,
                        LockKind::to_type(Some(found.kind)),
                        found.pid.map_or(0, |pid| pid.0),
                    );
                }
                Ok(None) => reply.locked(start, end, LockKind::to_type(None), 0),
                Err(errno) => reply.error(errno),
            }
        });
    }

    fn fsync(&self, request: &Request, inode: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        self.may_wait(asked("fsync", request, inode), move |mount, _| {
            respond!(reply, mount.vfs.fsync(HandleId(handle.0)));
        });
    }

    fn release(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.may_wait(asked("release", request, inode), move |mount, _| {
            respond!(reply, {
                mount.vfs.release(HandleId(handle.0));
                Ok(())
            });
        });
    }

    fn opendir(&self, request: &Request, inode: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        let is_root = inode.0 == inodes::ROOT;
        self.at_once(asked("opendir", request, inode), |mount, thread| {
            // git cannot delete a mount point, so the mount unmounts itself and tells git that there is nothing here.
            if is_root && git_callers::is_removing_worktree(thread) {
                return mount.unmount_for_removal(|| reply.error(Errno::ENOENT));
            }
            // `git clean -ff` goes into other repositories too. Refused here, it warns once and not for each file.
            if is_root && git_callers::is_sweeping(thread) || git_callers::works_for_stash(thread) {
                return reply.error(Errno::EPERM);
            }
            match answer(|| mount.vfs.open_dir(thread, &mount.dir(inode)?)) {
                Ok(id) => reply.opened(FileHandle(id.0), FopenFlags::empty()),
                Err(errno) => reply.error(errno),
            }
        });
    }

    fn readdir(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        self.at_once(asked("readdir", request, inode), |mount, _| {
            respond!(reply, mount.vfs.read_dir(HandleId(handle.0), offset == 0), |listing| {
                add_entries(&mut reply, mount, inode, &listing, offset);
                reply.ok();
            });
        });
    }

    fn releasedir(
        &self,
        request: &Request,
        inode: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        reply: ReplyEmpty,
    ) {
        self.at_once(asked("releasedir", request, inode), |mount, _| {
            mount.vfs.close_dir(HandleId(handle.0));
            reply.ok();
        });
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        reply.ok();
    }

    /// Also how `crumbfs mount` asks whether this mount still has its store.
    fn statfs(&self, request: &Request, inode: INodeNo, reply: ReplyStatfs) {
        self.at_once(asked("statfs", request, inode), |mount, _| match answer(|| mount.disk()) {
            Ok(disk) => {
                let block = u32::try_from(disk.f_frsize).unwrap_or(4096);
                let name_bytes = limits::NAME_BYTES as u32;
                reply.statfs(
                    disk.f_blocks,
                    disk.f_bfree,
                    disk.f_bavail,
                    disk.f_files,
                    disk.f_ffree,
                    block,
                    name_bytes,
                    block,
                );
            }
            Err(errno) => reply.error(errno),
        });
    }

    // ENOSYS tells the kernel never to ask again, which spares every write a request.
    fn getxattr(&self, _: &Request, _: INodeNo, _: &OsStr, _: u32, reply: ReplyXattr) {
        reply.error(Errno::ENOSYS);
    }
}
