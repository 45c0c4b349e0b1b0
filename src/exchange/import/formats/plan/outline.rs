//! A plan as a tree of headings and items, each with the prose and the criteria that belong to it.

use std::collections::HashSet;

use super::lines::{Line, LineKind, after_bullet, status_of_heading};
use super::markers;
use super::unboxed::Unboxed;
use crate::model::proof::criteria::names_criteria;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, limits, text};

const BELOW_ALL_HEADINGS: usize = 7;

#[derive(Debug, Default)]
pub struct OutlineNode {
    pub line: usize,
    /// As written, with its id and markers.
    pub text: String,
    /// The mark in its box. A heading or a plain bullet has no box.
    pub mark: Option<String>,
    pub is_heading: bool,
    /// Whether it has a [task number](Unboxed::numbered) in place of a box.
    pub is_numbered: bool,
    /// What the heading above it says, if that is a status such as "Done".
    pub section: Option<Status>,
    /// Its index, which is lower than this node's.
    pub parent: Option<usize>,
    pub body: String,
    pub criteria: String,
}

impl OutlineNode {
    /// A heading that only holds other things.
    pub fn is_group(&self) -> bool {
        self.is_heading && self.mark.is_none() && !self.is_numbered
    }
}

pub struct Outline {
    pub nodes: Vec<OutlineNode>,
    pub warnings: Vec<String>,
}

pub fn read(lines: &[Line], unboxed: Unboxed) -> Result<Outline> {
    let mut reader = OutlineReader { unboxed, ..OutlineReader::default() };
    for (index, line) in lines.iter().enumerate() {
        reader.add(line, &lines[index + 1..]);
        if reader.nodes.len() > limits::PLAN_ITEMS || reader.items.len() > limits::PLAN_DEPTH {
            let cause = format!("line {}: a plan holds at most 50,000 items, nested 64 deep", line.number);
            return Err(Kind::TooLarge.because(cause, "split it, or indent it less"));
        }
    }
    Ok(reader.finish())
}

/// The lines that are criteria: those below a heading, or the boxes below a label at some indentation.
#[derive(Clone, Copy)]
enum Criteria {
    Heading(usize),
    Label { indent: usize, is_bullet: bool },
}

#[derive(Default)]
struct OutlineReader<'a> {
    unboxed: Unboxed,
    nodes: Vec<OutlineNode>,
    /// The headings and the items that the next line may belong to, with their levels and indents.
    headings: Vec<(usize, usize)>,
    items: Vec<(usize, usize)>,
    /// With their owner, and the indent of their first line.
    criteria: Option<(Criteria, usize, Option<usize>)>,
    /// The last line of an item's title, if that was the line before.
    title_end: Option<&'a str>,
    /// Each line of prose and each heading, with its owner. A heading that holds no task is prose too.
    prose: Vec<(Option<usize>, &'a Line<'a>, usize)>,
    boxes_in_code: Vec<usize>,
    warnings: Vec<String>,
}

impl<'a> OutlineReader<'a> {
    fn add(&mut self, line: &'a Line, following: &[Line]) {
        let title_end = self.title_end.take();
        let is_in_item = self.items.first().is_some_and(|(_, indent)| line.indent > *indent);
        match line.kind {
            LineKind::Underline => {}
            LineKind::Heading(level) if !is_in_item => self.add_heading(line, level, following),
            // Like a heading, it owns the lines below it.
            LineKind::Text
                if self.unboxed.numbered.contains(&line.number) && after_bullet(line.text).is_none() =>
            {
                self.add_heading(line, BELOW_ALL_HEADINGS, following)
            }
            LineKind::Code | LineKind::Hidden => {
                self.boxes_in_code
                    .extend(line.checkbox().filter(|_| line.kind == LineKind::Code).map(|_| line.number));
                self.add_prose(line);
            }
            _ if line.text.is_empty() => self.add_prose(line),
            _ if self.continues_criteria(line) => self.add_prose(line),
            _ if title_end
                .is_some_and(|end| is_wrapped(end, line, self.items.last().map_or(0, |item| item.1))) =>
            {
                self.nodes.last_mut().into_iter().for_each(|node| node.text.extend([" ", line.text]));
                self.title_end = Some(line.text);
            }
            _ => self.add_text(line, following),
        }
    }

    fn owner(&self) -> Option<usize> {
        self.items.last().or(self.headings.last()).map(|(node, _)| *node)
    }

