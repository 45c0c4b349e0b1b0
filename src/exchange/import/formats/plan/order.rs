//! The order that a kind of plan implies, as pairs of an item and one that it needs.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::closing::PlanState;
use super::lines::{Line, LineKind};
use super::markers::Markers;
use super::names::Names;
use super::node::OutlineNode;
use super::pattern::{Pattern, is_match, pattern};
use super::purpose::Purpose;
use super::stage::PlanStage;
use super::stated::{Needs, StatedNeeds};
use crate::exchange::import::formats::json::items;
use crate::model::task::field::Field;
use crate::model::{limits, text};

static PARTNER: Pattern =
    pattern!(r"(?i)(?:[(,—–-] *|can +(?:run|go|be done) +)(?:in +)?parallel +(?:with|to) +(.+)");
static INDEPENDENT: Pattern = pattern!(r"(?i)\(independent\)");
static ANY_ORDER: Pattern =
    pattern!(r"(?i)in any order|(?:tasks|steps|phases|stages) are (?:all )?independent");
static DENIAL: Pattern = pattern!(r"(?i)not\b|n't|never");

pub struct PlanOrder<'a> {
    pub nodes: &'a [OutlineNode],
    pub markers: &'a [Markers],
    /// The needs that its text states.
    pub stated: &'a StatedNeeds,
    pub states: &'a [PlanState],
}

