//! The record of a task's work: who did it, when, for how long, and what came of it. It is shown once the task is
//! closed, or awaits a review.

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::code::{Code, LeftBehind, TaskCommit};
use crate::model::history::change::{Commit, Edit};
use crate::model::history::{replay, timeline};
use crate::model::proof::Proof;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::{State, Status};
use crate::model::time::{Span, Time};
use crate::model::{Result, text};
use crate::ops::code::clues::{self, LoggedState};
use crate::ops::task::{context, requests};
use crate::store::Reader;

const MAX_SHOWN_COMMITS: usize = 30;

#[derive(Debug, Serialize)]
pub struct WorkRecord {
    /// Its holders, or with none whoever started it.
    pub workers: Vec<String>,
    /// The worker who had it last. If that one had given it up, it is whoever closed it.
    pub finished_by: Option<String>,
    pub closed_by: Option<String>,
    /// For how long it was in progress.
    pub took_minutes: Option<u32>,
    pub branch: Option<String>,
    /// Each as its short hash and its subject. `None` if git did not answer.
    pub commits: Option<Vec<String>>,
    pub last_breadcrumb: Option<String>,
    #[serde(flatten)]
    pub proof: Proof,
    /// For work that was left behind, whether the target has got it since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_landed_since: bool,
    #[serde(skip)]
    pub closed: Option<Time>,
    #[serde(skip)]
    pub estimate: Option<Span>,
}

/// What the changes of a task's state tell.
#[derive(Default)]
struct People {
    workers: Vec<String>,
    /// Unless it was put back in the queue since.
    last_worker: Option<String>,
    closing: Option<Commit>,
}

impl People {
    fn of(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let mut people = Self::default();
        let mut before = State::default();
        for LoggedState { state, change } in clues::states_of(reader, task.id)? {
            let by_others = [requests::ANSWERED, Commit::IMPORT_VERB, "assigned", Commit::UNDO_VERB];
            let is_work = state.status == Status::InProgress || change.verb == "asked";
            let is_own_work = is_work && !by_others.contains(&change.verb.as_str());
            if let Some(worker) =
                state.holder.as_ref().map(|holder| &holder.name).or(is_own_work.then_some(&change.actor))
            {
                people.last_worker = Some(worker.clone());
                if !people.workers.contains(worker) {
                    people.workers.push(worker.clone());
                }
            } else if state.status == Status::Open {
                people.last_worker = None;
            }
            if state.status == task.state.status && state.status != before.status && !task.is_outstanding() {
                people.closing = Some(change);
            }
            before = state;
        }
        Ok(people)
    }
}

impl WorkRecord {
    /// With the commits that are stored.
    pub fn load(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let timeline = reader.timelines(&[task.id])?.remove(&task.id).unwrap_or_default();
        let spells = timeline.spells(reader.now);
        let people = People::of(reader, task)?;
        let commits = TaskCommit::all_in(&reader.record(task.id)?);
        let closed_by =
            people.closing.filter(|closing| closing.verb != Commit::IMPORT_VERB).map(|closing| closing.actor);
        let branch = match commits.iter().rev().find_map(|commit| commit.branch.clone()) {
            Some(branch) => Some(branch),
            None => clues::branches_of(reader, task)?.into_iter().next(),
        };
        Ok(Self {
            workers: people.workers,
            finished_by: people
                .last_worker
                .or(closed_by.clone())
                .filter(|_| task.state.status == Status::Done),
            closed_by,
            took_minutes: (!spells.is_empty()).then(|| timeline::total(&spells).0 / 60),
            branch,
            commits: Some(commits.iter().map(TaskCommit::line).collect()),
            last_breadcrumb: last_breadcrumb(reader, task)?,
            proof: reader.proof(task)?.unwrap_or_default(),
            has_landed_since: false,
            closed: timeline.times(task.state.status).closed,
            estimate: task.estimate,
        })
    }

    /// `None` if git did not answer.
    pub fn add_code(&mut self, code: Option<&Code>) {
        let Some(code) = code else {
            self.commits = self.commits.take().filter(|stored| !stored.is_empty());
            return;
        };
        self.commits = Some(code.commits.iter().map(TaskCommit::line).collect());
        self.branch = code.branch.clone().or(self.branch.take());
        self.has_landed_since =
            self.proof.left_behind.is_some() && code.found_on.is_some() && !code.is_off_target();
    }

    /// Its commits, if the target still lacks them.
    pub fn unlanded(&self) -> Option<&LeftBehind> {
        self.proof.left_behind.as_ref().filter(|left| left.not_on.is_some() && !self.has_landed_since)
    }

    fn facts_of_landing(&self) -> Vec<(&'static str, Option<String>)> {
        let mut facts = vec![("landed", self.proof.landed.as_ref().map(|landing| landing.describe()))];
        let Some(left) = &self.proof.left_behind else { return facts };
        facts.extend(left.not_on.as_ref().map(|target| match self.has_landed_since {
            true => ("landed", Some(format!("on {target}, after it was closed"))),
            false => {
                ("not landed", Some(format!("its commits are on {}, and not on {target}", left.place())))
            }
        }));
        if left.uncommitted_files > 0 {
            let files = text::count(left.uncommitted_files, "file");
            facts.push((
                "uncommitted when closed",
                Some(format!("{files}, in {}", left.tree.as_deref().unwrap_or_default())),
            ));
        }
        facts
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
            (
                "finished by",
                self.finished_by
                    .clone()
                    .filter(|name| !self.workers.is_empty() && self.workers != [name.as_str()]),
            ),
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
        let all =
            facts.into_iter().chain([("commits", left_out)]).chain(commits).chain(self.facts_of_landing());
        all.filter_map(|(label, value)| Some((label, value?))).collect()
    }
}

/// The last one that had text, although closing the task has deleted it.
fn last_breadcrumb(reader: &Reader, task: &TaskIndexRow) -> Result<Option<String>> {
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
    Ok(Some(text::decode(&whole).into_owned()))
}
