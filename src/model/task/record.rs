//! A task as the store keeps it: named values of text.
//!
//! | Name | Value |
//! |---|---|
//! | `id` | a random id, which tells two stores' task 42 apart |
//! | `alias`, `task.md` | as given |
//! | `state` | [`State`] as JSON, with what a blocked task awaits or a done one had as proof |
//! | `verified` | the last [run](crate::model::proof::verify::Run) of its `verify` command in each work tree |
//! | `commits/…` | one of its [git commits](crate::model::code::TaskCommit) |
//! | `run`, `proposed` | what `crumbfs run` [keeps](crate::model::run) of it |
//! | `imported` | for a task from another tracker, what it was there |
//! | `replaces` | a deleted copy of it. While this is set, an undo of its import elsewhere cannot delete it too |
//! | `estimate`, `parent`, … | a one-value field, canonical |
//! | `labels/ui`, `needs/41`, … | empty. Each item has its own name, so that concurrent additions merge |
//! | `spelling/FILE` | the file's original text, with the value that this text meant |
//! | `spelling/due/text` | the same for the file `due` |
//! | `spelling/due` | the date in the stored `task.md` when `due` was last set |
//!
//! Original text is shown only while it means the current value, so it never contradicts that value.
//!
//! A log may hold a save of `task.md` that set or cleared the due date through its line alone, with no change to
//! `due`. So the line is the value whenever its date is not the one in `spelling/due`.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::definition::{self, STATUS, Values};
use super::field::{DEFAULT_PRIORITY, Field};
use super::index_row::TaskIndexRow;
use super::state::{self, State};
use crate::model::proof::{Proof, verify};
use crate::model::time::{Span, Time};
use crate::model::{TaskId, text};

pub const UID: &str = "id";
pub const ALIAS: &str = "alias";
pub const STATE: &str = "state";
pub const DEFINITION: &str = "task.md";
/// Notes are in the task's scope but not in its record, because they only grow.
pub const NOTES: &str = "notes";
pub const IMPORTED: &str = "imported";
pub const REPLACES: &str = "replaces";
pub const VERIFIED: &str = "verified";
pub const ORIGINAL_TEXT: &str = "spelling/";
const DUE_LINE_SEEN: &str = "spelling/due";
const DUE_ORIGINAL_TEXT: &str = "spelling/due/text";

/// The files that are generated from a task's record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaskFile {
    Definition,
    Status,
    Owner,
    /// The command in the front matter of `task.md`. It has no stored value of its own.
    Verify,
    Field(Field),
}

impl TaskFile {
    pub fn all() -> impl Iterator<Item = Self> {
        let fields = Field::all().map(Self::Field);
        [Self::Definition, Self::Status, Self::Owner].into_iter().chain(fields).chain([Self::Verify])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Definition => DEFINITION,
            Self::Status => STATUS,
            Self::Owner => "owner",
            Self::Verify => verify::KEY,
            Self::Field(field) => field.name(),
        }
    }

    fn original_text_name(self) -> String {
        match self {
            Self::Field(Field::Due) => DUE_ORIGINAL_TEXT.to_owned(),
            _ => format!("{ORIGINAL_TEXT}{}", self.name()),
        }
    }

    /// Whether a change to the stored value with this name can change the file.
    pub fn depends_on(self, value_name: &str) -> bool {
        let file = file_name_of(value_name);
        match self {
            Self::Definition => file == DEFINITION || Field::all().any(|field| field.name() == file),
            Self::Status | Self::Owner => file == self.name() || value_name == STATE,
            Self::Verify => value_name == DEFINITION,
            Self::Field(Field::Due) => file == self.name() || value_name == DEFINITION,
            Self::Field(_) => file == self.name(),
        }
    }
}

/// The file that a stored value is named after: `labels` for both `labels/ui` and `spelling/labels`.
pub fn file_name_of(value_name: &str) -> &str {
    let name = value_name.strip_prefix(ORIGINAL_TEXT).unwrap_or(value_name);
    name.split('/').next().unwrap_or(name)
}

/// A file exactly as it was written (`text`), and the canonical value that it meant (`of`).
#[derive(Serialize, Deserialize)]
struct OriginalText {
    of: String,
    text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskRecord {
    pub id: TaskId,
    pub values: BTreeMap<String, String>,
}

impl TaskRecord {
    pub fn empty(id: TaskId) -> Self {
        Self { id, values: BTreeMap::new() }
    }

    pub fn exists(&self) -> bool {
        self.values.contains_key(UID)
    }

