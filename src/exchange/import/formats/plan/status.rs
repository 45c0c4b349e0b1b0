//! A status that a plan states in words: on a line of its own, or at either end of a title.

use super::lines::label_of;
use super::pattern::{Pattern, pattern};
use crate::model::task::state::Status;
use crate::model::text;

const GLYPHS: [(&str, Status); 8] = [
    ("✅", Status::Done),
    ("✔", Status::Done),
    ("✓", Status::Done),
    ("🚧", Status::InProgress),
    ("🔄", Status::InProgress),
    ("⏳", Status::Open),
    ("⬜", Status::Open),
    ("☐", Status::Open),
];
const GLYPH: &str = "[✅✔✓🚧🔄⏳⬜☐]\u{fe0f}?";
const WORD: &str = r"(?:completed?|done|finished|in[ _-]progress|wip|pending|not[ _]started|blocked|deferred|on hold|cancell?ed|skipped)";
const DATE: &str = r"(?:[ ,:(]+\d{4}-\d\d-\d\d\)?)?";

/// Each has the status's own words as its first group.
static MARKS: [Pattern; 4] = [
    pattern!(r"(?i)^\**(\[{WORD}\])\** +"),
    pattern!(
        r"(?i) +(?:{GLYPH} *)?\**[\[(](?:status: *)?((?:{GLYPH} *)?{WORD}){DATE}[\])]\**(?: *{GLYPH})?$"
    ),
    pattern!(r"(?i) +(?:[—–-] +(?:status: *)?(?:{GLYPH} *)?|{GLYPH} *)\**({WORD})\**{DATE}(?: *{GLYPH})?$"),
    pattern!(r" +\**(COMPLETED?|DONE)\** *{GLYPH}$"),
];
static LONE_GLYPH: Pattern = pattern!(r"^({GLYPH}) *| +({GLYPH})$");

/// From the start of a value such as `✅ **Complete** (2027-01-31)`. `Done when it is fast` is none.
pub fn of_value(value: &str) -> Option<Status> {
    let first_clause = value.split(['(', ',', ';', '.', '—', '–']).next()?;
    let first_clause = [" - ", " for ", " on ", " as "]
        .iter()
        .fold(first_clause, |clause, word| clause.split(word).next().unwrap_or(clause));
    let words = text::normalize(first_clause);
    match words.trim_end_matches(char::is_numeric) {
        "" => GLYPHS.iter().find(|(glyph, _)| value.contains(glyph)).map(|(_, status)| *status),
        "skipped" => Some(Status::Cancelled),
        "planned" | "ready" => Some(Status::Open),
        word => Status::from_word(word),
    }
}

/// The value of a line such as `- **Status:** complete`.
pub fn label_value(line: &str) -> Option<&str> {
    label_of(line).filter(|(key, _)| key == "status").map(|(_, value)| value)
}

/// The title without its mark. A glyph with no word may be a heading's ornament, so it counts only with `takes_glyph`.
pub fn split_mark(title: &str, takes_glyph: bool) -> Option<(String, Status)> {
    let patterns =
        MARKS.iter().chain(takes_glyph.then_some(&LONE_GLYPH)).flat_map(|pattern| pattern.as_ref());
    let found = patterns.filter_map(|pattern| pattern.captures(title)).next()?;
    let status = of_value(found.iter().skip(1).flatten().next()?.as_str())?;
    let mark = found.get(0)?;
    let rest = format!("{}{}", &title[..mark.start()], &title[mark.end()..]);
    (!text::normalize(&rest).is_empty()).then_some((rest, status))
}
