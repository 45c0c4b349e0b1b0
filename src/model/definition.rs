//! `task.md`: what its front matter says, its gist, and how it is redrawn when a field changes elsewhere.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;

use super::field::{Field, without_comment};
use super::front_matter::{self, Document};
use super::state::Status;
use super::{Kind, Result, limits, text};

/// A gist is copied into every view, so a runaway line is cut.
const TITLE_BYTES: usize = 2000;
pub const STATUS: &str = "status";

/// Canonical items by field name, with the status under [`STATUS`].
pub type Values = BTreeMap<String, Vec<String>>;

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub fields: BTreeMap<Field, Vec<String>>,
    pub status: Option<(Status, Option<String>)>,
}

/// What the front matter sets, or `None` if there is none.
pub fn parse(source: &str, zone: &TimeZone) -> Result<Option<Settings>> {
    let Some(block) = Document::parse(source).block else {
        return match front_matter::unclosed_key(source)
            .filter(|key| value_name(key).is_some() || text::normalize(key) == "title")
        {
            Some(_) => {
                Err(Kind::Invalid.because("the front matter never ends", "close it with a line of ---"))
            }
            None => Ok(None),
        };
    };
    if block.bytes > limits::FRONT_MATTER_BYTES {
        return Err(Kind::TooLarge
            .because("front matter holds at most 64 KiB", "move long text below its closing ---"));
    }
    if let Some((number, line)) = block.stray {
        let cause = format!("line {number}: {} is not a front-matter entry", text::quote(line));
        return Err(Kind::Invalid.because(cause, "write key: value, or move the line below the closing ---"));
    }
    let mut settings = Settings::default();
    for entry in &block.entries {
        settings.take(entry, zone).map_err(|error| error.at(format_args!("line {}", entry.line)))?;
    }
    Ok(Some(settings))
}

impl Settings {
    fn take(&mut self, entry: &front_matter::Entry, zone: &TimeZone) -> Result<()> {
        let twice = |name: &str| Kind::Invalid.because(format!("{name} is given twice"), "keep one");
        match (text::normalize(entry.key).as_str(), Field::from_synonym(entry.key)) {
            ("owner", _) => {
                return Err(Kind::Invalid.because(
                    "front matter cannot claim a task",
                    "drop the line, and write your name to the file owner",
                ));
            }
            (STATUS, _) if without_comment(&entry.string()).trim().is_empty() => {}
            (STATUS, _) if self.status.is_some() => return Err(twice(STATUS)),
            (STATUS, _) => self.status = Some(Status::parse(without_comment(&entry.string()))?),
            (_, Some(field)) => {
                let items = field.parse(entry.value, zone)?;
                let known = self.fields.entry(field).or_default();
                if !field.is_list() && !known.is_empty() && *known != items {
                    return Err(twice(field.name()));
                }
                known.extend(items);
            }
            _ => {}
        }
        Ok(())
    }
}

fn value_name(key: &str) -> Option<&'static str> {
    if text::normalize(key) == STATUS { Some(STATUS) } else { Field::from_synonym(key).map(Field::name) }
}

/// Whether the front matter has an entry for this field or for [`STATUS`].
pub fn shows(source: &str, name: &str) -> bool {
    Document::parse(source).entries().iter().any(|entry| value_name(entry.key) == Some(name))
}

pub fn title(source: &str) -> Option<String> {
    let document = Document::parse(source);
    let found = document.string("title").or_else(|| document.headline().map(str::to_owned))?;
    Some(text::shorten(&found, TITLE_BYTES).into_owned())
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

/// The source as saved if the values are still those of that save. Otherwise its front matter is brought
/// up to date, and every entry that still holds keeps its spelling.
pub fn regenerate(source: &str, saved: &Values, current: &Values) -> String {
    if saved == current {
        return source.to_owned();
    }
    let document = Document::parse(source);
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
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
    for name in Field::ALL.map(Field::name) {
        entries.extend(missing.get(name).map(|items| entry_line(name, name, items, newline)));
    }
    match &document.block {
        Some(block) => format!("{}{entries}{}{}", block.opening, block.closing, document.body),
        None if entries.is_empty() => source.to_owned(),
        None => format!("---{newline}{entries}---{newline}{}", source.trim_start_matches(text::BOM)),
    }
}

fn entry_line(key: &str, name: &str, items: &[String], newline: &str) -> String {
    let listed = text::join(items.iter().map(|item| front_matter::scalar(item)), ", ");
    match Field::from_synonym(name) {
        Some(field) if field.is_list() => format!("{key}: [{listed}]{newline}"),
        _ => format!("{key}: {listed}{newline}"),
    }
}
