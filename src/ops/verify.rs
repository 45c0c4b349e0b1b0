//! Which `verify` commands may run here, and recording their runs. Only the CLI ever runs one.
//!
//! A command may run once someone has written it through this store's own front ends. That is kept outside the
//! log, so no import or sync can claim it, whatever origin its changes name.

use super::task;
use crate::model::record::{TaskRecord, VERIFIED};
use crate::model::verify::{self, Run};
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

fn trust_name(command: &str) -> String {
    format!("verify {}", verify::digest(command))
}

pub fn trust(tx: &mut Tx, command: &str) -> Result<()> {
    tx.set_meta(&trust_name(command), "typed here")
}

/// Trusts the command of a `task.md` that is being saved, if this save wrote it.
pub(super) fn trust_if_new(tx: &mut Tx, source: &str, before: &str) -> Result<()> {
    let new = verify::command(source).filter(|new| verify::command(before).as_ref() != Some(new));
    new.map_or(Ok(()), |new| trust(tx, &new))
}

pub fn check_trusted(reader: &Reader, id: TaskId, command: &str) -> Result<()> {
    if reader.meta(&trust_name(command))?.is_some() {
        return Ok(());
    }
    Err(Kind::Forbidden.because(
        format!(
            "the verify command of task {id} was not written in this store, as after an import or a sync"
        ),
        format!(
            "read it, and only if you trust it run `crumbfs verify {id} -- {}`",
            text::shell_word(&text::one_line(command))
        ),
    ))
}

pub fn last_run(record: &TaskRecord) -> Option<Run> {
    serde_json::from_str(record.get(VERIFIED)?).ok()
}

pub fn record_run(
    tx: &mut Tx,
    id: TaskId,
    command: &str,
    exit_code: u8,
    files: Option<String>,
) -> Result<()> {
    let run = Run { command: verify::digest(command), exit_code, files, by: tx.author()? };
    let outcome =
        if exit_code == 0 { "passed".to_owned() } else { format!("failed with exit code {exit_code}") };
    tx.event("verified", format!("#{id}: {outcome}"));
    task::edit(tx, id, |_, record| {
        record.set(VERIFIED, serde_json::to_string(&run).ok());
        Ok(())
    })
}

/// The hash of the files that a pass must still match: those in the actor's work tree. A reviewer judges the
/// work where it passed, if that work tree is on this machine.
pub(super) fn hash_of_files(tx: &mut Tx, run: &Run, is_reviewer: bool) -> Result<String> {
    let there = &run.by;
    let is_in_reach =
        tx.is_this_machine(&there.origin, &there.host)? && !tx.actor.machine.has_vanished(&there.tree);
    let tree = if is_reviewer && is_in_reach { there.tree.clone() } else { tx.actor.tree().into_owned() };
    tx.file_hashes.known.get(&tree).cloned().unwrap_or_else(|| {
        let error =
            Kind::Unavailable.because(format!("the files in {tree} have yet to be read"), "run this again");
        tx.file_hashes.wanted = Some(tree);
        Err(error)
    })
}
