//! Users' Markdown as HTML that can do nothing: HTML stays text, an image is never loaded, and a link is kept only if it
//! leads to the web or to mail.

use std::collections::HashSet;
use std::ops::Range;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use crate::model::merging::line_merge::CONFLICT_START;
use crate::model::proof::criteria::{self, Criterion};
use crate::model::task::definition;
use crate::model::task::front_matter::Document;
use crate::model::text;

/// Longer text is cut.
const SHOWN_BYTES: usize = 200_000;

/// All of a `task.md` below its title. On the task's own page, `can_tick` says whether the script may tick its criteria.
pub fn description(source: &str, can_tick: Option<bool>) -> Markup {
    let (shown, rest) = cut(source);
    if text::lines(&shown).any(|line| line == CONFLICT_START) {
        let explanation = "Two edits changed the same lines, and both versions are here. Edit the task to keep what is right.";
        return html! { p.warning { (explanation) } pre { (Document::parse(&shown).body) } (rest) };
    }
    // The Markdown parser takes only `[x]` and `[ ]` for a checkbox, so any other mark becomes one of them.
    let mut plain = text::join(text::lines(&shown), "\n");
    for Criterion { mark, ticked, .. } in criteria::parse(&plain).into_iter().rev() {
        plain.replace_range(mark, if ticked { "x" } else { " " });
    }
    let (criteria, wordings) = (criteria::parse(&plain), criteria::parse(source));
    let mut body = definition::description(&plain);
    // What stands in for a title may be the criteria's own heading.
    if definition::whole_title(&plain).is_some_and(|title| criteria::names_criteria(&title)) {
        body = Document::parse(&plain).body;
    }
    // The title may be underlined.
    let underlined =
        body.split_once('\n').filter(|(line, _)| !line.is_empty() && line.trim_matches('=').is_empty());
    let body = underlined.map_or(body, |(_, below)| below);
    let (start, mut ids) = (plain.len() - body.len(), HashSet::new());
    let events = losing_no_character(body).map(|(event, range)| {
        let Event::TaskListMarker(is_ticked) = event else { return inert(event) };
        let index =
            criteria.binary_search_by_key(&(start + range.end - 1), |criterion| criterion.mark.end).ok();
        let criterion = index.and_then(|index| Some((index + 1, &wordings.get(index)?.text)));
        // The focus follows an id, so that must stay with the same words when another criterion is added above.
        let id =
            criterion.map(|(_, wording)| text::fingerprint(wording.bytes())).filter(|id| can_tick.is_some() && ids.insert(*id));
        let checkbox = html! {
            input type="checkbox" checked[is_ticked] disabled[can_tick != Some(true) || criterion.is_none()] autocomplete="off"
                id=[id.map(|id| format!("criterion-{id}"))]
                data-criterion=[criterion.map(|(number, _)| number)]
                aria-label=(criterion.map_or("Checklist item", |(_, wording)| wording));
        };
        Event::InlineHtml(checkbox.into_string().into())
    });
    html! { (push(events)) (rest) }
}

fn cut(written: &str) -> (String, Markup) {
    let rest = html! { @if written.len() > SHOWN_BYTES { p.muted { "The rest is too long to show here. Read it with " code { "crumbfs show" } "." } } };
    (text::shorten(written, SHOWN_BYTES).into_owned(), rest)
}

