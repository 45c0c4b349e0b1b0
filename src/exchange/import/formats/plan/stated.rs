//! The needs that a plan states in words: in a title, on a line below it, or in a sentence that names both sides.

use std::collections::HashSet;

use super::clauses::{NEEDS, names_in, split_clauses};
use super::lines::{Line, LineKind, after_bullet, label_of};
use super::markers::Markers;
use super::names::Names;
use super::node::OutlineNode;
use super::pattern::{Pattern, pattern};
use crate::model::{limits, text};

const NEED_LABELS: [&str; 11] = [
    "needs",
    "depends",
    "dependson",
    "dependency",
    "dependencies",
    "deps",
    "requires",
    "blockedby",
    "after",
    "prerequisite",
    "prerequisites",
];

/// `Task 3 depends on Task 1`, or `T001 blocks T002`.
static SENTENCE: Pattern = pattern!(r"(?i)^(.+?)[*:]* +(?:(?:is |are )?(?:{NEEDS})|(blocks?|before)) +(.+)$");

/// Pairs of an item and one that it needs.
pub type Needs = Vec<(usize, usize)>;

#[derive(Default)]
pub struct StatedNeeds {
    pub needs: Needs,
    /// The nodes that say what they need, even if that is nothing.
    pub speakers: HashSet<usize>,
    /// The numbers of the lines that were understood.
    pub read_lines: HashSet<usize>,
    /// The same of those that have a label such as `Depends on:`, and name something that is no item.
    pub unread_lines: Vec<usize>,
}

pub struct NeedReader<'p> {
    pub nodes: &'p [OutlineNode],
    pub names: &'p Names,
    /// Whether any sentence may state the needs of the items that it names.
    pub reads_sentences: bool,
    pub found: StatedNeeds,
}

impl NeedReader<'_> {
    pub fn read_title(&mut self, node: usize, markers: &Markers) {
        for name in &markers.needs {
            self.add(node, name);
        }
        for name in &markers.blocks {
            self.add_all(&self.all_named(name, node), &[node]);
        }
    }

    pub fn read_prose(&mut self, node: usize, lines: &[Line]) {
        let mut is_in_list = false;
        for line in self.nodes[node].prose.iter().filter_map(|number| lines.get(number - 1)) {
            if line.text.is_empty() || matches!(line.kind, LineKind::Code | LineKind::Hidden) {
                continue;
            }
            let bullet = after_bullet(line.text);
            let words = bullet.unwrap_or(line.heading_text());
            let is_read = match label_of(line.text) {
                _ if NEED_LABELS.contains(&text::normalize(words).as_str()) => {
                    is_in_list = true;
                    continue;
                }
                Some((key, list)) if NEED_LABELS.contains(&key.as_str()) => self.read_list(node, list, line),
                Some((key, list)) if key == "blocks" => self.add_all(&self.all_named(list, node), &[node]),
                _ if self.reads_sentences && self.read_sentence(node, words) => true,
                _ if is_in_list && bullet.is_some() => self.add(node, words),
                _ => self.read_clauses(node, words),
            };
            is_in_list &= bullet.is_some();
            if is_read {
                self.found.read_lines.insert(line.number);
            }
        }
    }

    fn read_list(&mut self, node: usize, list: &str, line: &Line) -> bool {
        self.found.speakers.insert(node);
        let mut names = names_in(list);
        if self.names.find(list, node).is_some()
            && names.iter().all(|name| self.names.find(name, node).is_none())
        {
            names = vec![list.to_owned()];
        }
        let mut is_whole = true;
        for name in &names {
            is_whole &= self.add(node, name);
        }
        if !is_whole {
            self.found.unread_lines.push(line.number);
        }
        true
    }

    fn read_clauses(&mut self, node: usize, words: &str) -> bool {
        let (rest, names) = split_clauses(words, &|name| self.names.find(name, node).is_some());
        // In a longer sentence, it may be something else that has the need.
        let is_own = rest.is_empty() || words.ends_with(&rest) || words.starts_with(&format!("{rest}. "));
        names.iter().filter(|name| is_own && self.add(node, name)).count() > 0
    }

    fn read_sentence(&mut self, node: usize, words: &str) -> bool {
        let steps = Vec::from_iter(
            words.split('→').flat_map(|step| step.split("->")).map(|step| self.all_named(step, node)),
        );
        if steps.len() > 1 && steps.iter().all(|step| !step.is_empty()) {
            return steps.windows(2).filter(|pair| self.add_all(&pair[1], &pair[0])).count() > 0;
        }
        let Some(found) = SENTENCE.as_ref().and_then(|pattern| pattern.captures(words)) else { return false };
        let subjects = self.all_named(&found[1], node);
        let objects = self.all_named(&found[3], node);
        if found.get(2).is_some() {
            self.add_all(&objects, &subjects)
        } else {
            self.add_all(&subjects, &objects)
        }
    }

    /// Empty unless each name is an item's.
    fn all_named(&self, list: &str, near: usize) -> Vec<usize> {
        let found: Option<Vec<Vec<usize>>> =
            names_in(list).iter().map(|name| self.names.find(name, near)).collect();
        found.unwrap_or_default().concat()
    }

    fn add(&mut self, node: usize, name: &str) -> bool {
        self.names.find(name, node).is_some_and(|needs| self.add_all(&[node], &needs))
    }

    /// A node cannot wait for what it is part of, and waits for its own parts anyway.
    fn add_all(&mut self, nodes: &[usize], needs: &[usize]) -> bool {
        let is_within = |inner: usize, outer: usize| {
            std::iter::successors(Some(inner), |node| self.nodes[*node].parent).any(|node| node == outer)
        };
        let pairs = nodes.iter().flat_map(|node| needs.iter().map(move |need| (*node, *need)));
        let room = (limits::PLAN_LINKS + 1).saturating_sub(self.found.needs.len());
        let new = Vec::from_iter(
            pairs.take(room).filter(|(node, need)| !is_within(*node, *need) && !is_within(*need, *node)),
        );
        self.found.speakers.extend(new.iter().map(|(node, _)| *node));
        self.found.needs.extend(&new);
        !new.is_empty()
    }
}
