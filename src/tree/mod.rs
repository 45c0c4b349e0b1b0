//! The directory tree: paths to nodes, and listing, reading, saving and removing them. It keeps no state,
//! so the mount and the CLI's file commands share it.

mod find;
pub mod history;
mod list;
mod node;
mod purge;
mod read;
mod write;

pub use self::find::{child, file_in, resolve};
pub use self::list::{EntryKind, list};
pub use self::node::{Dir, File, Node, TaskDir};
pub use self::purge::purge;
pub use self::read::{Stat, read, stat, stat_dir};
pub use self::write::{
    check_draft, check_unlink, check_writable, mkdir, rename, rename_dir, rmdir, save, touch, unlink,
};

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
