//! Finding secrets in text.
//!
//! [`recognise`] finds only what is certainly a secret. [`mask`] also guesses, and weighs two things: what
//! the surroundings say about a value, and what the value looks like. The clearer the surroundings, the
//! plainer a value may be. It cannot know every secret, and it leaves harmless values alone, because two
//! commands that differ only in a masked value look the same.
//!
//! Each rule returns slices of the text that it was given. None compiles a pattern, because a hook is a new
//! process for every tool call.

mod assignments;
mod commands;
mod environment;
mod escapes;
mod looks;
mod names;
mod parts;
mod programs;
mod prose;
mod shapes;
mod shell;
#[cfg(test)]
mod tests;
mod urls;

use std::ops::Range;

pub use self::environment::KnownValues;
pub use self::names::mentions_secret;
use self::parts::range_in;
pub use self::shapes::recognise;

const MASK: &str = "***";

/// Replaces each likely secret by `***`. All else stays as it is.
pub fn mask(text: &str, known: &KnownValues) -> String {
    let mut secrets = known.occurrences(text);
    secrets.extend(shapes::likely_secrets(text));
    secrets.extend(urls::likely_secrets(text));
    secrets.extend(assignments::likely_secrets(text));
    secrets.extend(commands::likely_secrets(text));
    secrets.extend(prose::likely_secrets(text));
    secrets.retain(|secret| !secret.is_empty());

    let mut ranges: Vec<Range<usize>> = secrets.iter().map(|secret| range_in(text, secret)).collect();
    ranges.extend(recognise(text).into_iter().map(|found| found.range));
    ranges.sort_by_key(|range| range.start);

    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for range in ranges {
        if range.start > done || masked.is_empty() {
            masked.push_str(&text[done..range.start]);
            masked.push_str(MASK);
        }
        done = done.max(range.end);
    }
    masked.push_str(&text[done..]);
    masked
}
