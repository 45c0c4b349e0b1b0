//! The rules of `crumbfs run`.

pub mod attempt;
pub mod ending;
pub mod referring;
pub mod taking;

use crate::model::history::change::{Edit, Scope};
use crate::model::run::RunRecord;
use crate::model::{Result, TaskId};
use crate::store::Tx;

/// Changes what a run keeps of a task, and returns it.
pub fn change_record(tx: &mut Tx, id: TaskId, change: impl FnOnce(&mut RunRecord)) -> Result<RunRecord> {
    let before = tx.run_record(id)?.unwrap_or_default();
    let mut record = before.clone();
    change(&mut record);
    if record != before {
        let json = serde_json::json!(record).to_string();
        tx.apply(&Scope::Task(id).address(RunRecord::NAME), Edit::Set(json.into_bytes()))?;
    }
    Ok(record)
}
