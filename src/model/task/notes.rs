//! Who wrote each part of a task's notes, and when. The file has only the text, so this comes from the log.

use std::collections::{HashMap, VecDeque};

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::history::change::Edit;
use crate::model::text;
use crate::model::time::{Span, Time};

/// One author's lines that were written within this time are shown as one note.
const SITTING: Span = Span::minutes(5);
/// The same limit for a signed note. Its text shows its time, so it takes in only the further lines of the
/// same command, which a shell writes one by one.
const ONE_COMMAND: Span = Span(2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Note {
    pub author: String,
    pub at: Time,
    pub text: String,
}

/// One change of the notes.
pub struct NotesEdit {
    pub author: String,
    pub at: Time,
    pub edit: Edit,
}

impl Note {
    /// Whether its text already begins with its author and time.
    pub fn is_signed(&self) -> bool {
        has_signature(&self.text, &self.author)
    }

    pub fn unsigned_text(&self) -> &str {
        self.text.split_once("] ").filter(|_| self.is_signed()).map_or(&self.text, |(_, rest)| rest)
    }
}

/// A note that crumbfs writes itself, which has its author and time in the file too.
pub fn signed(author: &str, at: Time, note: &str) -> String {
    text::ended(&format!("[{author}, {}] {note}", at.format("%Y-%m-%d %H:%M UTC", &TimeZone::UTC)))
}

fn has_signature(line: &str, author: &str) -> bool {
    line.strip_prefix('[')
        .and_then(|rest| rest.strip_prefix(author))
        .is_some_and(|rest| rest.starts_with(", "))
}

/// Splits the notes by author. A line belongs to whoever first wrote it, so a save of the whole file claims only
/// the lines that it added. `edits` are oldest first.
pub fn attribute(notes: &str, edits: &[NotesEdit]) -> Vec<Note> {
    let mut writers: HashMap<String, VecDeque<&NotesEdit>> = HashMap::new();
    for logged in edits {
        let mut earlier = match logged.edit {
            Edit::Set(_) | Edit::Delete => std::mem::take(&mut writers),
            Edit::Append(_) | Edit::Erased => HashMap::new(),
        };
        for line in text::lines(&text::decode(logged.edit.bytes().unwrap_or_default())) {
            let first = earlier.get_mut(line).and_then(VecDeque::pop_front);
            writers.entry(line.to_owned()).or_default().push_back(first.unwrap_or(logged));
        }
    }
    // A line that was written in pieces matches no change, and a merge's save may drop one that survives.
    let writer_of = |line: &str| {
        let has_end = |logged: &&NotesEdit| {
            let written = text::decode(logged.edit.bytes().unwrap_or_default());
            text::lines(&written).next().is_some_and(|first| !first.is_empty() && line.ends_with(first))
        };
        edits.iter().rev().take(50).find(has_end).or(edits.last())
    };
    let mut found: Vec<Note> = Vec::new();
    for line in text::lines(notes.trim_end()) {
        let writer = writers.get_mut(line).and_then(VecDeque::pop_front).or_else(|| writer_of(line));
        let Some(NotesEdit { author, at, .. }) = writer else { continue };
        let goes_on = |note: &&mut Note| {
            let sitting = if note.is_signed() { ONE_COMMAND } else { SITTING };
            let is_same_sitting = note.author == *author && (note.at..note.at.plus(sitting)).contains(at);
            line.trim().is_empty() || is_same_sitting && !has_signature(line, author)
        };
        match found.last_mut().filter(goes_on) {
            Some(note) => note.text.extend(["\n", line]),
            None => found.push(Note { author: author.clone(), at: *at, text: line.to_owned() }),
        }
    }
    found
}

/// The last `count` lines that have text.
pub fn latest(notes: &[Note], mut count: usize) -> Vec<Note> {
    let mut kept = Vec::new();
    for note in notes.iter().rev() {
        let lines = Vec::from_iter(note.text.lines().filter(|line| !line.trim().is_empty()));
        let shown = &lines[lines.len().saturating_sub(count)..];
        count -= shown.len();
        kept.extend((!shown.is_empty()).then(|| Note { text: shown.join("\n"), ..note.clone() }));
    }
    kept.reverse();
    kept
}
