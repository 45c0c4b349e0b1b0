//! `task.md`: parsing its front matter and its title, and regenerating it when a field is changed elsewhere.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use serde_json::{Map, Value};

use super::field::Field;
use super::front_matter::{self, Document};
use super::state::Status;
use crate::model::calendar::Calendar;
use crate::model::merging::line_merge::CONFLICT_START;
use crate::model::{Error, Kind, Result, limits, text};

/// The title is copied into every view, so a very long one is cut.
const TITLE_BYTES: usize = 2000;
pub const STATUS: &str = "status";
/// The tasks that need this one. It is no field: each link is stored in the other task's `needs`.
pub const BLOCKS: &str = "blocks";

/// With the value `true`, the task closes with its last child.
pub const AUTO_CLOSE: &str = "auto-close";

/// What an import brought that no field holds.
pub const KEPT: &str = "imported";

/// Canonical items by field name, with the status under [`STATUS`].
pub type Values = BTreeMap<String, Vec<String>>;

#[derive(Debug, Default, PartialEq)]
pub struct FrontMatter {
    /// A field whose line was deleted has no items.
    pub fields: BTreeMap<Field, Vec<String>>,
    /// The old and the new value of [`BLOCKS`], as written, if they differ.
    pub blocks: Option<(String, String)>,
    pub status: Option<(Status, Option<String>)>,
    /// Why the `due` line is no date. It is then kept as text, and clears the field.
    pub due_error: Option<Error>,
}

/// What the front matter sets, or `None` if there is none.
pub fn parse(source: &str, zone: &TimeZone) -> Result<Option<FrontMatter>> {
    parse_changes(source, "", zone)
}

/// The same for only the entries that differ from those in `before`. Another day, time zone or release could
/// give a line that was left alone another meaning, or refuse it.
pub fn parse_changes(source: &str, before: &str, zone: &TimeZone) -> Result<Option<FrontMatter>> {
    let Some(block) = Document::parse(source).block else {
        if is_unclosed(source) && !is_unclosed(before) {
            return Err(Kind::Invalid.because("the front matter never ends", "close it with a line of ---"));
        }
        return Ok(None);
    };
    if block.bytes > limits::FRONT_MATTER_BYTES {
        return Err(Kind::TooLarge
            .because("front matter holds at most 64 KiB", "move long text below its closing ---"));
    }
    if let Some((number, line)) = block.unparsed_line {
        let cause = format!("line {number}: {} is not a front-matter entry", text::quote(line));
        return Err(Kind::Invalid.because(cause, "write key: value, or move the line below the closing ---"));
    }
    let mut parsed = FrontMatter::default();
    let (old, new) = (values_by_name(before), values_by_name(source));
    let has_changed = |key: &str| old.get(&name_of(key)) != new.get(&name_of(key));
    for entry in block.entries.iter().filter(|entry| has_changed(entry.key)) {
        parsed.add_entry(entry, zone).map_err(|error| error.at(format_args!("line {}", entry.line)))?;
    }
    if new.contains_key(Field::Due.name()) && has_changed(Field::Due.name()) {
        let due = due_in(source);
        parsed.due_error = due.as_ref().err().cloned();
        parsed.fields.insert(Field::Due, Vec::from_iter(due.unwrap_or_default()));
    }
    for field in
        Field::all().filter(|field| old.contains_key(field.name()) && !new.contains_key(field.name()))
    {
        parsed.fields.insert(field, Vec::new());
    }
    let blocks = |values: &BTreeMap<String, Vec<&str>>| {
        values.get(BLOCKS).map(|lines| lines.join("\n")).unwrap_or_default()
    };
    parsed.blocks = has_changed(BLOCKS).then(|| (blocks(&old), blocks(&new)));
    Ok(Some(parsed))
}

/// Whether the text begins as front matter does, with a key that means something, and never ends it.
fn is_unclosed(source: &str) -> bool {
    let Some(key) = front_matter::unclosed_key(source) else { return false };
    text::normalize(key) == "title" || value_name(key).is_some()
}

fn values_by_name(source: &str) -> BTreeMap<String, Vec<&str>> {
    let mut values: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for entry in Document::parse(source).entries() {
        values.entry(name_of(entry.key)).or_default().push(text::trim(entry.value));
    }
    values
}

