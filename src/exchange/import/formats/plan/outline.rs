//! A plan as a tree of headings and items, each with the prose and the criteria that belong to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::lines::{Line, LineKind, after_bullet, status_of_heading};
use super::node::OutlineNode;
use super::purpose::Purpose;
use super::stage::PlanStage;
use super::unboxed::{self, Unboxed};
use super::{markers, status, unread};
use crate::model::proof::criteria;
use crate::model::task::state::Status;
use crate::model::{Result, limits, text};

const BELOW_ALL_HEADINGS: usize = 7;

pub struct Outline {
    pub nodes: Vec<OutlineNode>,
    pub warnings: Vec<String>,
    /// See [`Batch::unread_bullets`](crate::exchange::import::batch::Batch::unread_bullets).
    pub unread_bullets: BTreeSet<String>,
}

pub fn read(lines: &[Line], unboxed: Unboxed) -> Result<Outline> {
    let mut reader = OutlineReader { unboxed, ..OutlineReader::default() };
    for (index, line) in lines.iter().enumerate() {
        reader.add(line, &lines[index + 1..]);
        limits::check_plan(line.number, reader.nodes.len(), reader.items.len())?;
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
    /// What the heading or the line above the present list says of it.
    purpose: Purpose,
    /// The bullets that would be tasks if the plan had no box, each with its owner.
    unread_bullets: Vec<(Option<usize>, &'a Line<'a>)>,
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
            _ => self.add_text(line, following, title_end.is_some()),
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
        self.purpose = Purpose::of(text);
        let node = self.push(line, text, mark);
        self.nodes[node].is_heading = true;
        self.headings.push((node, level));
        self.prose.push((Some(node), line, 0));
    }

    fn add_text(&mut self, line: &'a Line, following: &[Line], is_after_item: bool) {
        // spec-kit's lists are flat, so there an indent of one space is a typo, and does not nest the item.
        let slack = usize::from(line.checkbox().is_some_and(|(_, text)| markers::has_task_number(text)));
        let was_in_list_of_boxes =
            is_after_item && self.items.last().is_some_and(|(_, indent)| *indent == line.indent);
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
        let headings = Vec::from_iter(self.headings.iter().map(|(node, _)| &self.nodes[*node]));
        let is_listed_work = self.items.is_empty()
            && bullet.is_some_and(|bullet| self.unboxed.is_listed_work(bullet, &headings));
        let is_task =
            self.unboxed.numbered.contains(&line.number) || is_listed_work && !self.unboxed.has_boxes;
        let is_beside_box = was_in_list_of_boxes
            || following.first().is_some_and(|next| next.indent == line.indent && next.checkbox().is_some());
        let item = line
            .checkbox()
            .map(|(mark, rest)| (Some(mark), rest))
            .or(bullet.filter(|_| is_task).map(|rest| (None, rest)));
        let Some((mark, text)) = item else {
            let may_be_work = bullet.is_some_and(|bullet| {
                !unboxed::is_remark(bullet) && !bullet.trim_end_matches('*').ends_with(':')
            });
            if let Some(owner) =
                self.owner().filter(|_| self.items.is_empty() && is_beside_box && may_be_work)
            {
                self.nodes[owner].has_loose_bullets |= self.unboxed.has_headings && self.unboxed.has_boxes;
            }
            if is_listed_work && may_be_work {
                self.unread_bullets.push((self.owner(), line));
            }
            if self.items.is_empty() {
                self.purpose = Purpose::of(line.text);
            }
            return self.add_prose(line);
        };
        if text::trim(text).is_empty() {
            return self.warnings.push(format!("line {}: a box with no text is not a task", line.number));
        }
        let node = self.push(line, text, mark);
        self.items.push((node, line.indent));
        self.title_end = Some(line.text);
    }

    fn push(&mut self, line: &Line, text: &str, mark: Option<&str>) -> usize {
        self.nodes.push(OutlineNode {
            line: line.number,
            text: text.to_owned(),
            mark: mark.map(str::to_owned),
            is_numbered: self.unboxed.numbered.contains(&line.number),
            list_number: line.list_number().map(str::to_owned),
            stage: PlanStage::of(text),
            purpose: if self.items.is_empty() { self.purpose } else { Purpose::Work },
            parent: self.owner(),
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
                if let Some(owner) = self.owner().filter(|_| line.kind == LineKind::Text) {
                    let stated = status::label_value(line.text).and_then(status::of_value);
                    self.nodes[owner].status = self.nodes[owner].status.or(stated);
                }
                self.prose.push((self.owner(), line, self.items.last().map_or(0, |(_, indent)| indent + 1)))
            }
        }
    }

    /// For each node, whether it is a task or has one inside it.
    fn holders_of_tasks(&self) -> Vec<bool> {
        let spread = |holds: &mut Vec<bool>| {
            for (index, node) in self.nodes.iter().enumerate().rev() {
                if let Some(parent) = node.parent.filter(|_| holds[index]) {
                    holds[parent] = true;
                }
            }
        };
        let mut holds = Vec::from_iter(self.nodes.iter().map(is_task));
        spread(&mut holds);
        if self.unboxed.has_headings {
            for heading in self.headings_of_work(&holds) {
                holds[heading] = true;
            }
            spread(&mut holds);
        }
        holds
    }

    /// A heading is work if it has a status, or if it is one of several stages. In a plan with boxes, a phase may be only
    /// a word on timing, so one of its siblings must have boxes too, or be listed with a box.
    fn headings_of_work(&self, holds_tasks: &[bool]) -> Vec<usize> {
        let boxed = HashSet::<&PlanStage>::from_iter(
            self.nodes.iter().filter(|node| node.mark.is_some()).filter_map(|node| node.stage.as_ref()),
        );
        let mut series: HashMap<&str, Vec<usize>> = HashMap::new();
        let mut found = Vec::new();
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_heading) {
            if node.parent.is_some()
                && (node.status.is_some() || status::split_mark(&node.text, false).is_some())
            {
                found.push(index);
            }
            if let Some(stage) = &node.stage {
                series.entry(&stage.word).or_default().push(index);
            }
        }
        let has_boxes = self.nodes.iter().any(|node| node.mark.is_some());
        for members in series.values().filter(|members| members.len() > 1) {
            let stage = |node: usize| self.nodes[node].stage.as_ref();
            let is_boxed = |node: &&usize| {
                holds_tasks[**node] || stage(**node).is_some_and(|stage| boxed.contains(stage))
            };
            let parents = HashSet::<Option<usize>>::from_iter(
                members.iter().filter(is_boxed).map(|node| self.nodes[*node].parent),
            );
            let is_work = |node: &&usize| {
                !has_boxes
                    || stage(**node).is_some_and(PlanStage::is_smallest)
                    || parents.contains(&self.nodes[**node].parent)
            };
            found.extend(members.iter().filter(is_work));
        }
        found
    }

    /// Warns of those that no task has as its own text, and returns them all.
    fn report_unread_bullets(&mut self, holds_tasks: &[bool]) -> BTreeSet<String> {
        let is_task =
            |owner: usize| holds_tasks[owner] && status_of_heading(&self.nodes[owner].text).is_none();
        let strays = self.unread_bullets.iter().filter(|(owner, _)| !owner.is_some_and(is_task));
        self.warnings.extend(unread::bullets(strays.map(|(_, line)| *line)));
        self.unread_bullets
            .iter()
            .filter_map(|(_, line)| after_bullet(line.text))
            .map(text::normalize)
            .collect()
    }

    /// Keeps the items, and the headings that hold items or criteria. A heading that is a status only gives it, and
    /// "Tasks" below another heading adds nothing.
    fn finish(mut self) -> Outline {
        let holds_tasks = self.holders_of_tasks();
        let unread_bullets = self.report_unread_bullets(&holds_tasks);
        // Each node's index among those that are kept, or else that of its nearest ancestor there.
        let (mut places, mut sections) = (Vec::<Option<usize>>::new(), Vec::<Option<Status>>::new());
        let mut own_lines = HashSet::new();
        let mut outline = Outline { nodes: Vec::new(), warnings: self.warnings, unread_bullets };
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
            self.nodes[owner].prose.push(line.number);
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

fn is_task(node: &OutlineNode) -> bool {
    !node.is_group() || !node.criteria.is_empty()
}

fn names_criteria(label: &str) -> bool {
    let words = text::normalize(label.split('(').next().unwrap_or_default());
    criteria::names_criteria(label) || ["successcriteria", "definitionofdone"].contains(&words.as_str())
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
