//! Each shared text as a process or a session last read or wrote it. Its next save is merged against that copy.

use std::collections::HashMap;
use std::sync::Arc;

use crate::commands::Runner;
use crate::model::history::change::Address;
use crate::ops::stale_copy::SeenCopy;
use crate::platform::Pid;

/// Past this size the older half of the copies is forgotten.
const MAX_BYTES: usize = 64 << 20;
const BYTES_PER_ENTRY: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum CopyKeeper {
    Process { pid: Pid, started: u64 },
    Session(String),
}

/// A process, and through its runner its session, that uses one [shared text](crate::tree::File::merged_address).
#[derive(Clone)]
pub(super) struct CopyUser {
    pub address: Address,
    pub process: CopyKeeper,
    pub is_shell: bool,
    pub runner: Arc<Runner>,
}

impl CopyUser {
    pub fn session(&self) -> Option<CopyKeeper> {
        self.runner.caller().session.as_ref().map(|session| CopyKeeper::Session(session.name.clone()))
    }
}

#[derive(Default)]
pub(super) struct Copies {
    pub all: HashMap<(CopyKeeper, Address), SeenCopy>,
    bytes: usize,
    /// Sessions' copies that the store has yet to hear of.
    pub unshared: HashMap<(CopyKeeper, Address), Arc<Runner>>,
}

fn size(copy: &SeenCopy) -> usize {
    copy.bytes.len() + copy.earlier.as_ref().map_or(0, |earlier| earlier.len()) + BYTES_PER_ENTRY
}

impl Copies {
    pub fn insert(&mut self, key: (CopyKeeper, Address), copy: SeenCopy) {
        self.bytes += size(&copy);
        self.bytes -= self.all.insert(key, copy).as_ref().map_or(0, size);
        if self.bytes > MAX_BYTES {
            let mut times = Vec::from_iter(self.all.values().map(|copy| copy.at));
            let median = *times.select_nth_unstable(self.all.len() / 2).1;
            self.retain(|_, copy| copy.at > median);
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&CopyKeeper, &SeenCopy) -> bool) {
        self.all.retain(|(holder, _), copy| keep(holder, copy));
        self.bytes = self.all.values().map(size).sum();
    }
}
