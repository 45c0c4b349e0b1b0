//! Lines of tasks, the archive, keys and memory that contain some words.

use std::collections::HashSet;
use std::fmt;

use serde::Serialize;

use super::summary::Summary;
use crate::model::history::change::{Address, Scope};
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::name;
use crate::model::task::search::{self, SearchSubject, SearchedFile, simplify};
use crate::model::{Result, TaskId, text};
use crate::ops::task;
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
    file: SearchedFile,
    lines: Vec<(usize, String)>,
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

    fn matches_in(&self, reader: &Reader, subject: &SearchSubject) -> Result<Vec<Match>> {
        let files = task::search::files_of(reader, subject)?.into_iter();
        let found =
            files.map(|(file, content)| Match { task: subject.task(), file, lines: self.lines_of(&content) });
        Ok(found.filter(|found| !found.lines.is_empty()).collect())
    }
}

impl Hits {
    /// A file matches if it has every word. Outstanding tasks come first, and the archive last.
    pub fn find(reader: &Reader, words: &str) -> Result<Self> {
        let query = Query(search::words_of(words)?);
        let subjects = task::search::subjects_with(reader, &query.0)?;
        let hits_in = |subject| -> Result<Vec<Vec<Hit>>> {
            query.matches_in(reader, subject)?.into_iter().map(|found| found.into_hits(reader)).collect()
        };
        let mut hits = Vec::from_iter(reader.each(&subjects, hits_in)?.into_iter().flatten().flatten());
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
            (SearchedFile::Task(task_file), Some(task)) => inside(task, task_file.name()),
            (SearchedFile::Alias, Some(task)) => {
                let summary = Summary::load(reader, task)?.to_string();
                let line = (1..).zip(summary.lines()).find(|(_, line)| line.starts_with("alias: "));
                self.lines = line.map(|(number, line)| (number, line.to_owned())).into_iter().collect();
                inside(task, "summary")
            }
            (SearchedFile::Stored(Address { scope: Scope::Task(_), name }), Some(task)) => inside(task, name),
            (
                SearchedFile::Stored(Address { scope: scope @ (Scope::Context | Scope::Memory), name }),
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