    fn add_heading(&mut self, line: &'a Line, level: usize, following: &[Line]) {
        if matches!(self.criteria, Some((Criteria::Heading(above), ..)) if above < level) {
            return self.add_prose(line);
        }
        let (previous, text) = (self.owner(), line.heading_text());
        self.items.clear();
        self.headings.retain(|(_, above)| *above < level);
        self.criteria = None;
        let mut section = following
            .iter()
            .take_while(|line| !matches!(line.kind, LineKind::Heading(next) if next <= level));
        if let Some(owner) = self.owner().or(previous)
            && names_criteria(text)
            && section.any(|line| line.checkbox().is_some())
        {
            self.criteria = Some((Criteria::Heading(level), owner, None));
            return;
        }
        let (mark, text) = line.checkbox().map_or((None, text), |(mark, rest)| (Some(mark), rest));
        let node = self.push(line, text, mark);
        self.nodes[node].is_heading = true;
        self.headings.push((node, level));
        self.prose.push((Some(node), line, 0));
    }

    fn add_text(&mut self, line: &'a Line, following: &[Line]) {
        // spec-kit's lists are flat, so there an indent of one space is a typo, and does not nest the item.
        let slack = usize::from(line.checkbox().is_some_and(|(_, text)| markers::has_task_number(text)));
        self.items.retain(|(_, indent)| indent + slack < line.indent);
        let bullet = after_bullet(line.text);
        let mut next = following.iter().filter(|line| !line.text.is_empty());
        let is_label = names_criteria(bullet.unwrap_or(line.text)) && line.checkbox().is_none();
        if let Some(owner) =
            self.owner().filter(|_| is_label && next.next().is_some_and(|next| next.checkbox().is_some()))
        {
            self.criteria =
                Some((Criteria::Label { indent: line.indent, is_bullet: bullet.is_some() }, owner, None));
            return;
        }
        let is_note = |node: usize| {
            ["notes", "note", "legend"].contains(&text::normalize(&self.nodes[node].text).as_str())
        };
        let is_task = self.unboxed.numbered.contains(&line.number)
            || self.unboxed.has_bullets && self.items.is_empty() && !self.owner().is_some_and(is_note);
        let item = line
            .checkbox()
            .map(|(mark, rest)| (Some(mark), rest))
            .or(bullet.filter(|_| is_task).map(|rest| (None, rest)));
        let Some((mark, text)) = item else { return self.add_prose(line) };
        if text::trim(text).is_empty() {
            return self.warnings.push(format!("line {}: a box with no text is not a task", line.number));
        }
        let node = self.push(line, text, mark);
        self.items.push((node, line.indent));
        self.title_end = Some(line.text);
    }

    fn push(&mut self, line: &Line, text: &str, mark: Option<&str>) -> usize {
        let (text, mark) = (text.to_owned(), mark.map(str::to_owned));
        let (parent, is_numbered) = (self.owner(), self.unboxed.numbered.contains(&line.number));
        self.nodes.push(OutlineNode {
            line: line.number,
            text,
            mark,
            is_numbered,
            parent,
            ..OutlineNode::default()
        });
        self.nodes.len() - 1
    }

    fn continues_criteria(&mut self, line: &Line) -> bool {
        let continues = match (self.criteria, line.checkbox()) {
            (None, _) => return false,
            (_, Some((_, text))) if markers::has_task_number(text) => false,
            (Some((Criteria::Heading(_), ..)), _) => true,
            (Some((Criteria::Label { indent, is_bullet }, _, first)), Some(_)) => {
                line.indent >= first.unwrap_or(indent + usize::from(is_bullet))
            }
            (Some((Criteria::Label { .. }, _, first)), None) => {
                first.is_some_and(|first| line.indent > first)
            }
        };
        self.criteria = self.criteria.filter(|_| continues);
        continues
    }

    fn add_prose(&mut self, line: &'a Line) {
        match &mut self.criteria {
            Some((_, _, None)) if line.text.is_empty() => {}
            Some((_, owner, first)) => {
                let margin = *first.get_or_insert(line.indent);
                let criteria = &mut self.nodes[*owner].criteria;
                match line.checkbox().filter(|_| line.kind == LineKind::Text) {
                    Some((mark, rest)) => {
                        let (indent, mark) =
                            (" ".repeat(line.indent.saturating_sub(margin)), format!("{mark:1}"));
                        criteria.push_str(&format!("{indent}- [{}] {}\n", mark.to_lowercase(), rest.trim()))
                    }
                    None => criteria.push_str(&dedented(line, margin)),
                }
            }
            None => {
                self.prose.push((self.owner(), line, self.items.last().map_or(0, |(_, indent)| indent + 1)))
            }
        }
    }

