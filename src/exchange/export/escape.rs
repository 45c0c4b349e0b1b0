//! Putting users' text into Markdown, so that it can neither run as HTML nor upset the page around it.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Parser, Tag};

use crate::model::text;

/// Text that must show exactly as it is, on one line.
pub fn inline(written: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '&' | '~' | '$' => format!("\\{c}"),
        c => c.to_string(),
    };
    text::one_line(written).chars().map(escape).collect()
}

/// Markdown as a block quote after a blank line, which ends whatever it leaves open. Its formatting stays, but
/// HTML, images and links that could run a script become text.
pub fn quote(markdown: &str) -> String {
    let clean = text::printable(&text::join(text::lines(markdown.trim_matches(text::BOM).trim_end()), "\n"));
    let lines = Vec::from_iter(clean.lines().skip_while(|line| line.trim().is_empty()));
    let in_quote = |lines: &[&str]| {
        String::from_iter(lines.iter().map(|line| format!("> {line}").trim_end().to_owned() + "\n"))
    };
    let quoted = in_quote(&lines);
    let risky = risky_places(&quoted);
    let escape = |(at, c): (usize, char)| match c {
        _ if !risky.contains(&at) => c.to_string(),
        '<' => "&lt;".to_owned(),
        c => format!("\\{c}"),
    };
    let escaped: String = quoted.char_indices().map(escape).collect();
    match lines.as_slice() {
        [] => String::new(),
        _ if risky_places(&escaped).is_empty() => format!("\n{escaped}"),
        // Escaping one thing has changed the meaning of another. In a code block nothing has any.
        _ => {
            let fence = "`".repeat(clean.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
            format!("\n{}", in_quote(&[&[fence.as_str()], &lines[..], &[&fence]].concat()))
        }
    }
}

/// The offsets of the characters that begin HTML, an image, an unusual link, or the definition of a link's label,
/// which would reach the whole page.
fn risky_places(markdown: &str) -> BTreeSet<usize> {
    let is_ordinary = |url: &str| {
        url.split_once(':')
            .is_none_or(|(scheme, _)| ["http", "https", "mailto"].contains(&scheme.to_lowercase().as_str()))
    };
    let events = Parser::new(markdown).into_offset_iter();
    let mut places = BTreeSet::from_iter(
        events.reference_definitions().iter().map(|(_, definition)| definition.span.start),
    );
    for (event, range) in events {
        match event {
            Event::Html(_) | Event::InlineHtml(_) => {
                places.extend(markdown[range.clone()].match_indices('<').map(|(at, _)| range.start + at))
            }
            Event::Start(Tag::Image { .. }) => places.extend([range.start + 1]),
            Event::Start(Tag::Link { dest_url, .. }) if !is_ordinary(&dest_url) => {
                places.extend([range.start])
            }
            _ => {}
        }
    }
    places
}
