//! Reading other trackers' JSON.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::exchange::import::batch::Object;
use crate::model::{Kind, Result, text};

/// A Markdown plan may begin with `[` too, as a link or a badge.
pub fn is_json(start: &str) -> bool {
    let mut marks = start.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), _) | (Some('['), Some('{' | ']') | None))
}

/// The objects of JSON Lines or of a JSON array, each with its line and with its keys in lower case.
pub fn objects(source: &str) -> impl Iterator<Item = Result<(usize, Object)>> {
    let refuse = |line: usize, why: &str| {
        Kind::Invalid.because(format!("line {line}: {why}"), "mend the JSON there, or export the file again")
    };
    let is_array = source.trim_start().starts_with('[');
    let (mut rest, mut line, mut is_first) = (source, 1, true);
    let skip = |rest: &mut &str, line: &mut usize, bytes: usize| {
        *line += rest[..bytes].matches('\n').count();
        *rest = &rest[bytes..];
    };
    let mut next = move || {
        let gap = rest.len()
            - rest
                .trim_start_matches(|c: char| {
                    c.is_whitespace() || c == ',' || c == text::BOM || c == '[' && is_first
                })
                .len();
        skip(&mut rest, &mut line, gap);
        match (rest.trim_end(), is_array) {
            ("", false) | ("]", true) => return Ok(None),
            ("", true) => return Err(refuse(line, "the file ends too soon")),
            _ => {}
        }
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Object>();
        // In JSON Lines a cut object is noticed only on the next line.
        let is_record =
            |line: &str| line.is_empty() || line.starts_with("{\"") && !line.trim_end().ends_with('[');
        let is_one_line = !is_array && text::lines(rest).take(2).all(is_record);
        let object = stream.next().transpose().map_err(|error| {
            let fault = if is_one_line { line } else { line + error.line().saturating_sub(1) };
            refuse(fault, "this is not a whole JSON object")
        })?;
        let (found, used) = ((line, lower_keys(object.unwrap_or_default())), stream.byte_offset());
        skip(&mut rest, &mut line, used);
        is_first = false;
        Ok(Some(found))
    };
    let mut has_failed = false;
    std::iter::from_fn(move || {
        let found = if has_failed { None } else { next().transpose() };
        found.inspect(|found| has_failed = found.is_err())
    })
}

/// The line on which this value first stands in a JSON text, for an error.
pub fn line_of(source: &str, wanted: &Value) -> usize {
    let mut due = Vec::from_iter(serde_json::from_str::<&RawValue>(source.trim_start_matches(text::BOM)));
    let mut first = source.len();
    while let Some(raw) = due.pop() {
        if serde_json::from_str::<Value>(raw.get()).is_ok_and(|value| value == *wanted) {
            first = first.min(raw.get().as_ptr().addr() - source.as_ptr().addr());
        }
        due.extend(serde_json::from_str::<Vec<&RawValue>>(raw.get()).unwrap_or_default());
        due.extend(
            serde_json::from_str::<HashMap<String, &RawValue>>(raw.get()).unwrap_or_default().into_values(),
        );
    }
    source[..first].matches('\n').count() + 1
}

pub fn lower_keys(object: Object) -> Object {
    object.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect()
}

/// Removes an entry, and returns it as text.
pub fn take(object: &mut Object, key: &str) -> Option<String> {
    text_of(object.shift_remove(key).as_ref())
}

pub fn take_items(object: &mut Object, key: &str) -> Vec<String> {
    items(object.shift_remove(key).as_ref())
}

/// Gives times the names that [`Times::at_source`](crate::model::history::timeline::Times::at_source) knows.
pub fn rename_times(object: &mut Object) {
    for (key, name) in [("createdat", "created_at"), ("updatedat", "updated_at"), ("closedat", "closed_at")] {
        // Go writes a time that is not set as the year 1.
        let time = take(object, key).filter(|time| !time.starts_with("0001-"));
        object.extend(time.map(|time| (name.to_owned(), time.into())));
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
