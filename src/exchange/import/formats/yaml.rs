//! A YAML mapping as JSON. Every scalar stays the text that was written, so the id `1.10` is not `1.1`.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use super::json::{lower_keys, text_of};
use crate::exchange::import::batch::Object;

const MAX_DEPTH: usize = 32;

/// With its keys in lower case. `None` if it is not valid, or is no mapping.
pub fn mapping(source: &str) -> Option<Object> {
    let events = Parser::new_from_str(source).map(|event| Some(event.ok()?.0)).collect::<Option<Vec<_>>>()?;
    // YAML aliases can expand exponentially, so they may copy at most ten times the source's size.
    let mut reader =
        YamlReader { events: events.into_iter(), anchors: HashMap::new(), room: 10 * source.len() };
    match reader.value(0)? {
        Some(Value::Object(object)) => Some(lower_keys(object)),
        Some(Value::Null) | None => Some(Object::new()),
        Some(_) => None,
    }
}

struct YamlReader<'a> {
    events: std::vec::IntoIter<Event<'a>>,
    anchors: HashMap<usize, Value>,
    room: usize,
}

impl YamlReader<'_> {
    /// The inner `None` is the end of a collection, and the outer one a failure.
    fn value(&mut self, depth: usize) -> Option<Option<Value>> {
        let inner = Some(depth + 1).filter(|inner| *inner < MAX_DEPTH)?;
        let (value, anchor) = loop {
            break match self.events.next()? {
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null = matches!(style, ScalarStyle::Plain { .. })
                        && ["", "~", "null"].contains(&value.as_ref());
                    (if is_null { Value::Null } else { value.trim().into() }, anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => {
                    let mut items = Vec::new();
                    while let Some(item) = self.value(inner)? {
                        items.push(item);
                    }
                    (items.into(), anchor_id)
                }
                Event::MappingStart { anchor_id, .. } => {
                    let mut entries = Object::new();
                    while let Some(key) = self.value(inner)? {
                        let is_first = entries.insert(text_of(Some(&key))?, self.value(inner)??).is_none();
                        is_first.then_some(())?;
                    }
                    (entries.into(), anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    let value = self.anchors.get(&anchor_id)?;
                    self.room = self.room.checked_sub(value.to_string().len())?;
                    (value.clone(), 0)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. } => {
                    return Some(None);
                }
                _ => continue,
            };
        };
        self.anchors.extend((anchor > 0).then(|| (anchor, value.clone())));
        Some(Some(value))
    }
}
