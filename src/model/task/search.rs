//! What a search compares.

use std::collections::BTreeSet;

use unicode_normalization::UnicodeNormalization;

use super::field::Field;
use super::front_matter::Document;
use super::record::{ALIAS, NOTES, TaskFile, TaskRecord};
use crate::model::history::change::{Address, Scope};
use crate::model::{Kind, Result, TaskId, text};

/// It parts the files of one subject, and is in no text.
const BETWEEN_FILES: u8 = 0xff;
/// More would hardly narrow a search.
const MAX_SOUGHT_GRAMS: usize = 24;

/// What is searched as one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SearchSubject {
    /// The files that are generated from a task's record.
    Record(TaskId),
    Value(Address),
}

impl SearchSubject {
    /// The one that a stored value is part of.
    pub fn of(address: Address) -> Option<Self> {
        match address.scope {
            Scope::Config => None,
            Scope::Task(id) if address.name != NOTES => Some(Self::Record(id)),
            _ => Some(Self::Value(address)),
        }
    }

    pub fn address(&self) -> Address {
        match self {
            Self::Record(id) => Scope::Task(*id).address(""),
            Self::Value(address) => address.clone(),
        }
    }

    /// The opposite of [`address`](Self::address).
    pub fn stored_as(address: Address) -> Self {
        match address.scope {
            Scope::Task(id) if address.name.is_empty() => Self::Record(id),
            _ => Self::Value(address),
        }
    }

    pub fn task(&self) -> Option<TaskId> {
        match self {
            Self::Record(id) => Some(*id),
            Self::Value(address) => address.task(),
        }
    }
}

pub enum SearchedFile {
    Task(TaskFile),
    Stored(Address),
    /// An alias has no file, so its line in `summary` is shown.
    Alias,
}

/// Each with its text.
pub fn files_of(record: &TaskRecord) -> Vec<(SearchedFile, String)> {
    let content = |task_file: TaskFile| match task_file {
        // The command is found in `task.md`.
        TaskFile::Owner | TaskFile::Verify => None,
        TaskFile::Status => record.state().reason.and_then(|_| record.file(task_file)),
        TaskFile::Definition => record.file(task_file).map(|source| without_fields(record, &source)),
        TaskFile::Field(_) => record.file(task_file),
    };
    let files =
        TaskFile::all().filter_map(|task_file| Some((SearchedFile::Task(task_file), content(task_file)?)));
    files.chain(record.get(ALIAS).map(|alias| (SearchedFile::Alias, alias.to_owned()))).collect()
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

/// Text in lower case and without accents, whether they were part of their letters or came after them.
pub fn simplify(written: &str) -> String {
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

pub fn words_of(query: &str) -> Result<Vec<String>> {
    let words = Vec::from_iter(simplify(query).split_whitespace().map(str::to_owned));
    if words.is_empty() {
        return Err(Kind::Invalid.because("there is nothing to search for", "give one or more words"));
    }
    Ok(words)
}

/// A subject's files, simplified and joined.
pub fn compared_text(files: &[(SearchedFile, String)]) -> Vec<u8> {
    Vec::from_iter(files.iter().map(|(_, content)| simplify(content).into_bytes())).join(&BETWEEN_FILES)
}

/// Whether one file of a [`compared_text`] has every word.
pub fn has_all(compared: &[u8], words: &[String]) -> bool {
    let mut files = compared.utf8_chunks();
    files.any(|file| words.iter().all(|word| file.valid().contains(word)))
}

/// A short hash of each three bytes that follow each other in a word. They are stored, so they must never change.
fn grams(compared: &[u8]) -> BTreeSet<u32> {
    let words = compared.split(|byte| byte.is_ascii_whitespace() || *byte == BETWEEN_FILES);
    let hash =
        |three: &[u8]| u32::from_le_bytes([three[0], three[1], three[2], 0]).wrapping_mul(0x9e37_79b1) >> 16;
    words.flat_map(|word| word.windows(3)).map(hash).collect()
}

pub fn grams_to_index(compared: &[u8]) -> String {
    text::join(grams(compared), " ")
}

/// A text that has these words has these grams. A word of under three bytes has none.
pub fn grams_to_seek(words: &[String]) -> String {
    text::join(grams(words.join(" ").as_bytes()).into_iter().take(MAX_SOUGHT_GRAMS), " ")
}
