//! Finding the items that a plan's `(depends on …)` names.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::markers::Markers;
use crate::model::text;

/// Each id and title, with the index of the first item that has it.
#[derive(Default)]
pub struct Names {
    ids: HashMap<String, usize>,
    titles: HashMap<String, usize>,
}

impl Names {
    pub fn of(items: &[Markers]) -> Self {
        let mut names = Self::default();
        for (index, item) in items.iter().enumerate().rev() {
            names.ids.insert(item.id.to_lowercase(), index);
            // `Phase 1: Setup` is also `Phase 1`, and `Setup`.
            let parts = item.title.split_once(": ").into_iter().flat_map(|(before, after)| [before, after]);
            names.titles.extend(parts.map(|part| (text::normalize(part), index)));
        }
        names.titles.extend(
            items.iter().enumerate().rev().map(|(index, item)| (text::normalize(&item.title), index)),
        );
        names.ids.remove("");
        names.titles.remove("");
        names
    }

    pub fn with_id(&self, id: &str) -> Option<usize> {
        let id = id.trim().to_lowercase();
        self.ids.get(id.strip_prefix("task ").or(id.strip_prefix("tasks ")).unwrap_or(&id)).copied()
    }

    /// An id, a title, or a range such as `T010-T014`. Words may follow an id, as in `T010 complete`.
    pub fn find(&self, name: &str) -> Option<RangeInclusive<usize>> {
        let one = |index: usize| index..=index;
        let range = |name: &str| {
            let ends = ["-", "–", "..", " to ", " through "].iter().filter_map(|dash| name.split_once(dash));
            ends.filter_map(|(first, last)| Some(self.with_id(first)?..=self.with_id(last)?))
                .find(|range| !range.is_empty())
        };
        let by_ids = |name: &str| self.with_id(name).map(one).or_else(|| range(name));
        let first_word = name.split(' ').next().filter(|word| word.parse::<u64>().is_err());
        by_ids(name)
            .or_else(|| self.titles.get(&text::normalize(name)).copied().map(one))
            .or_else(|| by_ids(first_word?))
    }
}
