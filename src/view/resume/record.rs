//! The last thing that an agent recorded of a task, and what the store has learned since.

use crate::git::Baseline;
use crate::model::claim::Claim;
use crate::model::history::change::{Commit, Edit, Scope};
use crate::model::proof::criteria;
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{DEFINITION, NOTES, STATE};
use crate::model::task::state::{State, Status};
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::ops::task::{context, requests};
use crate::store::Reader;

/// How many removed lines of a definition are shown, and how many added ones.
const MAX_LINES: usize = 8;
/// How many changes of a task's state are searched for the start of its work.
const MAX_STATES: usize = 20;

/// The breadcrumb, or else the claim or the start.
pub struct LastRecord {
    pub commit: Commit,
    pub is_breadcrumb: bool,
    pub baseline: Baseline,
    /// A later claim in another work tree.
    pub takeover: Option<Baseline>,
    /// Whether no git commit was made between the start of the work and this record.
    pub is_uncommitted: bool,
}

pub fn baseline_of(reader: &Reader, commit: &Commit) -> Result<Baseline> {
    let is_local = reader.is_this_machine(&commit.origin, &commit.host)?;
    let Commit { tree, branch, revision, at, .. } = commit.clone();
    Ok(Baseline { tree: is_local.then_some(tree), branch, revision, at, began: at })
}

/// The claims and starts of the present spell of work, the earliest first. Taking a task over goes on with that
/// spell, so that the earlier holder's work stays in view. So does a claim within a day of a release.
fn starts(reader: &Reader, id: TaskId) -> Result<Vec<Commit>> {
    const PAUSE: Span = Span::minutes(24 * 60);
    let mut starts: Vec<Commit> = Vec::new();
    for logged in reader.logged_edits(&Scope::Task(id).address(STATE))?.iter().rev().take(MAX_STATES) {
        let (Some(commit), Edit::Set(json)) = (reader.commit(logged.seq)?, &logged.edit) else { break };
        let is_taken_again = starts.first().is_some_and(|later| later.at < commit.at.plus(PAUSE));
        match State::decode(json).status {
            // Whoever answers hands the task back, and does not take it over.
            Status::InProgress | Status::Open if commit.verb == requests::ANSWERED => {}
            Status::InProgress => starts.insert(0, commit),
            Status::Blocked | Status::Paused => {}
            Status::Open if commit.verb == "reclaimed" || commit.verb == "released" && is_taken_again => {}
            _ => break,
        }
    }
    Ok(starts)
}

pub fn start_of_work(reader: &Reader, id: TaskId) -> Result<Option<Commit>> {
    Ok(starts(reader, id)?.into_iter().next())
}

impl LastRecord {
    pub fn of(reader: &Reader, claim: Option<&Claim>, task: &TaskIndexRow) -> Result<Option<Self>> {
        let breadcrumb = context::last_breadcrumb(reader, task.id)?
            .map(|(seq, _)| reader.commit(seq))
            .transpose()?
            .flatten();
        let starts = starts(reader, task.id)?;
        let (is_breadcrumb, start) = (breadcrumb.is_some(), starts.first().cloned());
        let Some(commit) = breadcrumb.or(start.clone()) else { return Ok(None) };
        let mut baseline = baseline_of(reader, &commit)?;
        let is_uncommitted = start.as_ref().is_some_and(|start| start.revision == commit.revision);
        let elsewhere = starts.last().filter(|last| last.seq > commit.seq && last.tree != commit.tree);
        let takeover = elsewhere
            .and_then(|last| starts.iter().find(|start| start.seq > commit.seq && start.tree == last.tree));
        let takeover = takeover.map(|claim| baseline_of(reader, claim)).transpose()?;
        baseline.began = start.map_or(commit.at, |start| start.at.min(commit.at));
        // A session may have moved to another worktree since, and its work with it.
        let claim = claim.filter(|claim| claim.holder.tree == commit.tree);
        let owner = claim.and_then(Claim::owner).filter(|owner| owner.seen > commit.at);
        if let Some((tree, owner)) = baseline.tree.as_mut().zip(owner) {
            tree.clone_from(&owner.tree);
        }
        Ok(Some(Self { commit, is_breadcrumb, baseline, takeover, is_uncommitted }))
    }
}

/// What others have written to a task since its last record.
#[derive(Debug, Default, serde::Serialize)]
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

impl StoreChanges {
    /// `is_own` tells the names that the worker goes by.
    pub fn since(
        reader: &Reader,
        id: TaskId,
        record: &Commit,
        is_own: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let (mut found, mut is_notes_undone) = (Self::default(), false);
        for (name, seq) in reader.changes_after(Scope::Task(id), record.seq)? {
            let Some(Commit { actor, verb, .. }) = [NOTES, DEFINITION]
                .contains(&name.as_str())
                .then(|| reader.commit(seq))
                .transpose()?
                .flatten()
            else {
                continue;
            };
            if name == DEFINITION {
                found.defined_by.get_or_insert(actor);
            } else if verb == "undid" || std::mem::take(&mut is_notes_undone) {
                // The changes come latest first, so the next one of the notes is what was undone.
                is_notes_undone = verb == "undid";
            } else if verb == requests::ANSWERED {
                found.answered_by.get_or_insert(actor);
            } else if !is_own(&actor) && !found.noted_by.contains(&actor) {
                found.noted_by.push(actor);
            }
        }
        if found.defined_by.is_some() {
            found.definition =
                changed_lines(reader, id, record, found.defined_by.as_deref().is_some_and(&is_own))?;
            found.defined_by.take_if(|_| found.definition.is_empty());
        }
        Ok(found)
    }
}

/// How `task.md` differs since `record`. If the worker made the edit (`is_own`), ticked criteria are ignored.
fn changed_lines(reader: &Reader, id: TaskId, record: &Commit, is_own: bool) -> Result<Vec<String>> {
    let address = Scope::Task(id).address(DEFINITION);
    let versions = reader.logged_edits(&address)?;
    // A task that is defined only after its start has not changed.
    let Some(then) = versions.iter().rfind(|version| version.seq <= record.seq) else {
        return Ok(Vec::new());
    };
    let (then, now) =
        (text::decode(then.edit.bytes().unwrap_or_default()), reader.text(&address)?.unwrap_or_default());
    let (then, now) =
        if is_own { (criteria::tick_all(&then), criteria::tick_all(&now)) } else { (then.into_owned(), now) };
    // A field is stored apart from the text, and its front matter line may first appear in a much later save.
    // So such a line counts only if the field itself has changed.
    let changed = reader.changes_after(Scope::Task(id), record.seq)?;
    let is_unchanged_field = |line: &str| {
        let field = line.split_once(':').and_then(|(key, _)| Field::from_key(key));
        field.is_some_and(|field| !changed.iter().any(|(name, _)| name.starts_with(field.name())))
    };
    let only_in = |one: &str, other: &str, sign: char| -> Vec<String> {
        let known: std::collections::HashSet<&str> = text::lines(other).map(text::trim).chain([""]).collect();
        let (front, body) = one.split_at(one.len() - Document::parse(one).body.len());
        let front = text::lines(front).filter(|line| *line != "---" && !is_unchanged_field(line));
        let lines = front.chain(text::lines(body)).map(text::trim).filter(|line| !known.contains(line));
        lines.take(MAX_LINES).map(|line| format!("{sign} {}", text::shorten(line, 200))).collect()
    };
    Ok([only_in(&then, &now, '-'), only_in(&now, &then, '+')].concat())
}
