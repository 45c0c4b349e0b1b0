//! The tasks that a dry run would make, as a tree.

use std::fmt;

use serde::{Serialize, Serializer};

use super::task_line::{TaskLine, TaskLines};
use crate::model::task::field::DEFAULT_PRIORITY;
use crate::model::task::id;
use crate::model::text;

#[derive(Debug, Default)]
pub struct Preview(Vec<(usize, TaskLine)>);

impl Preview {
    pub fn new(tasks: TaskLines) -> Self {
        Self(tasks.nested())
    }
}

impl Serialize for Preview {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|(_, task)| task))
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (depth, task) in &self.0 {
            let settings = [
                ("alias", task.alias.clone().unwrap_or_default()),
                (
                    "priority",
                    if task.priority == DEFAULT_PRIORITY { String::new() } else { task.priority.to_string() },
                ),
                ("labels", task.labels.join(", ")),
                ("due", task.due.clone().unwrap_or_default()),
                ("needs", text::shorten(&id::numbers(&task.needs), 100).into_owned()),
            ];
            let given = settings.iter().filter(|(_, value)| !value.is_empty());
            let settings = text::join(given.map(|(name, value)| format!("{name}: {value}")), "; ");
            let settings =
                if settings.is_empty() { settings } else { format!("  ({})", text::one_line(&settings)) };
            writeln!(f, "{}- {task}{settings}", super::listing::indent(*depth))?;
        }
        Ok(())
    }
}
