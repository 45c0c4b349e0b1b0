//! What became of the task that this work tree last worked on.

use serde::Serialize;

use super::git_report::GitReport;
use super::layout::{excerpt, joined, title_line};
use super::record::{baseline_of, start_of_work};
use crate::git::{Baseline, Changes};
use crate::model::graph::Graph;
use crate::model::history::change::{Change, Commit, Scope};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::record::STATE;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::task::task_line::TaskLine;

const SHOWN_FOR: Span = Span::minutes(3 * 24 * 60);

pub struct LastTask {
    task: TaskIndexRow,
    /// This work tree's last claim or breadcrumb.
    worked: Commit,
    /// The last change of the task's status or holder.
    changed: Commit,
}

impl LastTask {
    /// `None` unless its status or holder has changed since this work tree worked on it.
    pub fn find(reader: &Reader) -> Result<Option<Self>> {
        let Some(worked) = reader.last_claim_or_breadcrumb_here()? else { return Ok(None) };
        let task_of = |change: Change| match change.address.scope {
            Scope::Task(id) => Some(id),
            _ => name::split_key(&change.address.name).map(|(id, _)| id),
        };
        let Some(id) = reader.changes(worked.seq)?.into_iter().find_map(task_of) else { return Ok(None) };
        let Some(stat) = reader.stat(&Scope::Task(id).address(STATE))?.filter(|stat| stat.seq > worked.seq)
        else {
            return Ok(None);
        };
        Ok(reader.task(id)?.zip(reader.commit(stat.seq)?).map(|(task, changed)| Self {
            task,
            worked,
            changed,
        }))
    }

    /// The task, if its lease ran out and it was put back in the queue.
    pub fn reclaimed(&self) -> Option<TaskId> {
        (self.changed.verb == "reclaimed" && self.task.state.holder.is_none()).then_some(self.task.id)
    }

    pub fn was_taken(&self, task: &TaskIndexRow) -> bool {
        self.task.id == task.id
            && task
                .state
                .holder
                .as_ref()
                .is_some_and(|holder| holder.tree != self.worked.tree || holder.origin != self.worked.origin)
    }

    /// A person's shell and an agent with no session have the same name in the log. So in one work tree, `done`
    /// is taken for someone else's only if a session did the work.
    fn was_closed_by_another(&self, reader: &Reader) -> Result<bool> {
        let Self { task, worked, changed } = self;
        if !task.state.status.is_closed() || changed.at < reader.now.minus(SHOWN_FOR) {
            return Ok(false);
        }
        let is_session = |actor: &str| Ok(reader.session(actor)?.is_some());
        Ok(!reader.is_here(&changed.origin, &changed.host, &changed.tree)?
            || changed.actor != worked.actor
                && !is_session(&changed.actor)?
                && (task.state.status == Status::Cancelled
                    || is_session(&worked.actor)? && changed.actor == reader.caller.login))
    }
}

/// This work tree's task, which someone else has closed.
#[derive(Debug, Serialize)]
pub struct ClosedTask {
    #[serde(flatten)]
    task: TaskLine,
    closed_by: String,
    since: Vec<String>,
    #[serde(skip)]
    heading: String,
    #[serde(skip)]
    age: String,
    #[serde(skip)]
    pub baseline: Baseline,
}

impl ClosedTask {
    pub fn of(reader: &Reader, last: &LastTask) -> Result<Option<Self>> {
        if !last.was_closed_by_another(reader)? {
            return Ok(None);
        }
        let began = start_of_work(reader, last.task.id)?.map_or(last.worked.at, |start| start.at);
        let task = TaskLine::new(&Graph::new(reader), &last.task)?;
        Ok(Some(Self {
            heading: title_line(reader, &task, 200)?,
            task,
            closed_by: last.changed.actor.clone(),
            since: Vec::new(),
            age: reader.now.since(last.changed.at).roughly(),
            baseline: Baseline { began, ..baseline_of(reader, &last.worked)? },
        }))
    }

    pub fn add_git(&mut self, changes: &Changes) {
        self.since = GitReport::new(&self.baseline, changes, false).lines;
    }

    pub fn text(&self, size: usize) -> String {
        let Self { task, closed_by, age, .. } = self;
        let reason =
            task.reason.as_ref().map_or(String::new(), |reason| format!(": {}", text::cite(reason, 80)));
        let mut page = format!(
            "\n## {}\nThis work tree was working on it. {} marked it {} {age} ago{reason}. Do not go on with it.\n",
            self.heading,
            text::as_name(closed_by),
            task.status.name()
        );
        if !self.since.is_empty() {
            page.push_str("Left over in git, which you should keep out of other work:\n");
            page.push_str(&excerpt(&joined(&self.since), size, "git log and git status"));
        }
        page
    }
}
