//! What others have written to a task since its last record.

use std::collections::HashSet;

use serde::Serialize;

use crate::model::claim::Claim;
use crate::model::history::change::{Commit, Scope, Seq};
use crate::model::proof::criteria;
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::record::{DEFINITION, NOTES};
use crate::model::{Result, TaskId, text};
use crate::ops::task::requests;
use crate::store::Reader;

/// How many removed lines of a definition are shown, and how many added ones.
const MAX_LINES: usize = 8;

#[derive(Default, Serialize)]
pub struct StoreChanges {
    /// Who changed its `task.md`.
    pub defined_by: Option<String>,
    /// The lines that were taken out, after `-`, and added, after `+`.
    pub definition: Vec<String>,
    /// Who added notes.
    pub noted_by: Vec<String>,
    /// Who answered its question, or sent its review back.
    pub answered_by: Option<String>,
}

/// The part of the log that follows a task's record.
struct LogSinceRecord<'a> {
    reader: &'a Reader<'a>,
    task: TaskId,
    record: &'a Commit,
    claim: Option<&'a Claim>,
    /// The name of each value that has changed, with the commit. The latest comes first.
    changes: Vec<(String, Seq)>,
}

impl StoreChanges {
    pub fn since(reader: &Reader, task: TaskId, record: &Commit, claim: Option<&Claim>) -> Result<Self> {
        let changes = reader.changes_after(Scope::Task(task), record.seq)?;
        let log = LogSinceRecord { reader, task, record, claim, changes };
        let mut found = Self::default();
        found.add_notes(&log)?;
        found.add_definition(&log)?;
        Ok(found)
    }

    fn add_notes(&mut self, log: &LogSinceRecord) -> Result<()> {
        // The changes come latest first, so the one after an undo is what was undone.
        let mut is_undone = false;
        for Commit { actor, verb, .. } in log.commits_of(NOTES)? {
            if verb == "undid" {
                is_undone = true;
            } else if is_undone {
                is_undone = false;
            } else if verb == requests::ANSWERED {
                self.answered_by.get_or_insert(actor);
            } else if !log.is_worker(&actor) && !self.noted_by.contains(&actor) {
                self.noted_by.push(actor);
            }
        }
        Ok(())
    }

    fn add_definition(&mut self, log: &LogSinceRecord) -> Result<()> {
        let Some(latest) = log.commits_of(DEFINITION)?.into_iter().next() else { return Ok(()) };
        self.definition = log.changed_lines(&latest.actor)?;
        if !self.definition.is_empty() {
            self.defined_by = Some(latest.actor);
        }
        Ok(())
    }
}

impl LogSinceRecord<'_> {
    /// The latest first.
    fn commits_of(&self, value: &str) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        for (name, seq) in &self.changes {
            if name == value {
                commits.extend(self.reader.commit(*seq)?);
            }
        }
        Ok(commits)
    }

    /// With no session, the log cannot tell an agent from a person under the same login.
    fn is_worker(&self, actor: &str) -> bool {
        if actor == self.record.actor {
            return true;
        }
        let Some(claim) = self.claim else { return false };
        claim.holder.is_named(actor) || claim.session().is_some_and(|session| session.goes_by(actor))
    }

    /// How `task.md` differs since the record. Criteria that the worker has ticked are no news to it.
    fn changed_lines(&self, editor: &str) -> Result<Vec<String>> {
        let address = Scope::Task(self.task).address(DEFINITION);
        let versions = self.reader.logged_edits(&address)?;
        // A task that is defined only after its start has not changed.
        let Some(recorded) = versions.iter().rfind(|version| version.seq <= self.record.seq) else {
            return Ok(Vec::new());
        };
        let mut old = text::decode(recorded.edit.bytes().unwrap_or_default()).into_owned();
        let mut new = self.reader.text(&address)?.unwrap_or_default();
        if self.is_worker(editor) {
            old = criteria::tick_all(&old);
            new = criteria::tick_all(&new);
        }
        let mut lines = self.lines_only_in(&old, &new, '-');
        lines.extend(self.lines_only_in(&new, &old, '+'));
        Ok(lines)
    }

    fn lines_only_in(&self, version: &str, other: &str, sign: char) -> Vec<String> {
        let in_other: HashSet<&str> = text::lines(other).map(text::trim).collect();
        let body_start = version.len() - Document::parse(version).body.len();
        let (front_matter, body) = version.split_at(body_start);
        let fields =
            text::lines(front_matter).filter(|line| *line != "---" && !self.is_unchanged_field(line));
        let mut found = Vec::new();
        for line in fields.chain(text::lines(body)).map(text::trim) {
            if !line.is_empty() && !in_other.contains(line) {
                found.push(format!("{sign} {}", text::shorten(line, 200)));
            }
            if found.len() == MAX_LINES {
                break;
            }
        }
        found
    }

    /// A field is stored apart from the text, and its front matter line may first appear in a much later save.
    /// So such a line counts only if the field itself has changed.
    fn is_unchanged_field(&self, line: &str) -> bool {
        let Some((key, _)) = line.split_once(':') else { return false };
        let Some(field) = Field::from_key(key) else { return false };
        !self.changes.iter().any(|(name, _)| name.starts_with(field.name()))
    }
}
