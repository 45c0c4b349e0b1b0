//! Each shared text as a process or a session last read or wrote it. Its next save is merged against that copy.

pub mod table;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

use self::table::{CopyKeeper, CopyTable, CopyUser, process_key};
use super::callers::Callers;
use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::history::change::Address;
use crate::ops::stale_copy::{self, CopyHolder, SeenCopy};
use crate::platform::{Pid, Thread};
use crate::tree::File;

/// A session that reads more such files than this in a second is searching, so the store need not know of them.
const MAX_SHARED: usize = 32;

#[derive(Default)]
pub struct Copies(Mutex<CopyTable>);

struct UnsharedCopy {
    runner: Arc<Runner>,
    address: Address,
    copy: SeenCopy,
}

impl Copies {
    /// The copies that this user's save may have started from: its session's, and its process's.
    pub fn seen_by(&self, user: Option<&CopyUser>) -> Vec<SeenCopy> {
        let Some(user) = user else { return Vec::new() };
        let keys = user.session_key().into_iter().chain([user.process_key.clone()]);
        let table = self.0.lock();
        keys.filter_map(|key| table.all.get(&key).cloned()).collect()
    }

    pub fn note_read(&self, user: &CopyUser, bytes: Arc<Vec<u8>>) {
        if user.runner.caller().session.as_ref().is_some_and(|session| session.is_overwriting) {
            return;
        }
        let earlier = match self.own_copy(user) {
            Some(last) if last.bytes == bytes => last.earlier,
            Some(last) => Some(last.bytes),
            None => None,
        };
        self.keep(user, SeenCopy { bytes, at: user.runner.now(), holder: CopyHolder::Process, earlier });
    }

    /// A program that finds no file, as an editor may, starts from an empty copy. A shell has no text to edit.
    pub fn note_absent(&self, callers: &Callers, thread: Thread, file: &File) {
        let Some(address) = file.merged_address() else { return };
        let Some(program) = callers.pid(thread).filter(|pid| !callers.processes.is_shell(*pid)) else {
            return;
        };
        let key = process_key(callers, Some(program), address);
        let at = callers.anonymous.now();
        self.0
            .lock()
            .insert(key, SeenCopy { bytes: Arc::default(), at, holder: CopyHolder::Process, earlier: None });
    }

    pub fn note_written(&self, user: &CopyUser, bytes: &[u8]) {
        let has_read = self.own_copy(user).is_some_and(|copy| copy.holder == CopyHolder::Process);
        let holder = if user.is_shell && !has_read { CopyHolder::Shell } else { CopyHolder::Process };
        self.keep(
            user,
            SeenCopy { bytes: Arc::new(bytes.to_vec()), at: user.runner.now(), holder, earlier: None },
        );
    }

    /// A session's appends are found in the log, so only the process's copy grows.
    pub fn note_appended(&self, user: &CopyUser, added: &[u8]) {
        if let Some(copy) = self.own_copy(user) {
            let grown = SeenCopy { bytes: Arc::new([&copy.bytes, added].concat()), earlier: None, ..copy };
            self.0.lock().insert(user.process_key.clone(), grown);
        }
    }

    fn own_copy(&self, user: &CopyUser) -> Option<SeenCopy> {
        self.0.lock().all.get(&user.process_key).cloned()
    }

    fn keep(&self, user: &CopyUser, copy: SeenCopy) {
        let mut table = self.0.lock();
        if let Some(key) = user.session_key() {
            table.unshared.insert(key.clone(), Arc::clone(&user.runner));
            table.insert(key, SeenCopy { holder: CopyHolder::Session, earlier: None, ..copy.clone() });
        }
        table.insert(user.process_key.clone(), copy);
    }

    /// Forgets the copies of processes that have ended. It stores those of sessions, for the CLI and a later mount.
    pub fn tend(&self, callers: &Callers) -> Result<()> {
        self.forget_ended_processes(callers);
        let by_session = self.take_unshared().into_values().filter(|copies| copies.len() <= MAX_SHARED);
        for UnsharedCopy { runner, address, copy } in by_session.flatten() {
            runner.transact(WriteKind::Renewal, |tx| {
                stale_copy::remember(tx, &address, &copy.bytes, copy.at)
            })?;
        }
        Ok(())
    }

    fn forget_ended_processes(&self, callers: &Callers) {
        let mut ended: HashSet<CopyKeeper> = self.0.lock().all.keys().map(|key| key.keeper.clone()).collect();
        ended.retain(|keeper| match *keeper {
            CopyKeeper::Process { pid: Pid::UNSEEN, .. } | CopyKeeper::Session(_) => false,
            CopyKeeper::Process { pid, started } => callers.processes.started(pid) != Some(started),
        });
        self.0.lock().retain(|keeper, _| !ended.contains(keeper));
    }

    fn take_unshared(&self) -> HashMap<CopyKeeper, Vec<UnsharedCopy>> {
        let mut table = self.0.lock();
        let mut by_session: HashMap<CopyKeeper, Vec<UnsharedCopy>> = HashMap::new();
        for (key, runner) in std::mem::take(&mut table.unshared) {
            if let Some(copy) = table.all.get(&key).cloned() {
                by_session.entry(key.keeper).or_default().push(UnsharedCopy {
                    runner,
                    address: key.address,
                    copy,
                });
            }
        }
        by_session
    }
}
