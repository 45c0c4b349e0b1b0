//! A session's steps in the order in which they happened, fitted to the room that there is.

use crate::model::text;
use crate::model::time::Time;
use crate::view::layout::{excerpt, joined};
use crate::view::quoting::quoted;

const MAX_FILES: usize = 12;

#[derive(Default)]
pub struct StepList(Vec<Passage>);

struct Passage {
    at: Time,
    content: PassageText,
    /// Whether the advice rests on it.
    is_key: bool,
}

enum PassageText {
    Lines(Vec<String>),
    Edited(Vec<String>),
}

impl StepList {
    pub fn add(&mut self, at: Time, lines: Vec<String>) {
        self.insert(Passage { at, content: PassageText::Lines(lines), is_key: false });
    }

    pub fn add_key(&mut self, at: Time, lines: Vec<String>) {
        self.insert(Passage { at, content: PassageText::Lines(lines), is_key: true });
    }

    /// For how things stand at the end.
    pub fn add_last(&mut self, lines: Vec<String>) {
        if !lines.is_empty() {
            self.add_key(Time::NEVER, lines);
        }
    }

    /// Call it after the steps are added, the earliest edit first. Edits with no step between them share a line.
    pub fn add_edit(&mut self, at: Time, file: String) {
        let place = self.place_of(at);
        match self.0[..place].last_mut() {
            Some(Passage { content: PassageText::Edited(files), .. }) => files.push(file),
            _ => self.insert(Passage { at, content: PassageText::Edited(vec![file]), is_key: false }),
        }
    }

    fn place_of(&self, at: Time) -> usize {
        self.0.partition_point(|passage| passage.at <= at)
    }

    fn insert(&mut self, passage: Passage) {
        self.0.insert(self.place_of(passage.at), passage);
    }

    /// The earliest passages that are not key give way first. `command` prints all of it.
    pub fn text(&self, size: usize, command: &str) -> String {
        let notice = format!("  (earlier steps are left out; all are in `{command}`)\n");
        let mut shown = Vec::from_iter(&self.0);
        let mut room = size;
        while quoted(&lines_of(&shown)).len() > room
            && let Some(place) = shown.iter().position(|passage| !passage.is_key)
        {
            shown.remove(place);
            room = size.saturating_sub(notice.len());
        }
        let fits = quoted(&lines_of(&shown)).len() <= room;
        let text = excerpt(&lines_of(&shown), size, &format!("`{command}`"));
        if fits && shown.len() < self.0.len() { text + &notice } else { text }
    }
}

fn lines_of(passages: &[&Passage]) -> String {
    text::join(passages.iter().map(|passage| passage.content.text()), "\n")
}

impl PassageText {
    fn text(&self) -> String {
        match self {
            Self::Lines(lines) => joined(lines),
            Self::Edited(files) => {
                let latest = &files[files.len().saturating_sub(MAX_FILES)..];
                let more = if latest.len() < files.len() { ", and more" } else { "" };
                joined(&[format!("edited: {}{more}", text::join(latest, ", "))])
            }
        }
    }
}
