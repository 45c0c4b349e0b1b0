//! Importing: [`formats`] reads a file or a folder into batches, and [`apply`] makes tasks of each.

mod again;
mod aliases;
mod apply;
mod batch;
mod batches;
mod fields;
mod formats;
mod memories;
mod options;
mod own_export;
mod renumber;
mod report;
mod write_back;

use std::path::{Path, PathBuf};

use self::formats::SourceContent;
pub use self::formats::sources_in;
pub use self::options::ImportOptions;
pub use self::report::ImportReport;
use crate::model::{Kind, Result};
use crate::platform::paths;
use crate::store::Tx;

/// A file or folder, read whole and checked before the store is touched.
pub struct Source {
    content: SourceContent,
    /// In canonical form. A pipe has none.
    root: Option<PathBuf>,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self { content: formats::read(path)?, root: paths::canonical(path).ok() })
    }

    #[cfg(test)]
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Ok(Self { content: formats::parse(bytes.to_vec(), Path::new(""))?, root: None })
    }

    pub fn steps(&self) -> usize {
        match &self.content {
            SourceContent::Export(..) => 1,
            SourceContent::Batches(batches, _) => batches.iter().map(|batch| batch.issues.len()).sum(),
        }
    }

    pub fn apply(&self, tx: &mut Tx, options: &ImportOptions) -> Result<ImportReport> {
        let mut report = ImportReport::default();
        match &self.content {
            SourceContent::Batches(batches, unread) => {
                report.warnings.clone_from(unread);
                batches::import(tx, batches, self.root.as_deref(), options, &mut report)?;
            }
            SourceContent::Export(..) if options.prune || options.write_back => {
                let cause = "--prune and --write-back do not apply to a crumbfs export";
                return Err(Kind::Invalid.because(cause, "import it without them"));
            }
            SourceContent::Export(export) if options.renumber => {
                report = renumber::copy(tx, &export.records()?)?
            }
            SourceContent::Export(export) => {
                let merged = export.merge(tx)?;
                report = ImportReport {
                    format: "crumbfs",
                    commits: merged.commits,
                    warnings: merged.conflicts,
                    ..report
                };
            }
        }
        Ok(report)
    }
}
