//! Fitting users' text into what a model reads, so that it can neither fill the page nor forge a line.

use crate::model::history::change::Scope;
use crate::model::task::record::{DEFINITION, UID};
use crate::model::{Result, text};
use crate::store::Reader;
use crate::view::quoting::quoted;
use crate::view::task::task_line::TaskLine;

/// A task's line, in about `limit` bytes. A title that may have come from elsewhere is in quotes.
pub fn title_line(reader: &Reader, task: &TaskLine, limit: usize) -> Result<String> {
    for name in [UID, DEFINITION] {
        let Some(stat) = reader.stat(&Scope::Task(task.id).address(name))? else { continue };
        if !reader.was_typed_here(stat.seq)? {
            return Ok(task.with_title(&text::cite(&task.title, limit)));
        }
    }
    Ok(text::shorten(&task.to_string(), limit).into_owned())
}

/// Quoted text in about `limit` bytes, ending with where to find the rest.
pub fn excerpt(content: &str, limit: usize, path: &str) -> String {
    let whole = quoted(&text::shorten(content, limit));
    if whole.len() <= limit && content.len() <= limit {
        return whole;
    }
    let notice = format!("  (cut; the rest is in {path})\n");
    let room = limit.saturating_sub(notice.len() + "…\n".len());
    text::ended(&text::shorten(&whole, room)) + &notice
}

/// The same for the lines of a report on git.
pub fn git_excerpt(lines: &[String], limit: usize) -> String {
    excerpt(&joined(lines), limit, "git log and git status")
}

/// The same for a list that grows at its end, so that the newest lines stay.
pub fn last_lines(content: &str, limit: usize, path: &str) -> String {
    let whole = quoted(&text::shorten(content, limit));
    if whole.len() <= limit && content.len() <= limit {
        return whole;
    }
    let notice = format!("  (cut to the newest; the rest is in {path})\n");
    let room = limit.saturating_sub(notice.len());
    let mut kept = String::new();
    for line in content.trim_end().lines().rev() {
        let shown = quoted(&text::shorten(line, limit / 2));
        if kept.len() + shown.len() > room {
            break;
        }
        kept.insert_str(0, &shown);
    }
    notice + &kept
}

/// Lines of users' text, each kept to one line.
pub fn joined(lines: &[String]) -> String {
    text::join(lines.iter().map(|line| text::one_line(line)), "\n")
}

/// Steps and the sentence that ends them, as one line.
pub fn sequence(steps: &[String], last: &str) -> String {
    let mut line = String::new();
    for step in steps {
        line += &text::shorten(&text::one_line(step), 700);
        line += "; then ";
    }
    line + last
}

/// The first text that fits in `limit` bytes, of those that `write` makes for ever smaller sizes. A size is only a hint,
/// since parts that are short leave room for the others.
pub fn fitted(limit: usize, write: impl Fn(usize) -> String) -> Option<String> {
    const SMALLEST: usize = 200;
    let mut size = 4 * limit;
    loop {
        let text = write(size.max(SMALLEST));
        if text.len() <= limit {
            return Some(text);
        }
        if size <= SMALLEST {
            return None;
        }
        size = size * 3 / 4;
    }
}
