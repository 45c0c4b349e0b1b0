//! What became of the task that this work tree last worked on.

use serde::Serialize;

use super::git_report::GitReport;
use super::record::{baseline_of, is_claim_or_breadcrumb, start_of_work};
use crate::git::Baseline;
use crate::model::claim::Claim;
use crate::model::graph::Graph;
use crate::model::history::change::{Commit, Scope, Seq};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::record::STATE;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::layout::{git_excerpt, title_line};
use crate::view::task::task_line::TaskLine;
use crate::work::since::{Safekeeping, WorkSince};

const SHOWN_FOR: Span = Span::minutes(3 * 24 * 60);
/// How far back the log is searched, step by step. The first step is short, because it is nearly always enough.
const SEARCH_DEPTHS: [Seq; 3] = [50, 500, 3000];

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
        let Some(worked) = last_work_here(reader)? else { return Ok(None) };
        let Some(id) = task_changed_by(reader, &worked)? else { return Ok(None) };
        let Some(state) = reader.stat(&Scope::Task(id).address(STATE))? else { return Ok(None) };
        if state.seq <= worked.seq {
            return Ok(None);
        }
        let Some(task) = reader.task(id)? else { return Ok(None) };
        let Some(changed) = reader.commit(state.seq)? else { return Ok(None) };
        Ok(Some(Self { task, worked, changed }))
    }

    /// The task, if its lease ran out and it was put back in the queue.
    pub fn reclaimed(&self) -> Option<TaskId> {
        let is_reclaimed = self.changed.verb == "reclaimed" && self.task.state.holder.is_none();
        if is_reclaimed { Some(self.task.id) } else { None }
    }

    /// Whether this claim, made somewhere else, has taken the task.
    pub fn was_taken_by(&self, claim: &Claim) -> bool {
        let is_elsewhere = claim.holder.tree != self.worked.tree || claim.holder.origin != self.worked.origin;
        claim.task == self.task.id && is_elsewhere
    }

    fn was_closed_by_another(&self, reader: &Reader) -> Result<bool> {
        let Self { task, worked, changed } = self;
        if !task.state.status.is_closed() || changed.at < reader.now.minus(SHOWN_FOR) {
            return Ok(false);
        }
        // It was closed from another work tree.
        if !reader.is_here(&changed.origin, &changed.host, &changed.tree)? {
            return Ok(true);
        }
        // A session in this work tree has carried the work on, so its closing is no surprise.
        if changed.actor == worked.actor || reader.session(&changed.actor)?.is_some() {
            return Ok(false);
        }
        // Cancelling is a lead's decision.
        if task.state.status == Status::Cancelled {
            return Ok(true);
        }
        // A person's shell and an agent with no session have the same name in the log. So in one work tree, `done`
        // is taken for someone else's only if a session did the work.
        let was_sessions_work = reader.session(&worked.actor)?.is_some();
        Ok(was_sessions_work && changed.actor == reader.caller.login)
    }
}

/// The latest claim or breadcrumb that was made in the reader's work tree.
fn last_work_here(reader: &Reader) -> Result<Option<Commit>> {
    let after_head = reader.head()? + 1;
    let mut end = after_head;
    for depth in SEARCH_DEPTHS {
        let start = (after_head - depth).max(1);
        for commit in reader.commits_in_callers_tree(start..end)? {
            if is_claim_or_breadcrumb(&commit) && reader.is_this_machine(&commit.origin, &commit.host)? {
                return Ok(Some(commit));
            }
        }
        end = start;
    }
    Ok(None)
}

fn task_changed_by(reader: &Reader, commit: &Commit) -> Result<Option<TaskId>> {
    for change in reader.changes(commit.seq)? {
        if let Scope::Task(id) = change.address.scope {
            return Ok(Some(id));
        }
        if let Some((id, _)) = name::split_key(&change.address.name) {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// This work tree's task, which someone else has closed.
#[derive(Serialize)]
pub struct ClosedTask {
    #[serde(flatten)]
    task: TaskLine,
    closed_by: String,
    #[serde(rename = "since")]
    git: GitReport,
    #[serde(skip)]
    heading: String,
    #[serde(skip)]
    age: Span,
    #[serde(skip)]
    pub baseline: Baseline,
}

impl ClosedTask {
    pub fn of(reader: &Reader, last: &LastTask) -> Result<Option<Self>> {
        if !last.was_closed_by_another(reader)? {
            return Ok(None);
        }
        let mut baseline = baseline_of(reader, last.task.id, &last.worked)?;
        if let Some(start) = start_of_work(reader, last.task.id)? {
            baseline.began = start.at;
        }
        let task = TaskLine::new(&Graph::new(reader), &last.task)?;
        Ok(Some(Self {
            heading: title_line(reader, &task, 200)?,
            task,
            closed_by: last.changed.actor.clone(),
            git: GitReport::default(),
            age: reader.now.since(last.changed.at),
            baseline,
        }))
    }

    pub fn add_git(&mut self, since: &WorkSince) {
        // What a closed task has lost is no concern of the reader's.
        let only_git = WorkSince { kept: Safekeeping::default(), ..since.clone() };
        self.git = GitReport::new(&self.baseline, &only_git, false);
    }

    pub fn text(&self, size: usize) -> String {
        let closer = text::as_name(&self.closed_by);
        let status = self.task.status.name();
        let age = self.age.roughly();
        let mut page = format!("\n## {}\n", self.heading);
        page += &format!("This work tree was working on it. {closer} marked it {status} {age} ago");
        if let Some(reason) = &self.task.reason {
            page += &format!(": {}", text::cite(reason, 80));
        }
        page += ". Do not go on with it.\n";
        if !self.git.lines.is_empty() {
            page += "Left over in git, which you should keep out of other work:\n";
            page += &git_excerpt(&self.git.lines, size);
        }
        page
    }
}
