//! Markdown with optional front matter.
//!
//! The block is split into its top-level entries, and each is parsed separately. So `#41` in `needs: #41` is
//! not taken for a comment, and one entry of invalid YAML does not affect the others. An entry can also be
//! replaced while the rest keep every byte.

use granit_parser::{Event, Parser};

use super::field_value::without_comment;
use crate::model::merging::line_merge::CONFLICT_START;
use crate::model::text;

#[derive(Debug)]
pub struct Document<'a> {
    pub block: Option<FrontBlock<'a>>,
    pub body: &'a str,
}

#[derive(Debug)]
pub struct FrontBlock<'a> {
    /// Everything before the first entry, the opening `---` included.
    pub opening: &'a str,
    pub entries: Vec<FrontEntry<'a>>,
    pub closing: &'a str,
    /// The first line, by number and text, that belongs to no entry.
    pub unparsed_line: Option<(usize, &'a str)>,
    pub bytes: usize,
}

#[derive(Debug)]
pub struct FrontEntry<'a> {
    pub key: &'a str,
    /// Everything after the colon, continuation lines included.
    pub value: &'a str,
    pub source: &'a str,
    pub line: usize,
}

impl<'a> Document<'a> {
    pub fn parse(source: &'a str) -> Self {
        split(source).unwrap_or(Self { block: None, body: source })
    }

    pub fn entries(&self) -> &[FrontEntry<'a>] {
        self.block.as_ref().map_or(&[], |block| &block.entries)
    }

    /// The entry with this key. The key must already be normalized with [`text::normalize`].
    pub fn entry(&self, key: &str) -> Option<&FrontEntry<'a>> {
        self.entries().iter().rfind(|entry| text::normalize(entry.key) == key)
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.entry(key).map(FrontEntry::string).filter(|value| !value.is_empty())
    }

    /// The body's first line of text, without a leading `# `.
    pub fn headline(&self) -> Option<&'a str> {
        let line = text::lines(self.body)
            .map(text::trim)
            .find(|line| !line.is_empty() && *line != CONFLICT_START)?;
        Some(line.strip_prefix("# ").map_or(line, str::trim_start))
    }
}

impl FrontEntry<'_> {
    /// The value as one string: YAML where it is quoted or folded, and otherwise as typed, without comments.
    pub fn string(&self) -> String {
        let typed = text::trim(self.value);
        match typed.starts_with(['"', '\'', '|', '>']).then(|| parse_scalar(self.value)).flatten() {
            Some(value) => value,
            None => {
                let lines = text::lines(typed).map(without_comment).map(text::trim);
                text::join(lines.filter(|line| !line.is_empty()), " ")
            }
        }
    }
}

/// What follows a key's colon, read as YAML.
pub fn parse_scalar(value: &str) -> Option<String> {
    let source = format!("value: {}", text::join(text::lines(value), "\n"));
    let events: Vec<_> = Parser::new_from_str(&source).collect::<Result<_, _>>().ok()?;
    let mut scalars = events.into_iter().filter_map(|(event, _)| match event {
        Event::Scalar { value, .. } => Some(value.trim().to_owned()),
        _ => None,
    });
    // The first scalar is the key.
    scalars.nth(1)
}

/// The first key of a block that opens and never closes.
pub fn unclosed_key(source: &str) -> Option<&str> {
    let mut lines = text::lines(source).map(text::trim).filter(|line| !line.is_empty());
    let key = lines.next().filter(|line| *line == "---").and(lines.next()).and_then(key_of)?.0;
    (!lines.any(is_delimiter)).then_some(key)
}

fn is_delimiter(line: &str) -> bool {
    matches!(line.trim_end(), "---" | "...")
}

/// A line's key, and where its value begins.
fn key_of(line: &str) -> Option<(&str, usize)> {
    let colon = line.find(':')?;
    let key = line[..colon].trim().trim_matches(['"', '\'']);
    (key.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '$') && key.len() <= 128)
        .then_some((key, colon + 1))
}

fn split(source: &str) -> Option<Document<'_>> {
    let mut end = 0;
    let mut lines = text::raw_lines(source).zip(1..).map(|(line, number)| {
        end += line.len();
        (end - line.len(), line, number)
    });
    lines
        .find(|(_, line, _)| !text::trim(line).is_empty())
        .filter(|(_, line, _)| text::trim(line) == "---")?;

    // Each entry's key, start, value's start and line.
    let mut starts: Vec<(&str, usize, usize, usize)> = Vec::new();
    let (mut unparsed_line, mut margin) = (None, None);
    let (closing_start, closing) = loop {
        let (at, line, number) = lines.next()?;
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if is_delimiter(content) && indent <= margin.unwrap_or(indent) {
            break (at, line);
        }
        if content.is_empty() || content.starts_with('#') || indent > *margin.get_or_insert(indent) {
            continue;
        }
        match key_of(line) {
            Some((key, value)) => starts.push((key, at, at + value, number)),
            None if !starts.is_empty() && content.starts_with(['-', ']', '}']) => {}
            None => unparsed_line = unparsed_line.or(Some((number, line))),
        }
    };
    // Prose between two horizontal rules is Markdown, not front matter.
    if starts.is_empty() && unparsed_line.is_some() {
        return None;
    }
    let ends = starts.iter().skip(1).map(|start| start.1).chain([closing_start]);
    let entries = (starts.iter().zip(ends))
        .map(|(&(key, at, value, line), end)| FrontEntry {
            key,
            value: &source[value..end],
            source: &source[at..end],
            line,
        })
        .collect();
    let opening = &source[..starts.first().map_or(closing_start, |start| start.1)];
    let block = FrontBlock { opening, entries, closing, unparsed_line, bytes: closing_start };
    Some(Document { block: Some(block), body: &source[closing_start + closing.len()..] })
}

/// A string as a YAML scalar, quoted unless it is plainly safe.
pub fn scalar(value: &str) -> String {
    let plain = value.starts_with(char::is_alphanumeric)
        && !value.ends_with([' ', ':'])
        && !value.contains(": ")
        && value.chars().all(|c| c.is_alphanumeric() || " ._-+/:".contains(c));
    if plain { value.to_owned() } else { serde_json::Value::from(value).to_string() }
}
