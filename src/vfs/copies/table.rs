//! The copies that are kept, and whose they are.

use std::collections::HashMap;
use std::sync::Arc;

use crate::commands::Runner;
use crate::model::history::change::Address;
use crate::ops::stale_copy::SeenCopy;
use crate::platform::{Pid, Thread};
use crate::tree::File;
use crate::vfs::callers::Callers;

/// Past this size the older half of the copies is forgotten.
const MAX_BYTES: usize = 64 << 20;
const BYTES_PER_ENTRY: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CopyKeeper {
    Process { pid: Pid, started: u64 },
    Session(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CopyKey {
    pub keeper: CopyKeeper,
    pub address: Address,
}

/// A process, and through its runner its session, that uses one [shared text](File::merged_address).
#[derive(Clone)]
pub struct CopyUser {
    pub process_key: CopyKey,
    /// Known only for a writer.
    pub is_shell: bool,
    pub runner: Arc<Runner>,
}

impl CopyUser {
    /// `None` if the file is not a shared text.
    pub fn reading(callers: &Callers, thread: Thread, file: &File) -> Option<Self> {
        let process_key = process_key(callers, callers.pid(thread), file.merged_address()?);
        Some(Self { process_key, is_shell: false, runner: callers.runner_for(thread).ok()? })
    }

    /// `None` if the file is not a shared text.
    pub fn writing(callers: &Callers, pid: Option<Pid>, file: &File, runner: &Arc<Runner>) -> Option<Self> {
        let process_key = process_key(callers, pid, file.merged_address()?);
        let is_shell = pid.is_some_and(|pid| callers.processes.is_shell(pid));
        Some(Self { process_key, is_shell, runner: Arc::clone(runner) })
    }

    pub fn session_key(&self) -> Option<CopyKey> {
        let session = self.runner.caller().session.as_ref()?;
        Some(CopyKey {
            keeper: CopyKeeper::Session(session.name.clone()),
            address: self.process_key.address.clone(),
        })
    }
}

pub fn process_key(callers: &Callers, pid: Option<Pid>, address: Address) -> CopyKey {
    let started = pid.and_then(|pid| callers.processes.started(pid)).unwrap_or(0);
    CopyKey { keeper: CopyKeeper::Process { pid: pid.unwrap_or(Pid::UNSEEN), started }, address }
}

#[derive(Default)]
pub struct CopyTable {
    pub all: HashMap<CopyKey, SeenCopy>,
    bytes: usize,
    /// Sessions' copies that the store has yet to hear of.
    pub unshared: HashMap<CopyKey, Arc<Runner>>,
}

fn size(copy: &SeenCopy) -> usize {
    copy.bytes.len() + copy.earlier.as_ref().map_or(0, |earlier| earlier.len()) + BYTES_PER_ENTRY
}

impl CopyTable {
    pub fn insert(&mut self, key: CopyKey, copy: SeenCopy) {
        self.bytes += size(&copy);
        if let Some(replaced) = self.all.insert(key, copy) {
            self.bytes -= size(&replaced);
        }
        if self.bytes > MAX_BYTES {
            self.forget_older_half();
        }
    }

    fn forget_older_half(&mut self) {
        let mut times = Vec::from_iter(self.all.values().map(|copy| copy.at));
        let (_, median, _) = times.select_nth_unstable(self.all.len() / 2);
        self.retain(|_, copy| copy.at > *median);
    }

    pub fn retain(&mut self, keep: impl Fn(&CopyKeeper, &SeenCopy) -> bool) {
        self.all.retain(|key, copy| keep(&key.keeper, copy));
        self.bytes = self.all.values().map(size).sum();
    }
}
