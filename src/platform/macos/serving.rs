//! What the process that serves a mount needs. NFS names no caller.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::model::{Error, Kind};
use crate::platform::{Device, Processes, Thread};

pub const EXTRA_CAPABILITIES: fuser::InitFlags = fuser::InitFlags::empty();
/// The flag of a rename that must not replace its target.
pub const RENAME_WITHOUT_REPLACING: u32 = libc::RENAME_EXCL;

struct Unseen;

impl Processes for Unseen {}

pub fn callers(_: Arc<OnceLock<Device>>) -> Box<dyn Processes> {
    Box::new(Unseen)
}

pub fn visible_caller(_thread: u32) -> Thread {
    Thread(0)
}

pub fn command_line(_: Thread, _program: &str) -> Option<String> {
    None
}

pub fn parent(_: Thread) -> Option<Thread> {
    None
}

/// `message` is fuser's, or that of `mount_nfs`.
pub fn explain_refusal(path: &Path, message: &str) -> Error {
    Kind::Unavailable.because(
        format!("cannot mount {}: {}", path.display(), message.trim()),
        "it needs macOS 27 or later, and no sandbox. Every other command works without a mount",
    )
}

/// The system's allocator is left as it is.
pub struct Heap;

impl Heap {
    pub fn tuned() -> Self {
        Self
    }

    pub fn tick(&mut self) {}
}
