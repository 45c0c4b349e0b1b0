//! Parsing a field's value, as people write it, into its canonical items.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::id::TaskRef;
use crate::model::time::{self, Span, Time};
use crate::model::{Kind, Result, limits, text};

pub enum ValueType {
    /// One value, with the function that makes it canonical.
    Single(fn(&str) -> Result<String>),
    /// One value, which may also be written as `tomorrow` or the like.
    Date(fn(&str, &TimeZone) -> Result<String>),
    Words,
    Task,
    Tasks,
}

impl ValueType {
    pub fn parse(&self, written: &str, zone: &TimeZone) -> Result<Vec<String>> {
        if written.len() > limits::FRONT_MATTER_BYTES {
            return Err(
                Kind::TooLarge.because("a field holds at most 64 KiB", "put long text in task.md or notes")
            );
        }
        let value = bare(written);
        match self {
            _ if means_nothing(&value) => Ok(Vec::new()),
            Self::Single(parse) => Ok(vec![parse(&value)?]),
            Self::Date(parse) => Ok(vec![parse(&value, zone)?]),
            Self::Words => items(&hyphenate_quoted(&without_comments(written))).map(word).collect(),
            Self::Tasks => tasks(&value),
            Self::Task => Some(tasks(&value)?).filter(|tasks| tasks.len() <= 1).ok_or_else(|| {
                Kind::Invalid.because(
                    format!("{} names more than one task", text::quote(&value)),
                    "name one, and put the others in related",
                )
            }),
        }
    }
}

/// A value without its comments, and the quotes and spaces around it.
pub fn bare(written: &str) -> String {
    unquote(text::trim(&without_comments(written))).to_owned()
}

fn without_comments(written: &str) -> String {
    text::join(text::lines(text::trim(written)).map(without_comment), "\n")
}

fn tasks(list: &str) -> Result<Vec<String>> {
    items(list).map(|item| Ok(TaskRef::parse(item)?.to_string())).collect()
}

/// Only `# ` starts a comment, so that `#41` is a task.
pub fn without_comment(line: &str) -> &str {
    let starts_comment = |&at: &usize| {
        line[..at].chars().next_back().is_none_or(char::is_whitespace)
            && line[at + 1..].starts_with(char::is_whitespace)
            && !line[at + 1..].chars().all(|c| c.is_ascii_digit() || " ,#]".contains(c))
    };
    line.match_indices('#').map(|(at, _)| at).find(starts_comment).map_or(line, |at| &line[..at])
}

fn means_nothing(value: &str) -> bool {
    matches!(value.to_lowercase().as_str(), "" | "~" | "null" | "[]" | "none" | "n/a" | "-")
}

const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

fn unquote(value: &str) -> &str {
    value.trim_matches(QUOTES).trim()
}

/// `["good first issue"]` is one label, as it is to YAML.
fn hyphenate_quoted(list: &str) -> String {
    if !text::trim(list).starts_with(['[', '-']) {
        return list.to_owned();
    }
    let (mut open, mut previous) = (None, ' ');
    let hyphenate = |c: char| {
        let starts_item = matches!(std::mem::replace(&mut previous, c), '[' | ',' | ' ');
        match (open, c) {
            (None, '"' | '\'') if starts_item => open = Some(c),
            (Some(_), ' ') => return '-',
            (Some(quote), _) if c == quote || c == '\n' || c == ',' => open = None,
            _ => {}
        }
        c
    };
    list.chars().map(hyphenate).collect()
}

/// The items of a list written with commas, spaces, lines or YAML.
fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c.is_whitespace() || ",;[]".contains(c) || c == text::BOM)
        .map(unquote)
        .filter(|item| !matches!(*item, "" | "-" | "*" | "#"))
}

pub fn word(written: &str) -> Result<String> {
    let word = written.trim_start_matches('#').to_lowercase();
    // The word must parse back to itself. `#-` and `#none` would not, once their `#` is removed.
    let is_word = items(&word).eq([word.as_str()])
        && text::one_line(&word) == word
        && !(written.starts_with('#') && means_nothing(&word));
    if word.is_empty() || word.len() > limits::NAME_BYTES || !is_word {
        return Err(Kind::Invalid.because(
            format!("{} is not one short word", text::quote(written)),
            "write a word such as bug or tech-debt",
        ));
    }
    Ok(word)
}

pub fn priority(written: &str) -> Result<String> {
    let level: u8 = match written.to_lowercase().trim_end_matches(".0") {
        "0" | "p0" | "critical" | "urgent" => 0,
        "1" | "p1" | "high" => 1,
        "2" | "p2" | "medium" | "normal" => 2,
        "3" | "p3" | "low" => 3,
        "4" | "p4" | "backlog" => 4,
        _ => {
            return Err(Kind::Invalid.because(
                format!("{} is not a priority", text::quote(written)),
                "write 0 (most urgent) to 4, or critical, high, medium, low or backlog",
            ));
        }
    };
    Ok(level.to_string())
}

pub fn sequence(written: &str) -> Result<String> {
    written.parse::<i64>().map(|number| number.to_string()).map_err(|_| {
        Kind::Invalid
            .because(format!("{} is not a whole number", text::quote(written)), "write one such as 10")
    })
}

pub fn estimate(written: &str) -> Result<String> {
    Ok(Span::parse_estimate(written)?.to_string())
}

/// A moment in UTC. A date means its first moment in `zone`.
pub fn instant(written: &str, zone: &TimeZone) -> Result<String> {
    let at = Time::parse(written, zone).map_err(|mut error| {
        error.fix = "write it like 2027-01-31, 2027-01-31 14:00, tomorrow, monday or +3d".to_owned();
        error
    });
    Ok(at?.to_string())
}

/// A date stays a date, and a time with no offset stays a local time. So the result is the same in any zone.
pub fn date_or_time(written: &str, _: &TimeZone) -> Result<String> {
    let (iso, in_utc) = (time::to_iso(written), instant(written, &TimeZone::UTC)?);
    Ok(match (iso.parse::<Date>(), iso.parse::<DateTime>()) {
        _ if iso.parse::<jiff::Timestamp>().is_ok() => in_utc,
        (Ok(date), _) if !iso.contains(['T', ' ']) => date.to_string(),
        (_, local) => local.map_or(in_utc, |local| local.to_string()),
    })
}
