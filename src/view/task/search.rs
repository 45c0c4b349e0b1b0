//! Lines of tasks, the archive, keys and memory that contain some words.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::summary::Summary;
use crate::model::history::change::{Address, Scope};
use crate::model::task::field::Field;
use crate::model::task::front_matter::Document;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::record::{ALIAS, NOTES, TaskFile, TaskRecord};
use crate::model::{Kind, Result, TaskId, text};
use crate::store::Reader;

const LINE_BYTES: usize = 300;

#[derive(Debug, Serialize)]
pub struct Hits(pub Vec<Hit>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Hit {
    #[serde(skip)]
    rank: Rank,
    task: Option<TaskId>,
    path: String,
    line: usize,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Outstanding,
    NoTask,
    Closed,
    Archived,
}

struct Query(Vec<String>);

/// The matching lines of one file, each with its number.
struct Match {
    task: Option<TaskId>,
    file: MatchedFile,
    lines: Vec<(usize, String)>,
}

enum MatchedFile {
    Task(TaskFile),
    Stored(Address),
    /// An alias has no file, so its line in `summary` is shown.
    Alias,
}

/// Text in lower case and without accents, whether they were part of their letters or came after them.
fn simplify(written: &str) -> String {
    let (mut simple, mut rest) = (String::with_capacity(written.len()), written);
    // Normalising is slow, so it skips the ASCII, which is most of most texts.
    while !rest.is_empty() {
        let (ascii, after) =
            rest.split_at(rest.bytes().position(|byte| !byte.is_ascii()).unwrap_or(rest.len()));
        let (other, after) =
            after.split_at(after.bytes().position(|byte| byte.is_ascii()).unwrap_or(after.len()));
        let bare = other.nfd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
        simple.push_str(ascii);
        simple.extend(bare.nfc().flat_map(char::to_lowercase));
        rest = after;
    }
    simple.make_ascii_lowercase();
    simple
}

impl Query {
    /// The lines that have any word, if the whole has every one. They are numbered as `grep -n` does.
    fn lines_of(&self, content: &str) -> Vec<(usize, String)> {
        let simple = simplify(content);
        if !self.0.iter().all(|word| simple.contains(word)) {
            return Vec::new();
        }
        let lines = (1..).zip(content.lines().zip(simple.lines()));
        let found = lines.filter(|(_, (_, simple))| self.0.iter().any(|word| simple.contains(word)));
        found.map(|(number, (line, _))| (number, self.excerpt(line.trim()))).collect()
    }

    /// A long line is shown from just before its first match.
    fn excerpt(&self, line: &str) -> String {
        let matches = |part: &str| self.0.iter().any(|word| simplify(part).contains(word));
        let start = text::shorten(line, LINE_BYTES);
        if line.len() <= LINE_BYTES || matches(&start) {
            return start.into_owned();
        }
        let before: usize = line.split_inclusive(' ').take_while(|word| !matches(word)).map(str::len).sum();
        let lead_in = text::tail(&line[..before], LINE_BYTES / 4);
        format!("…{}", text::shorten(&line[before - lead_in.len()..], LINE_BYTES))
    }

    /// A quick test, because generating every task's files would take most of a search's time.
    fn may_be_in(&self, record: &TaskRecord) -> bool {
        let stored = simplify(&String::from_iter(
            record.values.iter().flat_map(|(name, value)| [name.as_str(), value]),
        ));
        // Some values are JSON, and a file has its own punctuation.
        self.0
            .iter()
            .flat_map(|word| word.split(|c: char| !c.is_alphanumeric()))
            .all(|part| stored.contains(part))
    }

    fn in_record(&self, record: &TaskRecord, limit: usize) -> Vec<Match> {
        if !self.may_be_in(record) {
            return Vec::new();
        }
        let content = |task_file: TaskFile| match task_file {
            // The command is found in `task.md`.
            TaskFile::Owner | TaskFile::Verify => None,
            TaskFile::Status => record.state().reason.and_then(|_| record.file(task_file)),
            TaskFile::Definition => record.file(task_file).map(|source| without_fields(record, &source)),
            TaskFile::Field(_) => record.file(task_file),
        };
        let files =
            TaskFile::all().filter_map(|task_file| Some((MatchedFile::Task(task_file), content(task_file)?)));
        let alias = record.get(ALIAS).map(|alias| (MatchedFile::Alias, alias.to_owned()));
        let found = files.chain(alias).map(|(file, content)| Match {
            task: Some(record.id),
            file,
            lines: self.lines_of(&content),
        });
        found.filter(|found| !found.lines.is_empty()).take(limit).collect()
    }
}

/// Empties the lines of the fields, which have files of their own, so that each is found once.
fn without_fields(record: &TaskRecord, source: &str) -> String {
    let document = Document::parse(source);
    let Some(block) = &document.block else { return source.to_owned() };
    let entries = block.entries.iter().map(|entry| match Field::from_key(entry.key) {
        Some(field) if record.has(TaskFile::Field(field)) => entry.source.replace(|c| c != '\n', ""),
        _ => entry.source.to_owned(),
    });
    format!("{}{}{}", block.opening, String::from_iter(entries), &source[block.bytes..])
}

/// The files that have every word. Of those that are generated from a task's record, it finds at most `limit`.
fn matches(reader: &Reader, words: &str, limit: usize) -> Result<Vec<Match>> {
    let query = Query(simplify(words).split_whitespace().map(str::to_owned).collect());
    if query.0.is_empty() {
        return Err(Kind::Invalid.because("there is nothing to search for", "give one or more words"));
    }
    let (mut matches, mut record) = (Vec::new(), TaskRecord::empty(TaskId::default()));
    reader.each_value(|address, bytes| {
        match address.scope {
            Scope::Config => {}
            Scope::Task(id) if address.name != NOTES => {
                if id != record.id {
                    matches.extend(
                        query.in_record(&std::mem::replace(&mut record, TaskRecord::empty(id)), limit),
                    );
                }
                record.set(&address.name, Some(String::from_utf8_lossy(bytes).into_owned()));
            }
            _ => {
                let lines = query.lines_of(&text::decode(bytes));
                let found = Match { task: address.task(), file: MatchedFile::Stored(address.clone()), lines };
                matches.extend(Some(found).filter(|found| !found.lines.is_empty()));
            }
        }
        Ok(())
    })?;
    matches.extend(query.in_record(&record, limit));
    Ok(matches)
}

/// The tasks that a search would find, some more than once.
pub fn tasks_with(reader: &Reader, words: &str) -> Result<Vec<TaskId>> {
    Ok(matches(reader, words, 1)?.into_iter().filter_map(|found| found.task).collect())
}

impl Hits {
    /// A file matches if it has every word. Outstanding tasks come first, and the archive last.
    pub fn find(reader: &Reader, words: &str) -> Result<Self> {
        let mut hits = Vec::new();
        for found in matches(reader, words, usize::MAX)? {
            hits.extend(found.into_hits(reader)?);
        }
        hits.sort();
        Ok(Self(hits))
    }

    /// Puts one line of each task or file before any second line of its rank. Then a list that is cut short
    /// still names as many as it can.
    pub fn spread(self) -> Self {
        let mut seen = HashSet::new();
        let is_first = |hit: Hit| (seen.insert(hit.task.ok_or_else(|| hit.path.clone())), hit);
        let mut hits = Vec::from_iter(self.0.into_iter().map(is_first));
        hits.sort_by_key(|(is_first, hit)| (hit.rank, !is_first));
        Self(hits.into_iter().map(|(_, hit)| hit).collect())
    }
}

impl Match {
    fn into_hits(mut self, reader: &Reader) -> Result<Vec<Hit>> {
        let task = self.task.map(|id| reader.task(id)).transpose()?.flatten();
        let rank = match &task {
            None => Rank::NoTask,
            Some(task) if task.state.archived => Rank::Archived,
            Some(task) if task.is_outstanding() => Rank::Outstanding,
            Some(_) => Rank::Closed,
        };
        let inside = |task: &TaskIndexRow, file: &str| {
            format!("{}/{}/{file}", if task.state.archived { "archive" } else { "tasks" }, task.id)
        };
        let path = match (&self.file, &task) {
            (MatchedFile::Task(task_file), Some(task)) => inside(task, task_file.name()),
            (MatchedFile::Alias, Some(task)) => {
                let summary = Summary::load(reader, task)?.to_string();
                let line = (1..).zip(summary.lines()).find(|(_, line)| line.starts_with("alias: "));
                self.lines = line.map(|(number, line)| (number, line.to_owned())).into_iter().collect();
                inside(task, "summary")
            }
            (MatchedFile::Stored(Address { scope: Scope::Task(_), name }), Some(task)) => inside(task, name),
            (
                MatchedFile::Stored(Address { scope: scope @ (Scope::Context | Scope::Memory), name }),
                task,
            ) => {
                let key = name::split_key(name).filter(|(_, key)| name::shows_in_task(key));
                task.as_ref()
                    .zip(key)
                    .map_or_else(|| format!("{scope}/{name}"), |(task, (_, key))| inside(task, key))
            }
            // The task's creation was undone, so its files are nowhere.
            _ => return Ok(Vec::new()),
        };
        let hit = |(line, text)| Hit { rank, task: self.task, path: path.clone(), line, text };
        Ok(self.lines.into_iter().map(hit).collect())
    }
}

impl fmt::Display for Hits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|hit| {
            writeln!(f, "{}:{}: {}", text::one_line(&hit.path), hit.line, text::one_line(&hit.text))
        })
    }
}
