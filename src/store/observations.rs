//! What rules need to know of the world outside the store. Finding that out must never hold the write lock.
//!
//! A reader looks at once. A writer only notes the question, and goes on with a safe guess. Its transaction is then
//! rolled back, the questions are answered with no lock held, and it runs again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::surroundings::Surroundings;
use crate::git::Contents;
use crate::model::session::machine::Process;
use crate::model::{Error, Kind, Result};

#[derive(Clone, Default)]
pub struct Observations {
    pub(super) deaths: Vec<(Process, bool)>,
    pub(super) is_mounted: Option<bool>,
    /// By work tree.
    pub(super) file_hashes: HashMap<String, Result<String>>,
    unanswered: Vec<Question>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Question {
    HasDied(Process),
    IsMounted,
    HashOfFiles(String),
}

impl Observations {
    pub fn has_questions(&self) -> bool {
        !self.unanswered.is_empty()
    }

    pub(super) fn death_of(&self, process: &Process) -> Option<bool> {
        let (_, has_died) = self.deaths.iter().find(|(seen, _)| seen == process)?;
        Some(*has_died)
    }

    pub(super) fn answer(&mut self, surroundings: &Surroundings, own_files: &[PathBuf]) {
        for question in std::mem::take(&mut self.unanswered) {
            match question {
                Question::HasDied(process) => {
                    let has_died = surroundings.machine.has_died(&process);
                    self.deaths.push((process, has_died));
                }
                Question::IsMounted => self.is_mounted = Some((surroundings.is_mounted)()),
                Question::HashOfFiles(tree) => {
                    let contents = Contents::read(Path::new(&tree), own_files);
                    self.file_hashes.insert(tree, contents.map(|contents| contents.hash()));
                }
            }
        }
    }

    pub(super) fn ask(&mut self, question: Question) {
        if !self.unanswered.contains(&question) {
            self.unanswered.push(question);
        }
    }
}

pub(super) fn not_yet_observed() -> Error {
    Kind::Unavailable.because("this machine has yet to be examined", "run this again")
}
