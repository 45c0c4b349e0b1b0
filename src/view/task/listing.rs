//! What `list` shows: the roster's lines, perhaps nested, and perhaps with the details that the roster leaves out.

use std::fmt;

use serde::Serialize;

use super::task_line::{TaskLine, TaskLines};
use crate::model::code::TaskCommit;
use crate::model::proof::Requirement;
use crate::model::proof::criteria::Count;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Result, text};
use crate::ops::proof::Evidence;
use crate::ops::task;
use crate::store::Reader;
use crate::view::claim::Presence;

/// Deeper tasks are indented no further.
const MAX_DEPTH: usize = 16;

pub(in crate::view) fn indent(depth: usize) -> String {
    "  ".repeat(depth.min(MAX_DEPTH))
}

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Listing(Vec<ListingRow>);

#[derive(Debug, Serialize)]
struct ListingRow {
    #[serde(flatten)]
    task: TaskLine,
    #[serde(flatten)]
    details: Option<Details>,
    #[serde(skip)]
    depth: usize,
}

#[derive(Debug, Serialize)]
struct Details {
    owner_state: Option<Presence>,
    criteria: Option<Count>,
    overdue: bool,
    /// What a done task was closed without.
    not_met: Vec<Requirement>,
    /// For a closed task, its stored commits and its last note.
    commits: Vec<String>,
    closing_note: Option<String>,
    #[serde(skip)]
    closed: Option<String>,
}

pub fn is_overdue(reader: &Reader, task: &TaskIndexRow) -> bool {
    task.is_outstanding() && task.due.as_ref().is_some_and(|due| reader.calendar().has_passed(due))
}

impl Listing {
    pub fn new(tasks: TaskLines, is_tree: bool) -> Self {
        let rows = if is_tree { tasks.nested() } else { tasks.0.into_iter().map(|task| (0, task)).collect() };
        Self(rows.into_iter().map(|(depth, task)| ListingRow { task, details: None, depth }).collect())
    }

    pub fn with_details(mut self, reader: &Reader) -> Result<Self> {
        reader.expect_all_claims()?;
        let details = reader.each(&self.0, |row| Details::load(reader, &row.task))?;
        for (row, details) in self.0.iter_mut().zip(details) {
            row.details = details;
        }
        Ok(self)
    }
}

/// A bare approval says nothing of the work.
fn last_note(notes: &str) -> Option<String> {
    let says_something = |line: &&str| {
        !line.trim().is_empty() && !["] Approved", "] Review requested"].iter().any(|end| line.ends_with(end))
    };
    text::lines(notes).filter(says_something).last().map(str::to_owned)
}

impl Details {
    fn load(reader: &Reader, line: &TaskLine) -> Result<Option<Self>> {
        let Some(task) = reader.task(line.id)? else { return Ok(None) };
        let mut commits = Vec::new();
        let mut closing_note = None;
        if !task.is_outstanding() {
            commits = TaskCommit::all_in(&reader.record(task.id)?).iter().map(TaskCommit::line).collect();
            closing_note = reader.text(&task::notes(task.id))?.and_then(|all| last_note(&all));
        }
        Ok(Some(Self {
            commits,
            closing_note,
            owner_state: Presence::on_task(reader, &task)?,
            criteria: Count::of(&Evidence::of(reader, task.id)?.criteria),
            overdue: is_overdue(reader, &task),
            not_met: reader.proof(&task)?.unwrap_or_default().not_met,
            closed: line
                .times
                .and_then(|times| times.closed)
                .map(|at| at.format("%Y-%m-%d %H:%M", reader.zone())),
        }))
    }

    fn write_work(&self, f: &mut fmt::Formatter, indent: &str) -> fmt::Result {
        const MAX_COMMITS: usize = 10;
        let (earlier, shown) = self.commits.split_at(self.commits.len().saturating_sub(MAX_COMMITS));
        if !earlier.is_empty() {
            writeln!(f, "{indent}  ({})", text::count(earlier.len(), "earlier commit"))?;
        }
        for commit in shown {
            writeln!(f, "{indent}  commit {}", text::one_line(commit))?;
        }
        self.closing_note
            .iter()
            .try_for_each(|note| writeln!(f, "{indent}  | {}", text::one_line(&text::shorten(note, 400))))
    }

    fn line(&self, task: &TaskLine) -> String {
        let owner = task
            .owner
            .as_ref()
            .zip(self.owner_state)
            .map(|(name, state)| format!("{name} ({})", state.name()));
        let overdue = if self.overdue { " (overdue)" } else { "" };
        let parts = [
            Some(format!("P{}", task.priority)),
            owner,
            self.closed.as_ref().map(|at| format!("{} {at}", task.status.name())),
            task.due.as_ref().map(|due| format!("due {due}{overdue}")),
            self.criteria.map(|count| format!("criteria {}/{}", count.ticked, count.total)),
            (!self.not_met.is_empty())
                .then(|| format!("not met: {}", Requirement::list(&self.not_met, ", "))),
            task.holdup().or_else(|| task.reason.as_ref().map(|reason| text::quote(reason))),
        ];
        text::one_line(&text::join(parts.into_iter().flatten(), " · ")).into_owned()
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for ListingRow { task, details, depth } in &self.0 {
            let indent = indent(*depth);
            writeln!(f, "{indent}- {task}")?;
            details.iter().try_for_each(|details| writeln!(f, "{indent}  {}", details.line(task)))?;
            details.iter().try_for_each(|details| details.write_work(f, &indent))?;
            task.subtasks
                .iter()
                .try_for_each(|subtasks| writeln!(f, "{indent}  SUBTASKS: {}", text::one_line(subtasks)))?;
        }
        Ok(())
    }
}
