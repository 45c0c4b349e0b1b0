//! A tool's arguments, read as forgivingly as the files are, and their schema.

use serde_json::{Map, Value, json};

use crate::model::{Kind, Result, text};

/// Other names that instructions written for Todo-MCP may use.
const SYNONYMS: [(&str, &[&str]); 6] = [
    ("content", &["title", "text", "task"]),
    ("estimate", &["time_estimate", "estimated_minutes", "time_minutes"]),
    ("tags", &["tag", "labels"]),
    ("task_id", &["id"]),
    ("tasks", &["todos", "items"]),
    ("action", &["operation"]),
];

pub struct Arguments(Map<String, Value>);

impl Arguments {
    pub fn new(mut given: Map<String, Value>) -> Self {
        for (name, others) in SYNONYMS {
            if let Some(value) = others.iter().find_map(|other| given.get(*other)).cloned() {
                given.entry(name).or_insert(value);
            }
        }
        Self(given)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null())
    }

    /// A string as it is, and anything else as JSON.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    pub fn required(&self, name: &str) -> Result<String> {
        self.text(name)
            .ok_or_else(|| Kind::Invalid.because(format!("{name} is missing"), "add it to the arguments"))
    }

    /// An array's items, or a string's words.
    pub fn words(&self, name: &str) -> Vec<String> {
        let all = self.text(name).unwrap_or_default();
        all.split(|c: char| c.is_whitespace() || ",[]\"".contains(c))
            .filter(|word| !word.is_empty())
            .map(str::to_owned)
            .collect()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|value| text::normalize(&value) == "true")
    }
}

/// From a list such as `key value? tags[]? minutes#? force!? tasks{}`: an array, a number, a flag or an array
/// of objects, with `?` for one that may be left out.
pub fn schema(takes: &str) -> Map<String, Value> {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for word in takes.split_whitespace() {
        let (name, shape) = word.split_at(word.find(['[', '{', '#', '!', '?']).unwrap_or(word.len()));
        let kind = match shape.trim_end_matches('?') {
            "[]" => json!({ "type": "array", "items": { "type": "string" } }),
            "{}" => json!({ "type": "array", "items": { "type": "object" } }),
            "#" => json!({ "type": "number" }),
            "!" => json!({ "type": "boolean" }),
            _ => json!({ "type": "string" }),
        };
        properties.insert(name.to_owned(), kind);
        required.extend((!shape.ends_with('?')).then_some(name));
    }
    let mut schema =
        Map::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]);
    schema.extend((!required.is_empty()).then(|| ("required".to_owned(), json!(required))));
    schema
}
