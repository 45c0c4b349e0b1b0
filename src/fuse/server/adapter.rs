//! FUSE requests, translated for the [`Vfs`](crate::vfs::Vfs).
//!
//! Files use direct I/O and no attribute is cached, so nothing read here is ever stale. A name is cached
//! when it can only ever mean one thing; whether that thing still exists is asked at each use.

use std::ffi::OsStr;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fuser::{
    AccessFlags, BsdFileFlags, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, Generation,
    INodeNo, InitFlags, KernelConfig, LockOwner, OpenFlags, Owner, RenameFlags, ReplyAttr, ReplyCreate,
    ReplyData, ReplyDirectory, ReplyEmpty, ReplyEntry, ReplyLock, ReplyOpen, ReplyStatfs, ReplyWrite,
    ReplyXattr, Request, TimeOrNow, WriteFlags,
};

use super::attributes::{NEVER, file_attr, name_lifetime};
use super::errno::answer;
use super::lock_waits::LockWaits;
use super::mount::Mount;
use super::overflow::Overflow;
use super::{git_callers, inodes};
use crate::model::task::name::GIT_IGNORE;
use crate::model::time::Time;
use crate::model::{Kind, Result, limits};
use crate::platform::{Client, FdIdentity, LockKind, Thread, serving};
use crate::tree::{self, Dir, EntryKind, File, Node};
use crate::vfs::{Attr, HandleId, LockRequest, OpenMode};

#[derive(Clone)]
pub struct Adapter(Arc<Mount>, LockWaits, Overflow);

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

fn thread(request: &Request) -> Thread {
    serving::visible_caller(request.pid())
}

fn utf8(name: &OsStr) -> Result<&str> {
    name.to_str().ok_or_else(|| Kind::Invalid.because("the name is not UTF-8", "use a UTF-8 name"))
}

fn access(inode: u64, flags: i32, create: bool) -> OpenMode {
    let exclusive = create && flags & libc::O_EXCL != 0;
    OpenMode {
        identity: FdIdentity::new(inode, flags),
        truncate: flags & libc::O_TRUNC != 0,
        create,
        exclusive,
    }
}

fn lock_request(
    handle: FileHandle,
    owner: LockOwner,
    range: Option<RangeInclusive<u64>>,
    lock_type: i32,
) -> LockRequest {
    LockRequest { handle: HandleId(handle.0), owner: owner.0, range, kind: LockKind::from_type(lock_type) }
}

impl Adapter {
    pub fn new(mount: Arc<Mount>) -> Self {
        Self(mount, LockWaits::default(), Overflow::default())
    }

    /// For a request that may write to the store.
    fn may_wait(&self, request: &Request, handle: impl FnOnce(&Self, Thread) + Send + 'static) {
        let (adapter, thread) = (self.clone(), thread(request));
        self.2.run(move || handle(&adapter, thread));
    }

    fn node(&self, inode: INodeNo) -> Result<Node> {
        self.0.inodes.lock().node(inode.0)
    }

    fn dir(&self, inode: INodeNo) -> Result<Dir> {
        self.0.inodes.lock().dir(inode.0)
    }

    fn file(&self, inode: INodeNo) -> Result<File> {
        match self.node(inode)? {
            Node::File(file) => Ok(file),
            _ => Err(Kind::IsDirectory.because("this is a directory", "name a file in it")),
        }
    }

    fn attr(&self, thread: Thread, inode: INodeNo) -> Result<FileAttr> {
        if inode.0 == git_callers::MARKER_INODE {
            return Ok(self.git_marker());
        }
        let node = self.node(inode)?;
        Ok(self.describe(inode.0, &node, self.0.vfs.attr(thread, &node, Some(inode.0))?))
    }

    fn describe(&self, inode: u64, node: &Node, current: Attr) -> FileAttr {
        file_attr(self.0.owner, inode, node, self.0.vfs.attr_for_client(node, inode, current))
    }

