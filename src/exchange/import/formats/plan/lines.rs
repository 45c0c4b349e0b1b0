//! What each line of a plan is.
//!
//! The Markdown parser finds headings, code and comments. Lists nest by their indentation alone, as their authors
//! meant: by Markdown's own rules, an item that is indented a little too much or too little is no item.

use std::collections::HashSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use crate::model::proof::criteria::TICKS;
use crate::model::task::front_matter::Document;
use crate::model::task::state::Status;
use crate::model::{Result, limits, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Text,
    Heading(usize),
    /// The `===` below a heading.
    Underline,
    /// Fenced code.
    Code,
    /// Front matter, or an HTML comment.
    Hidden,
}

pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub kind: LineKind,
    /// In columns.
    pub indent: usize,
    /// Without the white space around it.
    pub text: &'a str,
}

/// Parsing takes many times a plan's size, so a rough count comes first. Bullets count only in a plan with no box.
fn check_size(source: &str) -> Result<()> {
    limits::check_plan_bytes(source.len())?;
    let has_boxes = text::lines(source).any(|line| find_box(line).is_some());
    let mut items = 0;
    let mut is_in_code = false;
    for (line, number) in text::lines(source).zip(1..) {
        is_in_code ^= line.trim_start().starts_with("```");
        let is_bullet = !has_boxes && !line.starts_with(char::is_whitespace) && after_bullet(line).is_some();
        items += usize::from(!is_in_code && (is_bullet || line.starts_with('#') || find_box(line).is_some()));
        limits::check_plan(number, items, 0)?;
    }
    Ok(())
}

pub fn read(source: &str) -> Result<Vec<Line<'_>>> {
    check_size(source)?;
    let column =
        |at: usize, c: char| if c == '\t' { at + 4 - at % 4 } else { at + usize::from(c != text::BOM) };
    let mut lines = Vec::from_iter(text::lines(source).zip(1..).map(|(line, number)| {
        let indent = line.chars().take_while(|c| c.is_whitespace() || *c == text::BOM).fold(0, column);
        Line { number, kind: LineKind::Text, indent, text: text::trim(line) }
    }));
    let document = Document::parse(source);
    if document.block.is_some_and(|block| {
        block.unparsed_line.is_none() && !block.entries.iter().any(|entry| entry.value.contains("[ ]"))
    }) {
        let count = text::lines(&source[..source.len() - document.body.len()]).count();
        lines.iter_mut().take(count).for_each(|line| line.kind = LineKind::Hidden);
    }
    // Without its indentation, a fence is a fence at any depth.
    let (mut flat, mut starts) = (String::new(), Vec::new());
    let inner_fences = inner_fences(&lines);
    for line in &lines {
        starts.push(flat.len());
        // A no-break space after `#` is meant as a space, and `<details>` would hide the heading below it.
        let is_tag =
            line.text.starts_with('<') && !line.text.starts_with("<!--") && !line.text.contains("-->");
        let is_blanked = line.kind == LineKind::Hidden || is_tag || inner_fences.contains(&line.number);
        flat.push_str(&if is_blanked { String::new() } else { line.text.replace('\u{a0}', " ") });
        flat.push('\n');
    }
    let mut depth = 0_usize;
    for (event, range) in Parser::new(&flat).into_offset_iter() {
        let kind = match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => Some(LineKind::Heading(level as usize)),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) if depth == 0 => Some(LineKind::Code),
            Event::Start(Tag::HtmlBlock) if flat[range.clone()].starts_with("<!--") => Some(LineKind::Hidden),
            _ => None,
        };
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
        let Some(kind) = kind else { continue };
        let [first, end] = [range.start + 1, range.end].map(|at| starts.partition_point(|start| *start < at));
        match (kind, lines.get_mut(first - 1..end).unwrap_or_default()) {
            (LineKind::Heading(_), [heading, underline]) => {
                (heading.kind, underline.kind) = (kind, LineKind::Underline)
            }
            // A rule below a whole paragraph is meant as a rule.
            (LineKind::Heading(_), [_, _, ..]) => {}
            (_, block) => block.iter_mut().for_each(|line| line.kind = kind),
        }
    }
    Ok(lines)
}

