//! A task's acceptance criteria: the checkboxes under a heading of that name in its `task.md`.

use std::fmt;
use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};
use serde::{Deserialize, Serialize};

use crate::model::task::front_matter::Document;
use crate::model::{Kind, Result, text};

const HEADING: &str = "acceptancecriteria";
pub const TICKS: [&str; 5] = ["x", "X", "✓", "✔", "✅"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Criterion {
    pub text: String,
    pub ticked: bool,
    /// Where the inside of its box is in the source.
    #[serde(skip)]
    pub mark: Range<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub ticked: usize,
    pub total: usize,
}

impl Count {
    /// `None` if there are no criteria.
    pub fn of(criteria: &[Criterion]) -> Option<Self> {
        let ticked = criteria.iter().filter(|criterion| criterion.ticked).count();
        (!criteria.is_empty()).then_some(Self { ticked, total: criteria.len() })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} ticked", self.ticked, self.total)
    }
}

/// The section ends at the next heading of its level or above. A line of text such as `**Acceptance criteria:**`
/// begins one too, which ends at any heading, or at the next label that is as strong.
pub fn parse(source: &str) -> Vec<Criterion> {
    let body = Document::parse(source).body.trim_start_matches(text::BOM);
    let (start, mut found) = (source.len() - body.len(), Vec::new());
    if !body.contains('[') {
        return found;
    }
    // A lone CR becomes a line feed and a no-break space two spaces, so every offset stays the same.
    let body = body.replace('\u{a0}', "  ");
    let body: String = text::raw_lines(&body)
        .map(|line| line.strip_suffix('\r').map_or(line.into(), |line| format!("{line}\n")))
        .collect();
    let (mut section, mut depth) = (None::<Section>, 0_usize);
    for (event, range) in Parser::new(&body).into_offset_iter() {
        let written = &body[range.clone()];
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                section = section.filter(|open| matches!(open, Section::Heading(above) if *above < level));
                section = section.or(names_criteria(written).then_some(Section::Heading(level)));
            }
            Event::Start(Tag::Paragraph) if depth == 0 && !matches!(section, Some(Section::Heading(_))) => {
                let last_line = text::lines(written).last().unwrap_or_default();
                let is_bold = last_line.trim_end().trim_end_matches(':').ends_with('*');
                if text::normalize(last_line) == HEADING {
                    section = Some(if is_bold { Section::Bold } else { Section::Label });
                } else if is_bold
                    || last_line.trim_end().ends_with(':') && !matches!(section, Some(Section::Bold))
                {
                    section = None;
                }
            }
            Event::Start(Tag::Item) => {
                depth += 1;
                found.extend(section.and_then(|_| checkbox(written, start + range.start)));
            }
            Event::End(TagEnd::Item) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    found
}

#[derive(Clone, Copy)]
enum Section {
    Heading(HeadingLevel),
    Bold,
    Label,
}

/// A heading may have a number before those words, and a remark in brackets after them.
pub fn names_criteria(heading: &str) -> bool {
    text::normalize(heading.split('(').next().unwrap_or_default()).trim_start_matches(char::is_numeric)
        == HEADING
}

/// `item` is a list's item, which begins at offset `at`. A box with any other mark, such as `[-]`, is not ticked.
fn checkbox(item: &str, at: usize) -> Option<Criterion> {
    let line = text::lines(item).find(|line| !line.trim().is_empty())?;
    let (bullet, rest) = line.split_once('[')?;
    let (mark, label) = rest.split_once(']')?;
    let is_box = bullet.split_whitespace().count() == 1
        && bullet.ends_with(char::is_whitespace)
        && mark.trim().chars().count() <= 1
        && !mark.contains(char::is_numeric)
        && !label.starts_with(['(', '[']);
    let mark_start = at + item.find('[')? + 1;
    is_box.then(|| Criterion {
        text: text::trim(label).to_owned(),
        ticked: TICKS.contains(&mark.trim()),
        mark: mark_start..mark_start + mark.len(),
    })
}

/// The source with these criteria ticked. They are numbered from 1.
pub fn tick(source: &str, numbers: &[usize]) -> Result<String> {
    let criteria = parse(source);
    if let Some(number) = numbers.iter().find(|number| !(1..=criteria.len()).contains(number)) {
        return Err(Kind::Invalid.because(
            format!("there is no criterion {number}; the task has {}", criteria.len()),
            "count the boxes under \"Acceptance criteria\" in its task.md, from 1",
        ));
    }
    Ok(tick_where(source, criteria, |number| numbers.contains(&number)))
}

/// The source with one criterion ticked or unticked. `number` and `wording` are its position and text as the
/// caller saw them. Other criteria may have been added or removed since.
pub fn set(source: &str, number: usize, wording: &str, is_ticked: bool) -> Result<String> {
    let criteria = parse(source);
    let in_place = criteria.get(number.wrapping_sub(1)).filter(|criterion| criterion.text == wording);
    let mut alike = criteria.iter().filter(|criterion| criterion.text == wording);
    let criterion = in_place.or(alike.next().filter(|_| alike.next().is_none())).ok_or_else(|| {
        Kind::Busy.because(
            format!("the criterion {} has been changed or removed", text::quote(wording)),
            "read the criteria as they are now, and tick it again",
        )
    })?;
    let mut changed = source.to_owned();
    if criterion.ticked != is_ticked {
        changed.replace_range(criterion.mark.clone(), if is_ticked { "x" } else { " " });
    }
    Ok(changed)
}

pub fn tick_all(source: &str) -> String {
    tick_where(source, parse(source), |_| true)
}

fn tick_where(source: &str, criteria: Vec<Criterion>, is_chosen: impl Fn(usize) -> bool) -> String {
    let mut ticked = source.to_owned();
    for (index, criterion) in criteria.into_iter().enumerate().rev() {
        if is_chosen(index + 1) && !criterion.ticked {
            ticked.replace_range(criterion.mark, "x");
        }
    }
    ticked
}
