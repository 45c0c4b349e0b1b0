//! The log as JSON Lines: a header, one commit a line, and a last line that shows nothing was cut off.
//! An export is the whole log, and each push is a part of it.

use std::io::{BufReader, Read, Write};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::streamed::Streamed;
use crate::model::history::change::{Change, Commit, CommitId, Edit, SEQ_LIMIT, Scope};
use crate::model::task::record::NOTES;
use crate::model::{Error, Kind, Result, TaskId, limits, text};
use crate::store::Reader;

/// The format of exports and pushes. It is separate from the store's format. Raise it only when a record's
/// shape changes, and go on reading the lower ones.
const FORMAT: u32 = 1;
/// Reservations begin in the lower half of the task numbers, so none ends this high.
const MAX_RESERVED: u64 = TaskId::LIMIT / 4 * 3;
const CHANGES: &str = "changes";

#[derive(Debug, Serialize, Deserialize)]
pub struct ExportHeader {
    /// The format's version.
    crumbfs: u32,
    pub origin: String,
    pub host: String,
    /// In a push: every task number below this is reserved for some store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reserved: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    commits: usize,
}

#[derive(Serialize, Deserialize)]
struct JsonChange {
    scope: String,
    name: String,
    edit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    seen: Vec<CommitId>,
}

#[derive(Clone)]
pub struct LogRecord {
    pub commit: Commit,
    pub changes: Vec<Change>,
    pub source: RecordPlace,
}

/// Where a record was read, for an error.
#[derive(Clone)]
pub struct RecordPlace {
    /// `None` in an export.
    pub push: Option<Rc<Push>>,
    pub line: usize,
}

pub struct Push {
    pub git_commit: String,
    pub git_ref: String,
}

impl RecordPlace {
    /// `fix` is for an export. A bad push has to be taken off the remote.
    pub fn refuse(&self, cause: impl Into<String>, fix: &str) -> Error {
        let error = Kind::Invalid.because(cause, fix).at(format_args!("line {}", self.line));
        let Some(Push { git_commit: push, git_ref }) = self.push.as_deref() else { return error };
        let fix = format!(
            "take it off the remote with `git push --force REMOTE {push}^:{git_ref}` \
             (if it is the first, delete that ref), then sync from each machine"
        );
        Error { fix, ..error.at(format_args!("the remote's git commit {push}")) }
    }
}

pub fn write_line(out: &mut dyn Write, value: &impl Serialize) -> Result<()> {
    let written = serde_json::to_writer(&mut *out, value)
        .map_err(std::io::Error::from)
        .and_then(|()| out.write_all(b"\n"));
    written.map_err(|error| Error::io("write the export", &error))
}

/// Writes these commits, and counts them.
pub fn write(
    reader: &Reader,
    out: &mut dyn Write,
    reserved: Option<u64>,
    commits: impl Iterator<Item = Result<Commit>>,
) -> Result<usize> {
    write_header(reader, out, reserved)?;
    let mut count = 0;
    for commit in commits {
        write_commit(reader, out, &commit?)?;
        count += 1;
    }
    write_line(out, &Footer { commits: count }).map(|()| count)
}

fn write_header(reader: &Reader, out: &mut dyn Write, reserved: Option<u64>) -> Result<()> {
    let header = ExportHeader {
        crumbfs: FORMAT,
        origin: reader.origin()?,
        host: reader.caller.host.clone(),
        reserved,
    };
    write_line(out, &header)
}

/// One commit can hold a whole store, so its changes are written as they are read.
fn write_commit(reader: &Reader, out: &mut dyn Write, commit: &Commit) -> Result<()> {
    let mut put =
        |piece: &str| out.write_all(piece.as_bytes()).map_err(|error| Error::io("write the export", &error));
    let (head, mut separator) = (json!(commit).to_string(), "");
    put(&format!("{},\"{CHANGES}\":[", head.strip_suffix('}').unwrap_or_default()))?;
    reader.each_change(commit.seq, &mut |change| {
        put(std::mem::replace(&mut separator, ","))?;
        put(&serde_json::to_string(&JsonChange::from(change)).map_err(broken)?)
    })?;
    put("]}\n")
}