    pub fn get(&self, value_name: &str) -> Option<&str> {
        self.values.get(value_name).map(String::as_str)
    }

    pub fn set(&mut self, value_name: &str, value: Option<String>) {
        match value {
            Some(value) => self.values.insert(value_name.to_owned(), value),
            None => self.values.remove(value_name),
        };
    }

    pub fn state(&self) -> State {
        State::decode(self.get(STATE).unwrap_or("{}").as_bytes())
    }

    pub fn set_state(&mut self, state: &State) {
        self.changing(&[TaskFile::Status, TaskFile::Owner], |record| {
            record.set(STATE, Some(state.encode(record.get(STATE).unwrap_or_default())))
        });
    }

    pub fn field(&self, field: Field) -> Vec<String> {
        if self.follows_line(field) { Vec::from_iter(self.due_line()) } else { self.stored_field(field) }
    }

    /// Whether the field's line in `task.md` counts, and its stored value does not.
    fn follows_line(&self, field: Field) -> bool {
        field == Field::Due && self.due_line().as_deref() != self.get(DUE_LINE_SEEN)
    }

    /// The date in the stored `task.md`.
    fn due_line(&self) -> Option<String> {
        definition::due_in(self.get(DEFINITION)?).unwrap_or_default()
    }

    fn stored_field(&self, field: Field) -> Vec<String> {
        if !field.is_list() {
            return self.get(field.name()).map(str::to_owned).into_iter().collect();
        }
        let prefix = format!("{}/", field.name());
        let from = self.values.range(prefix.clone()..);
        let mut items: Vec<String> =
            from.map_while(|(value_name, _)| Some(value_name.strip_prefix(&prefix)?.to_owned())).collect();
        if field.is_link() {
            items.sort_by_key(String::len);
        }
        items
    }

    pub fn set_field(&mut self, field: Field, items: &[String]) {
        // If the line in `task.md` already gives this value, store nothing. Storing it would log a change,
        // which could replace one made on another machine.
        if !(self.follows_line(field) && self.field(field) == items) {
            self.store_field(field, items);
        }
    }

    fn store_field(&mut self, field: Field, items: &[String]) {
        self.changing(&[TaskFile::Field(field)], |record| {
            if field == Field::Due {
                record.set(DUE_LINE_SEEN, record.due_line());
            }
            if !field.is_list() {
                return record.set(field.name(), items.first().cloned());
            }
            let prefix = format!("{}/", field.name());
            record.values.retain(|value_name, _| !value_name.starts_with(&prefix));
            record.values.extend(items.iter().map(|item| (format!("{prefix}{item}"), String::new())));
        });
    }

    /// Replaces the text of `task.md`. No field changes its value.
    pub fn set_definition(&mut self, source: String) {
        let due = self.field(Field::Due);
        self.set(DEFINITION, Some(source));
        self.set(&TaskFile::Definition.original_text_name(), None);
        // A date that only its line gives, before and after, stays that way.
        if self.stored_field(Field::Due) == due || self.field(Field::Due) != due {
            self.set(Field::Due.name(), due.into_iter().next());
            self.set(DUE_LINE_SEEN, self.due_line());
        }
    }

    /// The names of the stored values that describe the current text of `task.md`. They are meaningless with
    /// any other text.
    pub fn tied_to_definition(&self) -> Vec<String> {
        let mut names = Vec::new();
        if !self.follows_line(Field::Due) {
            names.push(DUE_LINE_SEEN.to_owned());
        }
        names.push(TaskFile::Definition.original_text_name());
        names
    }

    /// The names of the values that must be logged to turn `before` into this record.
    pub fn changed_since(&self, before: &Self) -> Vec<String> {
        let deleted = before.values.keys().filter(|name| !self.values.contains_key(*name));
        let changed = self.values.keys().filter(|name| before.get(name) != self.get(name));
        let mut names = Vec::from_iter(deleted.chain(changed).cloned());
        let has_new_text = before.get(DEFINITION).is_some_and(|old| self.get(DEFINITION) != Some(old));
        if has_new_text {
            // These are logged with the new text even if unchanged, so that a merge cannot pair them with a
            // different text.
            names.extend(
                self.tied_to_definition().into_iter().filter(|name| before.get(name) == self.get(name)),
            );
        }
        names
    }

