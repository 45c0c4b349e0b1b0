//! Saves that are not stored byte for byte, such as `due: tomorrow`, which is stored as a date.
//!
//! Claude Code checks a file's size after it saves, and reports any difference as a failed write. So for two
//! seconds the writer's `stat` gives the size that it wrote. That ends as soon as the writer opens the file
//! or anyone changes it, so no read is ever cut short.

use super::Vfs;
use super::activity::{RewrittenSave, is_recent};
use crate::model::Result;
use crate::model::error::optional;
use crate::platform::{Pid, Thread};
use crate::store::Reader;
use crate::tree::{self, File};

/// Call it in the transaction that has just saved `written` as the whole file.
pub(super) fn detect(reader: &Reader, file: &File, written: &[u8]) -> Result<Option<RewrittenSave>> {
    if !file.may_be_rewritten() {
        return Ok(None);
    }
    let (stored, size) = (optional(tree::stat(reader, file))?, written.len() as u64);
    Ok(stored
        .filter(|stored| stored.size != size)
        .map(|stored| RewrittenSave { version: stored.version, size }))
}

impl Vfs {
    pub(super) fn remember_rewritten(&self, writer: Option<Pid>, file: &File, save: Option<RewrittenSave>) {
        let Some(save) = save else { return };
        let (process, now) = (self.process_with(writer), self.now());
        self.activity.lock().of(&process, now).rewritten.insert(file.to_string(), (now, save));
    }

    /// The size that the caller wrote, if it has just saved this version of the file.
    pub(super) fn written_size(&self, thread: Thread, file: &File, path: &str) -> Option<u64> {
        let is_known =
            self.activity.lock().processes.values().any(|recent| recent.rewritten.contains_key(path));
        let process = is_known.then(|| self.process(thread))?;
        let (at, save) = *self.activity.lock().processes.get(&process)?.rewritten.get(path)?;
        let stored = self.read_store(|reader| tree::stat(reader, file)).ok()?;
        (is_recent(Some(&at), self.now()) && stored.version == save.version).then_some(save.size)
    }

    pub(super) fn forget_rewritten(&self, pid: Option<Pid>, path: &str) {
        for (_, recent) in self
            .activity
            .lock()
            .processes
            .iter_mut()
            .filter(|(process, _)| process.pid == pid.unwrap_or(Pid::UNSEEN))
        {
            recent.rewritten.remove(path);
        }
    }
}
