//! Which of the earlier imports come from the same plan or project as a batch.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::earlier::{Earlier, imported_parents, title_fingerprint};
use super::matching::is_reworded;
use crate::exchange::import::batch::{Batch, Ids, Issue};
use crate::exchange::source::{Origin, fingerprint, short_fingerprint};
use crate::git::Repository;
use crate::model::task::definition::STATUS;
use crate::model::task::state::Status;
use crate::model::text;
use crate::platform::paths::{canonical, with_slashes};

/// A batch's place among the earlier imports.
pub struct Lineage<'e> {
    pub origin: Origin,
    /// The tasks that came from it.
    pub tasks: Vec<&'e Earlier>,
    /// Another file that was imported, and that has much the same items.
    pub lookalike: Option<String>,
    /// Whether it is new, in a file that held another plan.
    pub replaces_another: bool,
}

impl<'e> Lineage<'e> {
    pub fn of(batch: &Batch, all: &'e [Earlier], top: &Path) -> Self {
        let mut by_key: BTreeMap<&str, Vec<&Earlier>> = BTreeMap::new();
        all.iter().for_each(|earlier| by_key.entry(&earlier.details.origin.key).or_default().push(earlier));
        let path = batch.path.as_deref().map(|path| portable(path, top));
        let mut origin = Origin { key: String::new(), path, name: batch.name.clone() };
        let compared = by_key.values().map(|tasks| Kinship::new(batch, &origin, tasks));
        let (mut same, others): (Vec<_>, Vec<_>) =
            compared.partition(|other| other.is_same(batch.format.ids, top));
        same.sort_by_key(|other| {
            std::cmp::Reverse((other.has_same_path, other.heading, other.agreeing, other.same_titles))
        });
        // With unique ids, one file may combine several files that were imported separately.
        same.truncate(if batch.format.ids == Ids::Unique { usize::MAX } else { 1 });
        match same.first().map(|other| other.origin) {
            Some(known) if batch.format.ids == Ids::Shifting => origin.key.clone_from(&known.key),
            // A tracker's export may be saved under a new path each time. Keep the first, so that no task changes.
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
            others.iter().find(|other| same.is_empty() && other.is_alike() && !other.has_same_path);
        Self {
            lookalike: lookalike.and_then(|other| other.origin.path.clone()),
            replaces_another: same.is_empty()
                && others.iter().any(|other| other.has_same_path && other.heading == Heading::Replaced),
            tasks: same.iter().flat_map(|other| other.tasks.iter().copied()).collect(),
            origin,
        }
    }
}

/// The same for a file in any work tree of the repository, and in any clone of it.
pub fn portable(path: &Path, top: &Path) -> String {
    let common = |top: &Path| Repository::at(top).and_then(|repository| canonical(repository.common).ok());
    let own = common(top);
    let tree = path.ancestors().find(|folder| own.is_some() && common(folder) == own).map(Path::to_owned);
    let inside = tree.or_else(|| canonical(top).ok()).and_then(|tree| path.strip_prefix(tree).ok());
    with_slashes(inside.unwrap_or(path)).into_owned()
}

/// How the heading above a whole plan compares with the one that was imported, from the least alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Heading {
    /// It has other words, and work that was finished is open again. So a new plan was made from the same template.
    Replaced,
    Reworded,
    /// Or one of the two has no such heading.
    Same,
}

impl Heading {
    fn compare(batch: &Batch, tasks: &[&Earlier]) -> Self {
        let parents = imported_parents(tasks);
        let old_tops = Vec::from_iter(tasks.iter().zip(&parents).filter(|(_, parent)| parent.is_none()));
        let new_tops = Vec::from_iter(batch.issues.iter().filter(|issue| issue.parent().is_none()));
        let ([(old, _)], [new]) = (&old_tops[..], &new_tops[..]) else { return Self::Same };
        let is_plan = batch.format.ids == Ids::Shifting && tasks.len() > 1 && batch.issues.len() > 1;
        let is_as_imported = old.details.title == title_fingerprint(&new.title);
        if !is_plan || is_as_imported || !is_reworded(&new.title, old.task.display_title()) {
            return Self::Same;
        }
        let done = fingerprint(Status::Done.name());
        let was_finished = |earlier: &&&Earlier| {
            !old.task.is_outstanding() || earlier.state.parts.get(STATUS) == Some(&done)
        };
        let mut finished: HashSet<String> =
            tasks.iter().filter(was_finished).map(|earlier| earlier.details.title.clone()).collect();
        // Several sections may have a title, and only some of them be finished.
        for issue in batch.issues.iter().filter(|issue| issue.status.is_closed()) {
            finished.remove(&title_fingerprint(&issue.title));
        }
        let is_open_again = |issue: &Issue| {
            !issue.closes_with_children && finished.contains(&title_fingerprint(&issue.title))
        };
        if batch.issues.iter().any(is_open_again) { Self::Replaced } else { Self::Reworded }
    }
}

