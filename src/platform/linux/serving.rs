//! What the process that serves a mount needs.

pub use super::advice::explain_refusal;
pub use super::callers::{callers, command_line, parent, visible_caller};
pub use super::heap::Heap;

pub const EXTRA_CAPABILITIES: fuser::InitFlags = fuser::InitFlags::FUSE_PARALLEL_DIROPS;
/// The flag of a rename that must not replace its target.
pub const RENAME_WITHOUT_REPLACING: u32 = libc::RENAME_NOREPLACE;
