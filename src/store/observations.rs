//! What rules need to know of the world outside the store. Finding that out must never hold the write lock.
//!
//! A reader looks at once. A writer only notes the question, and goes on with a safe guess. Its transaction is then
//! rolled back, the questions are answered with no lock held, and it runs again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::surroundings::Surroundings;
use crate::git::{self, Contents};
use crate::model::code::{Code, CodeClues, TaskCommit};
use crate::model::session::machine::Process;
use crate::model::{Error, Kind, Result, TaskId};

#[derive(Clone, Default)]
pub struct Observations {
    pub(super) deaths: Vec<(Process, bool)>,
    pub(super) is_mounted: Option<bool>,
    /// By work tree.
    pub(super) file_hashes: HashMap<String, Result<String>>,
    /// `None` where git did not answer.
    pub(super) code: HashMap<TaskId, Option<Code>>,
    /// By a commit's id: whether the caller's work tree has its changes.
    pub(super) checked_out: HashMap<String, Option<bool>>,
    unanswered: Vec<Question>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Question {
    HasDied(Process),
    IsMounted,
    HashOfFiles(String),
    Code(Box<CodeClues>),
    IsCheckedOut(PathBuf, TaskCommit),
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
                Question::Code(clues) => {
                    self.code.insert(clues.task, (surroundings.examine_code)(&clues));
                }
                Question::IsCheckedOut(top, commit) => {
                    let has_it = git::is_checked_out(&top, &commit);
                    self.checked_out.insert(commit.id, has_it);
                }
            }
        }
    }

    /// How many tasks' code has been asked about.
    pub(super) fn examined_tasks(&self) -> usize {
        self.code.len()
            + self.unanswered.iter().filter(|question| matches!(question, Question::Code(_))).count()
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
