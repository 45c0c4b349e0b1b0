//! A memory file, and the lines of the index `MEMORY.md`, in the form of Claude Code's auto-memory.
//!
//! The index is edited as bytes, a line at a time, so whatever else a person or a host put there stays.

use std::collections::HashSet;

use serde::Serialize;

use super::task::front_matter::{self, Document};
use super::text;

pub const INDEX: &str = "MEMORY.md";
const DESCRIPTION_BYTES: usize = 200;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Memory {
    pub file: String,
    pub name: String,
    pub description: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

impl Memory {
    /// Never fails: what the front matter does not say is taken from the file's name and first line.
    pub fn parse(file: &str, bytes: &[u8]) -> Self {
        let source = text::decode(bytes);
        let document = Document::parse(&source);
        let nested = || {
            let mut lines = text::lines(document.entry("metadata")?.value);
            lines.find_map(|line| {
                Some(line.trim().strip_prefix("type:")?.trim().trim_matches(['"', '\'']).to_owned())
            })
        };
        Self {
            file: file.to_owned(),
            name: document.string("name").unwrap_or_else(|| file.trim_end_matches(".md").to_owned()),
            description: document
                .string("description")
                .or(document.headline().map(str::to_owned))
                .unwrap_or_default(),
            kind: document.string("type").or_else(nested),
        }
    }

    pub fn index_line(&self) -> String {
        let flat = |value: &str| {
            text::one_line(&text::shorten(&text::join(value.split_whitespace(), " "), DESCRIPTION_BYTES))
                .into_owned()
        };
        let name = flat(&self.name).replace('[', "(").replace(']', ")");
        let target = ENCODED.iter().fold(self.file.clone(), |file, (plain, code)| file.replace(plain, code));
        match flat(&self.description) {
            description if description.is_empty() => format!("- [{name}]({target})"),
            description => format!("- [{name}]({target}) — {description}"),
        }
    }
}

const ENCODED: [(&str, &str); 4] = [("%", "%25"), (" ", "%20"), ("(", "%28"), (")", "%29")];

pub fn is_indexed(file: &str) -> bool {
    file != INDEX && file.to_lowercase().ends_with(".md")
}

/// The lines at the end of an index that Claude Code does not load. They are the newest.
pub fn beyond_claudes_limit(index: &str) -> &str {
    const LINES: usize = 200;
    const BYTES: usize = 25_000;
    let mut loaded = 0;
    for line in text::raw_lines(index).take(LINES) {
        if loaded + line.len() > BYTES {
            break;
        }
        loaded += line.len();
    }
    &index[loaded..]
}

pub fn compose(name: &str, kind: Option<&str>, fact: &str) -> String {
    let description = text::shorten(text::lines(fact).next().unwrap_or_default(), DESCRIPTION_BYTES);
    let [name, description, kind] = [name, &description, kind.unwrap_or("project")].map(front_matter::scalar);
    format!("---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n\n{fact}\n")
}

/// The file that a line's first link points to.
pub(super) fn linked_file(line: &[u8]) -> Option<String> {
    let line = String::from_utf8_lossy(line);
    let target = line.split_once("](")?.1.split_once(')')?.0.trim().trim_matches(['<', '>']);
    let target = target.strip_prefix("./").unwrap_or(target).to_owned();
    Some(ENCODED.iter().rev().fold(target, |file, (plain, code)| file.replace(code, plain)))
}

pub(super) fn lines(index: &[u8]) -> impl Iterator<Item = &[u8]> {
    index.split_inclusive(|byte| *byte == b'\n')
}

fn links_to(line: &[u8], file: &str) -> bool {
    linked_file(line).is_some_and(|linked| linked == file)
}

/// Adds the line `generated` if no line links to the file. Otherwise it replaces `generated_before`, the line
/// that was generated last time. A line that someone else wrote is left as it is.
pub fn with_line(index: &[u8], file: &str, generated_before: Option<&str>, generated: &str) -> Vec<u8> {
    let newline: &[u8] = if index.ends_with(b"\r\n") { b"\r\n" } else { b"\n" };
    if !lines(index).any(|line| links_to(line, file)) {
        let gap = if index.is_empty() || index.ends_with(b"\n") { &[] } else { newline };
        return [index, gap, generated.as_bytes(), newline].concat();
    }
    let refresh = |line: &[u8]| match generated_before {
        Some(before) if before != generated && line.trim_ascii_end() == before.as_bytes() => {
            [generated.as_bytes(), newline].concat()
        }
        _ => line.to_vec(),
    };
    lines(index).flat_map(refresh).collect()
}

/// Whether the line is an item of a list, and not a sentence that has a link in it.
pub(super) fn is_entry(line: &[u8]) -> bool {
    matches!(text::decode(line).trim_start().as_bytes(), [b'-' | b'*' | b'+' | b'[' | b'0'..=b'9', ..])
}

pub fn without_file(index: &[u8], file: &str) -> Vec<u8> {
    lines(index).filter(|line| !(is_entry(line) && links_to(line, file))).flatten().copied().collect()
}

/// The files that more than one line links to.
pub fn listed_twice(index: &[u8]) -> Vec<String> {
    let mut seen = HashSet::new();
    lines(index).filter_map(linked_file).filter(|file| !seen.insert(file.clone())).collect()
}

/// Drops a file's generated line if another line also links to the file.
pub fn without_duplicate(index: &[u8], file: &str, generated: &str) -> Vec<u8> {
    let mut duplicates = lines(index).filter(|line| links_to(line, file)).count().saturating_sub(1);
    let keep = |line: &&[u8]| {
        let is_duplicate = duplicates > 0 && line.trim_ascii_end() == generated.as_bytes();
        duplicates -= usize::from(is_duplicate);
        !is_duplicate
    };
    lines(index).filter(keep).flatten().copied().collect()
}

/// The lines that have the same link as this generated one, with the same text in it.
pub fn lines_like(index: &[u8], generated: &str) -> Vec<String> {
    let link = generated.split(" — ").next().unwrap_or_default();
    let like = lines(index).filter(|line| line.starts_with(link.as_bytes()));
    like.map(|line| String::from_utf8_lossy(line.trim_ascii_end()).into_owned()).collect()
}
