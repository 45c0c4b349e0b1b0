//! Fitting users' text into `resume`, so that it can neither fill the page nor forge a line.

use crate::model::text;
use crate::view::quoting::quoted;

/// Quoted text in about `limit` bytes, ending with where to find the rest.
pub fn excerpt(content: &str, limit: usize, path: &str) -> String {
    let whole = quoted(&text::shorten(content, limit));
    if whole.len() <= limit && content.len() <= limit {
        return whole;
    }
    let notice = format!("  (cut; the rest is in {path})\n");
    text::ended(&text::shorten(&whole, limit.saturating_sub(notice.len() + 4))) + &notice
}

/// Lines of users' text, each kept to one line.
pub fn joined(lines: &[String]) -> String {
    text::join(lines.iter().map(|line| text::one_line(line)), "\n")
}

/// Steps and the sentence that ends them, as one line.
pub fn sequence(steps: &[String], last: &str) -> String {
    let steps = steps.iter().map(|step| format!("{}; then ", text::shorten(&text::one_line(step), 700)));
    steps.collect::<String>() + last
}
