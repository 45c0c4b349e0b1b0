//! What a reviewer is asked to approve. `show`, `inbox` and the board give the same facts.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::code::{Code, CodeClues, Depth, TaskCommit};
use crate::model::history::change::Scope;
use crate::model::proof::Verdict;
use crate::model::request::{Awaits, Request};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{DEFINITION, STATE};
use crate::model::task::{definition, state};
use crate::model::time::Time;
use crate::model::{Result, text};
use crate::ops::code::clues;
use crate::ops::proof::Evidence;
use crate::ops::task::{self, requests};
use crate::store::Reader;

/// Of the files, and of the earlier rounds.
const MAX_LINES: usize = 20;
const ROUND_BYTES: usize = 400;

#[derive(Debug, Serialize)]
pub struct ReviewCard {
    /// All of the task's text that follows its title.
    pub task_text: String,
    pub request: String,
    pub earlier_rounds: Vec<ReviewRound>,
    /// `None` until git has answered.
    pub code: Option<ReviewedCode>,
    #[serde(skip)]
    pub clues: CodeClues,
    #[serde(skip)]
    requested: Time,
    /// Those that it had at the request, although their author's time does not show that.
    #[serde(skip)]
    known_commits: Vec<TaskCommit>,
}

/// A request for a review that was sent back.
#[derive(Debug, Serialize)]
pub struct ReviewRound {
    pub request: String,
    pub sent_back_by: String,
    pub at: Time,
    pub reason: String,
}

#[derive(Debug, Serialize)]
pub struct ReviewedCode {
    pub branch: Option<String>,
    pub target: Option<String>,
    pub is_on_target: bool,
    pub commits: Vec<String>,
    pub commits_since_request: Vec<String>,
    /// Such as `M app.py`.
    pub changed: Vec<String>,
    pub uncommitted: Vec<String>,
    /// Empty if it merges, and `None` if that is not known.
    pub conflicts: Option<Vec<String>>,
    /// Whether its test passed on the files as they are now, if it has passed and that is known.
    pub is_pass_current: Option<bool>,
}

impl ReviewCard {
    /// `None` unless the task awaits a review.
    pub fn load(reader: &Reader, task: &TaskIndexRow) -> Result<Option<Self>> {
        let request = reader.request(task)?;
        let Some(request) = request.as_ref().and_then(|request| request.awaiting(Awaits::Review)) else {
            return Ok(None);
        };
        let mut clues = clues::of(reader, task, Depth::Review)?;
        let evidence = Evidence::of(reader, task.id)?;
        clues.passed_files =
            evidence.last_run.filter(|_| evidence.verdict == Some(Verdict::Passed)).and_then(|run| run.files);
        let asking =
            clues::states_of(reader, task.id)?.into_iter().rfind(|logged| logged.change.verb == "asked");
        clues.reviewed_revision = asking.and_then(|logged| logged.change.revision);
        let record = reader.record(task.id)?;
        let known_commits = commits_logged_by(reader, &clues, request.by.at)?;
        Ok(Some(Self {
            task_text: text::trim(definition::description(record.get(DEFINITION).unwrap_or_default()))
                .to_owned(),
            request: request.text.clone(),
            earlier_rounds: earlier_rounds(reader, task)?,
            code: None,
            requested: request.by.at,
            known_commits,
            clues,
        }))
    }

    pub fn add_code(&mut self, code: &Code) {
        let is_later = |commit: &&TaskCommit| {
            let is_known = self.known_commits.iter().any(|known| known.is_twin_of(commit));
            let is_amended = code.amended.iter().any(|amended| amended.is_twin_of(commit));
            is_amended || !is_known && commit.authored >= self.requested.0 / 1000
        };
        self.code = Some(ReviewedCode {
            branch: code.branch.clone(),
            target: code.target.clone(),
            is_on_target: code.found_on.is_some(),
            commits: code.commits.iter().map(TaskCommit::line).collect(),
            commits_since_request: code.commits.iter().filter(is_later).map(TaskCommit::line).collect(),
            changed: code.changed.clone(),
            uncommitted: code.uncommitted.iter().map(ToString::to_string).collect(),
            conflicts: code.conflicts.clone(),
            is_pass_current: code.is_pass_current,
        });
    }