impl FrontMatter {
    fn add_entry(&mut self, entry: &front_matter::FrontEntry, zone: &TimeZone) -> Result<()> {
        match (text::normalize(entry.key).as_str(), Field::from_key(entry.key)) {
            ("owner", _) => {
                return Err(Kind::Invalid.because(
                    "front matter cannot claim a task",
                    "drop the line, and use `crumbfs claim` or the file owner",
                ));
            }
            (STATUS, _) if entry.string().is_empty() => {}
            (STATUS, _) if self.status.is_some() => return Err(given_twice(STATUS)),
            (STATUS, _) => self.status = Some(Status::parse(&entry.string())?),
            // Its lines are read together, by `due_in`.
            (_, Some(Field::Due)) => {}
            (_, Some(field)) => {
                let items = field.parse_absolute(entry.value, zone)?;
                let known = self.fields.entry(field).or_default();
                if !field.is_list() && !known.is_empty() && *known != items {
                    return Err(given_twice(field.name()));
                }
                known.extend(items);
            }
            _ => {}
        }
        Ok(())
    }
}

/// The values that the front matter gives for a field, as written.
pub fn entries_of(source: &str, field: Field) -> Vec<&str> {
    let entries = Document::parse(source).block.into_iter().flat_map(|block| block.entries);
    entries
        .filter(|entry| Field::from_key(entry.key) == Some(field))
        .map(|entry| text::trim(entry.value))
        .collect()
}

/// The due date that the front matter gives. It never depends on the reader's clock or time zone.
pub fn due_in(source: &str) -> Result<Option<String>> {
    let mut due = None;
    for written in entries_of(source, Field::Due) {
        let Some(date) = Field::Due.parse_absolute(written, &TimeZone::UTC)?.pop() else { continue };
        if due.as_ref().is_some_and(|first| *first != date) {
            return Err(given_twice(Field::Due.name()));
        }
        due = Some(date);
    }
    Ok(due)
}

fn given_twice(name: &str) -> Error {
    Kind::Invalid.because(format!("{name} is given twice"), "keep one")
}

/// The source with dates in place of `tomorrow` and the like. A line that was there `before` is left alone,
/// because nobody knows on which day it was written.
pub fn resolve_dates(source: &str, before: &str, calendar: &Calendar) -> String {
    let Some(block) = Document::parse(source).block else { return source.to_owned() };
    let resolve = |entry: &front_matter::FrontEntry| {
        let field = Field::from_key(entry.key)?;
        let value = field.resolve_date(entry.value, calendar)?;
        let is_old = entries_of(before, field).contains(&text::trim(entry.value));
        (!is_old).then(|| format!("{}{value}", entry.source.strip_suffix(entry.value).unwrap_or_default()))
    };
    let entries: String =
        block.entries.iter().map(|entry| resolve(entry).unwrap_or_else(|| entry.source.to_owned())).collect();
    format!("{}{entries}{}", block.opening, &source[block.bytes..])
}

/// A key's canonical name. Synonyms such as `tags` and `labels` give the same one.
pub(in crate::model) fn name_of(key: &str) -> String {
    value_name(key).map_or_else(|| text::normalize(key), str::to_owned)
}

pub(in crate::model) fn value_name(key: &str) -> Option<&'static str> {
    if text::normalize(key) == STATUS { Some(STATUS) } else { Field::from_key(key).map(Field::name) }
}

/// Whether the front matter has an entry for this field or for [`STATUS`].
pub fn has_entry(source: &str, name: &str) -> bool {
    Document::parse(source).entries().iter().any(|entry| value_name(entry.key) == Some(name))
}

pub fn title(source: &str) -> Option<String> {
    Some(text::shorten(&whole_title(source)?, TITLE_BYTES).into_owned())
}

pub fn whole_title(source: &str) -> Option<String> {
    let document = Document::parse(source);
    document.string("title").or_else(|| document.headline().map(str::to_owned))
}

pub fn closes_with_children(source: &str) -> bool {
    let value = Document::parse(source).string(&text::normalize(AUTO_CLOSE)).unwrap_or_default();
    matches!(text::normalize(&value).as_str(), "true" | "yes")
}

