//! Reading a hook's input. Hosts are written in JavaScript, which may cut a text between the halves of a surrogate pair.

use std::collections::BTreeMap;
use std::io::BufRead;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::model::text;

/// One JSON object. It reads no further, because the host may keep the pipe open.
pub fn read_object(mut input: impl BufRead) -> Value {
    // On Windows one or two byte-order marks may come first.
    if input.skip_until(b'{').is_err() {
        return Value::Null;
    }
    let mut bytes = b"{".to_vec();
    let mut tried_at = 0;
    while let Ok(more) = input.fill_buf()
        && !more.is_empty()
    {
        let length = more.len();
        bytes.extend(more);
        input.consume(length);
        let may_be_whole = bytes.trim_ascii_end().ends_with(b"}") || bytes.len() > 2 * tried_at;
        if may_be_whole {
            tried_at = bytes.len();
            if !is_cut_short(&bytes) {
                break;
            }
        }
    }
    parse_object(&bytes)
}

fn is_cut_short(json: &[u8]) -> bool {
    IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(json))
        .is_err_and(|error| error.is_eof())
}

/// A value that is nested too deeply becomes null, and costs no other.
pub(super) fn parse_object(bytes: &[u8]) -> Value {
    let json = without_lone_surrogates(&text::decode(bytes));
    let mut parser = serde_json::Deserializer::from_str(&json);
    let Ok(object) = BTreeMap::<String, &RawValue>::deserialize(&mut parser) else { return Value::Null };
    let parse =
        |(key, value): (String, &RawValue)| (key, serde_json::from_str(value.get()).unwrap_or_default());
    Value::Object(object.into_iter().map(parse).collect())
}

fn without_lone_surrogates(json: &str) -> String {
    const ESCAPE: usize = r"\ud83d".len();
    let unit = |rest: &str| u16::from_str_radix(rest.strip_prefix(r"\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        mended += &rest[..at];
        rest = &rest[at..];
        let length = match (unit(rest), rest.get(ESCAPE..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE,
            (Some(0xd800..=0xdfff), _) => {
                mended.push(char::REPLACEMENT_CHARACTER);
                rest = &rest[ESCAPE..];
                continue;
            }
            _ if rest.starts_with(r"\\") => 2,
            _ => 1,
        };
        mended += &rest[..length];
        rest = &rest[length..];
    }
    mended + rest
}
