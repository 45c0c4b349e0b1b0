//! A task as the store keeps it: named cells of text.
//!
//! | Cell | Value |
//! |---|---|
//! | `id` | a random id, which tells two stores' task 42 apart |
//! | `alias`, `task.md` | as given |
//! | `state` | [`State`] as JSON |
//! | `estimate`, `parent`, … | a one-value field, canonical |
//! | `labels/ui`, `needs/41`, … | empty; one cell an item, so that concurrent additions merge |
//! | `spelling/FILE` | how the file was written, with the value that this stood for |
//!
//! A spelling is shown only while it stands for the current value, so it never contradicts a fact.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::card::Card;
use super::definition::{self, STATUS, Values};
use super::field::{DEFAULT_PRIORITY, Field};
use super::state::State;
use super::time::{Span, Time};
use super::{TaskId, text};

pub const UID: &str = "id";
pub const ALIAS: &str = "alias";
pub const STATE: &str = "state";
pub const DEFINITION: &str = "task.md";
/// In the task's scope but not in its record, since it only grows.
pub const NOTES: &str = "notes";
pub const SPELLING: &str = "spelling/";

/// The files that are drawn from a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Face {
    Definition,
    Status,
    Owner,
    Field(Field),
}

impl Face {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Definition, Self::Status, Self::Owner].into_iter().chain(Field::ALL.map(Self::Field))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Definition => DEFINITION,
            Self::Status => STATUS,
            Self::Owner => "owner",
            Self::Field(field) => field.name(),
        }
    }

    fn spelling(self) -> String {
        format!("{SPELLING}{}", self.name())
    }

    /// Whether a change of this cell can change the file.
    pub fn draws_on(self, cell: &str) -> bool {
        let base = cell.strip_prefix(SPELLING).unwrap_or(cell);
        let base = base.split_once('/').map_or(base, |(field, _)| field);
        base == self.name()
            || match self {
                Self::Definition => Field::ALL.iter().any(|field| field.name() == base),
                Self::Status | Self::Owner => cell == STATE,
                Self::Field(_) => false,
            }
    }
}

#[derive(Serialize, Deserialize)]
struct Spelling {
    of: String,
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub id: TaskId,
    pub cells: BTreeMap<String, String>,
}

impl Record {
    pub fn empty(id: TaskId) -> Self {
        Self { id, cells: BTreeMap::new() }
    }

    pub fn exists(&self) -> bool {
        self.cells.contains_key(UID)
    }

    pub fn get(&self, cell: &str) -> Option<&str> {
        self.cells.get(cell).map(String::as_str)
    }

    pub fn set(&mut self, cell: &str, value: Option<String>) {
        match value {
            Some(value) => self.cells.insert(cell.to_owned(), value),
            None => self.cells.remove(cell),
        };
    }

    pub fn state(&self) -> State {
        State::decode(self.get(STATE).unwrap_or("{}").as_bytes())
    }

    pub fn set_state(&mut self, state: &State) {
        self.changing(&[Face::Status, Face::Owner], |record| {
            record.set(STATE, serde_json::to_string(state).ok())
        });
    }

    pub fn field(&self, field: Field) -> Vec<String> {
        if !field.is_list() {
            return self.get(field.name()).map(str::to_owned).into_iter().collect();
        }
        let prefix = format!("{}/", field.name());
        let from = self.cells.range(prefix.clone()..);
        let mut items: Vec<String> =
            from.map_while(|(cell, _)| Some(cell.strip_prefix(&prefix)?.to_owned())).collect();
        if field.is_link() {
            items.sort_by_key(String::len);
        }
        items
    }

    pub fn set_field(&mut self, field: Field, items: &[String]) {
        self.changing(&[Face::Field(field)], |record| {
            if !field.is_list() {
                return record.set(field.name(), items.first().cloned());
            }
            let prefix = format!("{}/", field.name());
            record.cells.retain(|cell, _| !cell.starts_with(&prefix));
            record.cells.extend(items.iter().map(|item| (format!("{prefix}{item}"), String::new())));
        });
    }

