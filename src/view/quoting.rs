//! Showing several lines of users' text inside a view.

use crate::model::text;

/// Users' text with `|` before each line, so that no line can be mistaken for one of ours.
pub fn quoted(content: &str) -> String {
    text::lines(content.trim_end())
        .map(|line| format!("  | {}", text::one_line(line)).trim_end().to_owned() + "\n")
        .collect()
}
