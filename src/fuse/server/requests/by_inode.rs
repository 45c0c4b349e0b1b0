//! The requests that name an inode, carried out on the node that it stands for.
//!
//! Files use direct I/O and no attribute is cached, so nothing read here is ever stale. A name is cached
//! when it can only ever mean one thing; whether that thing still exists is asked at each use.

use std::ffi::OsStr;
use std::time::Duration;

use fuser::{FileAttr, INodeNo};

use super::attributes::{NEVER, file_attr, name_lifetime};
use super::git_callers;
use crate::fuse::server::mount::Mount;
use crate::model::task::name::GIT_IGNORE;
use crate::model::time::Time;
use crate::model::{Error, Kind, Result};
use crate::platform::{FdIdentity, Thread};
use crate::tree::{self, Dir, File, Node};
use crate::vfs::{Attr, HandleId, OpenMode};

/// What a name stands for.
pub struct NameEntry {
    pub attr: FileAttr,
    /// How long the client may cache the name.
    pub lifetime: Duration,
}

fn utf8(name: &OsStr) -> Result<&str> {
    name.to_str().ok_or_else(|| Kind::Invalid.because("the name is not UTF-8", "use a UTF-8 name"))
}

fn not_found() -> Error {
    Kind::NotFound.because("there is no such name", "list the directory")
}

pub fn open_mode(inode: u64, flags: i32) -> OpenMode {
    OpenMode {
        identity: FdIdentity::new(inode, flags),
        truncate: flags & libc::O_TRUNC != 0,
        create: false,
        exclusive: false,
    }
}

impl Mount {
    pub fn node(&self, inode: INodeNo) -> Result<Node> {
        self.inodes.lock().node(inode.0)
    }

    pub fn dir(&self, inode: INodeNo) -> Result<Dir> {
        self.inodes.lock().dir(inode.0)
    }

    pub fn file(&self, inode: INodeNo) -> Result<File> {
        match self.node(inode)? {
            Node::File(file) => Ok(file),
            _ => Err(Kind::IsDirectory.because("this is a directory", "name a file in it")),
        }
    }

    pub fn attr(&self, thread: Thread, inode: INodeNo) -> Result<FileAttr> {
        if inode.0 == git_callers::MARKER_INODE {
            return Ok(self.git_marker());
        }
        let node = self.node(inode)?;
        let current = self.vfs.attr(thread, &node, Some(inode.0))?;
        Ok(self.describe(inode.0, &node, current))
    }

    fn describe(&self, inode: u64, node: &Node, current: Attr) -> FileAttr {
        file_attr(self.owner, inode, node, self.vfs.attr_for_client(node, inode, current))
    }

    fn empty_attr(&self, inode: u64, node: &Node) -> FileAttr {
        file_attr(self.owner, inode, node, Attr { size: 0, mtime: self.vfs.now().max(Time(1)) })
    }

    /// Opening it fails, because no node has its inode.
    fn git_marker(&self) -> FileAttr {
        self.empty_attr(git_callers::MARKER_INODE, &Node::File(File::Format))
    }

    fn entry(&self, thread: Thread, parent: INodeNo, name: &str, node: &Node) -> Result<NameEntry> {
        let current = self.vfs.attr(thread, node, None)?;
        let inode = self.inodes.lock().remember(parent.0, name, node);
        Ok(NameEntry { attr: self.describe(inode, node, current), lifetime: name_lifetime(name, node) })
    }

    pub fn lookup(&self, thread: Thread, parent: INodeNo, name: &OsStr) -> Result<NameEntry> {
        let name = name.to_str().ok_or_else(not_found)?;
        let dir = self.dir(parent)?;
        if dir == Dir::Root && name == ".git" && git_callers::is_sweeping(thread) {
            return Ok(NameEntry { attr: self.git_marker(), lifetime: NEVER });
        }
        if dir == Dir::Root && name == GIT_IGNORE && !git_callers::may_commit_files(thread) {
            return Err(not_found());
        }
        let node = self.vfs.find(thread, &dir, name)?;
        self.entry(thread, parent, name, &node)
    }

