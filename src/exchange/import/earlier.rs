//! The tasks that earlier imports made, and which of them come from the same plan or project as a batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use jiff::tz::TimeZone;

use super::batch::{Batch, Ids, Issue};
use crate::exchange::source::{Details, ImportState, Origin, fingerprint, import_state, short_fingerprint};
use crate::git::Repository;
use crate::model::change::Scope;
use crate::model::index_row::TaskIndexRow;
use crate::model::record::{DEFINITION, TaskRecord};
use crate::model::timeline::Times;
use crate::model::{Result, definition, text};
use crate::store::{Reader, Stage};

/// A task that an earlier import made.
pub struct Earlier {
    pub task: TaskIndexRow,
    pub state: ImportState,
    /// Its stored details, or as much of them as can be worked out.
    pub details: Details,
}

impl Earlier {
    /// All of this format, in order of number.
    pub fn all(reader: &Reader, format_key: &str) -> Result<Vec<Self>> {
        let (mut all, prefix) = (Vec::new(), format!("{format_key}:"));
        for id in reader.ids(&Stage::ALL)? {
            let record = reader.record(id)?;
            let Some(state) = import_state(&record).filter(|state| state.source.starts_with(&prefix)) else {
                continue;
            };
            let details =
                state.details.clone().map_or_else(|| work_out_details(reader, &record, &state), Ok)?;
            all.push(Self { task: record.index_row(), state, details });
        }
        all.sort_by_key(|earlier| earlier.task.id);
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

/// For a task that an older release imported.
fn work_out_details(reader: &Reader, record: &TaskRecord, state: &ImportState) -> Result<Details> {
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
    Ok(Details {
        origin: Origin { key: format!("old-{project}"), ..Origin::default() },
        id: id.to_owned(),
        title: title_fingerprint(&definition::title(source).unwrap_or_default()),
        created: times.created,
        updated: times.updated,
        lines: imported.as_deref().map(line_fingerprints).unwrap_or_default(),
        ..Details::default()
    })
}

pub fn line_fingerprints(source: &str) -> String {
    text::join(text::lines(source).map(short_fingerprint), " ")
}

/// A batch's place among the earlier imports.
pub struct Lineage<'e> {
    pub origin: Origin,
    /// The tasks that came from it.
    pub tasks: Vec<&'e Earlier>,
    /// Another file that was imported, and that has much the same items.
    pub lookalike: Option<String>,
}

impl<'e> Lineage<'e> {
    pub fn of(batch: &Batch, all: &'e [Earlier], top: &Path) -> Self {
        let mut by_key: BTreeMap<&str, Vec<&Earlier>> = BTreeMap::new();
        all.iter().for_each(|earlier| by_key.entry(&earlier.details.origin.key).or_default().push(earlier));
        let path = batch.path.as_deref().map(|path| portable(path, top));
        let mut origin = Origin { key: String::new(), path, name: batch.name.clone() };
        let compared = by_key.values().map(|tasks| Comparison::new(batch, &origin, tasks));
        let (mut same, others): (Vec<_>, Vec<_>) =
            compared.partition(|other| other.is_same(batch.format.ids, top));
        same.sort_by_key(|other| std::cmp::Reverse((other.has_same_path, other.agreeing, other.same_titles)));
        // A file of unique ids may join several that were imported apart.
        same.truncate(if batch.format.ids == Ids::Unique { usize::MAX } else { 1 });
        match same.first().map(|other| other.origin) {
            Some(known) if batch.format.ids == Ids::Shifting => origin.key.clone_from(&known.key),
            // A tracker's export is saved anywhere, and that is no change.
            Some(known) => {
                origin = Origin { key: known.key.clone(), path: known.path.clone().or(origin.path), ..origin }
            }
            None => {
                let first = batch.issues.first().map(|issue| issue.title.as_str());
                let parts = [origin.path.as_deref(), origin.name.as_deref(), first];
                origin.key = short_fingerprint(&text::join(parts.into_iter().flatten(), "\n"));
                while by_key.contains_key(origin.key.as_str()) {
                    origin.key = short_fingerprint(&origin.key);
                }
            }
        }
        let lookalike =
            others.iter().find(|other| same.is_empty() && other.has_same_items && !other.has_same_path);
        Self {
            lookalike: lookalike.and_then(|other| other.origin.path.clone()),
            tasks: same.iter().flat_map(|other| other.tasks.iter().copied()).collect(),
            origin,
        }
    }
}

/// The same for a file in any work tree of the repository, and in any clone of it.
fn portable(path: &Path, top: &Path) -> String {
    let common =
        |top: &Path| Repository::at(top).and_then(|repository| repository.common.canonicalize().ok());
    let own = common(top);
    let tree = path.ancestors().find(|folder| own.is_some() && common(folder) == own).map(Path::to_owned);
    let inside = tree.or_else(|| top.canonicalize().ok()).and_then(|tree| path.strip_prefix(tree).ok());
    inside.unwrap_or(path).to_string_lossy().into_owned()
}

/// A batch beside the tasks of one earlier origin.
struct Comparison<'t, 'e> {
    tasks: &'t [&'e Earlier],
    origin: &'e Origin,
    has_same_path: bool,
    /// `None` unless both have a name.
    has_same_name: Option<bool>,
    /// Whether most titles are in both and the first one is, or else three in four are.
    has_same_items: bool,
    same_titles: usize,
    /// The number of ids that both have. Of those, how many have the same title, how many have the same time of
    /// creation too, and how many have another title and another time.
    shared: usize,
    agreeing: usize,
    dated: usize,
    contradicting: usize,
}

