//! Which `verify` commands may run here, and recording their runs. Only the CLI ever runs one.
//!
//! A command may run once someone has written it through this store's own front ends. That is kept outside the
//! log, so no import or sync can claim it, whatever origin its changes name. A person's shell has no sandbox, so
//! there it must be a person who wrote it.

use crate::model::history::change::Scope;
use crate::model::proof::verify::{self, Run};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{DEFINITION, TaskRecord, VERIFIED};
use crate::model::{Error, Kind, Result, TaskId, text};
use crate::ops::config::CommandSetting;
use crate::ops::{claim, task};
use crate::store::{Reader, Tx};

const MAX_RUNS: usize = 8;
const BY_PERSON: &str = "typed by a person";
const BY_AGENT: &str = "typed by an agent";

fn trust_name(command: &str) -> String {
    format!("verify {}", verify::digest(command))
}

pub fn trust(tx: &mut Tx, command: &str) -> Result<()> {
    let name = trust_name(command);
    match tx.caller.is_agent() {
        true if tx.meta(&name)?.is_some() => Ok(()),
        true => tx.set_meta(&name, BY_AGENT),
        false => tx.set_meta(&name, BY_PERSON),
    }
}

/// Trusts the command of a `task.md` that is being saved, if this save wrote it.
pub(in crate::ops) fn trust_if_new(tx: &mut Tx, source: &str, before: &str) -> Result<()> {
    let new = verify::command(source).filter(|new| verify::command(before).as_ref() != Some(new));
    match new {
        // A person may only have copied an agent's text.
        Some(new) if tx.meta(&trust_name(&new))?.is_none() => trust(tx, &new),
        _ => Ok(()),
    }
}

pub fn check_trusted(reader: &Reader, id: TaskId, command: &str) -> Result<()> {
    let Some(why) = why_untrusted(reader, Some(id), command)? else { return Ok(()) };
    Err(untrusted(&format!("the verify command of task {id} {why}"), &format!("verify {id} --"), command))
}

/// The project's `prepare` command, if it has one.
pub fn trusted_preparation(reader: &Reader) -> Result<Option<String>> {
    let Some(command) = CommandSetting::Prepare.get(reader)? else { return Ok(None) };
    match why_untrusted(reader, None, &command)? {
        Some(why) => Err(untrusted(&format!("the prepare command {why}"), "config prepare", &command)),
        None => Ok(Some(command)),
    }
}

pub fn check_projects_test(reader: &Reader) -> Result<()> {
    let Some(command) = CommandSetting::Verify.get(reader)? else { return Ok(()) };
    let Some(why) = why_untrusted(reader, None, &command)? else { return Ok(()) };
    Err(untrusted(&format!("the project's verify command {why}"), "config verify", &command))
}

fn untrusted(cause: &str, words_to_trust: &str, command: &str) -> Error {
    let typed = text::shell_word(&text::one_line(command)).into_owned();
    Kind::Forbidden
        .because(cause, format!("read it, and only if you trust it run `crumbfs {words_to_trust} {typed}`"))
}

fn why_untrusted(reader: &Reader, task: Option<TaskId>, command: &str) -> Result<Option<&'static str>> {
    // Older stores do not say who typed it, but their logs do.
    let is_callers_own = || match task {
        Some(id) => Ok(first_writer(reader, id, command)?.as_ref() == Some(&reader.caller.login)),
        None => Result::Ok(false),
    };
    Ok(match reader.meta(&trust_name(command))?.as_deref() {
        None => Some("was not written in this store; it may come from an import or a sync"),
        Some(BY_PERSON) => None,
        // A run's worker has no sandbox either.
        Some(_) if reader.caller.is_agent() && reader.caller.worker().is_none() => None,
        Some(BY_AGENT) => Some("was written by an agent"),
        Some(_) if is_callers_own()? => None,
        Some(_) => Some("may have been written by an agent"),
    })
}

/// The name under which a task first got this command.
fn first_writer(reader: &Reader, id: TaskId, command: &str) -> Result<Option<String>> {
    for logged in reader.logged_edits(&Scope::Task(id).address(DEFINITION))? {
        let source = text::decode(logged.edit.bytes().unwrap_or_default());
        if verify::command(&source).as_deref() == Some(command) {
            return Ok(reader.commit(logged.seq)?.map(|commit| commit.actor));
        }
    }
    Ok(None)
}

/// The last run in each work tree, the latest last. So a reviewer's run elsewhere cannot hide the worker's.
pub fn runs(record: &TaskRecord) -> Vec<Run> {
    record.get(VERIFIED).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

pub(in crate::ops) fn keep_runs(tx: &mut Tx, id: TaskId, runs: &[Run]) -> Result<()> {
    task::edit(tx, id, |_, record| {
        record.set(VERIFIED, serde_json::to_string(&runs[runs.len().saturating_sub(MAX_RUNS)..]).ok());
        Ok(())
    })
}

/// The work tree in which a task is being worked on, if it is claimed or awaits a reply.
pub fn tree_of_work(reader: &Reader, task: &TaskIndexRow) -> Result<Option<String>> {
    if let Some(request) = reader.request(task)? {
        return Ok(Some(request.by.tree));
    }
    Ok(claim::of(reader, task)?.map(|claim| claim.tree().to_owned()))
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
    let mut runs = runs(&tx.record(id)?);
    runs.retain(|earlier| earlier.command == run.command && !run.replaces(earlier));
    runs.push(run);
    keep_runs(tx, id, &runs)
}

/// Whether a run was on the files that are now in the caller's work tree. A reviewer may also judge the work where
/// it ran, if that work tree is on this machine.
pub(in crate::ops) fn is_current(tx: &mut Tx, run: &Run, is_reviewer: bool) -> Result<bool> {
    let where_it_ran = (is_reviewer && is_in_reach(tx, run)?).then(|| run.by.tree.clone());
    let trees = [where_it_ran, Some(tx.caller.tree().into_owned())];
    for tree in trees.into_iter().flatten() {
        if Some(tx.hash_of_files(&tree)?) == run.files {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the work tree of a run is still there, on this machine.
pub(super) fn is_in_reach(tx: &Tx, run: &Run) -> Result<bool> {
    Ok(tx.is_this_machine(&run.by.origin, &run.by.host)? && !tx.machine().has_vanished(&run.by.tree))
}
