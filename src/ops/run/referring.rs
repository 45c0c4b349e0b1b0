//! The tasks that a run may not take before a person has seen them. Each goes to the inbox, as a question.

use crate::model::history::change::Scope;
use crate::model::request::{Awaits, Message, MessageKind};
use crate::model::run::{PROPOSED, WORKER_HOST};
use crate::model::{Kind, Result, TaskId};
use crate::ops::proof::{Evidence, verify};
use crate::ops::task::{self, requests};
use crate::store::{Reader, Tx};

/// What a person must be asked first, if anything.
pub fn question_about(reader: &Reader, id: TaskId) -> Result<Option<String>> {
    if reader.stat(&Scope::Task(id).address(PROPOSED))?.is_some() {
        return Ok(Some(format!(
            "An agent of a run has added this task. Any answer lets a run take it, and `crumbfs cancel {id}` drops it."
        )));
    }
    let Some(test) = Evidence::of(reader, id)?.command else { return Ok(None) };
    match verify::check_trusted(reader, id, &test) {
        Ok(()) => Ok(None),
        Err(error) if error.kind == Kind::Forbidden => {
            Ok(Some(format!("A run cannot take it, because {error}. Then give any answer here.")))
        }
        Err(error) => Err(error),
    }
}

/// Returns the question, or `None` if the task needs none, or is not in the queue.
pub fn refer(tx: &mut Tx, id: TaskId) -> Result<Option<String>> {
    let Some(task) = tx.task(id)?.filter(|task| task.is_outstanding()) else { return Ok(None) };
    if tx.request(&task)?.is_some() {
        return Ok(None);
    }
    let Some(question) = question_about(tx, id)? else { return Ok(None) };
    tx.act_as(WORKER_HOST);
    // Only a claim that has lapsed can be left on it.
    task::set_state(tx, id, &task.state.released())?;
    requests::send(tx, id, &Message::new(MessageKind::Request(Awaits::Answer), &question))?;
    Ok(Some(question))
}