    pub fn truncate(
        &self,
        thread: Thread,
        inode: INodeNo,
        handle: Option<HandleId>,
        size: u64,
    ) -> Result<FileAttr> {
        self.vfs.truncate(thread, &self.file(inode)?, handle, size)?;
        self.attr(thread, inode)
    }

    pub fn touch(&self, thread: Thread, inode: INodeNo) -> Result<FileAttr> {
        if let Node::File(file) = self.node(inode)? {
            self.vfs.touch(thread, &file)?;
        }
        self.attr(thread, inode)
    }

    /// Our helper's touch only notifies watchers. It renews no lease, and succeeds for a deleted file too.
    pub fn touch_for_watchers(&self, thread: Thread, inode: INodeNo) -> Result<FileAttr> {
        let node = self.node(inode)?;
        Ok(self.attr(thread, inode).unwrap_or_else(|_| self.empty_attr(inode.0, &node)))
    }

    pub fn refuse_special(&self, thread: Thread, parent: INodeNo, name: &OsStr) -> Result<NameEntry> {
        let error = Kind::Forbidden.because("the tree holds no links or devices", "save a regular file");
        Err(self.vfs.refuse_name(thread, &self.dir(parent)?, &name.to_string_lossy(), error))
    }

    pub fn mkdir(&self, thread: Thread, parent: INodeNo, name: &OsStr) -> Result<NameEntry> {
        let name = utf8(name)?;
        let made = self.vfs.mkdir(thread, &self.dir(parent)?, name)?;
        self.entry(thread, parent, name, &Node::Dir(made))
    }

    pub fn create(
        &self,
        thread: Thread,
        parent: INodeNo,
        name: &OsStr,
        flags: i32,
    ) -> Result<(NameEntry, HandleId)> {
        let dir = self.dir(parent)?;
        let refuse = |error| self.vfs.refuse_name(thread, &dir, &name.to_string_lossy(), error);
        let name = utf8(name).map_err(refuse)?;
        let file = tree::file_in(&dir, name).map_err(refuse)?;
        let node = Node::File(file.clone());
        let inode = self.inodes.lock().remember(parent.0, name, &node);
        let how = OpenMode { create: true, exclusive: flags & libc::O_EXCL != 0, ..open_mode(inode, flags) };
        let id = self.vfs.open(thread, &file, how).inspect_err(|_| self.inodes.lock().forget(inode, 1))?;
        // Only its creator sees a new file until it is saved, unless it is a scratch file.
        let lifetime = if file.is_scratch() { name_lifetime(name, &node) } else { NEVER };
        Ok((NameEntry { attr: self.empty_attr(inode, &node), lifetime }, id))
    }

    pub fn unlink(&self, thread: Thread, parent: INodeNo, name: &OsStr) -> Result<()> {
        let name = utf8(name)?;
        self.vfs.unlink(thread, &self.dir(parent)?, name)?;
        self.inodes.lock().unlink(parent.0, name);
        Ok(())
    }

    pub fn rmdir(&self, thread: Thread, parent: INodeNo, name: &OsStr) -> Result<()> {
        let name = utf8(name)?;
        self.vfs.rmdir(thread, &self.dir(parent)?, name)?;
        self.inodes.lock().unlink(parent.0, name);
        Ok(())
    }

    pub fn rename(
        &self,
        thread: Thread,
        (parent, name): (INodeNo, &OsStr),
        (new_parent, new_name): (INodeNo, &OsStr),
        may_replace: bool,
    ) -> Result<()> {
        let name = utf8(name)?;
        let new_name = utf8(new_name)?;
        let node = self.vfs.rename(
            thread,
            (&self.dir(parent)?, name),
            (&self.dir(new_parent)?, new_name),
            may_replace,
        )?;
        self.inodes.lock().rename((parent.0, name), (new_parent.0, new_name), &node);
        Ok(())
    }
}
