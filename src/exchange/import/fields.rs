//! An item's values and links, as the fields of a task.

use std::collections::{BTreeMap, HashMap};

use jiff::tz::TimeZone;
use serde_json::Value;

use super::batch::{Issue, LinkTarget, Object};
use super::report::ImportReport;
use crate::model::task::field::Field;
use crate::model::{TaskId, text};

/// The tasks that a link can name.
pub struct Targets {
    /// Of the batch's items, in their order.
    pub items: Vec<TaskId>,
    /// By id, in lower case.
    pub by_id: HashMap<String, TaskId>,
}

pub struct Fields {
    /// The canonical items of every field.
    pub items: BTreeMap<Field, Vec<String>>,
    /// The item's other entries, and each value that no field could take.
    pub rest: Object,
}

impl Fields {
    pub fn of(
        issue: &Issue,
        id: TaskId,
        targets: &Targets,
        zone: &TimeZone,
        report: &mut ImportReport,
    ) -> Self {
        let items = Field::all().map(|field| (field, Vec::new())).collect();
        let mut fields = Self { items, rest: issue.rest.to_object() };
        for (field, written) in &issue.values {
            if let Err(error) = fields.add_value(*field, written, zone) {
                report.warn(issue, format_args!("{}; it is kept in task.md", error.cause));
            }
        }
        for (field, target) in &issue.links {
            let (name, target) = match target {
                LinkTarget::Id(name) => (name.as_str(), targets.by_id.get(&name.trim().to_lowercase())),
                LinkTarget::Item(index) => (issue.id.as_str(), targets.items.get(*index)),
            };
            let linked = fields.items.entry(*field).or_default();
            let why = match target.map(TaskId::to_string) {
                None => "is not there",
                Some(target) if target == id.to_string() => "is the issue itself",
                Some(target) if *field == Field::Parent && linked.iter().any(|first| *first != target) => {
                    "is a second parent"
                }
                Some(target) => {
                    linked.push(target);
                    report.links += 1;
                    continue;
                }
            };
            fields.keep(*field, name);
            report.links_kept_as_text += 1;
            report.warn(issue, format_args!("{name}, in {}, {why}; it is kept in task.md", field.name()));
        }
        fields
    }

    fn add_value(&mut self, field: Field, written: &str, zone: &TimeZone) -> crate::model::Result<()> {
        let is_word = matches!(field, Field::Labels | Field::Type);
        let tidy = match is_word {
            true => text::join(written.split([' ', ',']).filter(|word| !word.is_empty()), "-"),
            false => written.to_owned(),
        };
        let parsed = field.parse_absolute(&tidy, zone);
        let would_be_lost = match &parsed {
            Ok(items) => is_word && items != &[written],
            // The source's due date is in `rest` already.
            Err(_) => field != Field::Due,
        };
        if would_be_lost {
            self.keep(field, written);
        }
        parsed.map(|items| self.items.entry(field).or_default().extend(items))
    }

    fn keep(&mut self, field: Field, written: &str) {
        let kept = self.rest.entry(format!("original-{}", field.name())).or_insert(Value::Array(Vec::new()));
        if let Value::Array(kept) = kept {
            kept.push(written.into());
        }
    }
}
