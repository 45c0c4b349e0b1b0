//! Reading other trackers' JSON.

use serde_json::{Map, Value};

use crate::model::{Kind, Result, text};

pub const FORMATS: &str =
    "import takes a whole crumbfs export, Beads' JSONL, a Taskwarrior export or a Backlog.md folder";

pub type Object = Map<String, Value>;

/// The objects of JSON Lines or of a JSON array, each with its line and with its keys in lower case.
pub fn objects(source: &str) -> Result<Vec<(usize, Object)>> {
    let refuse = |line: usize, why: &str| Kind::Invalid.because(format!("line {line}: {why}"), FORMATS);
    let is_array = source.trim_start().starts_with('[');
    let (mut rest, mut line, mut found) = (source, 1, Vec::new());
    let skip = |rest: &mut &str, line: &mut usize, bytes: usize| {
        *line += rest[..bytes].matches('\n').count();
        *rest = &rest[bytes..];
    };
    loop {
        let gap = rest.len()
            - rest
                .trim_start_matches(|c: char| {
                    c.is_whitespace() || c == ',' || c == text::BOM || c == '[' && found.is_empty()
                })
                .len();
        skip(&mut rest, &mut line, gap);
        match (rest.trim_end(), is_array) {
            ("", false) | ("]", true) => return Ok(found),
            ("", true) => return Err(refuse(line, "the file ends too soon")),
            _ => {}
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Object>();
        let object = stream
            .next()
            .and_then(|object| object.ok())
            .ok_or_else(|| refuse(line, "this is not a whole JSON object"))?;
        found.push((
            line,
            object.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect(),
        ));
        let used = stream.byte_offset();
        skip(&mut rest, &mut line, used);
    }
}

/// A value as text, whether it was written as a string or a number. A null or a blank is nothing.
pub fn text_of(value: Option<&Value>) -> Option<String> {
    match value? {
        Value::Null => None,
        Value::String(text) => (!text.trim().is_empty()).then(|| text.clone()),
        other => Some(other.to_string()),
    }
}

/// The items of an array, or of a string with commas.
pub fn items(value: Option<&Value>) -> Vec<String> {
    match value {
        Some(Value::Array(items)) => items.iter().filter_map(|item| text_of(Some(item))).collect(),
        other => text_of(other)
            .iter()
            .flat_map(|list| list.split(','))
            .map(|item| item.trim().to_owned())
            .collect(),
    }
}
