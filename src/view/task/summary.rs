//! One task on one page, with its links in both directions.

use std::fmt;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::notes::Notes;
use super::roster::Roster;
use super::task_line::{TaskLine, TaskLines};
use crate::model::code::{Code, CodeClues, Depth};
use crate::model::graph::Graph;
use crate::model::history::change::Commit;
use crate::model::problem::Problem;
use crate::model::proof::criteria::Count;
use crate::model::proof::{Requirement, Verdict};
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::record::DEFINITION;
use crate::model::time::Time;
use crate::model::{Result, text};
use crate::ops::claim;
use crate::ops::code::clues;
use crate::ops::proof::Evidence;
use crate::ops::task::{self, context};
use crate::store::Reader;
use crate::view::claim::ClaimView;
use crate::view::code::review::ReviewCard;
use crate::view::history::work_record::WorkRecord;
use crate::view::quoting::quoted;

#[derive(Debug, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub task: TaskLine,
    pub claim: Option<ClaimView>,
    /// `task.md` below its front matter.
    pub description: String,
    pub links: Vec<LinkedTasks>,
    pub children: Option<Roster>,
    pub progress: Option<String>,
    pub notes: Option<String>,
    /// The same, split by author.
    pub note_entries: Notes,
    pub criteria: Option<Count>,
    /// Its `verify` command.
    pub verify: Option<String>,
    pub last_verify: Option<LastVerify>,
    /// Whether its last run failed, and was of another command.
    #[serde(skip)]
    pub has_replaced_failed_test: bool,
    pub record: Option<WorkRecord>,
    pub review: Option<ReviewCard>,
    /// What to ask git, if it has a record.
    #[serde(skip)]
    pub clues: Option<CodeClues>,
    pub keys: Vec<String>,
    pub last_error: Option<Problem>,
    #[serde(skip)]
    pub zone: TimeZone,
}

#[derive(Debug, Serialize)]
pub struct LastVerify {
    /// As of that run. Only for a review are the files compared with those of today.
    pub result: Verdict,
    pub exit_code: u8,
    pub by: String,
    pub at: Time,
}

#[derive(Debug, Serialize)]
pub struct LinkedTasks {
    pub kind: &'static str,
    pub tasks: TaskLines,
}

impl Summary {
    pub fn load(reader: &Reader, task: &TaskIndexRow) -> Result<Self> {
        let id = task.id;
        let mut inherited = Graph::new(reader).unmet_needs(task)?;
        inherited.retain(|need| !task.needs.contains(need));
        let mut related = [task.related.clone(), reader.linking_to(id, Field::Related)?].concat();
        related.sort();
        related.dedup();
        let relations = [
            ("parent", task.parent.into_iter().collect()),
            ("needs", task.needs.clone()),
            ("needs through a parent", inherited),
            ("blocks", reader.linking_to(id, Field::Needs)?),
            ("discovered from", task.discovered_from.clone()),
            ("led to", reader.linking_to(id, Field::DiscoveredFrom)?),
            ("related", related),
        ];
        let links = (relations.into_iter().filter(|(_, ids)| !ids.is_empty()))
            .map(|(kind, ids)| Ok(LinkedTasks { kind, tasks: TaskLines::of_ids(reader, &ids)? }));
        let children = TaskLines::of_ids(reader, &reader.linking_to(id, Field::Parent)?)?;
        let record = reader.record(id)?;
        let evidence = Evidence::of(reader, id)?;
        let line = TaskLine::new(&Graph::new(reader), task)?;
        let review = ReviewCard::load(reader, task)?;
        let has_record = !task.is_outstanding() || review.is_some();
        let clues = match &review {
            Some(review) => Some(review.clues.clone()),
            None if has_record => clues_of_closed(reader, task)?,
            None => None,
        };
        let has_failed = evidence.last_run.as_ref().is_some_and(|run| run.exit_code != 0);
        let last_run = evidence.last_run.zip(evidence.verdict.filter(|verdict| *verdict != Verdict::NotRun));
        Ok(Self {
            task: line,
            claim: claim::of(reader, task)?.map(|claim| ClaimView::new(reader, &claim)),
            description: text::trim(Document::parse(record.get(DEFINITION).unwrap_or_default()).body)
                .to_owned(),
            links: links.collect::<Result<_>>()?,
            children: (!children.0.is_empty()).then(|| Roster::among(children)),
            progress: reader.text(&context::breadcrumb(id))?,
            notes: reader.text(&task::notes(id))?,
            note_entries: Notes::load(reader, id)?,
            criteria: Count::of(&evidence.criteria),
            verify: evidence.command,
            last_verify: last_run.map(|(run, result)| LastVerify {
                result,
                exit_code: run.exit_code,
                by: run.by.name,
                at: run.by.at,
            }),
            has_replaced_failed_test: has_failed && evidence.verdict == Some(Verdict::NotRun),
            record: has_record.then(|| WorkRecord::load(reader, task)).transpose()?,
            review,
            clues,
            keys: reader
                .keys_of(id)?
                .iter()
                .filter_map(|key| Some(name::split_key(key)?.1.to_owned()))
                .collect(),
            last_error: if task.is_outstanding() { reader.last_problem(id)? } else { None },
            zone: reader.zone().clone(),
        })
    }

