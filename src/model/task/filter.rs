//! Choosing tasks by label, type and place in the tree.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::index_row::TaskIndexRow;
use crate::model::graph::TaskSource;
use crate::model::{Result, TaskId};

/// The default one lets every task through.
#[derive(Debug, Default)]
pub struct Filter {
    /// A task must have them all.
    pub labels: Vec<String>,
    pub kind: Option<String>,
    /// A task must be this one's child, or further below it.
    pub below: Option<TaskId>,
}

impl Filter {
    /// A test for any number of tasks, which looks at each ancestor once.
    pub fn test(&self, source: &impl TaskSource) -> impl FnMut(&TaskIndexRow) -> Result<bool> {
        let mut are_inside: HashMap<TaskId, bool> = self.below.map(|root| (root, true)).into_iter().collect();
        move |task| {
            let has_fields = self.labels.iter().all(|label| task.labels.contains(label))
                && (self.kind.is_none() || task.kind == self.kind);
            if !has_fields || self.below.is_none() {
                return Ok(has_fields);
            }
            let (mut chain, mut next) = (Vec::new(), task.parent);
            // Marking each as it is passed also ends a loop of parents.
            while let Some(Entry::Vacant(unknown)) = next.map(|id| are_inside.entry(id)) {
                next = source.find(*unknown.key())?.and_then(|ancestor| ancestor.parent);
                chain.push(*unknown.insert_entry(false).key());
            }
            let is_inside = next.is_some_and(|known| are_inside[&known]);
            are_inside.extend(chain.into_iter().map(|id| (id, is_inside)));
            Ok(is_inside)
        }
    }
}