    /// Makes a change, and forgets the original text of each file whose value it changed.
    fn changing(&mut self, task_files: &[TaskFile], change: impl FnOnce(&mut Self)) {
        let before: Vec<Option<String>> =
            task_files.iter().map(|task_file| self.canonical(*task_file)).collect();
        change(self);
        for (task_file, before) in task_files.iter().zip(before) {
            if self.canonical(*task_file) != before {
                self.values.remove(&task_file.original_text_name());
            }
        }
    }

    /// Keeps a file's original text, so that it reads back as it was written. Call it after setting the
    /// value.
    pub fn keep_original_text(&mut self, task_file: TaskFile, written: &str) {
        let original_text = if task_file == TaskFile::Definition {
            self.set_definition(written.to_owned());
            Some(self.front_matter_values(written))
                .filter(|values| !values.is_empty())
                .map(|values| serde_json::to_string(&values))
        } else {
            let canonical = self.canonical(task_file).filter(|canonical| canonical != written);
            canonical.map(|of| serde_json::to_string(&OriginalText { of, text: written.to_owned() }))
        };
        self.set(&task_file.original_text_name(), original_text.and_then(Result::ok));
    }

    pub fn has(&self, task_file: TaskFile) -> bool {
        self.canonical(task_file).is_some()
    }

    /// The file's content, or `None` if it has no value.
    pub fn file(&self, task_file: TaskFile) -> Option<String> {
        let canonical = self.canonical(task_file)?;
        let original_text = self.get(&task_file.original_text_name()).unwrap_or("{}");
        if task_file == TaskFile::Definition {
            let mut saved: Values = serde_json::from_str(original_text).unwrap_or_default();
            // The saved values may lack a due date that the line has.
            if definition::has_entry(&canonical, Field::Due.name()) {
                saved.insert(Field::Due.name().to_owned(), Vec::from_iter(self.due_line()));
            }
            saved.retain(|_, items| !items.is_empty());
            return Some(definition::regenerate(&canonical, &saved, &self.front_matter_values(&canonical)));
        }
        let original_text = serde_json::from_str::<OriginalText>(original_text)
            .ok()
            .filter(|original_text| original_text.of == canonical);
        Some(original_text.map_or(canonical, |original_text| original_text.text))
    }

    fn canonical(&self, task_file: TaskFile) -> Option<String> {
        let lines = match task_file {
            TaskFile::Definition => return self.get(DEFINITION).map(str::to_owned),
            TaskFile::Status => self.state().status_line(),
            TaskFile::Owner => self.state().holder?.name,
            TaskFile::Verify => verify::command(self.get(DEFINITION)?)?,
            TaskFile::Field(field) => self.field(field).join("\n"),
        };
        (!lines.is_empty()).then(|| text::ended(&lines))
    }

    /// The current values that the front matter of this `task.md` should show.
    fn front_matter_values(&self, source: &str) -> Values {
        let fields = Field::all().map(|field| (field.name().to_owned(), self.field(field)));
        let status = definition::has_entry(source, STATUS)
            .then(|| (STATUS.to_owned(), vec![self.state().status_line()]));
        fields.filter(|(_, items)| !items.is_empty()).chain(status).collect()
    }

    pub fn links(&self, field: Field) -> Vec<TaskId> {
        self.field(field).iter().filter_map(|item| TaskId::from_canonical(item)).collect()
    }

    pub fn proof(&self) -> Option<Proof> {
        state::detail(self.get(STATE)?.as_bytes(), Proof::KEY)
    }

    pub fn index_row(&self) -> TaskIndexRow {
        let one = |field: Field| self.get(field.name());
        TaskIndexRow {
            id: self.id,
            alias: self.get(ALIAS).map(str::to_owned),
            state: self.state(),
            title: self.get(DEFINITION).and_then(definition::title),
            estimate: one(Field::Estimate).and_then(|value| Span::parse(value).ok()),
            priority: one(Field::Priority).and_then(|value| value.parse().ok()).unwrap_or(DEFAULT_PRIORITY),
            sequence: one(Field::Sequence).and_then(|value| value.parse().ok()),
            kind: one(Field::Type).map(str::to_owned),
            labels: self.field(Field::Labels),
            defer_until: one(Field::DeferUntil).and_then(|value| Time::parse(value, &TimeZone::UTC).ok()),
            due: self.field(Field::Due).pop(),
            needs: self.links(Field::Needs),
            parent: self.links(Field::Parent).first().copied(),
            discovered_from: self.links(Field::DiscoveredFrom),
            related: self.links(Field::Related),
            awaits_landing: self.proof().is_some_and(|proof| proof.awaits_landing()),
        }
    }
}
