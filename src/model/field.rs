//! A task's fields: their names, and how a written value becomes its canonical items.

use jiff::tz::TimeZone;

use super::id::TaskRef;
use super::time::{Span, Time};
use super::{Kind, Result, limits, text};

pub const DEFAULT_PRIORITY: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Estimate,
    Priority,
    Sequence,
    Type,
    Labels,
    DeferUntil,
    Needs,
    Parent,
    DiscoveredFrom,
    Related,
}

impl Field {
    pub const ALL: [Self; 10] = [
        Self::Estimate,
        Self::Priority,
        Self::Sequence,
        Self::Type,
        Self::Labels,
        Self::DeferUntil,
        Self::Needs,
        Self::Parent,
        Self::DiscoveredFrom,
        Self::Related,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Estimate => "estimate",
            Self::Priority => "priority",
            Self::Sequence => "sequence",
            Self::Type => "type",
            Self::Labels => "labels",
            Self::DeferUntil => "defer-until",
            Self::Needs => "needs",
            Self::Parent => "parent",
            Self::DiscoveredFrom => "discovered-from",
            Self::Related => "related",
        }
    }

    /// The field that a word means, in any spelling or by a usual synonym.
    pub fn from_synonym(word: &str) -> Option<Self> {
        Some(match text::normalize(word).as_str() {
            "estimate" | "est" | "estimated" | "estimatedminutes" => Self::Estimate,
            "priority" | "prio" => Self::Priority,
            "sequence" | "seq" => Self::Sequence,
            "type" | "issuetype" => Self::Type,
            "labels" | "label" | "tags" | "tag" => Self::Labels,
            "deferuntil" | "defer" | "deferreduntil" => Self::DeferUntil,
            "needs" | "need" | "dependson" | "depends" | "deps" | "dependencies" | "blockedby" => Self::Needs,
            "parent" | "parentid" | "parenttask" => Self::Parent,
            "discoveredfrom" => Self::DiscoveredFrom,
            "related" | "relatedto" | "relatesto" => Self::Related,
            _ => return None,
        })
    }

    pub fn is_list(self) -> bool {
        matches!(self, Self::Labels | Self::Needs | Self::DiscoveredFrom | Self::Related)
    }

    pub fn is_link(self) -> bool {
        matches!(self, Self::Needs | Self::Parent | Self::DiscoveredFrom | Self::Related)
    }

    /// The canonical items of a written value; none clears the field. A link may still be an alias.
    pub fn parse(self, written: &str, zone: &TimeZone) -> Result<Vec<String>> {
        if written.len() > limits::FRONT_MATTER_BYTES {
            return Err(
                Kind::TooLarge.because("a field holds at most 64 KiB", "put long text in task.md or notes")
            );
        }
        let bare = text::join(text::lines(text::trim(written)).map(without_comment), "\n");
        let value = unquote(text::trim(&bare));
        if means_nothing(value) {
            return Ok(Vec::new());
        }
        let one = match self {
            Self::Estimate => Span::parse_estimate(value)?.to_string(),
            Self::Priority => priority(value)?.to_string(),
            Self::Sequence => sequence(value)?.to_string(),
            Self::Type => word(value)?,
            Self::DeferUntil => Time::parse(value, zone)?.to_string(),
            Self::Labels => return items(&hyphenate_quoted(&bare)).map(word).collect(),
            Self::Needs | Self::Parent | Self::DiscoveredFrom | Self::Related => return self.links(value),
        };
        Ok(vec![one])
    }

    fn links(self, value: &str) -> Result<Vec<String>> {
        let links: Vec<String> =
            items(value).map(|item| Ok(TaskRef::parse(item)?.to_string())).collect::<Result<_>>()?;
        if links.len() > 1 && !self.is_list() {
            return Err(Kind::Invalid.because(
                format!("{} names more than one parent", text::quote(value)),
                "name one, and put the others in related",
            ));
        }
        Ok(links)
    }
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

fn word(written: &str) -> Result<String> {
    let word = written.trim_start_matches('#').to_lowercase();
    // It must read back as itself, which what is left of `#-` or `#none` would not.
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

fn priority(written: &str) -> Result<u8> {
    Ok(match written.to_lowercase().trim_end_matches(".0") {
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
    })
}

fn sequence(written: &str) -> Result<i64> {
    written.parse().map_err(|_| {
        Kind::Invalid
            .because(format!("{} is not a whole number", text::quote(written)), "write one such as 10")
    })
}
