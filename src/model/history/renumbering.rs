//! Giving tasks other numbers in a log: in their own values, their keys, the links to them and the log's lines.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde::Serialize;

use super::change::{Address, Change, Edit, Scope};
use crate::model::task::field::Field;
use crate::model::task::name;
use crate::model::{TaskId, text};

/// The new number of each task that moves.
#[derive(Debug, Default, Serialize)]
pub struct Renumbering(pub BTreeMap<TaskId, TaskId>);

impl Renumbering {
    pub fn task(&self, id: TaskId) -> TaskId {
        self.0.get(&id).copied().unwrap_or(id)
    }

    fn digits(&self, digits: &str) -> String {
        TaskId::from_canonical(digits).map_or_else(|| digits.to_owned(), |id| self.task(id).to_string())
    }

    pub fn change(&self, change: &Change) -> Change {
        let is_link = |name: &str| Field::all().any(|field| field.is_link() && field.name() == name);
        let (Address { scope, name }, mut moved) = (&change.address, change.clone());
        match (*scope, name::split_key(name)) {
            (Scope::Context, Some((id, key))) => moved.address.name = name::task_key(self.task(id), key),
            (Scope::Task(id), _) => {
                moved.address.scope = Scope::Task(self.task(id));
                match (name.split_once('/'), &change.edit) {
                    (Some((field, target)), _) if is_link(field) => {
                        moved.address.name = format!("{field}/{}", self.digits(target));
                    }
                    (None, Edit::Set(target)) if is_link(name) => {
                        moved.edit = Edit::Set(self.digits(&text::decode(target)).into_bytes());
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        moved
    }

    /// For text that crumbfs wrote, where `#42` and `tasks/42` always mean the task.
    pub fn message(&self, message: &str) -> String {
        static TASK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"(#|\btasks/)(\d+)").ok());
        let replace = |found: &Captures| format!("{}{}", &found[1], self.digits(&found[2]));
        TASK.as_ref()
            .map_or_else(|| message.to_owned(), |task| task.replace_all(message, replace).into_owned())
    }
}

impl fmt::Display for Renumbering {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all = text::join(self.0.iter().map(|(old, new)| format!("#{old} is now #{new}")), ", ");
        f.write_str(&text::shorten(&all, 300))
    }
}
