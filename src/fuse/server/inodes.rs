//! The inodes that the kernel knows. Each name has its own, since a directory cannot have two parents.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::model::{Kind, Result};
use crate::tree::{self, Dir, Node};

pub const ROOT: u64 = 1;

type Name = (u64, Arc<str>);

struct Inode {
    name: Name,
    /// `None` for a file whose node is looked up from its name and its parent. Such a file then follows its
    /// parent when the parent is moved.
    node: Option<Box<Node>>,
    lookups: u64,
}

pub struct Inodes {
    entries: HashMap<u64, Inode>,
    by_name: HashMap<Name, u64>,
    last: u64,
}

fn to_keep(node: &Node) -> Option<Box<Node>> {
    match node {
        Node::File(file) if !matches!(file, tree::File::Version(_) | tree::File::Kept { .. }) => None,
        other => Some(Box::new(other.clone())),
    }
}

impl Inodes {
    pub fn new() -> Self {
        let root =
            Inode { name: (ROOT, "".into()), node: to_keep(&Node::Dir(Dir::Root)), lookups: u64::MAX / 2 };
        Self { entries: HashMap::from([(ROOT, root)]), by_name: HashMap::new(), last: ROOT }
    }

    pub fn node(&self, inode: u64) -> Result<Node> {
        let gone = || Kind::NotFound.because("the file is gone", "open it again");
        let entry = self.entries.get(&inode).ok_or_else(gone)?;
        match &entry.node {
            Some(node) => Ok(Node::clone(node)),
            None => {
                tree::file_in(&self.dir(entry.name.0)?, &entry.name.1).map(Node::File).map_err(|_| gone())
            }
        }
    }

    pub fn dir(&self, inode: u64) -> Result<Dir> {
        match self.node(inode)? {
            Node::Dir(dir) => Ok(dir),
            _ => Err(Kind::NotDirectory.because("this is not a directory", "check the path")),
        }
    }

    pub fn known(&self, parent: u64, name: &str) -> Option<u64> {
        self.by_name.get(&(parent, name.into())).copied()
    }

    /// Counts one more reference by the kernel. An alias that now names another task gets a new inode.
    pub fn remember(&mut self, parent: u64, name: &str, node: &Node) -> u64 {
        let (name, node): (Name, _) = ((parent, name.into()), to_keep(node));
        if let Some(&inode) = self.by_name.get(&name)
            && let Some(entry) = self.entries.get_mut(&inode).filter(|entry| entry.node == node)
        {
            entry.lookups += 1;
            return inode;
        }
        self.last += 1;
        self.by_name.insert(name.clone(), self.last);
        self.entries.insert(self.last, Inode { name, node, lookups: 1 });
        self.last
    }

    pub fn forget(&mut self, inode: u64, lookups: u64) {
        let Some(entry) = self.entries.get_mut(&inode) else { return };
        entry.lookups = entry.lookups.saturating_sub(lookups);
        if entry.lookups > 0 {
            return;
        }
        if self.by_name.get(&entry.name) == Some(&inode) {
            self.by_name.remove(&entry.name);
        }
        self.entries.remove(&inode);
        if self.entries.capacity() > 4096.max(8 * self.entries.len()) {
            self.entries.shrink_to_fit();
            self.by_name.shrink_to_fit();
        }
    }

    /// The kernel marks a removed inode dead, so the name must get a new one.
    pub fn unlink(&mut self, parent: u64, name: &str) -> Option<u64> {
        self.by_name.remove(&(parent, name.into()))
    }

    pub fn rename(&mut self, from: (u64, &str), to: (u64, &str), node: &Node) {
        self.unlink(to.0, to.1);
        if let Some(inode) = self.unlink(from.0, from.1)
            && let Some(entry) = self.entries.get_mut(&inode)
        {
            (entry.name, entry.node) = ((to.0, to.1.into()), to_keep(node));
            self.by_name.insert(entry.name.clone(), inode);
        }
    }

    /// The path from the top of the mount.
    pub fn path(&self, inode: u64) -> Option<PathBuf> {
        let (parent, name) = &self.entries.get(&inode)?.name;
        if inode == ROOT { Some(PathBuf::new()) } else { Some(self.path(*parent)?.join(&**name)) }
    }

    pub fn dirs(&self) -> impl Iterator<Item = (u64, &Dir)> {
        self.entries.iter().filter_map(|(inode, entry)| match entry.node.as_deref()? {
            Node::Dir(dir) => Some((*inode, dir)),
            _ => None,
        })
    }
}