    /// Whether git has shown that the code is not the one on which the test passed.
    pub fn is_pass_outdated(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.is_pass_current == Some(false))
    }

    pub fn is_pass_current(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.is_pass_current == Some(true))
    }

    /// Whether approving it alone would leave its commits on their branch.
    pub fn needs_landing(&self) -> bool {
        self.code
            .as_ref()
            .is_some_and(|code| !code.is_on_target && code.target.is_some() && !code.changed.is_empty())
    }

    /// Each line's label and value, but for the texts and the commits that the record has.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let mut facts = Vec::new();
        for round in &self.earlier_rounds[self.earlier_rounds.len().saturating_sub(MAX_LINES)..] {
            let reason = text::cite(&round.reason, ROUND_BYTES);
            facts.push(("sent back before", format!("by {}: {reason}", text::as_name(&round.sent_back_by))));
        }
        let Some(code) = &self.code else { return facts };
        add_list(&mut facts, "committed after the request", &code.commits_since_request);
        add_list(&mut facts, "changed", &code.changed);
        add_list(&mut facts, "uncommitted", &code.uncommitted);
        let Some(target) = code.target.as_ref().filter(|_| self.needs_landing()) else { return facts };
        facts.push((
            "merges",
            match code.conflicts.as_deref() {
                None => format!("it is not known whether it merges into {target}"),
                Some([]) => format!("yes, into {target}"),
                Some(files) => format!(
                    "no, it conflicts with {target} in {}",
                    text::shorten(&files.join(", "), ROUND_BYTES)
                ),
            },
        ));
        facts
    }
}

fn add_list(facts: &mut Vec<(&'static str, String)>, label: &'static str, items: &[String]) {
    facts.extend(items.iter().take(MAX_LINES).map(|item| (label, item.clone())));
    if items.len() > MAX_LINES {
        facts.push((label, format!("({} more)", items.len() - MAX_LINES)));
    }
}

/// Of the commits that were authored no earlier than the second of `time`. It reads the log, since a rebase replaces
/// a stored commit.
fn commits_logged_by(reader: &Reader, clues: &CodeClues, time: Time) -> Result<Vec<TaskCommit>> {
    let scope = Scope::Task(clues.task);
    let seconds = BTreeSet::from_iter(clues.commits.iter().map(|commit| commit.authored));
    let mut commits = Vec::new();
    for second in seconds.range(time.0 / 1000..) {
        for name in reader.logged_names(scope, &TaskCommit::names_from(*second))? {
            let Some(first) = reader.logged_edits(&scope.address(&name))?.into_iter().next() else {
                continue;
            };
            if reader.commit_of(first.seq)?.at <= time {
                commits.extend(first.edit.bytes().and_then(|json| serde_json::from_slice(json).ok()));
            }
        }
    }
    Ok(commits)
}

fn earlier_rounds(reader: &Reader, task: &TaskIndexRow) -> Result<Vec<ReviewRound>> {
    let mut rounds = Vec::new();
    let mut open: Option<Request> = None;
    for logged in reader.logged_edits(&Scope::Task(task.id).address(STATE))? {
        let change = reader.commit_of(logged.seq)?;
        let before = std::mem::replace(
            &mut open,
            logged.edit.bytes().and_then(|json| state::detail(json, Request::KEY)),
        );
        let Some(request) =
            before.filter(|request| request.awaits == Awaits::Review && change.verb == requests::ANSWERED)
        else {
            continue;
        };
        let note = reader.edit_in(change.seq, &task::notes(task.id))?;
        let note = text::decode(note.as_ref().and_then(|edit| edit.bytes()).unwrap_or_default());
        let reason = text::trim(requests::answer_in(&note)).to_owned();
        rounds.push(ReviewRound { request: request.text, sent_back_by: change.actor, at: change.at, reason });
    }
    Ok(rounds)
}
