//! What Taskwarrior's `task export` writes.

use jiff::tz::TimeZone;
use serde_json::Value;

use super::json::{self, take_items, text_of};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, Object};
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::time::Time;
use crate::model::{Kind, Result, text};

const FORMAT: Format = Format { name: "taskwarrior", key: "taskwarrior", ids: Ids::Unique };

pub fn read(objects: Vec<(usize, Object)>) -> Result<Batch> {
    let mut batch = Batch { format: FORMAT, prefix: "task".to_owned(), ..Batch::default() };
    let time = |written: &String| Time::parse(written, &TimeZone::UTC).ok();
    for (line, mut object) in objects {
        // Its `id` and `urgency` change from one export to the next, and mean nothing later.
        object.retain(|key, _| key != "id" && key != "urgency");
        let is_started = object.contains_key("start");
        let mut take = |key: &str| json::take(&mut object, key);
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
        issue.add_values(Field::Priority, priority);
        let starts = [take("wait"), text_of(object.get("scheduled"))];
        issue.add_values(Field::DeferUntil, starts.into_iter().flatten().max_by_key(time));
        issue.expires = text_of(object.get("until")).as_ref().and_then(time);
        issue.add_values(Field::Due, text_of(object.get("due")));
        issue.add_values(
            Field::Labels,
            text_of(object.get("project")).map(|project| format!("project:{project}")),
        );
        issue.add_values(Field::Labels, take_items(&mut object, "tags"));
        issue.link(Field::Needs, take_items(&mut object, "depends"));
        if let Some(Value::Array(annotations)) = object.get("annotations") {
            for note in annotations {
                issue.add_comment(
                    &[text_of(note.get("entry"))],
                    &text_of(note.get("description")).unwrap_or_else(|| note.to_string()),
                );
            }
            object.shift_remove("annotations");
        }
        batch.issues.push(Issue { rest: object.into(), ..issue });
    }
    Ok(batch)
}
