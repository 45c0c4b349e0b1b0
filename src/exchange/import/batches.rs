//! Importing all the batches of one file or folder.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::again::absent::Absence;
use super::again::earlier::Earlier;
use super::again::lineage::{Lineage, portable};
use super::batch::Batch;
use super::formats::plan;
use super::options::ImportOptions;
use super::report::ImportReport;
use super::{apply, write_back};
use crate::model::graph::{TaskSource, loops};
use crate::model::history::change::Commit;
use crate::model::{Kind, Result, text};
use crate::store::{Stage, Tx};

/// `root` is the file or the folder that was named, in canonical form.
pub fn import(
    tx: &mut Tx,
    batches: &[Batch],
    root: Option<&Path>,
    options: &ImportOptions,
    report: &mut ImportReport,
) -> Result<()> {
    let mut by_format: HashMap<&str, Vec<Earlier>> = HashMap::new();
    for key in BTreeSet::from_iter(batches.iter().map(|batch| batch.format.key)) {
        by_format.insert(key, Earlier::read(tx, tx.ids(&Stage::ALL)?, key)?);
    }
    let mut touched = BTreeSet::new();
    let mut unread: Vec<&PathBuf> = Vec::new();
    for batch in batches {
        let (all, first_warning) = (by_format.entry(batch.format.key).or_default(), report.warnings.len());
        let lineage = Lineage::of(batch, all, &tx.caller.top);
        if batch.is_archived && lineage.tasks.is_empty() {
            unread.extend(&batch.path);
            continue;
        }
        let applied = apply::apply(tx, batch, all, lineage, options, report)?;
        if options.write_back && !batch.is_archived {
            write_back::tick(tx, batch, &applied, options.dry_run, report)?;
        }
        all.retain(|earlier| !applied.touched.contains(&earlier.task.id));
        if batches.len() > 1 {
            all.extend(Earlier::read(tx, applied.touched.iter().copied(), batch.format.key)?);
            all.sort_by_key(|earlier| earlier.task.id);
            for warning in report.warnings.iter_mut().skip(first_warning) {
                *warning = format!("{}: {warning}", batch.prefix);
            }
        }
        touched.extend(applied.touched);
    }
    let absence = Absence { prune: options.prune, ..Absence::default() };
    let others = by_format.values().flatten().filter(|earlier| !touched.contains(&earlier.task.id));
    let vanished = vanished(others, batches, root, &tx.caller.top);
    absence.drop_or_report(tx, &vanished, report)?;
    if let Some(example) = unread.first() {
        let plans = text::count(unread.len(), "plan");
        let warning = format!("not read: {plans} under archive/, such as {}", example.display());
        if unread.len() == batches.len() && vanished.is_empty() {
            return Err(Kind::Invalid
                .because(format!("there is no current plan; {warning}"), "to import one, name its file"));
        }
        report.warnings.insert(0, warning);
    }
    for members in loops::from(&**tx, tx.outstanding(&Vec::from_iter(touched))?)? {
        if tx.outstanding(&members)? == members {
            report.warnings.push(format!("tasks wait on each other: {}", loops::describe(&members)));
        }
    }
    let names = BTreeSet::from_iter(batches.iter().map(|batch| batch.format.name));
    report.format = names.first().filter(|_| names.len() == 1).unwrap_or(&"plans");
    let tasks = text::count(report.created + report.updated + report.pruned, "task");
    tx.set_summary(Commit::IMPORT_VERB, format!("{tasks} from {}", report.format));
    Ok(())
}

/// The tasks of a plan that has left the folder, or of a tag that has left Task Master's file.
fn vanished<'e>(
    others: impl Iterator<Item = &'e Earlier>,
    batches: &[Batch],
    root: Option<&Path>,
    top: &Path,
) -> Vec<&'e Earlier> {
    let folder = root.filter(|root| root.is_dir()).map(|root| portable(root, top));
    let shared =
        batches.first().filter(|batch| batch.is_one_of_its_file).and_then(|batch| batch.path.as_deref());
    let shared = shared.map(|file| portable(file, top));
    let has_plans = batches.iter().any(|batch| batch.format.key == plan::KEY);
    let has_left = |path: &String| {
        let inside = folder.as_ref().and_then(|folder| Path::new(path).strip_prefix(folder).ok());
        shared.as_ref() == Some(path)
            || has_plans && inside.zip(root).is_some_and(|(inside, root)| !root.join(inside).exists())
    };
    others.filter(|earlier| earlier.details.origin.path.as_ref().is_some_and(has_left)).collect()
}