impl<'t, 'e> Comparison<'t, 'e> {
    /// `tasks` is never empty.
    fn new(batch: &Batch, new: &Origin, tasks: &'t [&'e Earlier]) -> Self {
        // After a move, the tasks that had left the file still have its old path.
        let mut origins: HashMap<(&Option<String>, &Option<String>), usize> = HashMap::new();
        let place = |earlier: &'e Earlier| (&earlier.details.origin.path, &earlier.details.origin.name);
        tasks.iter().for_each(|earlier| *origins.entry(place(earlier)).or_default() += 1);
        let usual = tasks.iter().copied().max_by_key(|earlier| origins[&place(earlier)]).unwrap_or(tasks[0]);
        let origin = &usual.details.origin;

        let by_id: HashMap<String, &Earlier> =
            tasks.iter().rev().map(|earlier| (earlier.details.id.to_lowercase(), *earlier)).collect();
        let titles: HashSet<&str> = tasks.iter().map(|earlier| earlier.details.title.as_str()).collect();
        let mut comparison = Self {
            tasks,
            origin,
            has_same_path: origin.path == new.path
                && (new.path.is_some() || batch.format.ids != Ids::Shifting),
            has_same_name: origin.name.as_ref().zip(new.name.as_ref()).map(|(old, new)| old == new),
            has_same_items: false,
            same_titles: 0,
            shared: batch.deleted.iter().filter(|id| by_id.contains_key(&id.to_lowercase())).count(),
            agreeing: 0,
            dated: 0,
            contradicting: 0,
        };
        for issue in &batch.issues {
            let title = title_fingerprint(&issue.title);
            comparison.same_titles += usize::from(titles.contains(title.as_str()));
            let Some(earlier) = by_id.get(&issue.id.to_lowercase()) else { continue };
            let (has_same_title, created) = (earlier.details.title == title, earlier.was_created_with(issue));
            comparison.shared += 1;
            comparison.agreeing += usize::from(has_same_title && created != Some(false));
            comparison.dated += usize::from(has_same_title && created == Some(true));
            comparison.contradicting += usize::from(!has_same_title && created == Some(false));
        }
        let (same, all) = (comparison.same_titles, batch.issues.len().max(tasks.len()));
        let has_same_top = batch
            .issues
            .first()
            .is_some_and(|first| titles.contains(title_fingerprint(&first.title).as_str()));
        comparison.has_same_items = has_same_top && 2 * same > all || same > 2 && 4 * same >= 3 * all;
        comparison
    }

    fn is_same(&self, ids: Ids, top: &Path) -> bool {
        let is_in_same_place = self.has_same_path && self.has_same_name != Some(false);
        let is_contradicted = self.contradicting > 0 && self.agreeing == 0;
        let has_address = self.origin.name.as_ref().is_some_and(|name| name.contains("://"));
        match ids {
            Ids::Unique if is_contradicted && 2 * self.contradicting >= self.shared => false,
            Ids::Unique => self.shared > 0 || is_in_same_place,
            Ids::Permanent if has_address && self.has_same_name == Some(true) => true,
            Ids::Permanent if 2 * self.dated > self.shared => true,
            Ids::Permanent
                if is_contradicted || self.shared > 0 && self.agreeing == 0 && !self.has_same_path =>
            {
                false
            }
            Ids::Permanent => {
                self.has_same_name.unwrap_or(self.has_same_path || 2 * self.agreeing > self.shared)
            }
            Ids::Shifting => {
                let has_moved = || self.origin.path.as_ref().is_none_or(|path| !top.join(path).exists());
                is_in_same_place || self.has_same_items && has_moved()
            }
        }
    }
}
