//! Reminding an agent, once, of a breadcrumb that has fallen behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::history::change::Seq;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::state::Status;
use crate::model::time::Span;
use crate::model::{Result, TaskId};
use crate::ops::task::context;
use crate::store::Tx;
use crate::view::reach::Reach;

const STALE: Span = Span::minutes(15);
const META_NAME: &str = "hooks";

#[derive(Default, Serialize, Deserialize)]
struct Given {
    /// For each task, the version of its breadcrumb that a reminder was last given for.
    reminded: BTreeMap<u64, Seq>,
}

/// The reminders that are due, for these claims and for unclaimed work done here. They count as given.
pub fn take(tx: &mut Tx, own: &[TaskIndexRow]) -> Result<String> {
    let mut given: Given =
        tx.meta(META_NAME)?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
    let mut message = String::new();
    for task in
        own.iter().chain(&tx.started_without_claim()?).filter(|task| task.state.status == Status::InProgress)
    {
        let (id, saved) = (task.id, tx.stat(&context::breadcrumb(task.id))?);
        let claimed = task.state.holder.as_ref().map(|holder| holder.since);
        let age = tx.now.since(saved.map(|saved| saved.at).max(claimed).unwrap_or(tx.now));
        let version = saved.map_or(0, |saved| saved.seq);
        let is_here = || Ok(claimed.is_some() || tx.was_written_here(version)?);
        if age >= STALE && given.reminded.get(&id.get()) != Some(&version) && is_here()? {
            given.reminded.insert(id.get(), version);
            let update = match Reach::of(tx) {
                Reach::Files => format!("Update .crumbs/tasks/{id}/progress"),
                Reach::Commands => format!("Run `crumbfs write tasks/{id}/progress TEXT`"),
            };
            let age = age.roughly();
            message.push_str(&format!("No breadcrumb for task {id} in {age}. {update}: DONE, NOW, NEXT.\n"));
        }
    }
    if !message.is_empty() {
        let is_outstanding = |id: u64| {
            TaskId::new(id).and_then(|id| tx.task(id).ok()?).is_some_and(|task| task.is_outstanding())
        };
        given.reminded.retain(|id, _| is_outstanding(*id));
        tx.set_meta(META_NAME, &serde_json::json!(given).to_string())?;
    }
    Ok(message)
}
