//! The tasks that earlier imports made.

use std::collections::HashMap;

use jiff::tz::TimeZone;

use crate::exchange::import::batch::Issue;
use crate::exchange::source::{
    ImportState, Origin, SourceDetails, fingerprint, import_state, short_fingerprint,
};
use crate::model::history::change::Scope;
use crate::model::history::timeline::Times;
use crate::model::task::definition;
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::{DEFINITION, TaskRecord};
use crate::model::{Result, TaskId, text};
use crate::store::Reader;

/// A task that an earlier import made.
pub struct Earlier {
    pub task: TaskIndexRow,
    pub state: ImportState,
    /// Its stored details, or as much of them as can be worked out.
    pub details: SourceDetails,
}

impl Earlier {
    /// Those of these tasks that have this format.
    pub fn read(
        reader: &Reader,
        ids: impl IntoIterator<Item = TaskId>,
        format_key: &str,
    ) -> Result<Vec<Self>> {
        let (mut all, prefix) = (Vec::new(), format!("{format_key}:"));
        for id in ids {
            let record = reader.record(id)?;
            let Some(state) = import_state(&record).filter(|state| state.source.starts_with(&prefix)) else {
                continue;
            };
            let details =
                state.details.clone().map_or_else(|| work_out_details(reader, &record, &state), Ok)?;
            all.push(Self { task: record.index_row(), state, details });
        }
        Ok(all)
    }

    /// Whether both have a time of creation, and it is the same one.
    pub fn was_created_with(&self, issue: &Issue) -> Option<bool> {
        Some(self.details.created? == issue.times().created?)
    }
}

/// Letter case, spacing and punctuation do not make another title.
pub fn title_fingerprint(title: &str) -> String {
    let words = text::normalize(title);
    short_fingerprint(if words.is_empty() { title.trim() } else { &words })
}

/// For a task whose stored import state has no details.
fn work_out_details(reader: &Reader, record: &TaskRecord, state: &ImportState) -> Result<SourceDetails> {
    let is_imported = |source: &str| state.parts.get(DEFINITION) == Some(&fingerprint(source));
    let current = record.get(DEFINITION).unwrap_or_default();
    let imported = match is_imported(current) {
        true => Some(current.to_owned()),
        false => (reader.logged_edits(&Scope::Task(record.id).address(DEFINITION))?.iter())
            .filter_map(|logged| Some(text::decode(logged.edit.bytes()?).into_owned()))
            .find(|source| is_imported(source)),
    };
    let source = imported.as_deref().unwrap_or(current);
    let times = Times::at_source(&definition::imported(source), &TimeZone::UTC);
    let (format, name) = state.source.split_once(':').unwrap_or_default();
    let id =
        name.rsplit_once("-copy").filter(|(_, copy)| copy.parse::<u32>().is_ok()).map_or(name, |(id, _)| id);
    // Nothing but its prefix says which project a Beads issue came from.
    let project = if format == "beads" { id.split('-').next().unwrap_or_default() } else { "" };
    Ok(SourceDetails {
        origin: Origin { key: format!("old-{project}"), ..Origin::default() },
        id: id.to_owned(),
        title: title_fingerprint(&definition::title(source).unwrap_or_default()),
        created: times.created,
        updated: times.updated,
        lines: imported.as_deref().map(line_fingerprints).unwrap_or_default(),
        ..SourceDetails::default()
    })
}

pub fn line_fingerprints(source: &str) -> String {
    text::join(text::lines(source).map(short_fingerprint), " ")
}

/// For each task, the position of the parent that it had at its source. It may have another one here.
pub fn imported_parents(tasks: &[&Earlier]) -> Vec<Option<usize>> {
    let positions: HashMap<String, usize> =
        tasks.iter().map(|earlier| short_fingerprint(&earlier.state.source)).zip(0..).collect();
    let parent =
        |earlier: &&Earlier| positions.get(earlier.details.items.get(Field::Parent.name())?.first()?);
    tasks.iter().map(|earlier| parent(earlier).copied()).collect()
}