/// The same as several files, each of which `take` gets once it is full. A file is at most `limit` bytes long, unless it
/// has only one commit.
pub fn write_files(
    reader: &Reader,
    reserved: u64,
    commits: impl Iterator<Item = Result<Commit>>,
    limit: usize,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<usize> {
    const FOOTER_BYTES: usize = 40;
    let mut file = Vec::new();
    write_header(reader, &mut file, Some(reserved))?;
    let header_bytes = file.len();
    let mut in_file = 0;
    let mut total = 0;
    for commit in commits {
        let start = file.len();
        write_commit(reader, &mut file, &commit?)?;
        if in_file > 0 && file.len() + FOOTER_BYTES > limit {
            let line = file.split_off(start);
            write_line(&mut file, &Footer { commits: in_file })?;
            take(&file)?;
            file.splice(header_bytes.., line);
            in_file = 0;
        }
        in_file += 1;
        total += 1;
    }
    write_line(&mut file, &Footer { commits: in_file })?;
    take(&file).map(|()| total)
}

impl From<Change> for JsonChange {
    fn from(Change { address, edit, seen }: Change) -> Self {
        let text = edit.bytes().and_then(|bytes| str::from_utf8(bytes).ok()).map(str::to_owned);
        let base64 = edit.bytes().filter(|_| text.is_none()).map(|bytes| BASE64_STANDARD.encode(bytes));
        Self {
            scope: address.scope.to_string(),
            name: address.name,
            edit: edit.name().to_owned(),
            text,
            base64,
            seen,
        }
    }
}

fn broken(why: impl std::fmt::Display) -> Error {
    Kind::Invalid.because(
        text::one_line(&text::shorten(&why.to_string(), 200)),
        "the file is damaged; export it again",
    )
}

impl JsonChange {
    /// Refuses any change that a store could not have written itself.
    fn checked(self) -> Result<Change> {
        let scope = Scope::parse(&self.scope)
            .ok_or_else(|| broken(format_args!("there is no scope {}", self.scope)))?;
        let is_record = matches!(scope, Scope::Task(_)) && self.name != NOTES;
        let bytes = match (self.text, self.base64) {
            (text, None) => text.map(String::into_bytes),
            (None, Some(code)) if !is_record => Some(BASE64_STANDARD.decode(code).map_err(broken)?),
            _ => return Err(broken("an edit has binary data where text is required")),
        };
        limits::check_size(bytes.as_ref().map_or(0, Vec::len) as u64)?;
        limits::check_name(&if is_record {
            text::shorten(&self.name, 200).replace('/', "-")
        } else {
            self.name.clone()
        })?;
        let edit =
            Edit::from_parts(&self.edit, bytes).filter(|edit| !is_record || !matches!(edit, Edit::Append(_)));
        let edit = edit.filter(|_| !self.name.contains('\0'));
        Ok(Change {
            edit: edit.ok_or_else(|| broken(format_args!("the edit of {} is not valid", self.name)))?,
            address: scope.address(self.name),
            seen: self.seen,
        })
    }
}

pub fn is_header(line: &str) -> bool {
    serde_json::from_str::<Value>(line).is_ok_and(|header| header.get("crumbfs").is_some())
}

/// Reads an export, or with `push` the file of that git commit.
pub fn read(source: &str, push: Option<Rc<Push>>) -> Result<(ExportHeader, Vec<LogRecord>)> {
    let mut records = Vec::new();
    let header = scan(&mut source.as_bytes(), push, &mut |_, change| Ok(Some(change)), &mut |record| {
        records.push(record);
        Ok(())
    })?;
    Ok((header, records))
}

/// Gets each change, with the index of its record. The record keeps only what it returns.
pub type Visitor<'f> = &'f mut dyn FnMut(usize, Change) -> Result<Option<Change>>;

/// Gets each record, after its changes.
pub type RecordTaker<'f> = &'f mut dyn FnMut(LogRecord) -> Result<()>;

/// The same as a stream.
pub fn scan(
    input: &mut dyn Read,
    push: Option<Rc<Push>>,
    visit: Visitor,
    take: RecordTaker,
) -> Result<ExportHeader> {
    let position = |line: usize| RecordPlace { push: push.clone(), line };
    let at_line = |line: usize, error: Error| match error.kind.is_system_failure() {
        true => error,
        false => Error { kind: error.kind, ..position(line).refuse(error.cause, &error.fix) },
    };
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(input));
    let first = Value::deserialize(&mut json).map_err(|error| at_line(1, broken(error)))?;
    if let Some(newer) = first["crumbfs"].as_u64().filter(|format| *format > FORMAT.into()) {
        let what = if push.is_some() { "the remote" } else { "it" };
        return Err(Kind::Invalid.because(
            format!("{what} has format {newer}, which this crumbfs cannot read"),
            "upgrade crumbfs",
        ));
    }
    let header = ExportHeader::deserialize(first).map_err(|error| at_line(1, broken(error)))?;
    if header.reserved.is_some_and(|reserved| reserved > MAX_RESERVED) {
        return Err(at_line(1, broken("it reserves nearly every task number")));
    }
    let mut count = 0;
    let mut footer = None;
    // `end` fails while input remains, and its error has the line on which the next object begins.
    while let Some(line) = json.end().err().map(|more| more.line()) {
        let (mut changes, mut latest_seen) = (Vec::new(), CommitId::default());
        let read = Streamed::read(&mut json, CHANGES, &mut |change: JsonChange| {
            latest_seen = change.seen.iter().copied().fold(latest_seen, CommitId::max);
            visit(count, change.checked()?).map(|kept| changes.extend(kept))
        });
        let rest = read.map_err(broken).and_then(|read| read).map_err(|error| at_line(line, error))?;
        footer = Footer::deserialize(&rest).ok();
        if footer.is_none() {
            let commit = checked_commit(&rest, latest_seen).map_err(|error| at_line(line, error))?;
            take(LogRecord { commit, changes, source: position(line) })?;
            count += 1;
        }
    }
    match footer {
        Some(footer) if footer.commits == count => Ok(header),
        _ => Err(at_line(count + 2, broken("lines are missing"))),
    }
}

fn checked_commit(json: &Value, latest_seen: CommitId) -> Result<Commit> {
    let commit = Commit::deserialize(json).map_err(broken)?;
    match json.get(CHANGES) {
        None => Err(broken("it has no list of changes")),
        _ if !(1..SEQ_LIMIT).contains(&commit.seq) => Err(broken("the change's number is out of range")),
        _ if latest_seen > commit.id => Err(broken("an edit is not valid, since it has seen a later change")),
        _ => Ok(commit),
    }
}
