//! Adding crumbfs's part to a host's file, or removing it, while everything else in the file stays.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::json::{self, JsonEdit};
use crate::model::{Error, Kind, Result, text};

/// What every section's first marker contains.
pub const SECTION_MARK: &str = "crumbfs: begin";

pub enum FileEdit {
    /// A file that is all ours.
    Whole(String),
    /// Lines between two markers.
    Section {
        open: &'static str,
        close: &'static str,
        body: String,
    },
    Json(Vec<JsonEdit>),
    /// A format that only one host has.
    Other(Box<dyn TextEdit>),
    /// The undoing of another edit.
    Without(Box<Self>),
}

/// The text has no byte-order mark, and its lines end with `\n`.
pub trait TextEdit {
    fn make(&self, source: &str) -> Result<String>;
    fn undo(&self, source: &str) -> Result<String>;
}

pub struct PlannedEdit {
    /// From the top of the work tree.
    pub file: &'static str,
    pub edit: FileEdit,
}

impl FileEdit {
    /// For an ignore file.
    pub fn ignoring(patterns: &str) -> Self {
        Self::Section { open: "# crumbfs: begin", close: "# crumbfs: end", body: patterns.to_owned() }
    }

    /// For a file that lists MCP servers in the usual place.
    pub fn mcp_server(entry: Value) -> Self {
        Self::Json(vec![JsonEdit::Key { path: vec!["mcpServers", "crumbfs"], value: entry }])
    }

    pub fn of(self, file: &'static str) -> PlannedEdit {
        PlannedEdit { file, edit: self }
    }

    /// The file with this edit made.
    pub fn make(&self, before: &str) -> Result<String> {
        keeping_encoding(before, |source| match self {
            Self::Whole(content) => Ok(content.clone()),
            Self::Section { open, close, body } => with_section(source, open, close, body),
            Self::Json(edits) => json::apply(source, edits, false).map_err(unreadable),
            Self::Other(edit) => edit.make(source),
            Self::Without(edit) => edit.undo(source),
        })
    }

    /// The file with this edit undone. An empty result means that the file should not exist.
    pub fn undo(&self, before: &str) -> Result<String> {
        keeping_encoding(before, |source| match self {
            Self::Whole(_) => Ok(String::new()),
            Self::Section { open, close, .. } => without_section(source, open, close),
            Self::Json(edits) => json::apply(source, edits, true).map_err(unreadable),
            Self::Other(edit) => edit.undo(source),
            Self::Without(edit) => edit.undo(source),
        })
    }
}

pub fn names_crumbfs(file: &Path) -> bool {
    fs::read(file).is_ok_and(|content| text::decode(&content).contains("crumbfs"))
}

pub fn unreadable(why: impl std::fmt::Display) -> Error {
    let why = text::join(why.to_string().split_whitespace(), " ");
    Kind::Invalid
        .because(format!("it cannot be parsed ({why}), so it is left alone"), "fix it and run this again")
}

/// Edits a file's plain text, and puts back its byte-order mark and its kind of line ending.
fn keeping_encoding(before: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    let plain = before.trim_start_matches(text::BOM).replace("\r\n", "\n");
    let mut after = edit(&plain)?;
    if after == plain {
        return Ok(before.to_owned());
    }
    if before.contains("\r\n") {
        after = after.replace('\n', "\r\n");
    }
    if before.starts_with(text::BOM) && !after.is_empty() {
        after.insert(0, '\u{feff}');
    }
    Ok(after)
}

fn with_section(source: &str, open: &str, close: &str, body: &str) -> Result<String> {
    let section = format!("{open}\n{body}{close}\n");
    match around_section(source, open, close)? {
        Some((head, tail)) => Ok(format!("{head}{section}{tail}")),
        None if source.is_empty() => Ok(section),
        None => Ok(format!("{}\n{section}", text::ended(source))),
    }
}

fn without_section(source: &str, open: &str, close: &str) -> Result<String> {
    let Some((head, tail)) = around_section(source, open, close)? else { return Ok(source.to_owned()) };
    // The blank line before a last section came with it.
    if tail.is_empty() && head.ends_with("\n\n") {
        return Ok(head[..head.len() - 1].to_owned());
    }
    Ok(format!("{head}{tail}"))
}

/// What stands before the section and after it, if there is one.
fn around_section<'s>(source: &'s str, open: &str, close: &str) -> Result<Option<(&'s str, &'s str)>> {
    let Some((head, rest)) = source.split_once(open) else { return Ok(None) };
    let Some((_body, tail)) = rest.split_once(close) else {
        return Err(unreadable(format_args!("{close} is missing")));
    };
    Ok(Some((head, tail.strip_prefix('\n').unwrap_or(tail))))
}
