//! Files that the store still has, but that a process believes it has removed or renamed.

use crate::platform::Thread;
use crate::tree::File;
use crate::vfs::callers::NamedProcess;
use crate::vfs::mount_state::MountState;

pub fn hide(mount: &MountState, process: &NamedProcess, file: &File) {
    let now = mount.now();
    mount.activity.lock().of(process, now).hidden.insert(file.to_string(), now);
}

pub fn is_hidden(mount: &MountState, thread: Thread, path: &str) -> bool {
    let hidden_from = mount.activity.lock().hidden_from(path, mount.now());
    // Most files are hidden from nobody, and then the caller need not be examined.
    !hidden_from.is_empty() && hidden_from.contains(&mount.callers.process(thread))
}