/// Markdown would take the marks out of `__init__.py`, `2*3*4`, `src/*.rs or *.md` and `\d\.`, so those stay text.
fn losing_no_character(source: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut last_end = 0;
    let end = (Event::Text("".into()), source.len()..source.len());
    Parser::new_ext(source, options).into_offset_iter().chain([end]).flat_map(move |(event, range)| {
        let reached = if matches!(event, Event::End(_)) { range.end } else { range.start };
        let skipped = passed_over(&event, source.get(last_end..reached).unwrap_or_default());
        last_end = if skipped.is_empty() { last_end } else { reached };
        let marks = match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => 1,
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => 2,
            Event::Start(Tag::Strikethrough) | Event::End(TagEnd::Strikethrough) => {
                if source[range.clone()].starts_with("~~") { 2 } else { 1 }
            }
            _ => 0,
        };
        let kept = match &event {
            _ if marks > 0 && !is_meant_as_style(source, &range) => {
                Event::Text(source[range.start..][..marks].into())
            }
            Event::Text(text) if range.start > last_end && has_lost_backslash(source, range.start) => {
                Event::Text(format!("\\{text}").into())
            }
            _ => event.clone(),
        };
        if !matches!(event, Event::Start(_)) {
            last_end = range.end;
        }
        skipped.into_iter().chain([kept]).map(move |event| (event, range.clone()))
    })
}

/// The parser drops the cells that a table has no column for, and a line that looks like a link's definition, such as
/// `[TODO]: tests`. `gap` is the source between the last event and this one.
fn passed_over<'s>(next: &Event, gap: &'s str) -> Vec<Event<'s>> {
    let (tag, lost) = match next {
        Event::End(TagEnd::Link | TagEnd::Image) => return Vec::new(),
        Event::End(TagEnd::TableRow) => (Tag::TableCell, gap.trim().trim_matches('|').trim()),
        _ if gap.contains("]:") => {
            (Tag::Paragraph, gap.trim_start_matches(|letter| letter != '[').trim_end())
        }
        _ => return Vec::new(),
    };
    if lost.is_empty() {
        return Vec::new();
    }
    vec![Event::Start(tag.clone()), Event::Text(lost.into()), Event::End(tag.to_end())]
}

/// Whether stars or two tildes stand around whole words.
fn is_meant_as_style(source: &str, range: &Range<usize>) -> bool {
    let styled = &source[range.clone()];
    let words = styled.trim_start_matches(['*', '~']);
    let before = source[..range.start].trim_end_matches(['*', '~']).chars().next_back();
    let after = source[range.end..].chars().next();
    (styled.starts_with('*') || styled.starts_with("~~"))
        && !words.starts_with(['.', '/'])
        && before.is_none_or(|before| before.is_whitespace() || "([\"|>".contains(before))
        && after.is_none_or(|after| !after.is_alphanumeric())
}

/// A backslash before one of Markdown's own marks was meant to go.
fn has_lost_backslash(source: &str, place: usize) -> bool {
    source[..place].ends_with('\\')
        && !source[place..].starts_with(['*', '_', '~', '`', '|', '[', ']', '<', '>', '#'])
}

fn push<'a>(events: impl Iterator<Item = Event<'a>>) -> Markup {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    PreEscaped(html)
}

fn inert(event: Event) -> Event {
    let own = |html: Markup| Event::InlineHtml(html.into_string().into());
    // The page's own headings are h1 and h2, so a user's begin at h3.
    let below = |level: HeadingLevel| {
        HeadingLevel::try_from(level as usize + 1).unwrap_or(level).max(HeadingLevel::H3)
    };
    match event {
        Event::Html(html) | Event::InlineHtml(html) => Event::Text(html),
        Event::Start(Tag::HtmlBlock) => Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Indented)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
            let target = if link_type == LinkType::Email {
                format!("mailto:{dest_url}")
            } else {
                dest_url.to_string()
            };
            let is_safe = ["http://", "https://", "mailto:"]
                .iter()
                .any(|scheme| target.to_lowercase().starts_with(scheme));
            let whole = html! { a href=[is_safe.then_some(&target)] title=(target) target="_blank" rel="noreferrer" {} };
            own(PreEscaped(whole.0.trim_end_matches("</a>").to_owned()))
        }
        Event::End(TagEnd::Link) => own(PreEscaped("</a>".to_owned())),
        Event::End(TagEnd::Image) => own(PreEscaped(" (image)</a>".to_owned())),
        Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
            level: below(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        }),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below(level))),
        // Alignment would be an inline style, which the page's policy forbids.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        other => other,
    }
}