/// The numbers of the fences inside a block of Markdown that has the same fence itself. By Markdown's rules the first would
/// end that block, and the rest of the plan would be read inside out.
fn inner_fences(lines: &[Line]) -> HashSet<usize> {
    let mut found = HashSet::new();
    // Those in the present block, and how deep it is at this line.
    let mut inner = Vec::new();
    let mut depth = 0;
    for (place, line) in lines.iter().enumerate() {
        let Some(language) = line.text.strip_prefix("```").filter(|rest| !rest.contains('`')) else {
            continue;
        };
        let next = lines.get(place + 1).filter(|next| !next.text.is_empty() && !next.text.starts_with("```"));
        let is_introduced = place > 0
            && (lines[place - 1].text.is_empty()
                || lines[place - 1].text.trim_end_matches('*').ends_with(':'));
        let opens = !language.is_empty() || depth == 1 && next.is_some() && is_introduced;
        match depth {
            0 => depth = usize::from(["markdown", "md"].contains(&language.trim())),
            1 if !opens => {
                found.extend(inner.drain(..));
                depth = 0;
            }
            _ => {
                inner.push(line.number);
                depth = if opens { depth + 1 } else { depth - 1 };
            }
        }
    }
    found
}

/// The key and the value of a line such as `- **Depends on:** Phase 1`. The key is [normalized](text::normalize).
pub fn label_of(line: &str) -> Option<(String, &str)> {
    let (key, value) = after_bullet(line).unwrap_or(line).split_once([':', '：'])?;
    let value = value.trim_start_matches(['*', '_']).trim();
    (key.split_whitespace().count() <= 3).then(|| (text::normalize(key), value))
}

/// What follows a line's bullet or number, if it has one.
pub fn after_bullet(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == text::BOM);
    let is_rule = line.chars().all(|c| "-* ".contains(c));
    crate::model::plan::bullet(line).filter(|_| !is_rule)
}

/// Where the inside of a line's checkbox is. The box follows a bullet, or the marks of a heading.
pub fn find_box(line: &str) -> Option<Range<usize>> {
    let (before, rest) = line.split_once('[')?;
    let (mark, after) = rest.split_once(']')?;
    let lead = text::trim(before);
    let bullet = lead.trim_start_matches('#').trim_start();
    let has_bullet =
        after_bullet(&format!("{bullet} x")) == Some("x") || bullet.is_empty() && !lead.is_empty();
    let is_mark =
        TICKS.contains(&mark.trim()) || ["", "v", "-", "~", "/", ">", "!", "?"].contains(&mark.trim());
    let (is_link, is_legend) = (after.starts_with('('), after.starts_with(" = "));
    (has_bullet && is_mark && !is_link && !is_legend).then(|| before.len() + 1..before.len() + 1 + mark.len())
}

impl<'a> Line<'a> {
    /// The mark in its box, and what follows the box.
    pub fn checkbox(&self) -> Option<(&'a str, &'a str)> {
        let mark = find_box(self.text)?;
        Some((self.text[mark.clone()].trim(), &self.text[mark.end + 1..]))
    }

    /// The number that it has in place of a bullet.
    pub fn list_number(&self) -> Option<&'a str> {
        let (number, _) = self.text.split_once(['.', ')'])?;
        number.parse::<u32>().is_ok().then_some(number)
    }

    pub fn opens_task_tag(&self) -> bool {
        self.text.starts_with("<task ") || self.text.starts_with("<task>")
    }

    pub fn is_heading(&self) -> bool {
        matches!(self.kind, LineKind::Heading(_))
    }

    pub fn heading_text(&self) -> &'a str {
        let text = self.text.trim_start_matches('#').trim();
        text.trim_end_matches('#').strip_suffix(' ').map_or(text, str::trim_end)
    }
}

pub fn status_of_heading(heading: &str) -> Option<Status> {
    match text::normalize(heading).as_str() {
        // What is listed as active is what is left to do.
        "todos" | "next" | "upnext" | "backlog" | "active" => Some(Status::Open),
        word => Status::from_word(word),
    }
}