impl PlanOrder<'_> {
    fn children(&self) -> BTreeMap<Option<usize>, Vec<usize>> {
        let mut children: BTreeMap<Option<usize>, Vec<usize>> = BTreeMap::new();
        self.nodes
            .iter()
            .zip(0..)
            .for_each(|(node, index)| children.entry(node.parent).or_default().push(index));
        children
    }

    /// For each node, whether something in it needs an item that comes after it. Nothing may wait for such a node
    /// just because it stands earlier, since that could make a loop.
    fn looks_ahead(&self) -> Vec<bool> {
        let (mut ends, mut reaches) = (Vec::from_iter(0..self.nodes.len()), vec![0; self.nodes.len()]);
        self.stated.needs.iter().for_each(|(item, need)| reaches[*item] = reaches[*item].max(*need));
        for (index, parent) in
            self.nodes.iter().enumerate().rev().filter_map(|(index, node)| Some((index, node.parent?)))
        {
            (ends[parent], reaches[parent]) =
                (ends[parent].max(ends[index]), reaches[parent].max(reaches[index]));
        }
        ends.iter().zip(reaches).map(|(end, reach)| reach > *end).collect()
    }

    /// Siblings that are stages go in order, and so do numbered ones below a heading such as "Steps". One that says what
    /// it needs has only that. So has each "Task N", once any of them says so.
    pub fn by_stages(&self) -> Needs {
        let looks_ahead = self.looks_ahead();
        let is_awaited = |node: usize| !looks_ahead[node];
        let mut needs = Needs::new();
        for (word, mut members) in
            self.children().into_iter().flat_map(|(parent, all)| self.series(parent, all))
        {
            if word == "task" && members.iter().any(|node| self.stated.speakers.contains(node)) {
                continue;
            }
            let leaders = self.leaders(&members);
            let is_beside = |one: &usize, other: &usize| {
                let is_same_stage =
                    self.nodes[*one].stage.is_some() && self.nodes[*one].stage == self.nodes[*other].stage;
                is_same_stage
                    || leaders[one] == leaders[other]
                    || self.is_parallel(*one) && self.is_parallel(*other)
            };
            members.sort_by_key(|node| leaders[node]);
            needs.extend(in_order(members.chunk_by(is_beside), is_awaited));
            // A step that was done out of turn frees nothing behind it.
            members.retain(|node| !self.states[*node].is_finished);
            needs.extend(in_order(members.chunk_by(is_beside), is_awaited));
        }
        needs.retain(|(node, _)| !self.stated.speakers.contains(node));
        needs
    }

    /// Each group of siblings that goes in order, by the word of its stages.
    fn series(&self, parent: Option<usize>, siblings: Vec<usize>) -> BTreeMap<&str, Vec<usize>> {
        let mut series: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        if parent.is_some_and(|parent| allows_any_order(&self.nodes[parent].body)) {
            return series;
        }
        let is_sequence = parent.is_some_and(|parent| names_sequence(&self.markers[parent].title));
        for index in siblings {
            let node = &self.nodes[index];
            let markers = &self.markers[index];
            let has_number = node.list_number.is_some() || markers.id.starts_with(char::is_numeric);
            let is_said_in_order = node.purpose == Purpose::WorkInOrder && !node.is_heading;
            match &node.stage {
                _ if is_match(&INDEPENDENT, &markers.title) => {}
                Some(stage) => series.entry(&stage.word).or_default().push(index),
                None if is_sequence && has_number || is_said_in_order => {
                    series.entry("").or_default().push(index)
                }
                None => {}
            }
        }
        series
    }

    /// For each member of a series, the first one that it runs beside, or else itself.
    fn leaders(&self, members: &[usize]) -> HashMap<usize, usize> {
        let by_stage: HashMap<&PlanStage, usize> =
            members.iter().filter_map(|node| Some((self.nodes[*node].stage.as_ref()?, *node))).collect();
        let mut leaders: HashMap<usize, usize> = members.iter().map(|node| (*node, *node)).collect();
        for node in members {
            if let Some(partner) =
                partner_of(&self.markers[*node].title).and_then(|stage| by_stage.get(&stage))
            {
                leaders.insert(*node.max(partner), leaders[node.min(partner)]);
            }
        }
        leaders
    }

    fn is_parallel(&self, node: usize) -> bool {
        let Markers { is_parallel, title, .. } = &self.markers[node];
        *is_parallel || title.to_lowercase().contains("(parallel") && partner_of(title).is_none()
    }

    /// Siblings go in order. A run of `[P]` items is one step, and so is a run of different user stories.
    pub fn spec_kit(&self) -> Needs {
        let (children, looks_ahead, mut needs) = (self.children(), self.looks_ahead(), Needs::new());
        let story = |node: usize| self.story_of(node, &children);
        let is_beside =
            |one: usize, other: usize| match (self.nodes[one].is_group(), self.nodes[other].is_group()) {
                (true, true) => story(one).zip(story(other)).is_some_and(|(one, other)| one != other),
                // A checklist without ids has no order.
                (false, false) => [one, other]
                    .iter()
                    .all(|at| self.markers[*at].is_parallel || self.markers[*at].id.is_empty()),
                _ => false,
            };
        for siblings in children.values() {
            let steps = siblings.chunk_by(|one, other| is_beside(*one, *other));
            needs.extend(in_order(steps, |node| !looks_ahead[node]));
        }
        needs
    }

    /// The number of the user story that a heading is about: by its title, or by the labels of all its items.
    fn story_of(&self, heading: usize, children: &BTreeMap<Option<usize>, Vec<usize>>) -> Option<u32> {
        let title = self.markers[heading].title.to_lowercase().replace("user story ", "us");
        let number = |word: &str| word.strip_prefix("us")?.parse::<u32>().ok();
        let labelled = |item: &Markers| {
            item.values.iter().find_map(|(field, label)| number(label).filter(|_| *field == Field::Labels))
        };
        title.split(|c: char| !c.is_ascii_alphanumeric()).find_map(number).or_else(|| {
            let story = |child: &usize| match self.nodes[*child].is_group() {
                true => self.story_of(*child, children),
                false => labelled(&self.markers[*child]),
            };
            let mut stories = children.get(&Some(heading))?.iter().map(story);
            let first = stories.next()??;
            stories.all(|story| story == Some(first)).then_some(first)
        })
    }

    /// The innermost items go in order, or wave by wave. Nothing waits for an optional one.
    pub fn kiro(&self, waves: &[Vec<usize>]) -> Needs {
        let (children, looks_ahead) = (self.children(), self.looks_ahead());
        let (mut wave_of, mut is_optional) = (HashMap::new(), Vec::<bool>::new());
        wave_of.extend(
            waves.iter().zip(0..).flat_map(|(wave, number)| wave.iter().map(move |item| (*item, number))),
        );
        let (mut leaves, mut by_wave) = (Vec::new(), BTreeMap::<usize, Vec<usize>>::new());
        for (node, index) in self.nodes.iter().zip(0..) {
            is_optional.push(
                self.markers[index].is_optional || node.parent.is_some_and(|parent| is_optional[parent]),
            );
            let wave = wave_of.get(&index).or_else(|| wave_of.get(&node.parent?)).copied();
            wave_of.extend(wave.map(|wave| (index, wave)));
            if !children.contains_key(&Some(index)) {
                leaves.push(index);
                wave.into_iter().for_each(|wave| by_wave.entry(wave).or_default().push(index));
            }
        }
        let is_awaited = |item: usize| !is_optional[item] && !looks_ahead[item];
        // An item in no wave, such as a checkpoint, waits for those above it.
        let steps = leaves.chunk_by(|one, other| wave_of.contains_key(one) && wave_of.contains_key(other));
        let mut needs = in_order(steps, is_awaited);
        needs.retain(|(item, _)| !wave_of.contains_key(item));
        needs.extend(in_order(by_wave.values().map(Vec::as_slice), is_awaited));
        needs
    }
}

