//! `[mcp_servers.crumbfs]` in Codex's settings.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, TomlError, value};

use crate::hosts::setup::edits::{TextEdit, unreadable};
use crate::hosts::setup::json::is_our_server;
use crate::model::Result;

const NAME: &str = "crumbfs";
/// Codex asks before a tool that can replace or delete, and `codex exec` cancels it. These are everyday work, and the
/// store keeps what they replace.
const APPROVED_TOOLS: [&str; 6] =
    ["context_set", "memory_save", "todo_update", "todo_tag_remove", "todo_complete", "todo_archive"];

pub enum CodexServer {
    /// With these arguments.
    Register(Vec<&'static str>),
    /// Only bring a server that is there up to date.
    Refresh,
}

impl TextEdit for CodexServer {
    fn make(&self, source: &str) -> Result<String> {
        edit_servers(source, |servers| {
            if let Self::Register(arguments) = self {
                register(servers, arguments);
            }
            approve_tools(servers)
        })
    }

    fn undo(&self, source: &str) -> Result<String> {
        edit_servers(source, |servers| {
            servers.remove(NAME);
            Ok(())
        })
    }
}

/// An entry that the user has changed stays as it is.
fn edit_servers(source: &str, edit: impl FnOnce(&mut dyn TableLike) -> Result<()>) -> Result<String> {
    let mut document: DocumentMut = source.parse().map_err(|error: TomlError| unreadable(error.message()))?;
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(unwritten));
    let servers = servers.as_table_like_mut().ok_or_else(|| unreadable("mcp_servers is not a table"))?;
    if words_of_entry(servers).iter().all(is_our_server) {
        edit(servers)?;
    }
    Ok(document.to_string())
}

/// The command and its arguments, and any other setting but the tools'. What is not a string is null.
fn words_of_entry(servers: &dyn TableLike) -> Vec<serde_json::Value> {
    let Some(entry) = servers.get(NAME).and_then(Item::as_table_like) else { return Vec::new() };
    let mut words = Vec::new();
    for (key, item) in entry.iter() {
        if key == "tools" {
            continue;
        }
        match item.as_array() {
            Some(array) => words.extend(array.iter().map(|word| word.as_str().into())),
            None => words.push(item.as_str().into()),
        }
    }
    words
}

fn register(servers: &mut dyn TableLike, arguments: &[&str]) {
    if let [_command, old_arguments @ ..] = &words_of_entry(servers)[..]
        && old_arguments == arguments
    {
        return;
    }
    let server = servers.entry(NAME).or_insert(Item::Table(Table::new()));
    server["command"] = value("crumbfs");
    server["args"] = value(Array::from_iter(arguments.iter().copied()));
}

fn approve_tools(servers: &mut dyn TableLike) -> Result<()> {
    let Some(server) = servers.get_mut(NAME).and_then(Item::as_table_like_mut) else { return Ok(()) };
    let tools = server.entry("tools").or_insert(Item::Table(Table::new()));
    let tools = tools.as_table_like_mut().ok_or_else(|| unreadable("tools is not a table"))?;
    for tool in APPROVED_TOOLS {
        // The user may have chosen otherwise for a tool.
        tools.entry(tool).or_insert(value(InlineTable::from_iter([("approval_mode", "approve")])));
    }
    Ok(())
}
