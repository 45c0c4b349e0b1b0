//! The directory tree: paths to nodes, and listing, reading, saving and removing them. It keeps no state,
//! so the mount and the CLI's file commands share it.

pub mod ambiguous;
mod find;
pub mod history;
mod list;
mod names;
mod node;
pub mod purge;
mod read;
pub mod snapshots;
mod write;

pub use self::find::{child, node_at, resolve};
pub use self::list::list;
pub use self::names::{file_in, missing};
pub use self::node::{Dir, EntryKind, File, Node, TaskDir};
pub use self::read::{Stat, format_file, read, stat, stat_dir, summary};
pub use self::write::{
    amend_message, check_draft, check_unlink, check_writable, claim_ahead, merged, mkdir, rename, rename_dir,
    rmdir, save, save_accepted, touch, touch_ahead, unlink,
};

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
