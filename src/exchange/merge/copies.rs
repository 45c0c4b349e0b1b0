//! Tasks that were imported on several machines, and so exist twice.
//!
//! A copy that someone has used stays, or else the one with the lowest number. Replicas that know different things
//! may each delete the other's choice. But then one deletion has not seen a use, and that copy is brought back.

use std::collections::{BTreeMap, BTreeSet};

use super::notice::Notice;
use super::repair::Repair;
use super::tasks;
use crate::exchange::numbering;
use crate::exchange::source::{import_state, source_of};
use crate::model::history::change::{Address, Commit, CommitId, Edit, Scope, Seq, edits_of};
use crate::model::history::renumbering::Renumbering;
use crate::model::task::field::Field;
use crate::model::task::record::{ALIAS, DEFINITION, IMPORTED, REPLACES, TaskRecord, UID};
use crate::model::task::{definition, id};
use crate::model::{Kind, Result, TaskId, text};
use crate::ops::task;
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
        let Removal { edits, differing } = removal(tx, &moves)?;
        let fix = match differing.is_empty() {
            true => "use the numbers that stay".to_owned(),
            false => format!(
                "use the numbers that stay; the files differed about {}, so import the newest again",
                text::shorten(&id::numbers(&differing), 200)
            ),
        };
        let cause = format!(
            "the same tasks were imported on several machines, so the unused copies are gone: {moves}"
        );
        Repair::new(tx, edits)?
            .save(tx, &[Notice { path: "tasks".to_owned(), error: Kind::Exists.because(cause, fix) }])?;
    }
    Ok(notices)
}

/// The groups of tasks that have one source, each in order of number.
fn copies(reader: &Reader, head: Seq) -> Result<Vec<Vec<TaskId>>> {
    let mut new = BTreeSet::new();
    for commit in reader.commits_in(head + 1, Seq::MAX) {
        let commit = commit?;
        if commit.verb == Commit::IMPORT_VERB || commit.is_repair() {
            new.extend(numbering::created(&numbering::creations_in(reader, commit.seq)?).map(|(id, _)| id));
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
        if commit.verb != Commit::IMPORT_VERB && !commit.is_repair() {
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

struct Removal {
    /// They delete the copies, and point the links to them at the tasks that stay.
    edits: Vec<(Address, Edit)>,
    /// The tasks whose copies came from another version of the file.
    differing: Vec<TaskId>,
}

fn removal(reader: &Reader, moves: &Renumbering) -> Result<Removal> {
    let links = || Field::all().filter(|field| field.is_link());
    let (mut edits, mut differing, mut records) = (Vec::new(), Vec::new(), BTreeMap::new());
    for (copy, kept) in &moves.0 {
        for address in tasks::addresses_of(reader, *copy)? {
            edits.extend(reader.stat(&address)?.map(|_| (address, Edit::Delete)));
        }
        let (mut record, other) = (reader.record(*kept)?, reader.record(*copy)?);
        if imported_parts(&record) != imported_parts(&other) {
            differing.push(*kept);
            // As in one store, the later import wins.
            if !is_used(reader, *kept)? && last_import(reader, *copy)? > last_import(reader, *kept)? {
                let own = record.values.into_iter().filter(|(name, _)| [UID, ALIAS].contains(&name.as_str()));
                record.values = other.values.into_iter().chain(own).collect();
                let notes = reader.value(&task::notes(*copy))?;
                edits.extend(notes.map(|notes| (task::notes(*kept), Edit::Set(notes))));
            }
        }
        record.set(REPLACES, Some(copy.to_string()));
        records.insert(*kept, record);
    }
    for (copy, field) in moves.0.keys().flat_map(|copy| links().map(move |field| (*copy, field))) {
        for id in reader.linking_to(copy, field)?.into_iter().filter(|id| !moves.0.contains_key(id)) {
            records.entry(id).or_insert(reader.record(id)?);
        }
    }
    for (id, mut after) in records {
        for field in links() {
            let targets = after
                .links(field)
                .into_iter()
                .map(|target| moves.task(target))
                .filter(|target| *target != id);
            after.set_field(field, &Vec::from_iter(targets.map(|target| target.to_string())));
        }
        edits.extend(edits_of(&after, after.changed_since(&reader.record(id)?)));
    }
    Ok(Removal { edits, differing })
}

/// Links are left out, because their fingerprints are of each machine's own numbers.
fn imported_parts(record: &TaskRecord) -> Option<(BTreeMap<String, String>, Vec<String>)> {
    let mut state = import_state(record)?;
    state.parts.retain(|part, _| !Field::from_key(part).is_some_and(Field::is_link));
    Some((state.parts, state.notes))
}

fn last_import(reader: &Reader, id: TaskId) -> Result<Option<CommitId>> {
    Ok(reader.logged_edits(&Scope::Task(id).address(IMPORTED))?.last().map(|logged| logged.id))
}
