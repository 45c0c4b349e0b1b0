//! Fitting the arguments that a model gave to a tool's schema, as forgivingly as the files are read.

use serde_json::{Map, Value, json};

use crate::commands::text_of;
use crate::model::{Error, Kind, Result, text};

/// Other names that instructions written for Todo-MCP may use.
const SYNONYMS: [(&str, &[&str]); 7] = [
    ("text", &["question", "answer", "content", "reason"]),
    ("content", &["title", "text", "task"]),
    ("estimate", &["time_estimate", "estimated_minutes", "time_minutes"]),
    ("tags", &["tag", "labels"]),
    ("task_id", &["id"]),
    ("tasks", &["todos", "items"]),
    ("action", &["operation"]),
];

/// Removes an argument, under its name or else a synonym. A null counts as left out.
pub fn take(given: &mut Map<String, Value>, name: &str) -> Option<Value> {
    let synonyms =
        SYNONYMS.iter().filter(|(own, _)| *own == name).flat_map(|(_, others)| others.iter().copied());
    [name]
        .into_iter()
        .chain(synonyms)
        .find_map(|key| given.shift_remove(key).filter(|value| !value.is_null()))
}

pub fn missing(name: &str) -> Error {
    Kind::Invalid.because(format!("{name} is missing"), "add it to the arguments")
}

/// The arguments under the schema's names and types. Those that it does not have are named in `warnings`.
pub fn fit(mut given: Map<String, Value>, schema: &Value, warnings: &mut Vec<Error>) -> Result<Value> {
    let (properties, mut fitted) = (schema["properties"].as_object().into_iter().flatten(), Map::new());
    for (name, property) in properties.clone() {
        match take(&mut given, name) {
            Some(value) => drop(fitted.insert(name.clone(), fit_value(name, value, property, warnings)?)),
            None if schema["required"].as_array().is_some_and(|all| all.contains(&json!(name))) => {
                let unknown = unknown_arguments(&given, "")
                    .map_or(String::new(), |unknown| format!("; {}", unknown.cause));
                return Err(Error { cause: format!("{name} is missing{unknown}"), ..missing(name) });
            }
            None => {}
        }
    }
    let unknown = unknown_arguments(&given, &text::join(properties.map(|(name, _)| name), ", "));
    warnings.extend(unknown.filter(|warning| !warnings.contains(warning)));
    Ok(fitted.into())
}

fn unknown_arguments(unknown: &Map<String, Value>, known: &str) -> Option<Error> {
    let names: Vec<String> =
        unknown.iter().filter(|(_, value)| !value.is_null()).map(|(name, _)| text::quote(name)).collect();
    let cause = format!(
        "ignored {}: {}",
        text::count(names.len(), "unknown argument"),
        text::shorten(&names.join(", "), 1000)
    );
    let fix =
        if known.is_empty() { "this tool takes none".to_owned() } else { format!("this tool takes {known}") };
    (!names.is_empty()).then(|| Kind::Invalid.because(cause, fix))
}

fn fit_value(name: &str, value: Value, schema: &Value, warnings: &mut Vec<Error>) -> Result<Value> {
    match (schema["type"].as_str(), value) {
        (Some("boolean"), value) => match text::normalize(&text_of(value)).as_str() {
            "true" | "yes" | "1" => Ok(true.into()),
            "false" | "no" | "0" | "" => Ok(false.into()),
            _ => Err(Kind::Invalid.because(format!("{name} is not a boolean"), "give true or false")),
        },
        (Some("array"), value) if schema["items"]["type"] != "object" => Ok(value),
        (Some("array"), Value::Array(items)) => {
            let object = |item: Value| match item {
                Value::Object(object) => object,
                title => Map::from_iter([("content".to_owned(), title)]),
            };
            items.into_iter().map(|item| fit(object(item), &schema["items"], warnings)).collect()
        }
        (Some("array"), _) => {
            Err(Kind::Invalid.because(format!("{name} is not an array"), "give an array of objects"))
        }
        (_, value) => Ok(text_of(value).into()),
    }
}