    /// Makes a change, and forgets the spelling of each file whose value it changed.
    fn changing(&mut self, faces: &[Face], change: impl FnOnce(&mut Self)) {
        let before: Vec<Option<String>> = faces.iter().map(|face| self.canonical(*face)).collect();
        change(self);
        for (face, before) in faces.iter().zip(before) {
            if self.canonical(*face) != before {
                self.cells.remove(&face.spelling());
            }
        }
    }

    /// Keeps how a file was written, after its value has been set, so that it reads back the same.
    pub fn spell(&mut self, face: Face, written: &str) {
        let spelling = if face == Face::Definition {
            self.set(DEFINITION, Some(written.to_owned()));
            Some(self.values(written))
                .filter(|values| !values.is_empty())
                .map(|values| serde_json::to_string(&values))
        } else {
            let canonical = self.canonical(face).filter(|canonical| canonical != written);
            canonical.map(|of| serde_json::to_string(&Spelling { of, text: written.to_owned() }))
        };
        self.set(&face.spelling(), spelling.and_then(Result::ok));
    }

    pub fn has(&self, face: Face) -> bool {
        self.canonical(face).is_some()
    }

    /// The file's content, or `None` if it has no value.
    pub fn file(&self, face: Face) -> Option<String> {
        let canonical = self.canonical(face)?;
        let spelling = self.get(&face.spelling()).unwrap_or("{}");
        if face == Face::Definition {
            let saved: Values = serde_json::from_str(spelling).unwrap_or_default();
            return Some(definition::redraw(&canonical, &saved, &self.values(&canonical)));
        }
        let spelling =
            serde_json::from_str::<Spelling>(spelling).ok().filter(|spelling| spelling.of == canonical);
        Some(spelling.map_or(canonical, |spelling| spelling.text))
    }

    fn canonical(&self, face: Face) -> Option<String> {
        let lines = match face {
            Face::Definition => return self.get(DEFINITION).map(str::to_owned),
            Face::Status => self.state().status_line(),
            Face::Owner => self.state().holder?.name,
            Face::Field(field) => self.field(field).join("\n"),
        };
        (!lines.is_empty()).then(|| text::ended(&lines))
    }

    /// The values that a definition with this source stands for.
    fn values(&self, source: &str) -> Values {
        let fields = Field::ALL.map(|field| (field.name().to_owned(), self.field(field)));
        let status =
            definition::shows(source, STATUS).then(|| (STATUS.to_owned(), vec![self.state().status_line()]));
        fields.into_iter().filter(|(_, items)| !items.is_empty()).chain(status).collect()
    }

    pub fn links(&self, field: Field) -> Vec<TaskId> {
        self.field(field).iter().filter_map(|item| TaskId::from_canonical(item)).collect()
    }

    pub fn card(&self) -> Card {
        let one = |field: Field| self.get(field.name());
        Card {
            id: self.id,
            alias: self.get(ALIAS).map(str::to_owned),
            state: self.state(),
            gist: self.get(DEFINITION).and_then(definition::gist),
            estimate: one(Field::Estimate).and_then(|value| Span::parse(value).ok()),
            priority: one(Field::Priority).and_then(|value| value.parse().ok()).unwrap_or(DEFAULT_PRIORITY),
            sequence: one(Field::Sequence).and_then(|value| value.parse().ok()),
            kind: one(Field::Type).map(str::to_owned),
            labels: self.field(Field::Labels),
            defer_until: one(Field::DeferUntil).and_then(|value| Time::parse(value, &TimeZone::UTC).ok()),
            needs: self.links(Field::Needs),
            parent: self.links(Field::Parent).first().copied(),
            discovered_from: self.links(Field::DiscoveredFrom),
            related: self.links(Field::Related),
        }
    }
}