    /// An NFS client caches whatever it is told.
    fn open_flags(&self) -> FopenFlags {
        if self.0.vfs.client() == Client::Kernel { FopenFlags::FOPEN_DIRECT_IO } else { FopenFlags::empty() }
    }

    fn entry(
        &self,
        thread: Thread,
        parent: INodeNo,
        name: &str,
        node: &Node,
    ) -> Result<(FileAttr, Duration)> {
        let attr = self.0.vfs.attr(thread, node, None)?;
        let inode = self.0.inodes.lock().remember(parent.0, name, node);
        Ok((self.describe(inode, node, attr), name_lifetime(name, node)))
    }

    fn empty_attr(&self, inode: u64, node: &Node) -> FileAttr {
        file_attr(self.0.owner, inode, node, Attr { size: 0, mtime: self.0.vfs.now().max(Time(1)) })
    }

    /// Opening it fails, because no node has its inode.
    fn git_marker(&self) -> FileAttr {
        self.empty_attr(git_callers::MARKER_INODE, &Node::File(File::Format))
    }

    fn refuse_special(
        &self,
        request: &Request,
        parent: INodeNo,
        name: &OsStr,
    ) -> Result<(FileAttr, Duration)> {
        let error = Kind::Forbidden.because("the tree holds no links or devices", "save a regular file");
        Err(self.0.vfs.refuse_name(thread(request), &self.dir(parent)?, &name.to_string_lossy(), error))
    }
}

fn reply_entry(reply: ReplyEntry, (attr, lifetime): (FileAttr, Duration)) {
    reply.entry_with_ttls(&NEVER, &lifetime, &attr, Generation(0));
}

impl Filesystem for Adapter {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> io::Result<()> {
        // Without this a truncation arrives apart from its open, and could not be part of one save.
        if self.0.vfs.client() == Client::Kernel {
            let added = config.add_capabilities(InitFlags::FUSE_ATOMIC_O_TRUNC);
            added.map_err(|_| io::Error::from_raw_os_error(libc::ENOSYS))?;
        }
        let _ = config.add_capabilities(serving::EXTRA_CAPABILITIES);
        // An unlock saves a draft, so the mount must handle locks itself. A read-only mount has no drafts, and leaves
        // locks to the kernel.
        if !self.0.is_read_only {
            // NFS has only the second kind.
            let _ = [InitFlags::FUSE_FLOCK_LOCKS, InitFlags::FUSE_POSIX_LOCKS]
                .map(|kind| config.add_capabilities(kind));
        }
        let _ = config.set_max_write(128 << 10);
        let _ = config.set_max_background(64);
        Ok(())
    }

    fn interrupt(&self, _: &Request, id: fuser::RequestId) -> std::result::Result<(), Errno> {
        self.1.interrupt(id);
        Ok(())
    }

    fn lookup(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        let Some(name) = name.to_str() else { return reply.error(Errno::ENOENT) };
        if (parent.0, name) == (inodes::ROOT, ".git") && git_callers::is_sweeping(thread(request)) {
            return reply_entry(reply, (self.git_marker(), NEVER));
        }
        if (parent.0, name) == (inodes::ROOT, GIT_IGNORE) && !git_callers::may_commit_files(thread(request)) {
            return reply.error(Errno::ENOENT);
        }
        respond!(
            reply,
            self.entry(
                thread(request),
                parent,
                name,
                &self.0.vfs.find(thread(request), &self.dir(parent)?, name)?
            ),
            |entry| reply_entry(reply, entry)
        );
    }

    fn forget(&self, _: &Request, inode: INodeNo, lookups: u64) {
        self.0.inodes.lock().forget(inode.0, lookups);
    }