/// What an import kept under `imported:`, because no field holds it.
pub fn imported(source: &str) -> Map<String, Value> {
    let entry = |line: &str| {
        let (key, value) = line.trim().split_once(": ")?;
        Some((key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
    };
    let kept = Document::parse(source).entry(KEPT).map_or("", |kept| kept.value);
    text::lines(kept).filter_map(entry).collect()
}

/// The first one among what an import has [kept](imported).
pub fn assignee(kept: &Map<String, Value>) -> Option<&str> {
    let assignees = kept.get("assignee").or(kept.get("assignees"))?;
    assignees.get(0).unwrap_or(assignees).as_str()
}

pub fn with_title(source: &str, title: &str) -> String {
    let document = Document::parse(source);
    let (head, body) = source.split_at(source.len() - document.body.len());
    match (document.entry("title"), document.headline()) {
        (Some(entry), _) => {
            source.replacen(entry.source, &format!("{}: {}\n", entry.key, front_matter::scalar(title)), 1)
        }
        (None, Some(headline)) => format!("{head}{}", body.replacen(headline, title, 1)),
        (None, None) => format!("{}{title}\n", text::ended(head)),
    }
}

/// All that follows the title.
pub fn description(source: &str) -> &str {
    let document = Document::parse(source);
    if document.string("title").is_some() {
        return document.body;
    }
    document.body.trim_start().split_once('\n').map_or("", |(_, rest)| rest.trim_start_matches(['\r', '\n']))
}

/// Whether a merge has left two versions of the title's line, so that the title cannot be told from the description.
pub fn has_title_conflict(source: &str) -> bool {
    let document = Document::parse(source);
    document.string("title").is_none() && text::trim(document.body).starts_with(CONFLICT_START)
}

/// The source with another description: all that follows the title.
pub fn with_description(source: &str, description: &str) -> String {
    let document = Document::parse(source);
    let (head, body) = source.split_at(source.len() - document.body.len());
    let newline = text::newline_of(source);
    let description = text::join(text::lines(description.trim_matches(['\r', '\n'])), newline);
    let headline = text::lines(body).find(|line| !["", CONFLICT_START].contains(&text::trim(line)));
    // The body's first line stays if it is the title.
    let parts =
        headline.filter(|_| document.string("title").is_none()).into_iter().chain([description.as_str()]);
    let parts: Vec<String> =
        parts.filter(|part| !part.is_empty()).map(|part| format!("{part}{newline}")).collect();
    format!("{}{}", text::ended(head), parts.join(newline))
}

/// The source with `written` as the field's line, whether or not the field can parse it, or with no such line.
pub fn with_unparsed(source: &str, field: Field, written: Option<&str>) -> String {
    with_items(source, field, written.map(str::to_owned).into_iter().collect())
}

/// The source with the field's line written anew from these items.
pub fn with_items(source: &str, field: Field, items: Vec<String>) -> String {
    let old = Values::from([(field.name().to_owned(), Vec::new())]);
    let new = (!items.is_empty()).then(|| (field.name().to_owned(), items));
    regenerate(source, &old, &Values::from_iter(new))
}

/// Brings the front matter up to date. `saved` holds the fields' values when `source` was saved, and
/// `current` holds them now. If they are equal, the source is returned unchanged. Otherwise every entry that
/// is still right keeps its original text.
pub fn regenerate(source: &str, saved: &Values, current: &Values) -> String {
    if saved == current {
        return source.to_owned();
    }
    let document = Document::parse(source);
    let newline = text::newline_of(source);
    let mut missing = current.clone();
    let mut entries = String::new();
    for entry in document.entries() {
        let name = value_name(entry.key);
        let items = name.and_then(|name| missing.remove(name));
        match name.filter(|name| saved.get(*name) != current.get(*name)) {
            None => entries.push_str(entry.source),
            Some(name) => entries.extend(items.map(|items| entry_line(entry.key, name, &items, newline))),
        }
    }
    for name in Field::all().map(Field::name) {
        entries.extend(missing.get(name).map(|items| entry_line(name, name, items, newline)));
    }
    match &document.block {
        Some(block) => format!("{}{entries}{}{}", block.opening, block.closing, document.body),
        None if entries.is_empty() => source.to_owned(),
        None => format!("---{newline}{entries}---{newline}{}", source.trim_start_matches(text::BOM)),
    }
}

fn entry_line(key: &str, name: &str, items: &[String], newline: &str) -> String {
    match Field::from_key(name) {
        Some(field) if field.is_list() => list_entry(key, items) + newline,
        _ => format!("{key}: {}{newline}", scalars(items)),
    }
}

pub(in crate::model) fn list_entry(key: &str, items: &[String]) -> String {
    format!("{key}: [{}]", scalars(items))
}

fn scalars(items: &[String]) -> String {
    text::join(items.iter().map(|item| front_matter::scalar(item)), ", ")
}

/// The front matter of `source`, above the body of `other`.
pub fn with_body_of(source: &str, other: &str) -> String {
    let head = &source[..source.len() - Document::parse(source).body.len()];
    text::ended(head) + Document::parse(other).body
}
