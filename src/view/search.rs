//! Lines of tasks, the archive, keys and memory that contain some words.

use std::fmt;

use serde::Serialize;

use crate::model::change::Scope;
use crate::model::record::{ORIGINAL_TEXT, STATE, UID};
use crate::model::state::State;
use crate::model::{Kind, Result, TaskId, text};
use crate::store::Reader;

#[derive(Debug, Serialize)]
pub struct Hits(pub Vec<Hit>);

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Hit {
    task: Option<TaskId>,
    path: String,
    line: usize,
    text: String,
}

impl Hits {
    /// A file matches if it has every word, in any letter case. Its lines that have any are shown.
    pub fn find(reader: &Reader, query: &str) -> Result<Self> {
        let words: Vec<String> = query.split_whitespace().map(str::to_lowercase).collect();
        if words.is_empty() {
            return Err(Kind::Invalid.because("there is nothing to search for", "give one or more words"));
        }
        let mut hits = Vec::new();
        reader.each_value(|address, bytes| {
            let content = match (address.scope, address.name.as_str()) {
                (Scope::Config, _) | (Scope::Task(_), UID) => return Ok(()),
                (Scope::Task(_), name) if name.starts_with(ORIGINAL_TEXT) => return Ok(()),
                (Scope::Task(_), STATE) => State::decode(bytes).reason.unwrap_or_default().into(),
                (Scope::Task(_), name) if bytes.is_empty() => {
                    name.split_once('/').map_or("", |(_, item)| item).into()
                }
                _ => text::decode(bytes),
            };
            let lower = content.to_lowercase();
            if words.iter().all(|word| lower.contains(word)) {
                let lines = text::lines(&content)
                    .zip(1..)
                    .filter(|(line, _)| words.iter().any(|word| line.to_lowercase().contains(word)));
                hits.extend(lines.map(|(content, line)| Hit {
                    task: address.task(),
                    path: address.to_string(),
                    line,
                    text: text::shorten(content.trim(), 300).into_owned(),
                }));
            }
            Ok(())
        })?;
        for hit in &mut hits {
            if hit
                .task
                .map(|id| reader.task(id))
                .transpose()?
                .flatten()
                .is_some_and(|task| task.state.archived)
            {
                hit.path = hit.path.replacen("tasks/", "archive/", 1);
            }
        }
        hits.sort();
        Ok(Self(hits))
    }
}

impl fmt::Display for Hits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|hit| {
            writeln!(f, "{}:{}: {}", text::one_line(&hit.path), hit.line, text::one_line(&hit.text))
        })
    }
}
