//! How much of a text the trail keeps. Masking comes before any cut, because half a secret may not look like one.

use crate::model::secrets::{self, KnownValues};
use crate::model::text;

/// For a prompt or a reply.
pub const WORDS_BYTES: usize = 2000;
pub const PLAN_BYTES: usize = 4000;
pub const COMMAND_BYTES: usize = 300;
/// For a call's [detail](super::entry::CallEnd::detail).
pub const DETAIL_BYTES: usize = 600;
/// For the output of `verify`.
pub const OUTPUT_BYTES: usize = 2000;
/// For a path, or an item of a to-do list.
pub const ITEM_BYTES: usize = 160;
/// Bounds a call's files, and a to-do list.
pub const MAX_ITEMS: usize = 30;
/// A longer text is masked only this far from each end. That is longer than any private key.
const MASKED_BYTES: usize = 16 << 10;
/// What stands for a text that a purge has taken out.
pub const PURGED: &str = "(purged)";

/// The start of a text.
pub fn keepable(written: &str, limit: usize, known: &KnownValues) -> String {
    let written = text::trim(written);
    let mut start = masked(&text::shorten(written, limit * 2), known);
    if written.len() > limit * 2
        && let Some((whole_words, _)) = start.rsplit_once(char::is_whitespace)
    {
        start = format!("{whole_words}…");
    }
    text::shorten(&start, limit).into_owned()
}

/// The start and the end of a text. People put what they want after what they paste.
pub fn keepable_ends(written: &str, limit: usize, known: &KnownValues) -> String {
    let written = text::trim(written);
    if written.len() <= 2 * MASKED_BYTES {
        return text::both_ends(&masked(written, known), limit).into_owned();
    }
    let start = keepable(written, MASKED_BYTES / 2, known);
    let end = keepable_end(written, MASKED_BYTES / 2, known);
    text::both_ends(&format!("{start} {end}"), limit).into_owned()
}

/// The last lines of a text.
pub fn keepable_end(written: &str, limit: usize, known: &KnownValues) -> String {
    let end = masked(text::tail(written.trim_end(), limit * 2), known);
    text::tail(&end, limit).to_owned()
}

/// A colour code between a name and its value would hide the secret.
fn masked(written: &str, known: &KnownValues) -> String {
    secrets::mask(&without_colours(written), known)
}

fn without_colours(written: &str) -> String {
    let mut parts = written.split("\u{1b}[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        plain += part.split_once(|letter: char| letter.is_ascii_alphabetic()).map_or("", |(_, rest)| rest);
    }
    plain
}
