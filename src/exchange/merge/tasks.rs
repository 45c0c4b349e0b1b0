//! Work on a task that another machine has deleted or closed.

use std::collections::BTreeSet;

use super::notice::{Notice, author};
use super::repair::Repair;
use crate::model::history::change::{Address, Commit, Edit, Scope, edits_of};
use crate::model::history::fork;
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::task::field::Field;
use crate::model::task::name;
use crate::model::task::record::{DEFINITION, STATE, UID};
use crate::model::{Kind, Result, TaskId, limits};
use crate::ops::graph::parents;
use crate::store::{Reader, Tx};

/// Brings back each deleted task, among these and those that they link to, that someone else was still using.
pub fn bring_back(tx: &mut Tx, tasks: &BTreeSet<TaskId>) -> Result<()> {
    let targets = |tx: &Tx, id: TaskId| -> Result<Vec<TaskId>> {
        Ok(tx.task(id)?.iter().flat_map(|task| task.links().map(|(_, target)| target)).collect())
    };
    let mut due = tasks.clone();
    for id in tasks {
        due.extend(targets(tx, *id)?);
    }
    while let Some(id) = due.pop_first() {
        if tx.task(id)?.is_none() && bring_back_one(tx, id)? {
            due.extend(targets(tx, id)?);
        }
    }
    Ok(())
}

/// The addresses of all that a task has ever had, its keys included.
pub fn addresses_of(reader: &Reader, id: TaskId) -> Result<Vec<Address>> {
    let own = reader.logged_names(Scope::Task(id), "")?.into_iter().map(|name| Scope::Task(id).address(name));
    let keys = reader.logged_names(Scope::Context, &name::key_prefix(id))?;
    Ok(own.chain(keys.into_iter().map(|key| Scope::Context.address(key))).collect())
}

fn bring_back_one(tx: &mut Tx, id: TaskId) -> Result<bool> {
    let deletions = deletions(tx, id)?;
    let Some((deletion, user)) = deletions.last().zip(unseen_use(tx, id, &deletions)?) else {
        return Ok(false);
    };
    let mut restored = Vec::new();
    for address in addresses_of(tx, id)? {
        let mut edits = tx.logged_edits(&address)?;
        // If the task was undone one change at a time, an earlier undo deleted its text. Restore that too.
        let is_text = address == Scope::Task(id).address(DEFINITION);
        for logged in edits.iter_mut().filter(|logged| logged.edit == Edit::Delete) {
            if is_among(logged, &deletions) || is_text && !tx.commit_of(logged.seq)?.undoes.is_empty() {
                logged.edit = Edit::Erased;
            }
        }
        let value = replay::replay(&address, &edits).value();
        if value != tx.value(&address)? {
            restored.push((address, Edit::to(value)));
        }
    }
    let (repair, path) = (Repair::new(tx, restored)?, format!("tasks/{id}"));
    if deletion.is_repair() {
        repair.save_silently(tx, path)?;
    } else {
        let user = if user.is_repair() { "another machine".to_owned() } else { author(&user) };
        let error = Kind::Exists.because(
            format!(
                "{} undid the creation of #{id} while {user} was using it, so the task is back",
                author(deletion)
            ),
            format!("if it is not wanted, run `crumbfs cancel {id}`"),
        );
        repair.save(tx, &[Notice { path, error }])?;
    }
    Ok(tx.task(id)?.is_some())
}

fn is_among(logged: &LoggedEdit, commits: &[Commit]) -> bool {
    commits.iter().any(|commit| commit.id == logged.id)
}

/// The commits that deleted a task, and that nobody has taken back.
fn deletions(reader: &Reader, id: TaskId) -> Result<Vec<Commit>> {
    let edits = reader.logged_edits(&Scope::Task(id).address(UID))?;
    let taken_back =
        fork::past(&edits, edits.iter().filter(|logged| logged.edit != Edit::Delete).map(|logged| logged.id));
    edits
        .iter()
        .filter(|logged| !taken_back.contains(&logged.id))
        .map(|logged| reader.commit_of(logged.seq))
        .collect()
}

