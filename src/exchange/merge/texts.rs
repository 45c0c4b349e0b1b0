//! Joining concurrent saves of one value. A definition, notes and a memory are merged by lines.

use super::repair::Repair;
use super::{conflicts, trimmed};
use crate::model::change::{Address, Edit, Scope, edits_of};
use crate::model::field::Field;
use crate::model::fork::Fork;
use crate::model::line_merge::{self, Keep, MergedText};
use crate::model::record::{DEFINITION, NOTES, ORIGINAL_TEXT, TaskRecord};
use crate::model::{Result, definition, definition_merge, limits, memory, merge};
use crate::store::Tx;

pub fn join(tx: &mut Tx, address: &Address) -> Result<()> {
    let edits = tx.logged_edits(address)?;
    let fork =
        Fork::new(address, &edits, &trimmed::concurrent(tx, &edits, merge::replay(address, &edits).heads)?);
    let lost = fork.lost_saves();
    let Some(first) = lost.first().filter(|_| *address != crate::ops::memory::index()) else { return Ok(()) };
    let (merged, tied) = match (address.scope, address.name.as_str()) {
        (Scope::Task(id), DEFINITION) => {
            let record = tx.record(id)?;
            let tied = edits_of(&record, record.tied_to_definition());
            (fork.merged_text(|base, later, earlier| merge_definition(&record, base, later, earlier)), tied)
        }
        (Scope::Task(_), NOTES) => (fork.merged_text(merge_lines), Vec::new()),
        (Scope::Memory, file) if memory::is_indexed(file) => (fork.merged_text(merge_lines), Vec::new()),
        _ => (None, Vec::new()),
    };
    if let Some(merged) = merged.filter(|merged| merged.text.len() <= limits::FILE_BYTES) {
        let repair = Repair::new(
            tx,
            [(address.clone(), Edit::Set(merged.text.into_bytes()))].into_iter().chain(tied),
        )?;
        return match merged.has_conflict {
            true => repair.save(tx, conflicts::describe(tx, address, first)?),
            false => repair.save_silently(tx, address.to_string()),
        };
    }
    // A repair that was made without knowing of someone's save must not replace it.
    if lost.len() == 1
        && matches!(first.loser.edit, Edit::Set(_))
        && !address.name.starts_with(ORIGINAL_TEXT)
        && tx.commit_of(first.winner.seq)?.is_repair()
        && !tx.commit_of(first.loser.seq)?.is_repair()
    {
        let side = fork.sides.iter().find(|side| side.past.contains(&first.loser.id));
        let value = side.and_then(|side| side.replayed.value());
        return Repair::new(tx, [(address.clone(), Edit::to(value))])?.save_silently(tx, address.to_string());
    }
    Ok(())
}

fn merge_lines(base: &str, later: &str, earlier: &str) -> MergedText {
    line_merge::merge(base, later, earlier, Keep::Written)
}

fn merge_definition(record: &TaskRecord, base: &str, later: &str, earlier: &str) -> MergedText {
    let merged = definition_merge::merge_stored(base, later, earlier);
    // An added field's line may be only text: one that has no valid value, or that an older release saved.
    let loses_line = Field::added().any(|field| {
        let line = |source| definition::entries_of(source, field);
        line(earlier) != line(base)
            && line(earlier) != line(later)
            && definition::added_field(earlier, field).ok() != Some(record.field(field))
    });
    MergedText { has_conflict: merged.has_conflict || loses_line, ..merged }
}
