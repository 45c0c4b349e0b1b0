//! Adding crumbfs's part to a host's file, or removing it, while everything else in the file stays.

use super::json::{self, JsonEdit};
use crate::model::{Error, Kind, Result, text};

pub enum Edit {
    /// A file that is all ours.
    Whole(String),
    /// Lines between two markers.
    Section {
        open: &'static str,
        close: &'static str,
        body: String,
    },
    Json(Vec<JsonEdit>),
    /// `[mcp_servers.crumbfs]` in a TOML file, with the server's arguments.
    TomlServer(Vec<&'static str>),
}

fn unreadable(why: impl std::fmt::Display) -> Error {
    Kind::Invalid.because(
        format!(
            "it cannot be parsed ({}), so it is left alone",
            text::join(why.to_string().split_whitespace(), " ")
        ),
        "fix it and run this again",
    )
}

/// The file with this edit applied, or with `remove` undone. An empty result means that the file should not
/// exist.
pub fn apply(before: &str, edit: &Edit, remove: bool) -> Result<String> {
    let plain = before.trim_start_matches(text::BOM).replace("\r\n", "\n");
    let after = match edit {
        Edit::Whole(_) if remove => String::new(),
        Edit::Whole(content) => content.clone(),
        Edit::Section { open, close, body } => section(&plain, open, close, (!remove).then_some(body))?,
        Edit::TomlServer(arguments) => toml_server(&plain, arguments, remove)?,
        Edit::Json(edits) => json::apply(&plain, edits, remove).map_err(unreadable)?,
    };
    Ok(match after {
        after if after == plain => before.to_owned(),
        after if after.is_empty() => after,
        after => {
            let bom = if before.starts_with(text::BOM) { "\u{feff}" } else { "" };
            format!("{bom}{}", if before.contains("\r\n") { after.replace('\n', "\r\n") } else { after })
        }
    })
}

fn section(source: &str, open: &str, close: &str, body: Option<&String>) -> Result<String> {
    let ours = body.map(|body| format!("{open}\n{body}{close}\n"));
    let Some((head, rest)) = source.split_once(open) else {
        let gap = if source.is_empty() { "" } else { "\n" };
        return Ok(ours.map_or(source.to_owned(), |ours| format!("{}{gap}{ours}", text::ended(source))));
    };
    let tail = rest.split_once(close).ok_or_else(|| unreadable(format_args!("{close} is missing")))?.1;
    let tail = tail.strip_prefix('\n').unwrap_or(tail);
    Ok(match ours {
        Some(ours) => format!("{head}{ours}{tail}"),
        None if tail.is_empty() && head.ends_with("\n\n") => head[..head.len() - 1].to_owned(),
        None => format!("{head}{tail}"),
    })
}

fn toml_server(source: &str, arguments: &[&str], remove: bool) -> Result<String> {
    use toml_edit::{Array, DocumentMut, Item, Table, value};
    let mut document: DocumentMut =
        source.parse().map_err(|error: toml_edit::TomlError| unreadable(error.message()))?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or_else(|| unreadable("mcp_servers is not a table"))?;
    let words = |(_, item): (&str, &Item)| -> Vec<serde_json::Value> {
        let each = item.as_array().map(|array| array.iter().map(|word| word.as_str().into()).collect());
        each.unwrap_or_else(|| vec![item.as_str().into()])
    };
    let old: Option<Vec<_>> =
        servers.get("crumbfs").and_then(Item::as_table_like).map(|old| old.iter().flat_map(words).collect());
    if old.as_ref().is_some_and(|old| !old.iter().all(json::is_our_server)) {
        return Ok(source.to_owned());
    }
    if remove {
        servers.remove("crumbfs");
    } else if old.is_none_or(|old| old.get(1..).is_none_or(|old| old != arguments)) {
        let server = Table::from_iter([
            ("command", value("crumbfs")),
            ("args", value(Array::from_iter(arguments.iter().copied()))),
        ]);
        servers.insert("crumbfs", Item::Table(server));
    }
    Ok(document.to_string())
}
