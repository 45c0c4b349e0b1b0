//! Context keys. A key named `task_#N_…` belongs to task N. The task's claim check covers it, and it is
//! deleted when the task closes.

use globset::GlobBuilder;

use super::archive;
use crate::model::claim::Claim;
use crate::model::graph::Graph;
use crate::model::graph::standing::DisplayStatus;
pub use crate::model::history::change::breadcrumb;
use crate::model::history::change::{Address, Edit, Scope, Seq};
use crate::model::history::replay;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::claim::{check, renewal};
use crate::ops::{Mode, task};
use crate::store::{Reader, Tx};

/// A task's last breadcrumb that had text, with the commit that saved it. `None` if it has no breadcrumb now.
pub fn last_breadcrumb(reader: &Reader, id: TaskId) -> Result<Option<(Seq, Vec<u8>)>> {
    let address = breadcrumb(id);
    let Some((stat, bytes)) = reader.stat(&address)?.zip(reader.value(&address)?) else { return Ok(None) };
    if text::is_blank(&bytes) {
        let edits = reader.logged_edits(&address)?;
        let mut kept = edits.iter().rev().take_while(|logged| logged.edit.bytes().is_some());
        if let Some(last) = kept.find(|logged| !text::is_blank(logged.edit.bytes().unwrap_or_default())) {
            return Ok(Some((
                last.seq,
                replay::value_before(&address, &edits, last.seq + 1).unwrap_or_default(),
            )));
        }
    }
    Ok(Some((stat.seq, bytes)))
}

/// Checks that the caller may save the key. Returns its task, if it has one.
pub fn check_writable(reader: &Reader, key: &str) -> Result<Option<TaskIndexRow>> {
    let task = outstanding_owner(reader, key)?;
    if let Some(task) = &task
        && is_covered_by_claim(key)
    {
        check::check(reader, task)?;
    }
    Ok(task)
}

/// The task that a key is about to be saved in, if it belongs to one.
fn outstanding_owner(reader: &Reader, key: &str) -> Result<Option<TaskIndexRow>> {
    name::check_permanent(key)?;
    let Some(task) = owning_task(reader, key)? else { return Ok(None) };
    if task.is_outstanding() {
        return Ok(Some(task));
    }
    let cause = format!("task {} is {}, so keys cannot be saved in it", task.id, task.state.status.name());
    let fix = if task.state.archived { "restore it first" } else { "write to its notes, or reopen it first" };
    Err(Kind::Forbidden.because(cause, fix))
}

/// Anyone may edit a task's definition, and a key with an ambiguous name may be their tool's temporary file.
fn is_covered_by_claim(key: &str) -> bool {
    name::split_key(key).is_some_and(|(_, key)| !name::is_ambiguous(key))
}

fn owning_task(reader: &Reader, key: &str) -> Result<Option<TaskIndexRow>> {
    match name::split_key(key) {
        Some((id, _)) => reader.task(id),
        None => Ok(None),
    }
}

pub fn save(tx: &mut Tx, key: &str, bytes: &[u8], mode: Mode) -> Result<()> {
    let address = Scope::Context.address(key);
    if let Some(task) = outstanding_owner(tx, key)?
        && is_covered_by_claim(key)
    {
        let claim = check::admit(tx, &task)?;
        if address == breadcrumb(task.id) {
            return save_breadcrumb(tx, &task, claim, bytes, mode);
        }
    }
    warn_of_typo(tx, key)?;
    task::save_bytes(tx, &address, bytes, mode, false)
}

/// Also renews the task's lease, or starts a task that has never been claimed.
fn save_breadcrumb(
    tx: &mut Tx,
    task: &TaskIndexRow,
    claim: Option<Claim>,
    bytes: &[u8],
    mode: Mode,
) -> Result<()> {
    let starts = !bytes.is_empty() && awaits_first_breadcrumb(tx, task)?;
    task::save_bytes(tx, &breadcrumb(task.id), bytes, mode, true)?;
    if starts {
        tx.event("started", format!("#{}", task.id));
        task::set_state(tx, task.id, &task.state.with_status(Status::InProgress, None))?;
    }
    match claim {
        Some(claim) => renewal::renew(tx, &claim),
        None => Ok(()),
    }
}