/// The stage in `(parallel with Phase 2)`.
pub fn partner_of(title: &str) -> Option<PlanStage> {
    PlanStage::of(&PARTNER.as_ref()?.captures(title)?[1])
}

fn allows_any_order(body: &str) -> bool {
    body.split(['.', '\n']).any(|sentence| is_match(&ANY_ORDER, sentence) && !is_match(&DENIAL, sentence))
}

fn names_sequence(heading: &str) -> bool {
    let heading = heading.to_lowercase();
    ["steps", "in order", "sequence"].iter().any(|words| heading.contains(words))
        && !heading.contains("next steps")
}

/// Each item needs those of the step before it.
pub fn in_order<'s>(steps: impl Iterator<Item = &'s [usize]>, is_awaited: impl Fn(usize) -> bool) -> Needs {
    let (mut needs, mut before) = (Needs::new(), Vec::new());
    for step in steps {
        let pairs = step.iter().flat_map(|item| before.iter().map(move |need| (*item, *need)));
        needs.extend(pairs.take((limits::PLAN_LINKS + 1).saturating_sub(needs.len())));
        let awaited = Vec::from_iter(step.iter().copied().filter(|item| is_awaited(*item)));
        if !awaited.is_empty() {
            before = awaited;
        }
    }
    needs
}

/// The items of each wave in Kiro's block of JSON, `{"waves": [{"id": 0, "tasks": ["1.1"]}]}`.
pub fn waves(lines: &[Line], names: &Names, warnings: &mut Vec<String>) -> Vec<Vec<usize>> {
    let mut blocks =
        lines.chunk_by(|one, other| one.kind == other.kind).filter(|block| block[0].kind == LineKind::Code);
    let Some(block) = blocks.rfind(|block| block.iter().any(|line| line.text.contains("\"waves\""))) else {
        return Vec::new();
    };
    let json =
        text::join(block.iter().map(|line| line.text).filter(|line| !line.starts_with(['`', '~'])), "\n");
    let parsed: Value = serde_json::from_str(&json).unwrap_or_default();
    let mut warn = |warning: String| warnings.push(format!("line {}: {warning}", block[0].number));
    let Some(waves) = parsed.get("waves").and_then(Value::as_array) else {
        warn("the waves are not valid JSON, so the tasks go in order".to_owned());
        return Vec::new();
    };
    let mut find = |id: String| {
        let found = names.with_id(&id);
        found.is_none().then(|| warn(format!("a wave names {}, which is not there", text::quote(&id))));
        found
    };
    waves
        .iter()
        .map(|wave| items(wave.get("tasks").or(Some(wave))).into_iter().filter_map(&mut find).collect())
        .collect()
}
