//! What rules need to know of the world outside the store. Finding that out must never hold the write lock.
//!
//! A reader looks at once. A writer only notes the question, and goes on with a safe guess. Its transaction is then
//! rolled back, the questions are answered with no lock held, and it runs again.

use std::collections::HashMap;
use std::path::Path;

use super::{Reader, Store};
use crate::git::Contents;
use crate::model::session::machine::Process;
use crate::model::{Error, Kind, Result};

#[derive(Clone, Default)]
pub struct Observations {
    deaths: Vec<(Process, bool)>,
    is_mounted: Option<bool>,
    /// By work tree.
    file_hashes: HashMap<String, Result<String>>,
    unanswered: Vec<Question>,
}

#[derive(Clone, PartialEq)]
enum Question {
    HasDied(Process),
    IsMounted,
    HashOfFiles(String),
}

impl Observations {
    pub fn has_questions(&self) -> bool {
        !self.unanswered.is_empty()
    }

    fn death_of(&self, process: &Process) -> Option<bool> {
        let (_, has_died) = self.deaths.iter().find(|(seen, _)| seen == process)?;
        Some(*has_died)
    }

    fn ask(&mut self, question: Question) {
        if !self.unanswered.contains(&question) {
            self.unanswered.push(question);
        }
    }
}

pub(super) fn not_yet_observed() -> Error {
    Kind::Unavailable.because("this machine has yet to be examined", "run this again")
}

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
}

impl Store {
    /// Answers the questions that a transaction has noted.
    pub fn observe(&self, observations: &mut Observations) {
        let surroundings = &self.database.surroundings;
        for question in std::mem::take(&mut observations.unanswered) {
            match question {
                Question::HasDied(process) => {
                    let has_died = surroundings.machine.has_died(&process);
                    observations.deaths.push((process, has_died));
                }
                Question::IsMounted => observations.is_mounted = Some((surroundings.is_mounted)()),
                Question::HashOfFiles(tree) => {
                    let contents = Contents::read(Path::new(&tree), &self.own_files());
                    observations.file_hashes.insert(tree, contents.map(|contents| contents.hash()));
                }
            }
        }
    }
}
