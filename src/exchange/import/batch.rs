//! The items of one plan or one tracker, in the shape that every format is read into.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use crate::model::history::timeline::Times;
use crate::model::task::definition::{AUTO_CLOSE, KEPT};
use crate::model::task::field::Field;
use crate::model::task::front_matter::scalar;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::model::{limits, text};

pub type Object = Map<String, Value>;

/// Besides the status and the fields, the parts that a file can [leave out](Issue::left_out).
pub const BODY: &str = "body";
pub const UPDATED: &str = "updated";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    /// What the report calls it.
    pub name: &'static str,
    /// Stored in each imported task, to find it at the next import. All Markdown plans share one key, since an edit
    /// can make a plan look like another kind.
    pub key: &'static str,
    pub ids: Ids,
}

/// How much an item's id says about which item it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ids {
    /// No other project is meant to have it.
    #[default]
    Unique,
    /// It stays with its item, but every project counts from 1.
    Permanent,
    /// It is a position, which changes when items are added or moved.
    Shifting,
}

#[derive(Default)]
pub struct Batch {
    pub format: Format,
    /// Its file or folder, in canonical form. A pipe has none.
    pub path: Option<PathBuf>,
    /// Whether its file holds several batches, like Task Master's tags. One that is missing has then been deleted.
    pub is_one_of_its_file: bool,
    /// The file itself, if it is a Markdown plan.
    pub plan_bytes: Option<Vec<u8>>,
    /// The name of the project, the tag or the list.
    pub name: Option<String>,
    /// A word to put before an id that cannot be an alias by itself.
    pub prefix: String,
    pub issues: Vec<Issue>,
    /// The ids of issues that their tracker has deleted.
    pub deleted: Vec<String>,
    /// Whether its program deletes what is finished, so that an item's absence says nothing.
    pub forgets_finished: bool,
    /// Whether it lies in an archive. It then only brings news of tasks that were imported before it went there.
    pub is_archived: bool,
    /// A plan's bullets that would be tasks if it had no box, [normalized](text::normalize).
    pub unread_bullets: BTreeSet<String>,
    pub memories: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

impl Batch {
    /// Whether an item with this title is still there, though it is no longer read as one.
    pub fn has_as_text(&self, title: &str) -> bool {
        let title = text::normalize(title);
        let next = self.unread_bullets.range(title.clone()..).next();
        !title.is_empty() && next.is_some_and(|bullet| bullet.starts_with(&title))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkTarget {
    Id(String),
    /// Its index in the batch.
    Item(usize),
}

#[derive(Default)]
pub struct Issue {
    /// Empty if it has none.
    pub id: String,
    /// Where it is in a plan.
    pub line: Option<usize>,
    /// That line, without the white space around it.
    pub written: String,
    /// Where the plan lists it again.
    pub other_lines: Vec<usize>,
    pub title: String,
    /// For each of its lines, its title and its parent's as they stand there, with any status or need that they have in
    /// words. A task may have been imported under any of these.
    pub places: Vec<(String, String)>,
    pub body: String,
    pub status: Status,
    pub reason: Option<String>,
    /// When it is cancelled, if it is still outstanding by then.
    pub expires: Option<Time>,
    pub closes_with_children: bool,
    /// As the tracker wrote them: one for a single value, several for a list.
    pub values: Vec<(Field, String)>,
    pub links: Vec<(Field, LinkTarget)>,
    pub notes: Option<String>,
    pub comments: Vec<String>,
    /// Whatever maps to none of our fields. It goes under `imported:` in the front matter.
    pub rest: Rest,
    /// The parts that the file leaves out although the item may have them, such as `status` or `labels`.
    pub left_out: Vec<&'static str>,
}

/// An [`Object`] as text, which takes a fraction of the memory.
#[derive(Default)]
pub struct Rest {
    json: Box<str>,
    times: Option<Box<Times>>,
}

impl From<Object> for Rest {
    /// Times are only compared with each other, so one with no offset is read alike on every machine.
    fn from(object: Object) -> Self {
        let times =
            Some(Times::at_source(&object, &TimeZone::UTC)).filter(|times| *times != Times::default());
        Self { json: Value::Object(object).to_string().into(), times: times.map(Box::new) }
    }
}

impl Rest {
    pub fn to_object(&self) -> Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}

impl Issue {
    /// An unknown status becomes `paused`, so the task is outstanding but not offered as ready.
    pub fn set_status(&mut self, written: &str) {
        match Status::from_word(written) {
            Some(status) => (self.status, self.reason) = (status, None),
            None => self.set_status_because(Status::Paused, written),
        }
    }

    pub fn set_status_because(&mut self, status: Status, reason: &str) {
        (self.status, self.reason) = (status, Some(text::one_line(&text::shorten(reason, 200)).into_owned()));
    }

    pub fn link(&mut self, field: Field, ids: impl IntoIterator<Item = String>) {
        self.links.extend(ids.into_iter().map(|id| (field, LinkTarget::Id(id))));
    }

    /// The index of the item that it stands inside.
    pub fn parent(&self) -> Option<usize> {
        self.links.iter().find_map(|link| match link {
            (Field::Parent, LinkTarget::Item(parent)) => Some(*parent),
            _ => None,
        })
    }

    pub fn add_values(&mut self, field: Field, values: impl IntoIterator<Item = String>) {
        self.values.extend(values.into_iter().map(|value| (field, value)));
    }

    pub fn add_section(&mut self, heading: &str, section: Option<String>) {
        if let Some(section) = section {
            self.body = format!("{}\n## {heading}\n\n{}", text::ended(&self.body), text::ended(&section));
        }
    }

    pub fn add_comment(&mut self, who_and_when: &[Option<String>], body: &str) {
        let heading = text::join(who_and_when.iter().flatten(), ", ");
        self.comments.push(if heading.is_empty() { body.to_owned() } else { format!("[{heading}] {body}") });
    }

    pub fn times(&self) -> Times {
        self.rest.times.as_deref().copied().unwrap_or_default()
    }

    /// How its last change compares with that of another version, if both are known.
    pub fn age(&self, other: Option<Time>) -> Option<Ordering> {
        Some(self.times().updated.filter(|_| !self.left_out.contains(&UPDATED))?.cmp(&other?))
    }

    pub fn short_title(&self) -> String {
        text::shorten(self.title.trim(), 4000).into_owned()
    }

    /// The text of `task.md`, with `rest` under `imported:`. The fields are added when `task.md` is generated.
    pub fn definition(&self, rest: &Object) -> String {
        let is_empty =
            |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        let mut kept: Vec<String> = rest
            .iter()
            .filter(|(_, value)| !is_empty(value))
            .map(|(key, value)| format!("  {}: {value}\n", scalar(key)))
            .collect();
        kept.sort();
        let kept = if kept.is_empty() { String::new() } else { format!("{KEPT}:\n{}", kept.concat()) };
        let title = self.short_title();
        let overflow = if title == self.title.trim() { String::new() } else { format!("{}\n\n", self.title) };
        let closing = if self.closes_with_children { format!("{AUTO_CLOSE}: true\n") } else { String::new() };
        let head = format!("---\ntitle: {}\n{closing}", scalar(&title));
        let body = format!("{overflow}{}", self.body).replace('\0', "\u{fffd}");
        match kept.len() < limits::FRONT_MATTER_BYTES / 2 {
            true => format!("{head}{kept}---\n{body}"),
            false => format!("{head}---\n{}\n```yaml\n{kept}```\n", text::ended(&body)),
        }
    }
}

/// Where to find it in the source.
impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}"),
            None => f.write_str(&text::shorten(&self.id, 200)),
        }
    }
}
