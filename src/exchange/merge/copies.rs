//! Tasks that were imported on several machines, and so exist twice.
//!
//! A copy that someone has used stays, or else the one with the lowest number. Replicas that know different things
//! may each delete the other's choice. But then one deletion has not seen a use, and that copy is brought back.

use std::collections::{BTreeMap, BTreeSet};

use super::notice::Notice;
use super::repair::Repair;
use super::tasks;
use crate::exchange::numbering;
use crate::exchange::source::{IMPORT_VERB, source_of};
use crate::model::change::{Address, Edit, Scope, Seq, edits_of};
use crate::model::field::Field;
use crate::model::record::{DEFINITION, UID};
use crate::model::renumbering::Renumbering;
use crate::model::{Kind, Result, TaskId, definition, id, text};
use crate::store::{Reader, Stage, Tx};

/// Looks at the tasks that commits after `head` imported or brought back. Returns a notice for those that stay twice.
pub fn remove_unused(tx: &mut Tx, head: Seq) -> Result<Vec<Notice>> {
    let (mut moves, mut notices) = (Renumbering::default(), Vec::new());
    for copies in copies(tx, head)? {
        let mut used = Vec::new();
        for id in &copies {
            used.extend(is_used(tx, *id)?.then_some(*id));
        }
        let Some(&kept) = used.first().or(copies.first()) else { continue };
        let mut staying = Vec::new();
        for id in copies {
            if id != kept && !used.contains(&id) && has_had_title_of(tx, kept, id)? {
                moves.0.insert(id, kept);
            } else {
                staying.push(id);
            }
        }
        if staying.len() > 1 {
            let cause = format!(
                "{} were imported from one item on several machines, and now differ",
                id::numbers(&staying)
            );
            let error = Kind::Exists.because(cause, "carry on with one, and `crumbfs cancel` the others");
            notices.push(Notice { path: format!("tasks/{kept}"), error });
        }
    }
    if !moves.0.is_empty() {
        let error = Kind::Exists.because(
            format!(
                "the same tasks were imported on several machines, so the unused copies are gone: {moves}"
            ),
            "use the numbers that stay; if the imported files differed, import the newest again",
        );
        Repair::new(tx, removal(tx, &moves)?)?.save(tx, Notice { path: "tasks".to_owned(), error })?;
    }
    Ok(notices)
}

/// The groups of tasks that have one source, each in order of number.
fn copies(reader: &Reader, head: Seq) -> Result<Vec<Vec<TaskId>>> {
    let mut new = BTreeSet::new();
    for commit in reader.commits_in(head + 1, Seq::MAX) {
        let commit = commit?;
        if commit.verb == IMPORT_VERB || commit.is_repair() {
            new.extend(numbering::created(&reader.changes(commit.seq)?).map(|(id, _)| id));
        }
    }
    let mut groups: BTreeMap<String, Vec<TaskId>> = BTreeMap::new();
    for id in if new.is_empty() { Vec::new() } else { reader.ids(&Stage::ALL)? } {
        let record = reader.record(id)?;
        // `import --renumber` keeps a task's random id.
        let source = source_of(&record).unwrap_or_else(|| record.get(UID).unwrap_or_default().to_owned());
        groups.entry(source.to_lowercase()).or_default().push(id);
    }
    Ok(groups
        .into_values()
        .filter(|group| group.len() > 1 && group.iter().any(|id| new.contains(id)))
        .collect())
}

fn is_used(reader: &Reader, id: TaskId) -> Result<bool> {
    let mut seqs = BTreeSet::new();
    for address in tasks::addresses_of(reader, id)? {
        seqs.extend(reader.logged_edits(&address)?.iter().map(|logged| logged.seq));
    }
    for seq in seqs {
        let commit = reader.commit_of(seq)?;
        if commit.verb != IMPORT_VERB && !commit.is_repair() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Two projects may use the same ids for different items.
fn has_had_title_of(reader: &Reader, id: TaskId, other: TaskId) -> Result<bool> {
    let title = reader.task(other)?.and_then(|task| task.title);
    let versions = reader.logged_edits(&Scope::Task(id).address(DEFINITION))?;
    let mut titles = versions
        .iter()
        .map(|logged| definition::title(&text::decode(logged.edit.bytes().unwrap_or_default())));
    Ok(title.is_none() || titles.any(|earlier| earlier == title))
}

/// The edits that delete the copies, and point the links to them at the tasks that stay.
fn removal(reader: &Reader, moves: &Renumbering) -> Result<Vec<(Address, Edit)>> {
    let links = || Field::all().filter(|field| field.is_link());
    let (mut edits, mut linking) = (Vec::new(), BTreeSet::new());
    for id in moves.0.keys() {
        for address in tasks::addresses_of(reader, *id)? {
            edits.extend(reader.stat(&address)?.map(|_| (address, Edit::Delete)));
        }
        for field in links() {
            linking.extend(reader.linking_to(*id, field)?);
        }
    }
    for id in linking.into_iter().filter(|id| !moves.0.contains_key(id)) {
        let before = reader.record(id)?;
        let mut after = before.clone();
        for field in links() {
            let targets = before
                .links(field)
                .into_iter()
                .map(|target| moves.task(target))
                .filter(|target| *target != id);
            after.set_field(field, &Vec::from_iter(targets.map(|target| target.to_string())));
        }
        edits.extend(edits_of(&after, after.changed_since(&before)));
    }
    Ok(edits)
}
