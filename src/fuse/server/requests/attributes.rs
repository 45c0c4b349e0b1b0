//! How a node looks to the kernel: its type, its permissions, and how long its name may be cached.

use std::time::{Duration, UNIX_EPOCH};

use fuser::{FileAttr, FileType, INodeNo};

use crate::model::task::name::TaskEntry;
use crate::tree::{Dir, File, Node};
use crate::vfs::Attr;

pub const NEVER: Duration = Duration::ZERO;
const LONG: Duration = Duration::from_secs(3600);

pub fn name_lifetime(name: &str, node: &Node) -> Duration {
    match node {
        Node::Dir(Dir::Task(task)) if name != task.id.to_string() => NEVER,
        Node::Dir(Dir::History(_) | Dir::Snapshots(_))
        | Node::Link(_)
        | Node::KeptLink(_)
        | Node::File(File::Ignore(_)) => NEVER,
        _ => LONG,
    }
}

pub fn file_attr((uid, gid): (u32, u32), inode: u64, node: &Node, attr: Attr) -> FileAttr {
    let (kind, perm) = match node {
        Node::Dir(dir) => {
            (FileType::Directory, if dir.is_writable() || *dir == Dir::Root { 0o755 } else { 0o555 })
        }
        Node::File(File::Kept { is_executable: true, .. }) => (FileType::RegularFile, 0o555),
        Node::File(file) => (FileType::RegularFile, if looks_writable(file) { 0o644 } else { 0o444 }),
        Node::Link(_) | Node::KeptLink(_) => (FileType::Symlink, 0o777),
    };
    let time = UNIX_EPOCH + Duration::from_millis(attr.mtime.0.max(0).unsigned_abs());
    FileAttr {
        ino: INodeNo(inode),
        size: attr.size,
        blocks: attr.size.div_ceil(512),
        atime: time,
        mtime: time,
        ctime: time,
        crtime: time,
        kind,
        perm,
        nlink: 1,
        uid,
        gid,
        rdev: 0,
        blksize: 65536,
        flags: 0,
    }
}

/// `rm -r` would prompt about a `summary` that looked read-only.
fn looks_writable(file: &File) -> bool {
    file.is_writable() || matches!(file, File::Task(dir, TaskEntry::Summary) if !dir.archived)
}
