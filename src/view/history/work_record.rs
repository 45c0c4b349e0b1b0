//! The record of a task's work: who did it, when, for how long, and what came of it. It is shown once the task is
//! closed, or awaits a review.

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::git::Work;
use crate::model::history::change::{Commit, Edit, Scope};
use crate::model::history::{replay, timeline};
use crate::model::proof::Proof;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::STATE;
use crate::model::task::state::{State, Status};
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::task::{context, requests};
use crate::store::Reader;

const MAX_SHOWN_COMMITS: usize = 30;

#[derive(Debug, Serialize)]
pub struct WorkRecord {
    /// Its holders, or with none whoever started it.
    pub workers: Vec<String>,
    pub closed_by: Option<String>,
    /// For how long it was in progress.
    pub took_minutes: Option<u32>,
    pub branch: Option<String>,
    /// Each as its short hash and its subject. `None` if git did not answer.
    pub commits: Option<Vec<String>>,
    pub last_breadcrumb: Option<String>,
    #[serde(flatten)]
    pub proof: Proof,
    /// What to ask git. `None` for a task that was only imported.
    #[serde(skip)]
    pub work: Option<Work>,
    #[serde(skip)]
    pub closed: Option<Time>,
    #[serde(skip)]
    pub estimate: Option<Span>,
}

/// What the changes of a task's state tell.
#[derive(Default)]
struct People {
    workers: Vec<String>,
    /// The commits that its workers made.
    commits: Vec<Commit>,
    closing: Option<Commit>,
}

impl People {
    fn of(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let (mut people, mut before) = (Self::default(), State::default());
        for logged in reader.logged_edits(&Scope::Task(task.id).address(STATE))? {
            let (Edit::Set(json), commit) = (&logged.edit, reader.commit_of(logged.seq)?) else { continue };
            let state = State::decode(json);
            let is_by_others = [requests::ANSWERED, Commit::IMPORT_VERB, "assigned", "undid"]
                .contains(&commit.verb.as_str());
            let is_work = !is_by_others && (state.status == Status::InProgress || commit.verb == "asked");
            let worker =
                state.holder.as_ref().map(|holder| &holder.name).or(is_work.then_some(&commit.actor));
            people.workers.extend(worker.filter(|worker| !people.workers.contains(worker)).cloned());
            // A reviewer may have any branch checked out.
            let is_own_closing = state.status.is_closed()
                && before.status == Status::InProgress
                && people.commits.last().is_some_and(|last| last.tree == commit.tree);
            if is_work || is_own_closing {
                people.commits.push(commit.clone());
            }
            if state.status == task.state.status && state.status != before.status && !task.is_outstanding() {
                people.closing = Some(commit);
            }
            before = state;
        }
        Ok(people)
    }
}

impl WorkRecord {
    pub fn load(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let timeline = reader.timelines(&[task.id])?.remove(&task.id).unwrap_or_default();
        let (times, spells) = (timeline.times(task.state.status), timeline.spells(reader.now));
        let (mut people, breadcrumb) = (People::of(reader, task)?, last_breadcrumb(reader, task)?);
        people.commits.extend(breadcrumb.as_ref().map(|(commit, _)| commit.clone()));
        people.commits.sort_by_key(|commit| commit.id);
        let distinct = |of: fn(&Commit) -> Option<String>| {
            let mut all = Vec::from_iter(people.commits.iter().filter_map(of));
            all.dedup();
            all
        };
        let (branches, revisions) =
            (distinct(|commit| commit.branch.clone()), distinct(|commit| commit.revision.clone()));
        let closing = people.closing.filter(|closing| closing.verb != Commit::IMPORT_VERB);
        let has_history = closing.is_some() || task.is_outstanding() || !spells.is_empty();
        Ok(Self {
            workers: people.workers,
            closed_by: closing.map(|closing| closing.actor),
            took_minutes: (!spells.is_empty()).then(|| timeline::total(&spells).0 / 60),
            branch: branches.last().cloned(),
            commits: Some(Vec::new()),
            last_breadcrumb: breadcrumb.map(|(_, content)| content),
            proof: reader.proof(task)?.unwrap_or_default(),
            work: has_history.then(|| Work {
                task: task.id,
                created: times.created.unwrap_or_default(),
                closed: times.closed,
                spells,
                branches,
                revisions,
            }),
            closed: times.closed,
            estimate: task.estimate,
        })
    }

    /// Each line's label and value.
    pub fn facts(&self, zone: &TimeZone) -> Vec<(&'static str, String)> {
        let closer = self.closed_by.as_ref().map_or(String::new(), |name| format!(" by {name}"));
        let estimate =
            self.estimate.map_or(String::new(), |estimate| format!(", against an estimate of {estimate}"));
        let took = |minutes: u32| {
            if minutes == 0 { "under 1m".to_owned() } else { Span::minutes(minutes).to_string() }
        };
        let facts = [
            ("worked on by", Some(self.workers.join(", "))),
            ("closed", self.closed.map(|at| format!("{}{closer}", at.local(zone)))),
            ("approved by", self.proof.approved_by.clone()),
            ("took", self.took_minutes.map(|minutes| format!("{}{estimate}", took(minutes)))),
            ("branch", self.branch.clone()),
            ("commits", self.commits.is_none().then(|| "not known, because git did not answer".to_owned())),
        ];
        let all = self.commits.as_deref().unwrap_or_default();
        let (earlier, shown) = all.split_at(all.len().saturating_sub(MAX_SHOWN_COMMITS));
        let left_out = (!earlier.is_empty())
            .then(|| format!("{} more before these, which `crumbfs show` lists with --json", earlier.len()));
        let commits = shown.iter().map(|commit| ("commit", Some(text::shorten(commit, 200).into_owned())));
        let all = facts.into_iter().chain([("commits", left_out)]).chain(commits);
        all.filter_map(|(label, value)| Some((label, value?))).collect()
    }
}

/// The last one that had text, although closing the task has deleted it.
fn last_breadcrumb(reader: &Reader, task: &TaskIndexRow) -> Result<Option<(Commit, String)>> {
    let address = context::breadcrumb(task.id);
    let edits = reader.logged_edits(&address)?;
    let Some(last) = edits.iter().rfind(|logged| !text::is_blank(logged.edit.bytes().unwrap_or_default()))
    else {
        return Ok(None);
    };
    let whole = match &last.edit {
        Edit::Set(bytes) => bytes.clone(),
        _ => replay::value_before(&address, &edits, last.seq + 1).unwrap_or_default(),
    };
    Ok(Some((reader.commit_of(last.seq)?, text::decode(&whole).into_owned())))
}
