//! Recognising what is to be imported, and applying it.

mod apply;
mod backlog;
mod beads;
mod issue;
mod json;
mod renumber;
mod report;
mod taskwarrior;

use std::path::Path;

use self::issue::Batch;
use self::json::{FORMATS, objects};
pub use self::report::Report;

use super::records::{self, Header, LogRecord};
use super::{merge, numbering};
use crate::model::{Error, Kind, Result, text};
use crate::store::Tx;

/// A file or folder, read whole and checked before the store is touched.
pub struct Source(Content);

enum Content {
    Export(Header, Vec<LogRecord>),
    Foreign(Batch),
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let inner = ["issues.jsonl", ".beads/issues.jsonl"]
            .iter()
            .map(|name| path.join(name))
            .find(|file| file.is_file());
        if path.is_dir() && inner.is_none() {
            return backlog::read(path).map(Content::Foreign).map(Self);
        }
        let path = inner.as_deref().unwrap_or(path);
        let bytes = std::fs::read(path)
            .map_err(|error| Error::io(format_args!("read {}", path.display()), &error))?;
        Self::parse(&bytes).map_err(|error| error.at(path.display()))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        if let Some(error) = str::from_utf8(bytes).err().filter(|_| !is_utf16) {
            let line = bytes[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count() + 1;
            return Err(Kind::Invalid.because(format!("line {line} is not UTF-8"), "save the file as UTF-8"));
        }
        let source = text::decode(bytes);
        if text::lines(source.trim_start()).next().is_some_and(records::is_header) {
            return records::read(&source, None)
                .map(|(header, records)| Self(Content::Export(header, records)));
        }
        let objects = objects(&source)?;
        let is_taskwarrior = objects
            .first()
            .is_some_and(|(_, first)| first.contains_key("uuid") && !first.contains_key("title"));
        let is_unknown = !is_taskwarrior
            && source.trim_start().starts_with('[')
            && objects.iter().any(|(_, object)| !object.contains_key("id"));
        if is_unknown || source.trim().is_empty() {
            return Err(Kind::Invalid
                .because(if is_unknown { "its format is unknown" } else { "it is empty" }, FORMATS));
        }
        if is_taskwarrior { taskwarrior::read(objects) } else { beads::read(objects) }
            .map(Content::Foreign)
            .map(Self)
    }

    /// How many steps [`apply`](Self::apply) will report.
    pub fn steps(&self) -> usize {
        match &self.0 {
            Content::Export(..) => 1,
            Content::Foreign(batch) => batch.issues.len(),
        }
    }

    /// With `renumber`, an export's tasks are copied under new numbers instead of its log being merged.
    pub fn apply(&self, tx: &mut Tx, renumber: bool, step: &dyn Fn()) -> Result<Report> {
        match &self.0 {
            Content::Foreign(batch) => apply::apply(tx, batch, step),
            Content::Export(_, records) if renumber => renumber::copy(tx, records),
            Content::Export(header, records) => {
                // An empty store on the same machine takes the old one's place, so its claims stay local.
                if tx.head()? == 0 && header.host == tx.actor.host {
                    tx.set_meta("origin", &header.origin)?;
                }
                let merged = merge::merge(tx, &numbering::under_our_numbers(tx, records)?)?;
                Ok(Report {
                    format: "crumbfs",
                    commits: merged.commits,
                    warnings: merged.conflicts,
                    ..Report::default()
                })
            }
        }
    }
}
