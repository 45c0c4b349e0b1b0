//! Argument types that both the CLI and JSON can give.

use std::ffi::OsString;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// What is to be saved: any bytes from the CLI, or a string from JSON.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Content(pub Vec<u8>);

impl From<OsString> for Content {
    fn from(text: OsString) -> Self {
        Self(text.into_encoded_bytes())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

/// A string as it is, and any other value as JSON.
pub fn text_of(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// For what the CLI takes as several arguments, and JSON as one string.
pub fn one_string<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    String::deserialize(json).map(|text| vec![text])
}

pub fn comma_separated<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    String::deserialize(json).map(|list| list.split(',').map(str::to_owned).collect())
}

/// An array's items, or a string's words.
pub fn words<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    let all = text_of(Value::deserialize(json)?);
    let words = all.split(|c: char| c.is_whitespace() || ",[]\"".contains(c));
    Ok(words.filter(|word| !word.is_empty()).map(str::to_owned).collect())
}

/// The same, except that a blank string is a name, which no task has.
pub fn task_names<'de, D: Deserializer<'de>>(json: D) -> Result<Vec<String>, D::Error> {
    let given = String::deserialize(json)?;
    if given.trim().is_empty() {
        Ok(vec![given])
    } else {
        words(Value::from(given)).map_err(serde::de::Error::custom)
    }
}
