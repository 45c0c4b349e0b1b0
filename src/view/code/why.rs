//! The tasks that a commit was made for, with what was written about them.

use std::fmt;

use serde::Serialize;

use crate::model::code::TaskCommit;
use crate::model::{Result, TaskId, text};
use crate::store::Reader;
use crate::view::quoting::quoted;
use crate::view::task::briefing;
use crate::view::task::notes::Notes;
use crate::view::task::task_line::{TaskLine, TaskLines};

#[derive(Serialize)]
pub struct Provenance {
    /// Its short id and its subject.
    commit: String,
    tasks: Vec<ExplainingTask>,
}

#[derive(Serialize)]
struct ExplainingTask {
    #[serde(flatten)]
    task: TaskLine,
    link: CommitLink,
    description: String,
    notes: Notes,
}

/// What ties a commit to a task.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CommitLink {
    MadeFor,
    /// It has the changes of the task's whole branch.
    Squash,
    /// Its message has the subject of one of the task's commits.
    Quotes,
    Names,
}

impl Provenance {
    pub fn load(reader: &Reader, commit: &TaskCommit, links: &[(TaskId, CommitLink)]) -> Result<Self> {
        let mut tasks: Vec<ExplainingTask> = Vec::new();
        for &(id, link) in links {
            let is_new = tasks.iter().all(|known| known.task.id != id);
            let Some(task) = TaskLines::of_ids(reader, &[id])?.0.pop().filter(|_| is_new) else { continue };
            let description = briefing::description(reader, id)?;
            tasks.push(ExplainingTask { task, link, description, notes: Notes::load(reader, id)? });
        }
        Ok(Self { commit: commit.line(), tasks })
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "commit {}", text::one_line(&self.commit))?;
        if self.tasks.is_empty() {
            return writeln!(f, "No task is known to have made it.");
        }
        for ExplainingTask { task, link, description, notes } in &self.tasks {
            let link = match link {
                CommitLink::MadeFor => "was made for",
                CommitLink::Squash => "is a squash of the work for",
                CommitLink::Quotes => "has the subject of a commit for",
                CommitLink::Names => "names",
            };
            write!(f, "{link} {task}\n{}", quoted(description))?;
            if let Some(reason) = &task.reason {
                writeln!(f, "{}: {}", task.status.name(), text::quote(reason))?;
            }
            if !notes.notes.is_empty() {
                write!(f, "notes:\n{}", notes.text())?;
            }
        }
        Ok(())
    }
}
