//! A regular expression that is compiled at its first use.

use std::sync::LazyLock;

use regex_lite::Regex;

/// `None` only if its source is not valid, which the tests would show.
pub type Pattern = LazyLock<Option<Regex>>;

/// It takes what `format!` does, so a brace of the expression's own is doubled.
macro_rules! pattern {
    ($($source:tt)+) => {
        std::sync::LazyLock::new(|| regex_lite::Regex::new(&format!($($source)+)).ok())
    };
}
pub(super) use pattern;

pub fn is_match(pattern: &Pattern, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}