    fn getattr(&self, request: &Request, inode: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        respond!(reply, self.attr(thread(request), inode), |attr| reply.attr(&NEVER, &attr));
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
        self.may_wait(request, move |this, thread| {
            let set = || {
                let node = this.node(inode)?;
                match (size, mtime, &node) {
                    (Some(size), ..) => this.0.vfs.truncate(
                        thread,
                        &this.file(inode)?,
                        handle.map(|handle| HandleId(handle.0)),
                        size,
                    )?,
                    // Our helper sets this time only to notify watchers. That must not renew a lease, and must
                    // also succeed for a deleted file.
                    (_, Some(TimeOrNow::SpecificTime(UNIX_EPOCH)), _) => {
                        return Ok(this
                            .attr(thread, inode)
                            .unwrap_or_else(|_| this.empty_attr(inode.0, &node)));
                    }
                    (_, Some(_), Node::File(file)) => this.0.vfs.touch(thread, file)?,
                    _ => {}
                }
                this.attr(thread, inode)
            };
            respond!(reply, set(), |attr| reply.attr(&NEVER, &attr));
        });
    }

    fn access(&self, request: &Request, inode: INodeNo, mask: AccessFlags, reply: ReplyEmpty) {
        let denied = |attr: &FileAttr| {
            mask.contains(AccessFlags::W_OK) && attr.perm & 0o200 == 0
                || mask.contains(AccessFlags::X_OK) && attr.perm & 0o100 == 0
        };
        respond!(reply, self.attr(thread(request), inode), |attr| if denied(&attr) {
            reply.error(Errno::EACCES)
        } else {
            reply.ok()
        });
    }

    fn readlink(&self, _: &Request, inode: INodeNo, reply: ReplyData) {
        respond!(reply, self.0.vfs.read_link(&self.node(inode)?), |target| reply.data(target.as_bytes()));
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
        respond!(reply, self.refuse_special(request, parent, name), |entry| reply_entry(reply, entry));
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
        respond!(reply, self.refuse_special(request, parent, name), |entry| reply_entry(reply, entry));
    }

    fn link(&self, request: &Request, _: INodeNo, parent: INodeNo, name: &OsStr, reply: ReplyEntry) {
        respond!(reply, self.refuse_special(request, parent, name), |entry| reply_entry(reply, entry));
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
        self.may_wait(request, move |this, thread| {
            let make = || {
                let name = utf8(&name)?;
                this.entry(
                    thread,
                    parent,
                    name,
                    &Node::Dir(this.0.vfs.mkdir(thread, &this.dir(parent)?, name)?),
                )
            };
            respond!(reply, make(), |entry| reply_entry(reply, entry));
        });
    }

    fn unlink(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.may_wait(request, move |this, thread| {
            respond!(reply, {
                this.0.vfs.unlink(thread, &this.dir(parent)?, utf8(&name)?)?;
                this.0.inodes.lock().unlink(parent.0, utf8(&name)?);
                Ok(())
            });
        });
    }

