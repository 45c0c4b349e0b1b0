//! Making a batch's items into tasks, or bringing the tasks of an earlier import up to date.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::again::absent::Absence;
use super::again::earlier::{Earlier, title_fingerprint};
use super::again::lineage::Lineage;
use super::again::update::{Update, Updated, reopen_command};
use super::again::{covered, matching};
use super::aliases::Aliases;
use super::batch::{Batch, Ids, Issue};
use super::fields::{Fields, Targets};
use super::memories;
use super::options::ImportOptions;
use super::report::ImportReport;
use crate::exchange::source::{ImportState, OWN_BEADS_PREFIX, SourceDetails};
use crate::model::{Result, TaskId, text};
use crate::ops::Force;
use crate::ops::graph::parents;
use crate::ops::task::{self, archive, numbers};
use crate::store::{Reader, Tx};

/// An item's task, and what that task is to remember.
struct Placed<'e> {
    id: TaskId,
    earlier: Option<&'e Earlier>,
    source: String,
    /// `None` if the task keeps its alias. `Some(None)` if it was due a new one, but its item has no id.
    new_alias: Option<Option<String>>,
    /// Whether the task was made here, and has only come back from an export.
    is_own: bool,
}

struct Importer<'a> {
    batch: &'a Batch,
    /// The earlier imports of this format, from any source.
    all: &'a [Earlier],
    lineage: Lineage<'a>,
    pairs: Vec<Option<&'a Earlier>>,
    /// See [`Applied::doubtful`].
    doubtful: HashSet<usize>,
    /// The tasks of this source that no item is paired with.
    unpaired: Vec<&'a Earlier>,
    report: &'a mut ImportReport,
}

pub struct Applied {
    /// The task of each item.
    pub ids: Vec<TaskId>,
    /// The indexes of the open items that were taken for a closed task with a warning.
    pub doubtful: HashSet<usize>,
    /// The items' tasks, and the source's earlier tasks.
    pub touched: BTreeSet<TaskId>,
}

/// `all` are the earlier imports of the batch's format, and `lineage` has those of its own source.
pub fn apply<'a>(
    tx: &mut Tx,
    batch: &'a Batch,
    all: &'a [Earlier],
    lineage: Lineage<'a>,
    options: &ImportOptions,
    report: &mut ImportReport,
) -> Result<Applied> {
    report.skipped += batch.deleted.len();
    report.warnings.extend_from_slice(&batch.warnings);
    if let Some(other) = &lineage.lookalike {
        let fix = "if it is that plan, run `crumbfs undo`, and import it from that path first";
        report
            .warnings
            .push(format!("this is taken for a new plan, although it is much like {other}; {fix}"));
    }
    if lineage.replaces_another {
        report
            .warnings
            .push("this is taken for a new plan, since it has another title and begins afresh".to_owned());
    }
    let pairs = matching::pair(batch, &lineage.tasks);
    let paired: HashSet<TaskId> = pairs.iter().flatten().map(|earlier| earlier.task.id).collect();
    let unpaired =
        lineage.tasks.iter().copied().filter(|earlier| !paired.contains(&earlier.task.id)).collect();
    let doubtful = (0..pairs.len()).filter(|item| matching::is_doubtful(batch, &pairs, *item)).collect();
    let mut importer = Importer { batch, all, lineage, pairs, doubtful, unpaired, report };

    // Every item gets its number first, so that a link may point forward.
    let placed = importer.place(tx)?;
    let is_older = importer.is_older();
    let finished = covered::by_closed_tasks(tx, batch, &importer.pairs, &importer.lineage.tasks)?;
    importer.fill(tx, &placed, is_older, options.step)?;
    for (item, status) in finished.into_iter().rev() {
        covered::close(tx, placed[item].id, status)?;
    }
    let ids = Vec::from_iter(placed.iter().map(|placed| placed.id));
    importer.settle_parents(tx, &ids)?;
    importer.report.add_numbers(tx, batch, &ids)?;
    let absence = Absence {
        deleted: &batch.deleted,
        is_expected: batch.forgets_finished,
        is_older,
        prune: options.prune,
    };
    let gone = importer.unpaired.iter().filter(|earlier| !batch.has_as_text(earlier.task.display_title()));
    absence.drop_or_report(tx, &Vec::from_iter(gone.copied()), importer.report)?;
    memories::import(tx, &batch.memories, is_older, importer.report)?;
    let touched =
        importer.unpaired.iter().map(|earlier| earlier.task.id).chain(ids.iter().copied()).collect();
    Ok(Applied { ids, doubtful: importer.doubtful, touched })
}