fn awaits_first_breadcrumb(reader: &Reader, task: &TaskIndexRow) -> Result<bool> {
    if task.state.status != Status::Open || task.state.was_claimed {
        return Ok(false);
    }
    if reader.stat(&breadcrumb(task.id))?.is_some_and(|stat| stat.size > 0) {
        return Ok(false);
    }
    Ok(Graph::new(reader).status(task, reader.now)? == DisplayStatus::Open)
}

/// Logs a save that was accepted just before its task closed, as if it had come first. So the key ends up
/// deleted, and is in the history and comes back with a restore.
pub fn save_late(tx: &mut Tx, id: TaskId, address: &Address, bytes: &[u8], mode: Mode) -> Result<()> {
    let closing = archive::removal(tx, id)?.unwrap_or_default();
    let before = if mode == Mode::Append { archive::key_before_closing(tx, address, closing)? } else { None };
    tx.event("saved", format!("{address} as its task closed"));
    tx.apply(address, Edit::Set([&before.unwrap_or_default(), bytes].concat()))?;
    tx.apply(address, Edit::Delete)?;
    let warning = Kind::Forbidden.because(
        format!("task {id} was closed during this save, and closing deletes its keys"),
        format!("what was saved is .history/{address}/{}", tx.next_seq()?),
    );
    tx.warn(address.to_string(), Some(id), warning)
}

/// Saves a key with no claim check. It is for a save that replaces nothing, so that no holder loses by it.
pub fn add_unchecked(tx: &mut Tx, address: &Address, bytes: &[u8], mode: Mode) -> Result<()> {
    task::save_bytes(tx, address, bytes, mode, false)
}

/// `staus` is a valid key, so it is saved. Its writer is warned the first time.
fn warn_of_typo(tx: &mut Tx, key: &str) -> Result<()> {
    let Some((id, written)) = name::split_key(key) else { return Ok(()) };
    let Some(meant) = name::mistyped(written) else { return Ok(()) };
    if tx.stat(&Scope::Context.address(key))?.is_some() {
        return Ok(());
    }
    let warning = Kind::Invalid.because(
        format!("{} was saved as a context key, and did not change the task's {meant}", text::quote(written)),
        format!("if that was a typo, save tasks/{id}/{meant} and remove the key"),
    );
    tx.warn(format!("tasks/{id}/{written}"), Some(id), warning)
}

pub fn check_deletable(reader: &Reader, key: &str) -> Result<()> {
    if let Some(task) = owning_task(reader, key)?
        && is_covered_by_claim(key)
    {
        check::check(reader, &task)?;
    }
    Ok(())
}

pub fn delete(tx: &mut Tx, key: &str) -> Result<()> {
    if let Some(task) = owning_task(tx, key)?
        && is_covered_by_claim(key)
    {
        check::admit(tx, &task)?;
    }
    task::delete_bytes(tx, &Scope::Context.address(key))
}

/// The keys that match a glob.
pub fn matching(reader: &Reader, pattern: &str) -> Result<Vec<String>> {
    let glob = GlobBuilder::new(pattern).backslash_escape(true).build().map_err(|error| {
        let cause = format!("{} is not a glob: {}", text::quote(pattern), error.kind());
        Kind::Invalid.because(cause, r"use * ? and [a-z], and \ to match one of those literally")
    })?;
    let literal = &pattern[..pattern.find(['*', '?', '[', '{', '\\', '\0']).unwrap_or(pattern.len())];
    let set = globset::GlobSetBuilder::new().add(glob).build();
    let set = set.map_err(|_| Kind::TooLarge.because("the glob is too complex", "use a simpler one"))?;
    Ok(reader.names(Scope::Context, literal)?.into_iter().filter(|key| set.is_match(key)).collect())
}

pub fn delete_matching(tx: &mut Tx, pattern: &str) -> Result<Vec<String>> {
    let keys = matching(tx, pattern)?;
    keys.iter().try_for_each(|key| delete(tx, key))?;
    Ok(keys)
}
