//! Saves that are not stored byte for byte, such as `due: tomorrow`, which is stored as a date.
//!
//! Claude Code checks a file's size after it saves, and reports any difference as a failed write. So for two
//! seconds the writer's `stat` gives the size that it wrote. That ends as soon as the writer opens the file
//! or anyone changes it, so no read is ever cut short.

use super::activity::{RewrittenSave, is_recent};
use crate::model::Result;
use crate::model::error::optional;
use crate::platform::{Pid, Thread};
use crate::store::Reader;
use crate::tree::{self, File};
use crate::vfs::mount_state::MountState;

/// Call it in the transaction that has just saved `written` as the whole file.
pub fn detect(reader: &Reader, file: &File, written: &[u8]) -> Result<Option<RewrittenSave>> {
    if !file.may_be_rewritten() {
        return Ok(None);
    }
    let size = written.len() as u64;
    let stored = optional(tree::stat(reader, file))?.filter(|stored| stored.size != size);
    Ok(stored.map(|stored| RewrittenSave { version: stored.version, size }))
}

pub fn remember(mount: &MountState, writer: Option<Pid>, file: &File, save: RewrittenSave) {
    let process = mount.callers.named(writer);
    let now = mount.now();
    mount.activity.lock().of(&process, now).rewritten.insert(file.to_string(), (now, save));
}

/// The size that the caller wrote, if it has just saved this version of the file.
pub fn size_as_written(mount: &MountState, thread: Thread, file: &File, path: &str) -> Option<u64> {
    if !mount.activity.lock().processes.values().any(|recent| recent.rewritten.contains_key(path)) {
        return None;
    }
    let process = mount.callers.process(thread);
    let (saved_at, save) = *mount.activity.lock().processes.get(&process)?.rewritten.get(path)?;
    let stored = mount.read_store(|reader| tree::stat(reader, file)).ok()?;
    let is_latest = stored.version == save.version;
    (is_latest && is_recent(Some(&saved_at), mount.now())).then_some(save.size)
}
