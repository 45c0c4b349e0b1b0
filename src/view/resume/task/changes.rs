//! What others have written to a task since its last record.

use std::collections::HashSet;

use serde::Serialize;

use crate::model::claim::Claim;
use crate::model::history::change::{Commit, Scope, Seq};
use crate::model::history::replay::LoggedEdit;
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
    /// Whether that was a review.
    pub was_sent_back: bool,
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
        for Commit { actor, verb, seq, .. } in without_undone(log.commits_of(NOTES)?) {
            if verb == requests::ANSWERED {
                self.was_sent_back |= requests::has_sent_back(log.reader, log.task, seq)?;
                self.answered_by.get_or_insert(actor);
            } else if !log.is_worker(&actor) && !self.noted_by.contains(&actor) {
                self.noted_by.push(actor);
            }
        }
        Ok(())
    }

    fn add_definition(&mut self, log: &LogSinceRecord) -> Result<()> {
        let commits = log.commits_of(DEFINITION)?;
        let Some(latest) = commits.first() else { return Ok(()) };
        self.definition = log.changed_lines(&latest.actor)?;
        if !self.definition.is_empty() {
            let rewriting = log.latest_beyond_ticks(&commits)?;
            self.defined_by = Some(rewriting.unwrap_or(latest).actor.clone());
        }
        Ok(())
    }
}

/// Leaves out each undo and what it undid. The commits come latest first, so an undo that was itself undone is known.
fn without_undone(commits: Vec<Commit>) -> Vec<Commit> {
    let mut undone = Vec::new();
    let mut standing = Vec::new();
    for commit in commits {
        if undone.contains(&commit.id) {
            continue;
        }
        if commit.undoes.is_empty() {
            standing.push(commit);
        } else {
            undone.extend(commit.undoes);
        }
    }
    standing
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

    /// Of these commits to `task.md`, the latest that did more than tick criteria.
    fn latest_beyond_ticks<'c>(&self, commits: &'c [Commit]) -> Result<Option<&'c Commit>> {
        let versions = self.reader.logged_edits(&Scope::Task(self.task).address(DEFINITION))?;
        let all_ticked = |version: &LoggedEdit| {
            criteria::tick_all(&text::decode(version.edit.bytes().unwrap_or_default()))
        };
        let rewrite = versions.windows(2).rfind(|pair| all_ticked(&pair[0]) != all_ticked(&pair[1]));
        Ok(rewrite.and_then(|pair| commits.iter().find(|commit| commit.seq == pair[1].seq)))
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

#[cfg(test)]
mod tests {
    use crate::commands::WriteKind;
    use crate::ops::history::undo::{Selection, undo};
    use crate::tree::testing::Fixture;

    fn held_by_alice() -> (Fixture, Fixture) {
        let f = Fixture::with(&["One\n\n## Acceptance criteria\n- [ ] signs\n"]);
        let named = |name| Fixture { caller: f.caller.named(Some(name)), ..f.clone() };
        let (alice, bob) = (named("alice"), named("bob"));
        alice.put("tasks/1/owner", "alice");
        alice.put("tasks/1/progress", "NOW: signing");
        (alice, bob)
    }

    #[test]
    fn notes_that_were_undone_are_not_reported() {
        let (alice, bob) = held_by_alice();
        let commits =
            ["one\n", "two\n"].map(|note| bob.append("tasks/1/notes", note).map(|_| bob.head()).unwrap());
        for seq in commits.into_iter().rev() {
            assert!(alice.get("resume").contains("bob added the last notes"));
            bob.runner().transact(WriteKind::Durable, |tx| undo(tx, &Selection::Seq(seq))).unwrap();
        }
        assert!(!alice.get("resume").contains("added the last notes"));
    }

    #[test]
    fn a_tick_does_not_make_the_worker_the_author_of_anothers_lines() {
        let (alice, bob) = held_by_alice();
        bob.put("tasks/1/task.md", "One\nUse HMAC.\n\n## Acceptance criteria\n- [ ] signs\n");
        alice.put("tasks/1/task.md", "One\nUse HMAC.\n\n## Acceptance criteria\n- [x] signs\n");
        let resume = alice.get("resume");
        assert!(resume.contains("bob changed") && resume.contains("+ Use HMAC."), "{resume}");
    }
}
