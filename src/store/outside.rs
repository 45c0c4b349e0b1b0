//! How a rule asks for [observations](super::observations).

use super::observations::{Observations, Question, not_yet_observed};
use super::tx::Reader;
use crate::git;
use crate::model::code::{Code, CodeClues, TaskCommit};
use crate::model::session::machine::Process;
use crate::model::{Result, TaskId};

impl Reader<'_> {
    pub fn observations(&self) -> Observations {
        self.observations.borrow().clone()
    }

    /// Starts from what the same request has found out before.
    pub fn recall(&self, observations: Observations) {
        self.observations.replace(observations);
    }

    /// These processes have just been seen, as the caller's ancestors.
    pub fn note_alive(&self, processes: &[Process]) {
        let alive = processes.iter().map(|process| (process.clone(), false));
        self.observations.borrow_mut().deaths.extend(alive);
    }

    /// True only with proof. The process must be one of this namespace.
    pub fn has_died(&self, process: &Process) -> bool {
        let mut observations = self.observations.borrow_mut();
        if let Some(has_died) = observations.death_of(process) {
            return has_died;
        }
        if self.has_write_lock() {
            observations.ask(Question::HasDied(process.clone()));
            return false;
        }
        let has_died = self.machine().has_died(process);
        observations.deaths.push((process.clone(), has_died));
        has_died
    }

    /// Whether advice may name files. It may ask the mount, so call it only when there is something to say.
    pub fn is_mounted(&self) -> bool {
        // A mount must never wait on itself.
        if let Some(served) = self.database.served.get() {
            return served.is_advised;
        }
        let mut observations = self.observations.borrow_mut();
        if observations.is_mounted.is_none() && self.has_write_lock() {
            observations.ask(Question::IsMounted);
            return false;
        }
        *observations.is_mounted.get_or_insert_with(|| (self.database.surroundings.is_mounted)())
    }

    /// The hash of a work tree's files. Only a writer asks for it.
    pub fn hash_of_files(&self, tree: &str) -> Result<String> {
        let mut observations = self.observations.borrow_mut();
        if let Some(hash) = observations.file_hashes.get(tree) {
            return hash.clone();
        }
        observations.ask(Question::HashOfFiles(tree.to_owned()));
        Err(not_yet_observed())
    }

    /// What git shows of a task's code, or `None` if that is not known. Only a writer asks for it. `clues` gives `None`
    /// if there is nothing to ask.
    pub fn code_of(
        &self,
        id: TaskId,
        clues: impl FnOnce() -> Result<Option<CodeClues>>,
    ) -> Result<Option<Code>> {
        /// Each takes a `git status`, and one command may close thousands.
        const MAX_TASKS: usize = 50;
        if let Some(code) = self.observations.borrow().code.get(&id) {
            return Ok(code.clone());
        }
        if self.observations.borrow().examined_tasks() >= MAX_TASKS {
            return Ok(None);
        }
        let Some(clues) = clues()? else { return Ok(Some(Code::default())) };
        self.observations.borrow_mut().ask(Question::Code(Box::new(clues)));
        Ok(None)
    }

    /// Whether the caller's work tree has the changes of a commit, if that is known.
    pub fn is_checked_out(&self, commit: &TaskCommit) -> Option<bool> {
        let mut observations = self.observations.borrow_mut();
        if !observations.checked_out.contains_key(&commit.id) && self.has_write_lock() {
            observations.ask(Question::IsCheckedOut(self.caller.top.clone(), commit.clone()));
            return None;
        }
        let look = || git::is_checked_out(&self.caller.top, commit);
        *observations.checked_out.entry(commit.id.clone()).or_insert_with(look)
    }
}
