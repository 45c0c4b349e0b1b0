//! Choosing tasks by label, type and place in the tree.

use std::collections::HashSet;

use super::TaskId;
use super::graph::{TaskSet, TaskSource};
use super::index_row::TaskIndexRow;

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
    pub fn test(&self, tasks: &TaskSet) -> impl Fn(&TaskIndexRow) -> bool + use<'_> {
        let (mut descendants, mut due) = (HashSet::new(), Vec::from_iter(self.below));
        while let Some(parent) = due.pop() {
            due.extend(
                tasks.children(parent).into_iter().flatten().filter(|child| descendants.insert(*child)),
            );
        }
        move |task| {
            self.labels.iter().all(|label| task.labels.contains(label))
                && (self.kind.is_none() || task.kind == self.kind)
                && (self.below.is_none() || descendants.contains(&task.id))
        }
    }
}
