//! A task's notes, each under its author and time.

use jiff::tz::TimeZone;
use serde::Serialize;

use crate::model::task::notes::{self, Note};
use crate::model::{Result, TaskId, text};
use crate::ops::task;
use crate::store::Reader;
use crate::view::quoting::quoted;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Notes {
    pub notes: Vec<Note>,
    #[serde(skip)]
    zone: TimeZone,
}

impl Notes {
    pub fn load(reader: &Reader, id: TaskId) -> Result<Self> {
        let notes = match reader.text(&task::notes(id))? {
            Some(all) => notes::attribute(&all, &reader.notes_edits(id)?),
            None => Vec::new(),
        };
        Ok(Self { notes, zone: reader.zone().clone() })
    }

    /// Only the last few lines that have text.
    pub fn latest(&self, lines: usize) -> Self {
        Self { notes: notes::latest(&self.notes, lines), zone: self.zone.clone() }
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().flat_map(|note| note.text.lines()).filter(|line| !line.trim().is_empty())
    }

    pub fn text(&self) -> String {
        self.notes.iter().map(|note| self.heading(note) + &quoted(&note.text)).collect()
    }

    /// In about `limit` bytes. Each note is cut to its share, so that a long one cannot hide a later one.
    pub fn excerpt(&self, limit: usize, cut: impl Fn(&str, usize) -> String) -> String {
        let whole = self.text();
        if whole.len() <= limit {
            return whole;
        }
        let (mut left, mut page) = (limit, String::new());
        for (note, rest) in self.notes.iter().zip((1..=self.notes.len()).rev()) {
            let part = self.heading(note) + &cut(&note.text, (left / rest).max(120));
            left = left.saturating_sub(part.len());
            page.push_str(&part);
        }
        page
    }

    fn heading(&self, note: &Note) -> String {
        if note.is_signed() {
            String::new()
        } else {
            format!("  {}, {}:\n", text::as_name(&note.author), note.at.local(&self.zone))
        }
    }
}