    fn rmdir(&self, request: &Request, parent: INodeNo, name: &OsStr, reply: ReplyEmpty) {
        let name = name.to_owned();
        self.may_wait(request, move |this, thread| {
            respond!(reply, {
                this.0.vfs.rmdir(thread, &this.dir(parent)?, utf8(&name)?)?;
                this.0.inodes.lock().unlink(parent.0, utf8(&name)?);
                Ok(())
            });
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
        let name = name.to_owned();
        let new_name = new_name.to_owned();
        self.may_wait(request, move |this, thread| {
            if flags.bits() & !serving::RENAME_WITHOUT_REPLACING != 0 {
                return reply.error(Errno::EINVAL);
            }
            respond!(reply, {
                let (name, new_name) = (utf8(&name)?, utf8(&new_name)?);
                let node = this.0.vfs.rename(
                    thread,
                    (&this.dir(parent)?, name),
                    (&this.dir(new_parent)?, new_name),
                    flags.is_empty(),
                )?;
                this.0.inodes.lock().rename((parent.0, name), (new_parent.0, new_name), &node);
                Ok(())
            });
        });
    }

    fn open(&self, request: &Request, inode: INodeNo, flags: OpenFlags, _: bool, reply: ReplyOpen) {
        let access = access(inode.0, flags.0, false);
        let is_reader = !access.identity.write && !access.truncate;
        match answer(|| self.0.vfs.open(thread(request), &self.file(inode)?, access)) {
            Ok(id) if is_reader => {
                reply.opened(FileHandle(id.0), self.open_flags() | FopenFlags::FOPEN_NOFLUSH)
            }
            Ok(id) => reply.opened(FileHandle(id.0), self.open_flags()),
            // The cached name outlived its file. ESTALE makes the kernel look again, and create it if asked
            // to.
            Err(errno) if errno == Errno::ENOENT && !is_reader => reply.error(Errno::ESTALE),
            Err(errno) => reply.error(errno),
        }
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
        self.may_wait(request, move |this, thread| {
            let create = || {
                let (dir, vfs) = (this.dir(parent)?, &this.0.vfs);
                let refuse = |error| vfs.refuse_name(thread, &dir, &name.to_string_lossy(), error);
                let name = utf8(&name).map_err(refuse)?;
                let file = tree::file_in(&dir, name).map_err(refuse)?;
                let node = Node::File(file.clone());
                let inode = this.0.inodes.lock().remember(parent.0, name, &node);
                let opened = vfs.open(thread, &file, access(inode, flags, true));
                let id = opened.inspect_err(|_| this.0.inodes.lock().forget(inode, 1))?;
                // Only its creator sees a new file until it is saved, unless it is a scratch file.
                let lifetime = if file.is_scratch() { name_lifetime(name, &node) } else { NEVER };
                Ok((this.empty_attr(inode, &node), lifetime, id))
            };
            respond!(reply, create(), |(attr, lifetime, id)| {
                reply.created_with_ttls(
                    &NEVER,
                    &lifetime,
                    &attr,
                    Generation(0),
                    FileHandle(id.0),
                    this.open_flags(),
                );
            });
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
        let read = move |this: &Self, _| {
            respond!(reply, this.0.vfs.read(HandleId(handle.0), offset, size as usize), |data| reply
                .data(&data))
        };
        // Reading this file runs a command.
        match self.node(inode) {
            Ok(Node::File(File::Command)) => self.may_wait(request, read),
            _ => read(self, thread(request)),
        }
    }

    fn write(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        let data = data.to_owned();
        self.may_wait(request, move |this, thread| {
            respond!(reply, this.0.vfs.write(thread, HandleId(handle.0), offset, &data), |()| reply
                .written(data.len() as u32));
        });
    }

    fn flush(&self, request: &Request, _: INodeNo, handle: FileHandle, owner: LockOwner, reply: ReplyEmpty) {
        self.may_wait(request, move |this, thread| {
            let (vfs, id) = (&this.0.vfs, HandleId(handle.0));
            // A test has Linux stand in for an NFS client, which would have synced by now.
            if cfg!(test) && vfs.client() == Client::Nfs {
                let _ = vfs.fsync(id);
            }
            respond!(reply, vfs.flush(thread, id).and(vfs.unlock_at_close(thread, id, owner.0)));
        });
    }

    fn flock(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        lock_type: i32,
        _: u32,
        may_wait: bool,
        reply: ReplyEmpty,
    ) {
        let lock = lock_request(handle, owner, None, lock_type);
        self.1.lock(&self.0, (request.request_id(), thread(request)), lock, may_wait, reply);
    }

    fn setlk(
        &self,
        request: &Request,
        _: INodeNo,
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
        self.1.lock(&self.0, (request.request_id(), thread(request)), lock, may_wait, reply);
    }

    fn getlk(
        &self,
        _: &Request,
        _: INodeNo,
        handle: FileHandle,
        owner: LockOwner,
        start: u64,
        end: u64,
        lock_type: i32,
        _: u32,
        reply: ReplyLock,
    ) {
        let lock = lock_request(handle, owner, Some(start..=end), lock_type);
        respond!(reply, self.0.vfs.lock_in_the_way(&lock), |found| match found {
            Some(found) => reply.locked(
                *found.range.start(),
                *found.range.end(),
                LockKind::to_type(Some(found.kind)),
                found.pid.map_or(0, |pid| pid.0)
            ),
            None => reply.locked(start, end, LockKind::to_type(None), 0),
        });
    }

    fn fsync(&self, request: &Request, _: INodeNo, handle: FileHandle, _: bool, reply: ReplyEmpty) {
        self.may_wait(request, move |this, _| {
            respond!(reply, this.0.vfs.fsync(HandleId(handle.0)));
        });
    }

    fn release(
        &self,
        request: &Request,
        _: INodeNo,
        handle: FileHandle,
        _: OpenFlags,
        _: Option<LockOwner>,
        _: bool,
        reply: ReplyEmpty,
    ) {
        self.may_wait(request, move |this, _| {
            respond!(reply, {
                this.0.vfs.release(HandleId(handle.0));
                Ok(())
            });
        });
    }

    fn opendir(&self, request: &Request, inode: INodeNo, _: OpenFlags, reply: ReplyOpen) {
        // git cannot delete a mount point, so the mount unmounts itself and tells git that there is nothing
        // here.
        if inode.0 == inodes::ROOT && git_callers::is_removing_worktree(thread(request)) {
            return self.0.unmount_for_removal(|| reply.error(Errno::ENOENT));
        }
        // `git clean -ff` goes into other repositories too. Refused here, it warns once and not for each file.
        if inode.0 == inodes::ROOT && git_callers::is_sweeping(thread(request))
            || git_callers::works_for_stash(thread(request))
        {
            return reply.error(Errno::EPERM);
        }
        respond!(reply, self.0.vfs.open_dir(thread(request), &self.dir(inode)?), |id| reply
            .opened(FileHandle(id.0), FopenFlags::empty()));
    }

    fn readdir(
        &self,
        _: &Request,
        inode: INodeNo,
        handle: FileHandle,
        offset: u64,
        mut reply: ReplyDirectory,
    ) {
        /// What FUSE libraries give for an entry that has not been looked up.
        const UNKNOWN: u64 = 0xffff_ffff;
        respond!(reply, self.0.vfs.read_dir(HandleId(handle.0), offset == 0), |listing| {
            let dots = [(".", EntryKind::Dir), ("..", EntryKind::Dir)].into_iter();
            let rest = listing.get((offset as usize).saturating_sub(2)..).unwrap_or_default();
            let entries =
                dots.skip(offset as usize).chain(rest.iter().map(|(name, kind)| (name.as_str(), *kind)));
            for ((name, kind), next) in entries.zip(offset.saturating_add(1)..) {
                let kind = match kind {
                    EntryKind::Dir => FileType::Directory,
                    EntryKind::File => FileType::RegularFile,
                    EntryKind::Link => FileType::Symlink,
                };
                let known = self.0.inodes.lock().known(inode.0, name);
                if reply.add(INodeNo(known.unwrap_or(UNKNOWN)), next, kind, name) {
                    break;
                }
            }
            reply.ok();
        });
    }

    fn releasedir(&self, _: &Request, _: INodeNo, handle: FileHandle, _: OpenFlags, reply: ReplyEmpty) {
        self.0.vfs.close_dir(HandleId(handle.0));
        reply.ok();
    }

    fn fsyncdir(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        reply.ok();
    }

    /// Also how `crumbfs mount` asks whether this mount still has its store.
    fn statfs(&self, _: &Request, _: INodeNo, reply: ReplyStatfs) {
        respond!(reply, self.0.disk(), |disk| {
            let block = u32::try_from(disk.f_frsize).unwrap_or(4096);
            reply.statfs(
                disk.f_blocks,
                disk.f_bfree,
                disk.f_bavail,
                disk.f_files,
                disk.f_ffree,
                block,
                limits::NAME_BYTES as u32,
                block,
            );
        });
    }

    // ENOSYS tells the kernel never to ask again, which spares every write a request.
    fn getxattr(&self, _: &Request, _: INodeNo, _: &OsStr, _: u32, reply: ReplyXattr) {
        reply.error(Errno::ENOSYS);
    }
}
