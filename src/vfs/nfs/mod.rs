//! Open files behind an NFS client, which is how macOS mounts.
//!
//! That client names no process. It caches writes, sends them in any order, and then syncs, at the latest when the file
//! is closed. Only that sync's result reaches the writer, so each sync is one save. A truncation comes apart from its
//! open, and an append looks like any other write.
//!
//! It also merges opens: all of a user's processes share one handle for as long as any has the file open. So after a
//! save, a handle keeps nothing that could undo a later change or refuse the next writer.

mod reading;
pub(super) mod state;
mod writing;
