//! Importing: [`formats`] reads a file or a folder into batches, and [`apply`] makes tasks of each.

mod absent;
mod aliases;
mod apply;
mod batch;
mod earlier;
mod fields;
mod formats;
mod matching;
mod memories;
mod options;
mod renumber;
mod report;
mod update;
mod write_back;

use std::collections::BTreeSet;
use std::path::Path;

use self::formats::Content;
pub use self::options::Options;
pub use self::report::Report;
pub use self::write_back::WriteBack;

use super::{merge, numbering};
use crate::model::change::Commit;
use crate::model::{Kind, Result, text};
use crate::store::Tx;

/// A file or folder, read whole and checked before the store is touched.
pub struct Source(Content);

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        formats::read(path).map(Self)
    }

    #[cfg(test)]
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        formats::parse(bytes.to_vec(), Path::new("")).map(Self)
    }

    pub fn steps(&self) -> usize {
        match &self.0 {
            Content::Export(..) => 1,
            Content::Batches(batches, _) => batches.iter().map(|batch| batch.issues.len()).sum(),
        }
    }

    /// The plans that it returns are to be saved once the transaction has committed.
    pub fn apply(&self, tx: &mut Tx, options: &Options) -> Result<(Report, Vec<WriteBack>)> {
        let (mut report, mut plans) = (Report::default(), Vec::new());
        match &self.0 {
            Content::Batches(batches, unread) => {
                report.warnings.clone_from(unread);
                for batch in batches {
                    let first_warning = report.warnings.len();
                    let ids = apply::apply(tx, batch, options, &mut report)?;
                    if options.write_back {
                        plans.push(WriteBack::prepare(tx, batch, &ids, &mut report)?);
                    }
                    for warning in
                        report.warnings.iter_mut().skip(first_warning).filter(|_| batches.len() > 1)
                    {
                        *warning = format!("{}: {warning}", batch.prefix);
                    }
                }
                let names = BTreeSet::from_iter(batches.iter().map(|batch| batch.format.name));
                report.format = names.first().filter(|_| names.len() == 1).unwrap_or(&"plans");
                report.ticked = plans.iter().map(|plan| plan.ticked).sum();
                let tasks = text::count(report.created + report.updated + report.pruned, "task");
                tx.set_summary(Commit::IMPORT_VERB, format!("{tasks} from {}", report.format));
            }
            Content::Export(..) if options.prune || options.write_back => {
                let cause = "--prune and --write-back do not apply to a crumbfs export";
                return Err(Kind::Invalid.because(cause, "import it without them"));
            }
            Content::Export(_, records) if options.renumber => report = renumber::copy(tx, records)?,
            Content::Export(header, records) => {
                // An empty store on the same machine takes the old one's place, so its claims stay local.
                if tx.head()? == 0 && header.host == tx.actor.host {
                    tx.set_meta("origin", &header.origin)?;
                }
                let merged = merge::merge(tx, &numbering::under_our_numbers(tx, records)?)?;
                report = Report {
                    format: "crumbfs",
                    commits: merged.commits,
                    warnings: merged.conflicts,
                    ..report
                };
            }
        }
        Ok((report, plans))
    }
}