/// A batch beside the tasks of one earlier origin.
struct Kinship<'t, 'e> {
    tasks: &'t [&'e Earlier],
    origin: &'e Origin,
    has_same_path: bool,
    heading: Heading,
    /// Whether the batch is in an archive, under this origin's name with a date before it.
    is_in_archive: bool,
    /// `None` unless both have a name.
    has_same_name: Option<bool>,
    /// The number of titles that both have, and the number that the smaller and the larger one has. Parents are left
    /// out, since they come from templates.
    same_titles: usize,
    fewest_titles: usize,
    most_titles: usize,
    /// The number of ids that both have. Of those, how many have the same title, how many have the same time of
    /// creation too, and how many have another title and another time.
    shared: usize,
    agreeing: usize,
    dated: usize,
    contradicting: usize,
}

impl<'t, 'e> Kinship<'t, 'e> {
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
        let old_titles =
            innermost(tasks.iter().map(|earlier| earlier.details.title.clone()), imported_parents(tasks));
        let new_titles = innermost(
            batch.issues.iter().map(|issue| title_fingerprint(&issue.title)),
            batch.issues.iter().map(Issue::parent),
        );
        let mut comparison = Self {
            tasks,
            origin,
            has_same_path: origin.path == new.path
                && (new.path.is_some() || batch.format.ids != Ids::Shifting),
            heading: Heading::compare(batch, tasks),
            is_in_archive: batch.is_archived
                && undated_folder(origin).is_some_and(|name| Some(name) == undated_folder(new)),
            has_same_name: origin.name.as_ref().zip(new.name.as_ref()).map(|(old, new)| old == new),
            same_titles: old_titles.intersection(&new_titles).count(),
            fewest_titles: old_titles.len().min(new_titles.len()),
            most_titles: old_titles.len().max(new_titles.len()),
            shared: batch.deleted.iter().filter(|id| by_id.contains_key(&id.to_lowercase())).count(),
            agreeing: 0,
            dated: 0,
            contradicting: 0,
        };
        for issue in &batch.issues {
            let Some(earlier) = by_id.get(&issue.id.to_lowercase()) else { continue };
            let (has_same_title, created) =
                (earlier.details.title == title_fingerprint(&issue.title), earlier.was_created_with(issue));
            comparison.shared += 1;
            comparison.agreeing += usize::from(has_same_title && created != Some(false));
            comparison.dated += usize::from(has_same_title && created == Some(true));
            comparison.contradicting += usize::from(!has_same_title && created == Some(false));
        }
        comparison
    }

    fn is_alike(&self) -> bool {
        self.has_same_items() || self.same_titles > 2 && 4 * self.same_titles >= 3 * self.most_titles
    }

    /// Items may have come or gone. But if some came and others went, it may be another plan from the same template.
    fn has_same_items(&self) -> bool {
        10 * self.same_titles >= 9 * self.fewest_titles && 2 * self.same_titles > self.most_titles
    }

    fn is_same(&self, ids: Ids, top: &Path) -> bool {
        let has_moved = || self.origin.path.as_ref().is_none_or(|path| !top.join(path).exists());
        let is_in_same_place = self.has_same_path && self.has_same_name != Some(false);
        let is_contradicted = self.contradicting > 0 && self.agreeing == 0;
        let has_address = self.origin.name.as_ref().is_some_and(|name| name.contains("://"));
        match ids {
            Ids::Unique if is_contradicted && 2 * self.contradicting >= self.shared => false,
            Ids::Unique => self.shared > 0 || is_in_same_place,
            Ids::Permanent if has_address && self.has_same_name == Some(true) => true,
            Ids::Permanent if 2 * self.dated > self.shared => true,
            Ids::Permanent if is_contradicted || self.has_same_name == Some(false) => false,
            // In its own file, a single item may have been renamed.
            Ids::Permanent if self.agreeing == 0 && self.shared > usize::from(self.has_same_path) => false,
            Ids::Permanent => {
                self.has_same_path
                    || 2 * self.agreeing > self.shared
                    || self.has_same_name == Some(true) && has_moved()
            }
            Ids::Shifting if self.has_same_path && self.heading == Heading::Replaced => false,
            Ids::Shifting => is_in_same_place || (self.has_same_items() || self.is_in_archive) && has_moved(),
        }
    }
}

fn undated_folder(origin: &Origin) -> Option<&str> {
    let folder = origin.path.as_ref()?.rsplit('/').nth(1)?;
    Some(folder.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-'))
}

/// The titles of the items that are no parent.
fn innermost(
    titles: impl Iterator<Item = String>,
    parents: impl IntoIterator<Item = Option<usize>>,
) -> HashSet<String> {
    let parents: HashSet<usize> = parents.into_iter().flatten().collect();
    titles.zip(0..).filter(|(_, at)| !parents.contains(at)).map(|(title, _)| title).collect()
}
