//! FUSE's requests: each is translated for the [`Vfs`](crate::vfs::Vfs), and its result into a reply.

pub mod adapter;
pub mod attributes;
pub mod by_inode;
pub mod errno;
pub mod git_callers;
pub mod lock_waits;
pub mod overflow;
