//! Adding crumbfs's part to a host's file, or removing it, while everything else in the file stays.

use super::json::{self, JsonEdit};
use crate::model::{Error, Kind, Result, text};

/// Codex asks before a tool that can replace or delete, and `codex exec` cancels it. These are everyday work, and the
/// store keeps what they replace.
const APPROVED_IN_CODEX: [&str; 6] =
    ["context_set", "memory_save", "todo_update", "todo_tag_remove", "todo_complete", "todo_archive"];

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
    /// `[mcp_servers.crumbfs]` in Codex's settings, with the server's arguments. With none, it only brings a server
    /// that is there up to date.
    TomlServer(Option<Vec<&'static str>>),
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
pub fn apply(before: &str, edit: &FileEdit, remove: bool) -> Result<String> {
    let plain = before.trim_start_matches(text::BOM).replace("\r\n", "\n");
    let after = match edit {
        FileEdit::Whole(_) if remove => String::new(),
        FileEdit::Whole(content) => content.clone(),
        FileEdit::Section { open, close, body } => section(&plain, open, close, (!remove).then_some(body))?,
        FileEdit::TomlServer(arguments) => toml_server(&plain, arguments.as_deref(), remove)?,
        FileEdit::Json(edits) => json::apply(&plain, edits, remove).map_err(unreadable)?,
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

fn toml_server(source: &str, arguments: Option<&[&str]>, remove: bool) -> Result<String> {
    use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, value};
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
    let old = servers.get("crumbfs").and_then(Item::as_table_like);
    let old: Option<Vec<_>> =
        old.map(|old| old.iter().filter(|(key, _)| *key != "tools").flat_map(words).collect());
    let is_ours = old.as_ref().is_none_or(|old| old.iter().all(json::is_our_server));
    if remove && is_ours {
        servers.remove("crumbfs");
    }
    if remove || !is_ours {
        return Ok(document.to_string());
    }
    if let Some(arguments) =
        arguments.filter(|new| old.is_none_or(|old| old.get(1..).is_none_or(|old| old != *new)))
    {
        let server = servers.entry("crumbfs").or_insert(Item::Table(Table::new()));
        server["command"] = value("crumbfs");
        server["args"] = value(Array::from_iter(arguments.iter().copied()));
    }
    if let Some(server) = servers.get_mut("crumbfs").and_then(Item::as_table_like_mut) {
        let tools = server.entry("tools").or_insert(Item::Table(Table::new()));
        let tools = tools.as_table_like_mut().ok_or_else(|| unreadable("tools is not a table"))?;
        // The user may have chosen otherwise for a tool.
        for tool in APPROVED_IN_CODEX {
            tools.entry(tool).or_insert(value(InlineTable::from_iter([("approval_mode", "approve")])));
        }
    }
    Ok(document.to_string())
}
