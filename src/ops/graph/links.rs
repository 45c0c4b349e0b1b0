//! Keeping tasks from waiting on each other, also through links that open files are about to save.

use std::collections::HashSet;

use crate::model::graph::loops::{self, Link, WithLinks};
use crate::model::history::change::{Change, Edit, Scope};
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::{Reader, Tx};

/// Runs `change`, which takes a task from `before` to `after`, and fails if that makes a loop.
pub(in crate::ops) fn refusing_loops(
    tx: &mut Tx,
    before: &TaskIndexRow,
    after: &TaskIndexRow,
    change: impl FnOnce(&mut Tx) -> Result<()>,
) -> Result<()> {
    let id = after.id;
    let old_needs = HashSet::<&TaskId>::from_iter(&before.needs);
    if after.parent == before.parent && after.needs.iter().all(|need| old_needs.contains(need)) {
        return change(tx);
    }
    let reserved: Vec<Link> =
        tx.reservations()?.into_iter().flat_map(|reservation| reservation.links).collect();
    let find_loop = |reader: &Reader| match loops::through(reader, id)? {
        None if !reserved.is_empty() => loops::through(&WithLinks(reader, &reserved), id),
        found => Ok(found),
    };
    let may_loop =
        after.parent.is_some() && !after.needs.is_empty() || !reserved.is_empty() || is_awaited(tx, id)?;
    // An import or a merge may already have made a loop. That must not block the edits that fix it.
    let must_check = may_loop && find_loop(tx)?.is_none();
    change(tx)?;
    match if must_check { find_loop(tx)? } else { None } {
        Some(members) => Err(Kind::Loop.because(
            format!("tasks would wait on each other: {}", loops::describe(&members)),
            "drop one of these links, or use related; a parent already waits for its children",
        )),
        None => Ok(()),
    }
}

/// Whether any task needs this one, or is its child. If not, only its parent waits for it. So it is in no new
/// loop unless it has both a parent and needs.
fn is_awaited(reader: &Reader, id: TaskId) -> Result<bool> {
    Ok(!reader.linking_to(id, Field::Needs)?.is_empty() || !reader.linking_to(id, Field::Parent)?.is_empty())
}

/// The links that this transaction has made so far.
pub fn made_in(tx: &Tx) -> Result<Vec<Link>> {
    let link = |Change { address, edit, .. }: Change| {
        let (Scope::Task(task), Edit::Set(value)) = (address.scope, edit) else { return None };
        match address.name.split_once('/') {
            Some((field, need)) if field == Field::Needs.name() => {
                Some(Link::Needs { task, need: TaskId::from_canonical(need)? })
            }
            None if address.name == Field::Parent.name() => {
                Some(Link::Parent { task, parent: TaskId::from_canonical(&text::decode(&value))? })
            }
            _ => None,
        }
    };
    Ok(tx.changes(tx.next_seq()?)?.into_iter().filter_map(link).collect())
}