/// A commit that changed the task or linked to it, and that its deletions did not know of.
fn unseen_use(reader: &Reader, id: TaskId, deletions: &[Commit]) -> Result<Option<Commit>> {
    // A deletion can leave its own store's keys and links behind. Only another store's count as a use.
    let is_foreign =
        |commit: &Commit| commit.is_repair() || deletions.iter().all(|other| other.origin != commit.origin);
    for address in if deletions.is_empty() { Vec::new() } else { addresses_of(reader, id)? } {
        let edits = reader.logged_edits(&address)?;
        let seen = fork::past(&edits, deletions.iter().map(|deletion| deletion.id));
        let is_deleted = edits.iter().any(|logged| is_among(logged, deletions));
        let current = replay::replay(&address, &edits);
        for logged in
            edits.iter().filter(|logged| logged.edit.bytes().is_some() && !seen.contains(&logged.id))
        {
            let commit = reader.commit_of(logged.seq)?;
            let is_left = current.parts().iter().any(|part| part.id == logged.id)
                && (address.scope != Scope::Context || is_foreign(&commit));
            if is_left || is_deleted && !commit.is_repair() {
                return Ok(Some(commit));
            }
        }
    }
    for field in Field::all().filter(|field| field.is_link() && !deletions.is_empty()) {
        let name = if field.is_list() { format!("{}/{id}", field.name()) } else { field.name().to_owned() };
        for source in reader.linking_to(id, field)? {
            let stat = reader.stat(&Scope::Task(source).address(&name))?;
            if let Some(commit) = stat.map(|stat| reader.commit_of(stat.seq)).transpose()?.filter(is_foreign)
            {
                return Ok(Some(commit));
            }
        }
    }
    Ok(None)
}

/// Two machines may each have closed one of a parent's last children. Returns the parents that changed.
pub fn settle_parents(tx: &mut Tx, tasks: &BTreeSet<TaskId>) -> Result<BTreeSet<TaskId>> {
    let (mut due, mut changed) = (BTreeSet::new(), BTreeSet::new());
    for id in tasks {
        due.extend(tx.task(*id)?.and_then(|task| task.parent));
    }
    while let Some(id) = due.pop_last() {
        let Some(after) = parents::in_step(tx, id)?.filter(|_| changed.insert(id)) else { continue };
        let edits = edits_of(&after, after.changed_since(&tx.record(id)?));
        Repair::new(tx, edits)?.save_silently(tx, format!("tasks/{id}"))?;
        due.extend(after.index_row().parent);
    }
    Ok(changed)
}

/// A closed task has no keys. Each is saved and deleted in one commit, as if it had come just before the closing. So
/// it is in the history, and comes back with a restore.
pub fn delete_late_keys(tx: &mut Tx, id: TaskId) -> Result<()> {
    let is_closed = tx.task(id)?.is_some_and(|task| !task.is_outstanding());
    for key in if is_closed { tx.keys_of(id)? } else { Vec::new() } {
        let address = Scope::Context.address(key);
        let (writer, closer) =
            (last_author(tx, &address)?, last_author(tx, &Scope::Task(id).address(STATE))?);
        let value = tx.value(&address)?.filter(|value| value.len() <= limits::FILE_BYTES);
        let edits = value.map(Edit::Set).into_iter().chain([Edit::Delete]);
        let repair = Repair::new(tx, edits.map(|edit| (address.clone(), edit)))?;
        let error = Kind::Exists.because(
            format!("{writer} saved this while {closer} closed #{id}, and closing a task deletes its keys"),
            format!("what was saved is .history/{address}/{}", repair.id.version_number()),
        );
        repair.save(tx, &[Notice { path: address.to_string(), error }])?;
    }
    Ok(())
}

fn last_author(reader: &Reader, address: &Address) -> Result<String> {
    let edits = reader.logged_edits(address)?;
    let last = replay::replay(address, &edits)
        .parts()
        .last()
        .map(|logged| reader.commit_of(logged.seq))
        .transpose()?;
    Ok(last.as_ref().map(author).unwrap_or_default())
}
