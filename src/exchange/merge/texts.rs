//! Joining concurrent saves of one value. A definition, notes and a memory are merged by lines.

use std::collections::BTreeSet;

use super::repair::Repair;
use super::{conflicts, trimmed};
use crate::model::history::change::{Address, CommitId, Edit, Scope, edits_of};
use crate::model::history::fork::{self, Fork};
use crate::model::history::replay::{self, LoggedEdit};
use crate::model::merging::definition_merge;
use crate::model::merging::line_merge::{self, Keep, MergedText};
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::record::{DEFINITION, NOTES, ORIGINAL_TEXT, TaskRecord};
use crate::model::{Result, limits, memory};
use crate::ops;
use crate::store::{Reader, Tx};

pub fn join(tx: &mut Tx, address: &Address) -> Result<()> {
    let edits = tx.logged_edits(address)?;
    let heads = trimmed::concurrent(tx, &edits, replay::replay(address, &edits).heads)?;
    let fork = Fork::new(address, &edits, &heads);
    let lost = fork.lost_saves();
    let Some(first) = lost.first().filter(|_| *address != ops::memory::index()) else { return Ok(()) };
    let (record, is_text) = match (address.scope, address.name.as_str()) {
        (Scope::Task(id), DEFINITION) => (Some(tx.record(id)?), true),
        (Scope::Task(_), name) => (None, name == NOTES),
        (scope, file) => (None, scope == Scope::Memory && memory::is_indexed(file)),
    };
    let merge = |base: Option<&str>, later: &str, earlier: &str| {
        let base = base.filter(|_| is_text)?;
        Some(match &record {
            Some(record) => merge_definition(record, base, later, earlier),
            None => line_merge::merge(base, later, earlier, Keep::Written),
        })
    };
    // Starting again from what people saved makes the result the same in whatever order they synced.
    let by_people = Fork::new(address, &edits, &without_repairs(tx, &edits, heads)?);
    let merged = by_people.merged_text(merge).or_else(|| fork.merged_text(merge));
    if let Some((text, lost)) = merged.filter(|(text, _)| text.len() <= limits::FILE_BYTES) {
        let tied = record.iter().flat_map(|record| edits_of(record, record.tied_to_definition()));
        let repair =
            Repair::new(tx, [(address.clone(), Edit::Set(text.into_bytes()))].into_iter().chain(tied))?;
        let notices =
            lost.iter().filter_map(|lost| conflicts::describe(tx, address, &edits, lost).transpose());
        let notices = notices.collect::<Result<Vec<_>>>()?;
        return if notices.is_empty() {
            repair.save_silently(tx, address.to_string())
        } else {
            repair.save(tx, &notices)
        };
    }
    // A repair that was made without knowing of someone's save must not replace it.
    if lost.len() == 1
        && matches!(first.loser.edit, Edit::Set(_))
        && !address.name.starts_with(ORIGINAL_TEXT)
        && conflicts::work_in(tx, &edits, first.winner, first.loser)?.is_none()
        && conflicts::work_in(tx, &edits, first.loser, first.winner)?.is_some()
    {
        let side = fork.sides.iter().find(|side| side.past.contains(&first.loser.id));
        let value = side.and_then(|side| side.replayed.value());
        return Repair::new(tx, [(address.clone(), Edit::to(value))])?.save_silently(tx, address.to_string());
    }
    Ok(())
}

/// The latest commits, with those that a repair joined in place of that repair.
fn without_repairs(reader: &Reader, edits: &[LoggedEdit], heads: Vec<CommitId>) -> Result<Vec<CommitId>> {
    let (mut due, mut found) = (BTreeSet::from_iter(heads), Vec::new());
    for logged in edits.iter().rev() {
        if !due.remove(&logged.id) || fork::past(edits, found.iter().copied()).contains(&logged.id) {
            continue;
        }
        if reader.commit_of(logged.seq)?.is_repair() {
            due.extend(&logged.seen)
        } else {
            found.push(logged.id)
        }
    }
    Ok(found)
}

fn merge_definition(record: &TaskRecord, base: &str, later: &str, earlier: &str) -> MergedText {
    let merged = definition_merge::merge_stored(base, later, earlier);
    // The merge keeps the later `due` line. The earlier one may hold text or a date that no stored value has.
    let line = |source| definition::entries_of(source, Field::Due);
    let is_dropped = line(earlier) != line(base) && line(earlier) != line(later);
    let is_in_field = definition::due_in(earlier).ok() == Some(record.field(Field::Due).pop());
    let loses_line = is_dropped && !is_in_field;
    MergedText { has_conflict: merged.has_conflict || loses_line, ..merged }
}
