//! Users' Markdown as HTML that can do nothing: HTML stays text, an image is never loaded, and a link is kept only if it
//! leads to the web or to mail.

use std::collections::HashSet;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd};

use crate::model::merging::line_merge::CONFLICT_START;
use crate::model::proof::criteria::{self, Criterion};
use crate::model::task::definition;
use crate::model::task::front_matter::Document;
use crate::model::text;

/// Longer text is cut.
const SHOWN_BYTES: usize = 200_000;

/// For a note, in which each line stays a line.
pub fn note(written: &str) -> Markup {
    let keep_line = |event| if event == Event::SoftBreak { Event::HardBreak } else { event };
    let (shown, rest) = cut(written);
    html! { (render(parser(&shown).map(keep_line))) (rest) }
}

/// All of a `task.md` below its title. Its criteria are boxes that the script can tick.
pub fn description(source: &str, can_tick: bool) -> Markup {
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
    let events = parser(body).into_offset_iter().map(|(event, range)| {
        let Event::TaskListMarker(is_ticked) = event else { return inert(event) };
        let index =
            criteria.binary_search_by_key(&(start + range.end - 1), |criterion| criterion.mark.end).ok();
        let criterion = index.and_then(|index| Some((index + 1, &wordings.get(index)?.text)));
        // The focus follows an id, so that must stay with the same words when another criterion is added above.
        let id =
            criterion.map(|(_, wording)| text::fingerprint(wording.bytes())).filter(|id| ids.insert(*id));
        let checkbox = html! {
            input type="checkbox" checked[is_ticked] disabled[!can_tick || criterion.is_none()]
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

fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(
        source,
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS,
    )
}

fn render<'a>(events: impl Iterator<Item = Event<'a>>) -> Markup {
    push(events.map(inert))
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