    /// Brings in what git shows. git is slow, so this is no part of [`load`](Self::load), which runs inside the
    /// store's transaction.
    pub fn add_code(&mut self, examine: impl FnOnce(&CodeClues) -> Option<Code>) {
        let (Some(clues), Some(record)) = (&self.clues, &mut self.record) else { return };
        let code = examine(clues);
        record.add_code(code.as_ref());
        let (Some(review), Some(code)) = (&mut self.review, &code) else { return };
        review.add_code(code);
        if let Some(last) = self.last_verify.as_mut().filter(|_| review.is_pass_outdated()) {
            last.result = Verdict::Outdated;
        }
    }

    /// Each by the name under which it can be read.
    pub fn key_names(&self) -> String {
        text::join(self.keys.iter().map(|key| name::key_in_task(self.task.id, key)), ", ")
    }

    pub fn proof_facts(&self) -> [(&'static str, Option<String>); 4] {
        let proof = self.record.as_ref().map(|record| &record.proof);
        let at_closing = proof.and_then(|proof| proof.criteria).filter(|then| Some(*then) != self.criteria);
        let criteria = self.criteria.map(|count| count.to_string()).into_iter();
        let criteria = criteria.chain(at_closing.map(|then| format!("{then} when it was closed")));
        let result = self.last_verify.as_ref().map(|LastVerify { result, exit_code, by, at }| {
            let is_uncompared = self.review.as_ref().is_some_and(|review| !review.is_pass_current());
            let result = match proof.and_then(|proof| proof.verify).unwrap_or(*result) {
                Verdict::Passed if is_uncompared => "passed at its last run",
                verdict => verdict.phrase(),
            };
            format!("{result} (exit code {exit_code}, run by {by} at {})", at.local(&self.zone))
        });
        let not_run = match self.has_replaced_failed_test {
            true => format!("{}, and replaces a command that failed", Verdict::NotRun.phrase()),
            false => Verdict::NotRun.phrase().to_owned(),
        };
        [
            ("criteria", Some(text::join(criteria, "; "))),
            ("verify", self.verify.clone()),
            ("verify result", result.or(self.verify.as_ref().map(|_| not_run))),
            ("not met", proof.map(|proof| Requirement::list(&proof.not_met, ", "))),
        ]
    }
}

/// `None` for a task that was only imported.
fn clues_of_closed(reader: &Reader, task: &TaskIndexRow) -> Result<Option<CodeClues>> {
    let states = clues::states_of(reader, task.id)?;
    if states.iter().all(|logged| logged.change.verb == Commit::IMPORT_VERB) {
        return Ok(None);
    }
    let was_left = reader.proof(task)?.is_some_and(|proof| proof.left_behind.is_some());
    clues::of(reader, task, if was_left { Depth::Place } else { Depth::Commits }).map(Some)
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let task = &self.task;
        writeln!(f, "{task}")?;
        let gap = if task.awaits.is_some() { ": " } else { " " };
        let reason = task.reason.as_ref().map_or(String::new(), |reason| format!("{gap}{reason}"));
        let facts = [
            (
                "status",
                Some(format!(
                    "{}{reason}{}",
                    task.status.name(),
                    if task.archived { " (archived)" } else { "" }
                )),
            ),
            ("awaits", task.awaits.map(|awaits| <&str>::from(awaits).to_owned())),
            ("owner", self.claim.as_ref().map(|claim| claim.described.clone())),
            ("alias", task.alias.clone()),
            ("priority", Some(task.priority.to_string())),
            ("sequence", task.sequence.map(|sequence| sequence.to_string())),
            ("type", task.kind.clone()),
            ("labels", Some(task.labels.join(", "))),
            ("defer until", task.defer_until.map(|until| until.local(&self.zone))),
            ("due", task.due.clone()),
            ("keys", Some(self.key_names())),
        ];
        let record = self
            .record
            .iter()
            .flat_map(|record| record.facts(&self.zone))
            .chain(self.review.iter().flat_map(ReviewCard::facts))
            .map(|(label, value)| (label, Some(value)));
        for (label, value) in facts.into_iter().chain(record).chain(self.proof_facts()) {
            value
                .filter(|value| !value.is_empty())
                .map_or(Ok(()), |value| writeln!(f, "{label}: {}", text::one_line(&value)))?;
        }
        for LinkedTasks { kind, tasks } in &self.links {
            tasks.0.iter().try_for_each(|line| writeln!(f, "{kind}: {line}"))?;
        }
        if let Some(children) = &self.children {
            write!(f, "\nchildren: {children}")?;
        }
        let description = Some(&self.description).filter(|body| body.trim_start_matches("# ") != task.title);
        let last_breadcrumb = self
            .record
            .as_ref()
            .and_then(|record| record.last_breadcrumb.as_ref())
            .filter(|_| self.progress.is_none());
        for (label, content) in [
            ("task.md", description),
            ("progress", self.progress.as_ref()),
            ("last breadcrumb", last_breadcrumb),
        ] {
            content
                .filter(|content| !content.is_empty())
                .map_or(Ok(()), |content| write!(f, "\n{label}:\n{}", quoted(content)))?;
        }
        if !self.note_entries.notes.is_empty() {
            write!(f, "\nnotes:\n{}", self.note_entries.text())?;
        }
        self.last_error.as_ref().map_or(Ok(()), |Problem { at, outcome, path, cause, fix, .. }| {
            writeln!(f, "\nlast error: {} {} {path}: {cause}; {fix}", at.local(&self.zone), outcome.name())
        })
    }
}