    /// Keeps the items, and the headings that hold items or criteria. A heading that is a status only gives it, and
    /// "Tasks" below another heading adds nothing.
    fn finish(mut self) -> Outline {
        let is_task = |node: &OutlineNode| !node.is_group() || !node.criteria.is_empty();
        let mut holds_tasks = Vec::from_iter(self.nodes.iter().map(is_task));
        for index in (0..self.nodes.len()).rev() {
            if let Some(parent) = self.nodes[index].parent.filter(|_| holds_tasks[index]) {
                holds_tasks[parent] = true;
            }
        }
        // Each node's index among those that are kept, or else that of its nearest ancestor there.
        let (mut places, mut sections) = (Vec::<Option<usize>>::new(), Vec::<Option<Status>>::new());
        let (mut outline, mut own_lines) =
            (Outline { nodes: Vec::new(), warnings: self.warnings }, HashSet::new());
        for (node, holds_tasks) in std::mem::take(&mut self.nodes).into_iter().zip(holds_tasks) {
            let parent = node.parent.and_then(|parent| places[parent]);
            let status = status_of_heading(&node.text).filter(|_| !is_task(&node));
            let section = node.parent.and_then(|parent| sections[parent]);
            sections.push(status.or(section));
            own_lines.extend((holds_tasks || status.is_some()).then_some(node.line));
            let is_wrapper = parent.is_some() && !is_task(&node) && text::normalize(&node.text) == "tasks";
            let is_kept = holds_tasks && status.is_none() && !is_wrapper;
            places.push(if is_kept { Some(outline.nodes.len()) } else { parent });
            outline.nodes.extend(is_kept.then_some(OutlineNode { parent, section, ..node }));
        }
        self.prose.retain(|(_, line, _)| !own_lines.contains(&line.number));
        outline.add_bodies(
            self.prose.iter().map(|(owner, line, least)| (owner.and_then(|at| places[at]), *line, *least)),
        );
        if let Some(first) = self.boxes_in_code.first() {
            let count = self.boxes_in_code.len();
            let cause = format!("line {first}: boxes in a code block are not tasks ({count} in all)");
            outline.warnings.push(format!("{cause}; if they should be, close the block above them"));
        }
        outline
    }
}

impl Outline {
    /// Each line comes with its node, and the least indent that lies inside that node.
    fn add_bodies<'a>(&mut self, prose: impl Iterator<Item = (Option<usize>, &'a Line<'a>, usize)>) {
        let top = self.nodes.first().filter(|first| first.is_heading).map(|_| 0);
        let (mut margins, mut left_out) = (vec![None; self.nodes.len()], Vec::new());
        for (owner, line, least) in prose {
            let Some(owner) = owner.or(top) else {
                left_out.extend(
                    (line.kind != LineKind::Hidden && !text::normalize(line.text).is_empty())
                        .then_some(line.number),
                );
                continue;
            };
            let body = &mut self.nodes[owner].body;
            if line.text.is_empty()
                && line.kind != LineKind::Code
                && (body.is_empty() || body.ends_with("\n\n"))
            {
                continue;
            }
            let margin = if least > 0 && line.indent >= least {
                *margins[owner].get_or_insert(line.indent)
            } else {
                0
            };
            body.push_str(&dedented(line, margin));
        }
        for node in &mut self.nodes {
            // A rule at the end only parted it from the next section.
            let tidy = |text: &str| text::ended(text.trim_end().trim_end_matches("---").trim_end());
            (node.body, node.criteria) = (tidy(&node.body), tidy(&node.criteria));
        }
        self.warnings.extend(left_out.first().map(|first| {
            format!(
                "line {first}: text that belongs to no task is not imported ({})",
                text::count(left_out.len(), "line")
            )
        }));
    }
}

pub fn dedented(line: &Line, margin: usize) -> String {
    let indent = if line.text.is_empty() { 0 } else { line.indent.saturating_sub(margin) };
    format!("{}{}\n", " ".repeat(indent), line.text)
}

/// Whether `line` carries on the title that ends with `previous`, and does not begin its description.
fn is_wrapped(previous: &str, line: &Line, item_indent: usize) -> bool {
    const LONG_LINE: usize = 60;
    let is_label = line.text.split_once(": ").is_some_and(|(label, _)| label.split(' ').count() <= 2);
    let is_block =
        after_bullet(line.text).is_some() || line.text.starts_with(['*', '_', '|', '>', '<', '#', '-']);
    let was_cut =
        previous.len() >= LONG_LINE && !previous.ends_with(['.', ':', ')', '*']) && line.indent > item_indent;
    !is_label
        && !is_block
        && !names_criteria(line.text)
        && (line.text.starts_with(char::is_lowercase) || was_cut)
}
