//! What Taskwarrior's `task export` writes.

use serde_json::Value;

use super::issue::{Batch, Issue};
use super::json::{Object, items, text_of};
use crate::model::field::Field;
use crate::model::state::Status;
use crate::model::{Kind, Result, text};

pub fn read(objects: Vec<(usize, Object)>) -> Result<Batch> {
    let mut batch = Batch { format: "taskwarrior", ..Batch::default() };
    for (line, mut object) in objects {
        // Its `id` and `urgency` change from one export to the next, and mean nothing later.
        object.retain(|key, _| key != "id" && key != "urgency");
        let is_started = object.contains_key("start");
        let mut take = |key: &str| text_of(object.shift_remove(key).as_ref());
        let id = take("uuid").ok_or_else(|| {
            Kind::Invalid.because(format!("line {line}: the task has no uuid"), "run `task export` again")
        })?;
        let mut issue = Issue {
            id: id.trim().to_owned(),
            title: take("description").unwrap_or_default(),
            ..Issue::default()
        };
        match text::normalize(take("status").as_deref().unwrap_or("pending")).as_str() {
            "deleted" => {
                batch.deleted.push(issue.id);
                continue;
            }
            "pending" if is_started => issue.status = Status::InProgress,
            "waiting" => {}
            other => issue.set_status(other),
        }
        let priority = take("priority").map(|letter| match text::normalize(&letter).as_str() {
            "h" => "high".to_owned(),
            "m" => "medium".to_owned(),
            "l" => "low".to_owned(),
            _ => letter,
        });
        issue.values.extend(priority.map(|priority| (Field::Priority, priority)));
        issue.values.extend(take("wait").map(|until| (Field::DeferUntil, until)));
        issue.values.extend(
            text_of(object.get("project")).map(|project| (Field::Labels, format!("project:{project}"))),
        );
        issue
            .values
            .extend(items(object.shift_remove("tags").as_ref()).into_iter().map(|tag| (Field::Labels, tag)));
        issue.links.extend(
            items(object.shift_remove("depends").as_ref()).into_iter().map(|uuid| (Field::Needs, uuid)),
        );
        if let Some(Value::Array(annotations)) = object.get("annotations") {
            for note in annotations {
                issue.add_comment(
                    &[text_of(note.get("entry"))],
                    &text_of(note.get("description")).unwrap_or_else(|| note.to_string()),
                );
            }
            object.shift_remove("annotations");
        }
        issue.rest = object;
        issue.copy_from_rest(Field::Due, &["due"]);
        batch.issues.push(issue);
    }
    Ok(batch)
}