/// The name itself, or else `NAME-copy2` and so on.
struct UniqueNames(HashMap<String, usize>);

impl UniqueNames {
    fn take(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        while self.0.contains_key(&name.to_lowercase()) {
            let copies = self.0.entry(wanted.to_lowercase()).or_insert(1);
            *copies += 1;
            name = format!("{wanted}-copy{copies}");
        }
        self.0.insert(name.to_lowercase(), 1);
        name
    }
}

impl<'a> Importer<'a> {
    fn place(&mut self, tx: &mut Tx) -> Result<Vec<Placed<'a>>> {
        let aliases = Aliases::new(tx, self.batch, &self.lineage.tasks)?;
        if aliases.is_prefixed && self.lineage.tasks.is_empty() {
            let example = aliases.prefixed("ID");
            self.report
                .warnings
                .push(format!("other tasks have some of these ids, so the aliases are like {example}"));
        }
        let shifted = aliases.free_shifted(tx, &self.pairs, &self.unpaired)?;
        let mut names = UniqueNames(HashMap::new());
        let mut sources =
            UniqueNames(self.all.iter().map(|earlier| (earlier.state.source.to_lowercase(), 1)).collect());
        let mut placed = Vec::with_capacity(self.pairs.len());
        for (issue, earlier) in self.batch.issues.iter().zip(self.pairs.clone()) {
            let name = names.take(&issue.id);
            if let Some(id) = exported_as(tx, issue)?.filter(|_| earlier.is_none()) {
                placed.push(Placed { id, earlier, source: String::new(), new_alias: None, is_own: true });
                continue;
            }
            let (id, source) = match earlier {
                Some(earlier) => (earlier.task.id, earlier.state.source.clone()),
                None => (create(tx)?, sources.take(&self.source_of(issue))),
            };
            let mut new_alias = None;
            if earlier.is_none() || shifted.contains(&id) {
                if name != issue.id && !issue.id.is_empty() {
                    self.report.warn(issue, format_args!("the id is used twice; this one is {name}"));
                }
                let given = aliases.give(tx, id, issue, &name)?;
                if let Some((alias, true)) = &given {
                    self.report.warn(issue, format_args!("its alias is {alias}"));
                }
                new_alias = Some(given.map(|(alias, _)| alias));
            }
            placed.push(Placed { id, earlier, source, new_alias, is_own: false });
        }
        Ok(placed)
    }

    fn source_of(&self, issue: &Issue) -> String {
        let format = self.batch.format;
        match format.ids {
            Ids::Shifting => {
                format!("{}:{}:{}", format.key, self.lineage.origin.key, title_fingerprint(&issue.title))
            }
            _ => format!("{}:{}", format.key, issue.id),
        }
    }

    /// Whether the file is older than the one that was imported last: some item is, and none is newer.
    fn is_older(&self) -> bool {
        let ages = self
            .batch
            .issues
            .iter()
            .zip(&self.pairs)
            .filter_map(|(issue, earlier)| issue.age((*earlier)?.details.updated));
        let ages: BTreeSet<Ordering> = ages.collect();
        ages.contains(&Ordering::Less) && !ages.contains(&Ordering::Greater)
    }

    fn targets(&self, placed: &[Placed]) -> Targets {
        // A later entry replaces an earlier one. An id that shifts names nothing outside its own file.
        let elsewhere = self.all.iter().filter(|_| self.batch.format.ids == Ids::Unique);
        let has_lasting_ids = self.batch.format.ids != Ids::Shifting || self.batch.forgets_finished;
        let gone = self.unpaired.iter().copied().filter(|_| has_lasting_ids);
        let earlier = elsewhere.chain(gone).map(|earlier| (&earlier.details.id, earlier.task.id));
        let present =
            self.batch.issues.iter().zip(placed).rev().map(|(issue, placed)| (&issue.id, placed.id));
        let named = earlier.chain(present).filter(|(name, _)| !name.is_empty());
        Targets {
            by_id: named.map(|(name, id)| (name.to_lowercase(), id)).collect(),
            items: placed.iter().map(|placed| placed.id).collect(),
        }
    }

    fn fill(&mut self, tx: &mut Tx, placed: &[Placed], is_older: bool, step: &dyn Fn()) -> Result<()> {
        let targets = self.targets(placed);
        let earlier = self.all.iter().map(|earlier| (earlier.task.id, earlier.state.source.clone()));
        let sources = earlier
            .chain(
                placed
                    .iter()
                    .filter(|placed| !placed.is_own)
                    .map(|placed| (placed.id, placed.source.clone())),
            )
            .collect();
        let mut older = 0;
        for (index, (issue, placed)) in self.batch.issues.iter().zip(placed).enumerate() {
            let Placed { id, earlier, source, new_alias, is_own } = placed;
            step();
            if *is_own {
                self.report.warn(issue, format_args!("it is #{id} of this store, which stays as it is"));
                continue;
            }
            if self.doubtful.contains(&index) {
                let (task, fix) = (tx.record(*id)?.index_row(), "if it is new work, run");
                let (title, command) = (text::quote(task.display_title()), reopen_command(&task.state, *id));
                self.report.warn(
                    issue,
                    format_args!("it is taken for #{id} {title}, which is closed; {fix} {command}"),
                );
            }
            // A new link or comment need not change an item's time. So if the file as a whole is older, an item
            // with an unchanged time is skipped too.
            let age = earlier.and_then(|earlier| issue.age(earlier.details.updated));
            if age == Some(Ordering::Less) || age.is_some() && is_older {
                older += usize::from(age == Some(Ordering::Less));
                self.report.unchanged += 1;
                continue;
            }
            let new =
                (ImportState { source: source.clone(), ..ImportState::default() }, SourceDetails::default());
            let base = earlier.map_or((&new.0, &new.1), |earlier| (&earlier.state, &earlier.details));
            let fields = Fields::of(issue, *id, &targets, tx.zone(), self.report);
            let alias = new_alias.clone().unwrap_or_else(|| base.1.alias.clone());
            let details = SourceDetails {
                origin: self.lineage.origin.clone(),
                id: issue.id.clone(),
                alias,
                ..base.1.clone()
            };
            let update = Update::new(tx.record(*id)?, issue, base, details, &sources);
            let Updated { has_changed, conflicts } =
                update.apply(tx, fields).map_err(|error| error.at(issue))?;
            conflicts.iter().for_each(|conflict| self.report.warn(format_args!("{issue} (#{id})"), conflict));
            self.report.comments += issue.comments.len();
            match earlier {
                None => self.report.add_created(*id),
                Some(_) if has_changed || new_alias.is_some() => self.report.updated += 1,
                Some(_) => self.report.unchanged += 1,
            }
        }
        if older > 0 {
            let items = text::count(older, "item");
            self.report
                .warnings
                .push(format!("an earlier import had a newer version of {items}, which stays"));
        }
        Ok(())
    }

    /// Like the items that arrive closed, a parent that closes with them is archived.
    fn settle_parents(&mut self, tx: &mut Tx, ids: &[TaskId]) -> Result<()> {
        let mut due =
            BTreeSet::from_iter(self.lineage.tasks.iter().filter_map(|earlier| earlier.task.parent));
        for id in ids {
            due.extend(tx.task(*id)?.and_then(|task| task.parent));
        }
        let mut changed = BTreeSet::new();
        for parent in due.into_iter().rev() {
            changed.extend(parents::follow_children(tx, Some(parent))?);
        }
        for id in changed {
            if tx.task(id)?.is_some_and(|task| !task.is_outstanding() && !task.state.archived) {
                archive::remove(tx, id, Force::Yes)?;
            }
        }
        Ok(())
    }
}

fn create(tx: &mut Tx) -> Result<TaskId> {
    let id = numbers::next(tx)?;
    task::insert(tx, id, None).map(|()| id)
}

/// The task that `export --format beads` wrote as this issue, if it is of this store.
fn exported_as(reader: &Reader, issue: &Issue) -> Result<Option<TaskId>> {
    let number = issue.id.strip_prefix(OWN_BEADS_PREFIX).and_then(|rest| rest.split('-').next());
    let Some(task) = number.and_then(TaskId::from_canonical).map(|id| reader.task(id)).transpose()?.flatten()
    else {
        return Ok(None);
    };
    let created =
        reader.timelines(&[task.id])?.get(&task.id).and_then(|times| times.times(task.state.status).created);
    // Beads may keep only seconds.
    let is_same =
        created.zip(issue.times().created).is_some_and(|(ours, theirs)| (ours.0 - theirs.0).abs() < 1000);
    Ok(is_same.then_some(task.id))
}
