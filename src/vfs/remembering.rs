//! Noting who has read or written which shared text, and passing that on to the store.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Vfs;
use super::copies::{CopyKeeper, CopyUser};
use crate::commands::{Runner, WriteKind};
use crate::model::Result;
use crate::model::history::change::Address;
use crate::ops::stale_copy::{self, CopyHolder, SeenCopy};
use crate::platform::{Pid, Thread};
use crate::tree::File;

/// A session that reads more such files than this in a second is searching, so the store need not know of them.
const MAX_SHARED: usize = 32;

impl Vfs {
    /// `None` for any other file. It examines the caller, so no lock may be held.
    pub(super) fn copy_user(
        &self,
        thread: Thread,
        file: &File,
        writer: Option<&Arc<Runner>>,
    ) -> Option<CopyUser> {
        let address = file.merged_address()?;
        let pid = self.processes.pid(thread);
        let started = pid.and_then(|pid| self.processes.started(pid)).unwrap_or(0);
        Some(CopyUser {
            address,
            process: CopyKeeper::Process { pid: pid.unwrap_or(Pid::UNSEEN), started },
            is_shell: writer.is_some() && pid.is_some_and(|pid| self.processes.is_shell(pid)),
            runner: writer.cloned().or_else(|| self.runner_for(thread).ok())?,
        })
    }

    pub(super) fn copies_of(&self, user: Option<&CopyUser>) -> Vec<SeenCopy> {
        let Some(user) = user else { return Vec::new() };
        let (holders, copies) =
            (user.session().into_iter().chain([user.process.clone()]), self.copies.lock());
        holders.filter_map(|holder| copies.all.get(&(holder, user.address.clone())).cloned()).collect()
    }

    pub(super) fn remember_read(&self, user: &CopyUser, bytes: Arc<Vec<u8>>) {
        if user.runner.caller().session.as_ref().is_some_and(|session| session.is_overwriting) {
            return;
        }
        let earlier = self
            .own_copy(user)
            .and_then(|last| if last.bytes == bytes { last.earlier } else { Some(last.bytes) });
        self.remember_copy(user, SeenCopy { bytes, at: self.now(), holder: CopyHolder::Process, earlier });
    }

    /// A program that finds no file, as an editor may, starts from an empty copy. A shell has no text to edit.
    pub(super) fn remember_absent(&self, thread: Thread, file: &File) {
        let is_program = self.processes.pid(thread).is_some_and(|pid| !self.processes.is_shell(pid));
        if is_program && let Some(user) = self.copy_user(thread, file, None) {
            let empty = SeenCopy {
                bytes: Arc::default(),
                at: self.now(),
                holder: CopyHolder::Process,
                earlier: None,
            };
            self.copies.lock().insert((user.process, user.address), empty);
        }
    }

    pub(super) fn remember_written(&self, user: &CopyUser, bytes: &[u8]) {
        let has_read = self.own_copy(user).is_some_and(|copy| copy.holder == CopyHolder::Process);
        let holder = if user.is_shell && !has_read { CopyHolder::Shell } else { CopyHolder::Process };
        self.remember_copy(
            user,
            SeenCopy { bytes: Arc::new(bytes.to_vec()), at: self.now(), holder, earlier: None },
        );
    }

    /// A session's appends are found in the log, so only the process's copy grows.
    pub(super) fn remember_appended(&self, user: &CopyUser, added: &[u8]) {
        if let Some(copy) = self.own_copy(user) {
            let grown = SeenCopy { bytes: Arc::new([&copy.bytes, added].concat()), earlier: None, ..copy };
            self.copies.lock().insert((user.process.clone(), user.address.clone()), grown);
        }
    }

    fn own_copy(&self, user: &CopyUser) -> Option<SeenCopy> {
        self.copies.lock().all.get(&(user.process.clone(), user.address.clone())).cloned()
    }

    fn remember_copy(&self, user: &CopyUser, copy: SeenCopy) {
        let mut copies = self.copies.lock();
        if let Some(session) = user.session() {
            copies.unshared.insert((session.clone(), user.address.clone()), Arc::clone(&user.runner));
            let shared = SeenCopy { holder: CopyHolder::Session, earlier: None, ..copy.clone() };
            copies.insert((session, user.address.clone()), shared);
        }
        copies.insert((user.process.clone(), user.address.clone()), copy);
    }

    /// Forgets the copies of processes that have ended. It stores those of sessions, for the CLI and a later mount.
    pub(super) fn tend_copies(&self) -> Result<()> {
        let mut ended: HashSet<CopyKeeper> =
            self.copies.lock().all.keys().map(|(holder, _)| holder.clone()).collect();
        ended.retain(|holder| {
            matches!(*holder, CopyKeeper::Process { pid, started } if pid != Pid::UNSEEN && self.processes.started(pid) != Some(started))
        });
        let mut copies = self.copies.lock();
        copies.retain(|holder, _| !ended.contains(holder));
        let mut by_session: HashMap<CopyKeeper, Vec<(Arc<Runner>, Address, SeenCopy)>> = HashMap::new();
        for (key, runner) in std::mem::take(&mut copies.unshared) {
            let copy = copies.all.get(&key).map(|copy| (runner, key.1.clone(), copy.clone()));
            by_session.entry(key.0).or_default().extend(copy);
        }
        drop(copies);
        let mut shared = by_session.into_values().filter(|copies| copies.len() <= MAX_SHARED).flatten();
        shared.try_for_each(|(runner, address, copy)| {
            runner.transact(WriteKind::Renewal, |tx| stale_copy::remember(tx, &address, &copy.bytes, copy.at))
        })
    }
}
