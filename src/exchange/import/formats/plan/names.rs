//! Finding the items that a plan's `(depends on …)` names.

use std::collections::HashMap;

use super::markers::Markers;
use super::node::OutlineNode;
use super::stage::PlanStage;
use crate::model::text;

/// Each id, stage and title, with the index of the first item that has it.
#[derive(Default)]
pub struct Names {
    ids: HashMap<String, usize>,
    /// The same by parent, since steps count from 1 in each.
    among_siblings: HashMap<(Option<usize>, String), usize>,
    titles: HashMap<String, usize>,
    parents: Vec<Option<usize>>,
    are_groups: Vec<bool>,
}

impl Names {
    pub fn of(nodes: &[OutlineNode], markers: &[Markers]) -> Self {
        let mut names = Self {
            parents: nodes.iter().map(|node| node.parent).collect(),
            are_groups: nodes.iter().map(OutlineNode::is_group).collect(),
            ..Self::default()
        };
        for (index, (node, item)) in nodes.iter().zip(markers).enumerate().rev() {
            let mut ids = Vec::from_iter(node.stage.iter().map(PlanStage::name));
            ids.extend((!item.id.is_empty()).then(|| item.id.to_lowercase()));
            names.ids.extend(ids.iter().map(|id| (id.clone(), index)));
            ids.extend(node.stage.iter().map(|stage| stage.number.clone()).chain(node.list_number.clone()));
            names.among_siblings.extend(ids.into_iter().map(|id| ((node.parent, id), index)));
            // `Phase 1: Setup` is also `Setup`.
            let parts = item.title.split_once(": ").into_iter().flat_map(|(before, after)| [before, after]);
            names.titles.extend(parts.map(|part| (text::normalize(part), index)));
        }
        let titles =
            markers.iter().enumerate().rev().map(|(index, item)| (text::normalize(&item.title), index));
        names.titles.extend(titles);
        names.titles.remove("");
        names
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        self.ids.get(&id.trim().to_lowercase()).copied()
    }

    /// The siblings of `near` come first, and then those of its ancestors.
    fn with_id_near(&self, id: &str, near: usize) -> Option<usize> {
        let id = id.trim().to_lowercase();
        let mut ids = Vec::from_iter(
            PlanStage::of(&id)
                .filter(|_| id.split(' ').count() == 2 && !id.contains(['-', '–']))
                .map(|stage| stage.name()),
        );
        let bare = ["task ", "tasks ", "item ", "items ", "step ", "steps "]
            .iter()
            .find_map(|word| id.strip_prefix(word));
        let bare = bare.unwrap_or(&id).trim_start_matches('#');
        ids.push(bare.to_owned());
        ids.extend(bare.parse::<u32>().map(|number| number.to_string()));
        ids.iter().find_map(|id| {
            let mut line =
                std::iter::successors(Some(near), |node| self.parents.get(*node).copied().flatten());
            let sibling =
                line.find_map(|node| self.among_siblings.get(&(*self.parents.get(node)?, id.clone())));
            sibling.or(self.ids.get(id)).copied()
        })
    }

    /// A range of headings has their siblings. A range of items may span headings, and the item `near` itself.
    fn in_range(&self, name: &str, near: usize) -> Option<Vec<usize>> {
        let ends = ["-", "–", "..", " to ", " through "].iter().filter_map(|dash| name.split_once(dash));
        let mut ranges = ends.filter_map(|(first, last)| {
            let first = self.with_id_near(first, near)?;
            Some((first, self.with_id_near(last, first)?))
        });
        let (first, last) = ranges.find(|(first, last)| first <= last)?;
        let is_meant = |node: &usize| match self.are_groups[first] {
            true => self.parents[*node] == self.parents[first],
            false => !self.are_groups[*node],
        };
        Some((first..=last).filter(|node| *node != near && is_meant(node)).collect())
    }

    /// An id, a title, or a range such as `T010-T014`. Words may follow an id, as in `T010 complete`, but not a bare number.
    pub fn find(&self, name: &str, near: usize) -> Option<Vec<usize>> {
        let by_ids = |name: &str| {
            self.with_id_near(name, near).map(|one| vec![one]).or_else(|| self.in_range(name, near))
        };
        let id_words = if PlanStage::of(name).is_some() { 2 } else { 1 };
        let start = text::join(name.split(' ').take(id_words), " ");
        by_ids(name)
            .or_else(|| self.titles.get(&text::normalize(name)).map(|one| vec![*one]))
            .or_else(|| by_ids(start.trim_end_matches(':')).filter(|_| start.parse::<u64>().is_err()))
    }
}
