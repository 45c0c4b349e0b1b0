//! Adding crumbfs's part to a host's file, or removing it, while everything else in the file stays.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::model::{Error, Kind, Result, text};

pub enum Edit {
    /// A file that is all ours.
    Whole(String),
    /// Lines between two markers.
    Section { open: &'static str, close: &'static str, body: String },
    /// The value at a path in a JSON file.
    Key { path: Vec<&'static str>, value: Value },
    /// A value that the file needs. It is removed only if nothing else is left in the file.
    Default { key: &'static str, value: Value },
    /// A hook, in the JSON array at a path.
    Hook { path: Vec<&'static str>, entry: Value },
    /// `[mcp_servers.crumbfs]` in a TOML file.
    TomlServer,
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

/// The file with these edits applied, or with `remove` undone. An empty result means that the file should not
/// exist.
pub fn apply(before: &str, edits: &[Edit], remove: bool) -> Result<String> {
    let plain = before.trim_start_matches(text::BOM).replace("\r\n", "\n");
    let after = match edits {
        [Edit::Whole(content)] => {
            if remove {
                String::new()
            } else {
                content.clone()
            }
        }
        [Edit::Section { open, close, body }] => section(&plain, open, close, (!remove).then_some(body))?,
        [Edit::TomlServer] => toml_server(&plain, remove)?,
        _ => json(&plain, edits, remove)?,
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

fn toml_server(source: &str, remove: bool) -> Result<String> {
    use toml_edit::{Array, DocumentMut, Item, Table, value};
    let mut document: DocumentMut =
        source.parse().map_err(|error: toml_edit::TomlError| unreadable(error.message()))?;
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(implicit));
    let servers = servers.as_table_like_mut().ok_or_else(|| unreadable("mcp_servers is not a table"))?;
    if remove {
        servers.remove("crumbfs");
    } else if !servers.contains_key("crumbfs") {
        let server =
            Table::from_iter([("command", value("crumbfs")), ("args", value(Array::from_iter(["mcp"])))]);
        servers.insert("crumbfs", Item::Table(server));
    }
    Ok(document.to_string())
}

fn json(source: &str, edits: &[Edit], remove: bool) -> Result<String> {
    let before: Map<String, Value> = if source.trim().is_empty() {
        Map::new()
    } else {
        serde_json::from_str(source).map_err(unreadable)?
    };
    let mut after = before.clone();
    for edit in edits {
        match edit {
            Edit::Key { path, value } => update(&mut after, path, |old| match old {
                // A user may have added to our entry, or pointed the setting elsewhere.
                Some(old) if remove => Ok((!value.is_object() && old != *value).then_some(old)),
                Some(old) if value.is_object() => Ok(Some(old)),
                _ => Ok((!remove).then(|| value.clone())),
            })?,
            Edit::Hook { path, entry } => update(&mut after, path, |old| hooks(old, entry, remove))?,
            Edit::Default { key, value } if !remove => drop(after.entry(*key).or_insert(value.clone())),
            _ => {}
        }
    }
    if after == before {
        return Ok(source.to_owned());
    }
    if after
        .keys()
        .all(|left| edits.iter().any(|edit| matches!(edit, Edit::Default { key, .. } if key == left)))
    {
        return Ok(String::new());
    }
    let indent = source
        .lines()
        .nth(1)
        .map(|line| &line[..line.len() - line.trim_start().len()])
        .filter(|indent| !indent.is_empty());
    let (mut out, style) =
        (Vec::new(), serde_json::ser::PrettyFormatter::with_indent(indent.unwrap_or("  ").as_bytes()));
    after.serialize(&mut serde_json::Serializer::with_formatter(&mut out, style)).map_err(unreadable)?;
    Ok(format!("{}\n", String::from_utf8_lossy(&out)))
}

/// Changes the value at a path, making the objects above it and dropping those that it leaves empty.
fn update(
    object: &mut Map<String, Value>,
    path: &[&str],
    change: impl FnOnce(Option<Value>) -> Result<Option<Value>>,
) -> Result<()> {
    let [key, rest @ ..] = path else { return Ok(()) };
    let old = object.get(*key).filter(|old| !old.is_null()).cloned();
    let new = match old.clone() {
        old if rest.is_empty() => change(old)?,
        old => {
            let Value::Object(mut inner) = old.clone().unwrap_or(json!({})) else {
                return Err(unreadable(format_args!("{key} is not an object")));
            };
            update(&mut inner, rest, change)?;
            (!inner.is_empty() || old == Some(json!({}))).then_some(Value::Object(inner))
        }
    };
    match new {
        new if new == old => {}
        Some(new) => drop(object.insert((*key).to_owned(), new)),
        None => drop(object.shift_remove(*key)),
    }
    Ok(())
}

fn hooks(old: Option<Value>, entry: &Value, remove: bool) -> Result<Option<Value>> {
    let is_ours =
        |hook: &Value| hook["command"].as_str().is_some_and(|command| command.contains("crumbfs hook "));
    let has_ours = |group: &Value| {
        is_ours(group) || group["hooks"].as_array().is_some_and(|inner| inner.iter().any(is_ours))
    };
    let Value::Array(mut groups) = old.clone().unwrap_or(json!([])) else {
        return Err(unreadable("a list of hooks is not an array"));
    };
    if groups.iter().any(has_ours) != remove {
        return Ok(old);
    }
    if !remove {
        groups.push(entry.clone());
        return Ok(Some(groups.into()));
    }
    // Someone else's hook may share a group with ours.
    groups.retain_mut(|group| {
        match (has_ours(group), group.get_mut("hooks").and_then(Value::as_array_mut)) {
            (true, Some(inner)) => {
                inner.retain(|hook| !is_ours(hook));
                !inner.is_empty()
            }
            (has_ours, _) => !has_ours,
        }
    });
    Ok((!groups.is_empty()).then(|| groups.into()))
}
