//! Editing a JSON file in place, so that its comments and its layout stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::hook_command::{self, CommandKey, HOOK_MARK};

pub enum JsonEdit {
    /// The value at a path. A server's entry that the user has changed stays as it is.
    Key { path: Vec<&'static str>, value: Value },
    /// A value that the file needs. It is removed only if nothing else is left in the file.
    Default { key: &'static str, value: Value },
    /// A hook, in the array at a path. One of ours that is there already gets today's form of its command.
    Hook { path: Vec<&'static str>, keys: &'static [CommandKey], entry: Value },
    /// Strings in the array at a path. They are removed only if the first is there, which shows that setup added them.
    Items { path: Vec<&'static str>, items: Vec<String> },
    /// The undoing of another edit.
    Without(Box<Self>),
}

/// Strict JSON, with comments and trailing commas.
fn options() -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// Null for a file that is missing or cannot be parsed.
pub fn read(path: &std::path::Path) -> Value {
    let source = crate::model::text::decode(&std::fs::read(path).unwrap_or_default()).into_owned();
    CstRootNode::parse(&source, &options()).ok().and_then(|root| root.to_serde_value()).unwrap_or_default()
}

/// The error says why the file cannot be edited.
pub fn apply(source: &str, edits: &[JsonEdit], remove: bool) -> Result<String, String> {
    let root = CstRootNode::parse(source, &options()).map_err(|error| error.to_string())?;
    let top = root.object_value_or_create().ok_or("it is not an object")?;
    let before = top.to_serde_value();
    for edit in edits {
        if remove { undo(&top, edit) } else { make(&top, edit)? }
    }
    if top.to_serde_value() == before {
        return Ok(source.to_owned());
    }
    let is_default = |name: Option<String>| {
        edits
            .iter()
            .any(|edit| matches!(edit, JsonEdit::Default { key, .. } if Some(*key) == name.as_deref()))
    };
    let has_comments = root.children().iter().chain(&top.children()).any(CstNode::is_comment);
    let is_empty = !has_comments && top.properties().iter().all(|left| is_default(left.decoded_name()));
    Ok(if is_empty { String::new() } else { root.to_string() })
}

fn make(top: &CstObject, edit: &JsonEdit) -> Result<(), String> {
    match edit {
        JsonEdit::Without(edit) => undo(top, edit),
        JsonEdit::Default { key, value } => {
            if top.get(key).is_none() {
                top.append(key, input(value));
            }
        }
        JsonEdit::Key { path, value } => {
            let (object, key) = make_parent(top, path)?;
            match object.get(key) {
                None => drop(object.append(key, input(value))),
                Some(old)
                    if value.is_object()
                        && old
                            .to_serde_value()
                            .is_some_and(|old| old.is_object() && !is_our_server(&old)) => {}
                Some(old) if old.to_serde_value().as_ref() == Some(value) => {}
                Some(old) => old.set_value(input(value)),
            }
        }
        JsonEdit::Hook { path, keys, entry } => {
            let groups = make_array(top, path)?;
            let is_waiter = hook_command::starts_waiter(&entry.to_string());
            let mut alike = Vec::from_iter(
                groups.elements().into_iter().flat_map(|group| [inner_hooks(&group), vec![group]].concat()),
            );
            alike.retain(|hook| {
                runs_crumbfs(hook) && hook_command::starts_waiter(&command_of(hook)) == is_waiter
            });
            alike.iter().for_each(|hook| update_hook(hook, keys));
            if alike.is_empty() {
                groups.append(input(entry));
            }
        }
        JsonEdit::Items { path, items } => {
            let array = make_array(top, path)?;
            for item in items.iter().filter(|item| !array.elements().iter().any(|old| is_text(old, item))) {
                array.ensure_multiline();
                array.append(item.as_str().into());
            }
        }
    }
    Ok(())
}

/// Removes our part, and each array or object above it that this leaves empty.
fn undo(top: &CstObject, edit: &JsonEdit) {
    let (JsonEdit::Key { path, .. } | JsonEdit::Hook { path, .. } | JsonEdit::Items { path, .. }) = edit
    else {
        return;
    };
    let mut object = Some(top.clone());
    let along_path = path
        .iter()
        .map_while(|key| object.take()?.get(key).inspect(|property| object = property.object_value()));
    let mut properties: Vec<_> = along_path.collect();
    let Some(last) = properties.get(path.len() - 1) else { return };
    let elements = || last.array_value().map(|array| array.elements()).unwrap_or_default();
    let was_empty = elements().is_empty();
    let is_emptied = match edit {
        // A user may have pointed the setting elsewhere.
        JsonEdit::Key { value, .. } => {
            last.to_serde_value().is_some_and(|old| old == *value || value.is_object() && is_our_server(&old))
        }
        JsonEdit::Items { items, .. }
            if !elements().iter().any(|old| items.first().is_some_and(|first| is_text(old, first))) =>
        {
            false
        }
        JsonEdit::Items { items, .. } => {
            elements()
                .into_iter()
                .filter(|old| items.iter().any(|item| is_text(old, item)))
                .for_each(CstNode::remove);
            !was_empty && elements().is_empty()
        }
        _ => {
            elements().into_iter().filter(|group| has_hook(group, is_our_hook)).for_each(remove_our_hook);
            !was_empty && elements().is_empty()
        }
    };
    if is_emptied && let Some(last) = properties.pop() {
        last.remove();
        while let Some(above) = properties
            .pop_if(|above| above.object_value().is_some_and(|object| object.properties().is_empty()))
        {
            above.remove();
        }
    }
}

/// The object that holds the path's last key, and that key.
fn make_parent<'p>(top: &CstObject, path: &[&'p str]) -> Result<(CstObject, &'p str), String> {
    let (last, above) = path.split_last().ok_or("the path is empty")?;
    let descend = |object: CstObject, key: &&str| match is_unset(&object, key) {
        true => Ok(object.object_value_or_set(key)),
        false => object.object_value(key).ok_or(format!("{key} is not an object")),
    };
    Ok((above.iter().try_fold(top.clone(), descend)?, last))
}

fn make_array(top: &CstObject, path: &[&str]) -> Result<CstArray, String> {
    let (object, key) = make_parent(top, path)?;
    if is_unset(&object, key) {
        Ok(object.array_value_or_set(key))
    } else {
        object.array_value(key).ok_or(format!("{key} is not an array"))
    }
}

fn is_unset(object: &CstObject, key: &str) -> bool {
    object
        .get(key)
        .and_then(|property| property.value())
        .is_none_or(|value| value.as_null_keyword().is_some())
}

fn is_text(node: &CstNode, text: &str) -> bool {
    node.to_serde_value().is_some_and(|value| value == text)
}

/// Whether a server's entry holds nothing but what setup writes.
pub fn is_our_server(entry: &Value) -> bool {
    const WORDS: [&str; 7] = ["crumbfs", "mcp", "--lean", "${workspaceFolder}", "stdio", "local", "*"];
    match entry {
        Value::Object(fields) => fields.values().all(is_our_server),
        Value::Array(items) => items.iter().all(is_our_server),
        other => WORDS.iter().any(|word| other == word),
    }
}

fn command_of(hook: &CstNode) -> String {
    hook.to_serde_value().and_then(|hook| Some(hook["command"].as_str()?.to_owned())).unwrap_or_default()
}

fn runs_crumbfs(hook: &CstNode) -> bool {
    command_of(hook).contains(HOOK_MARK)
}

fn is_our_hook(hook: &CstNode) -> bool {
    hook_command::words_in(&command_of(hook)).is_some()
}

/// It keeps the entry's other keys, such as a timeout that the user has set.
fn update_hook(hook: &CstNode, keys: &[CommandKey]) {
    let command = command_of(hook);
    let (Some(words), Some(entry)) = (hook_command::words_in(&command), hook.as_object()) else { return };
    for CommandKey { key, wrapper } in keys {
        let line = wrapper.around(words);
        match entry.get(key) {
            None => drop(entry.append(key, line.into())),
            Some(old) if *key == "command" && command != line => old.set_value(line.into()),
            Some(_) => {}
        }
    }
}

fn inner_hooks(group: &CstNode) -> Vec<CstNode> {
    group
        .as_object()
        .and_then(|group| group.array_value("hooks"))
        .map(|hooks| hooks.elements())
        .unwrap_or_default()
}

fn has_hook(group: &CstNode, is_wanted: fn(&CstNode) -> bool) -> bool {
    is_wanted(group) || inner_hooks(group).iter().any(is_wanted)
}

/// Someone else's hook may share a group with ours.
fn remove_our_hook(group: CstNode) {
    inner_hooks(&group).into_iter().filter(is_our_hook).for_each(CstNode::remove);
    if inner_hooks(&group).is_empty() {
        group.remove();
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(object) => {
            CstInputValue::Object(object.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
