//! Recognising what is to be imported, and the report of what became of it.

use std::fmt;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use super::issues::{self, Batch};
use super::records::{self, Header, LogRecord};
use super::{backlog, beads, merge, renumber, taskwarrior};
use crate::model::{Error, Kind, Result, text};
use crate::store::Tx;

const FORMATS: &str =
    "import takes a whole crumbfs export, Beads' JSONL, a Taskwarrior export or a Backlog.md folder";

/// A file or folder, read whole and checked before the store is touched.
pub struct Source(Content);

enum Content {
    Export(Header, Vec<LogRecord>),
    Foreign(Batch),
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub format: &'static str,
    pub commits: usize,
    pub created: usize,
    pub updated: usize,
    pub unchanged: usize,
    /// Tombstones, and tasks that their tracker had deleted.
    pub skipped: usize,
    pub links: usize,
    /// Links that could only be kept as text, in the task's front matter.
    pub links_kept_as_text: usize,
    pub comments: usize,
    pub memories: usize,
    pub warnings: Vec<String>,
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
            return records::read(&source).map(|(header, records)| Self(Content::Export(header, records)));
        }
        let objects = objects(&source)?;
        let is_taskwarrior = objects
            .first()
            .is_some_and(|(_, first)| first.contains_key("uuid") && !first.contains_key("title"));
        let is_strange = !is_taskwarrior
            && source.trim_start().starts_with('[')
            && objects.iter().any(|(_, object)| !object.contains_key("id"));
        if is_strange || source.trim().is_empty() {
            return Err(Kind::Invalid
                .because(if is_strange { "its format is unknown" } else { "it is empty" }, FORMATS));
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
            Content::Foreign(batch) => issues::apply(tx, batch, step),
            Content::Export(_, records) if renumber => renumber::copy(tx, records),
            Content::Export(header, records) => {
                // An empty store on the same machine takes the old one's place, so its claims stay local.
                if tx.head()? == 0 && header.host == tx.actor.host {
                    tx.set_meta("origin", &header.origin)?;
                }
                let merged = merge::merge(tx, records)?;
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

pub(super) type Object = Map<String, Value>;

/// The objects of JSON Lines or of a JSON array, each with its line and with its keys in lower case.
fn objects(source: &str) -> Result<Vec<(usize, Object)>> {
    let refuse = |line: usize, why: &str| Kind::Invalid.because(format!("line {line}: {why}"), FORMATS);
    let is_array = source.trim_start().starts_with('[');
    let (mut rest, mut line, mut found) = (source, 1, Vec::new());
    let skip = |rest: &mut &str, line: &mut usize, bytes: usize| {
        *line += rest[..bytes].matches('\n').count();
        *rest = &rest[bytes..];
    };
    loop {
        let gap = rest.len()
            - rest
                .trim_start_matches(|c: char| {
                    c.is_whitespace() || c == ',' || c == text::BOM || c == '[' && found.is_empty()
                })
                .len();
        skip(&mut rest, &mut line, gap);
        match (rest.trim_end(), is_array) {
            ("", false) | ("]", true) => return Ok(found),
            ("", true) => return Err(refuse(line, "the file ends too soon")),
            _ => {}
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Object>();
        let object = stream
            .next()
            .and_then(|object| object.ok())
            .ok_or_else(|| refuse(line, "this is not a whole JSON object"))?;
        found.push((
            line,
            object.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect(),
        ));
        let used = stream.byte_offset();
        skip(&mut rest, &mut line, used);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 30;
        let counts = [
            (self.commits, "commits merged"),
            (self.created, "tasks created"),
            (self.updated, "updated"),
            (self.unchanged, "unchanged"),
            (self.skipped, "deleted ones skipped"),
            (self.links, "links"),
            (self.links_kept_as_text, "links kept as text"),
            (self.comments, "comments"),
            (self.memories, "memories"),
        ];
        let said = text::join(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
            ", ",
        );
        writeln!(f, "{}: {}", self.format, if said.is_empty() { "nothing new" } else { &said })?;
        self.warnings
            .iter()
            .take(SHOWN)
            .try_for_each(|warning| writeln!(f, "warning: {}", text::one_line(warning)))?;
        match self.warnings.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => writeln!(f, "and {more} more warnings, which --json lists"),
        }
    }
}
