//! Beads' `issues.jsonl`.

use serde_json::Value;

use super::issue::{Batch, Issue};
use super::json::{Object, items, text_of};
use crate::model::field::Field;
use crate::model::state::Status;
use crate::model::{Kind, Result, text};

pub fn read(objects: Vec<(usize, Object)>) -> Result<Batch> {
    let mut batch = Batch { format: "beads", ..Batch::default() };
    for (line, object) in objects {
        let is = |key: &str, word: &str| {
            text_of(object.get(key)).is_some_and(|value| text::normalize(&value) == word)
        };
        if is("_type", "memory") {
            batch.memories.push((
                text_of(object.get("key")).unwrap_or_else(|| format!("line-{line}")),
                text_of(object.get("value")).unwrap_or_default(),
            ));
        } else if is("status", "tombstone") {
            batch.deleted.push(text_of(object.get("id")).unwrap_or_default());
        } else if text_of(object.get("title")).or_else(|| text_of(object.get("id"))).is_some() {
            batch.issues.push(issue(object));
        } else {
            return Err(Kind::Invalid
                .because(format!("line {line}: the issue has no title"), "give it one, or drop the line"));
        }
    }
    Ok(batch)
}

fn issue(mut object: Object) -> Issue {
    let mut take = |key: &str| text_of(object.shift_remove(key).as_ref());
    let title = take("title").unwrap_or_default();
    let id = take("id").map_or_else(|| text::slug(&title, 60), |id| id.trim().to_owned());
    let mut issue = Issue {
        id,
        title,
        body: take("description").unwrap_or_default(),
        notes: take("notes"),
        ..Issue::default()
    };
    for (heading, key) in [
        ("Design", "design"),
        ("Acceptance criteria", "acceptance_criteria"),
        ("Acceptance criteria", "acceptance"),
    ] {
        if let Some(section) = take(key) {
            issue.body = format!("{}\n## {heading}\n\n{}", text::ended(&issue.body), text::ended(&section));
        }
    }
    match take("status").as_deref().unwrap_or("open") {
        hooked if text::normalize(hooked) == "hooked" => {
            (issue.status, issue.reason) = (Status::InProgress, Some("hooked".to_owned()))
        }
        other => issue.set_status(other),
    }
    for (field, key) in [
        (Field::Priority, "priority"),
        (Field::Type, "issue_type"),
        (Field::Estimate, "estimated_minutes"),
        (Field::DeferUntil, "defer_until"),
    ] {
        issue.values.extend(take(key).map(|value| (field, value)));
    }
    issue.values.extend(
        items(object.shift_remove("labels").as_ref()).into_iter().map(|label| (Field::Labels, label)),
    );
    // The links stay in `rest` as well, for their dates, authors and exact types.
    for link in object.get("dependencies").and_then(Value::as_array).into_iter().flatten() {
        let field = match text::normalize(&text_of(link.get("type")).unwrap_or_default()).as_str() {
            "" | "blocks" | "conditionalblocks" | "waitsfor" => Field::Needs,
            "parentchild" => Field::Parent,
            "discoveredfrom" => Field::DiscoveredFrom,
            _ => Field::Related,
        };
        issue.links.push((
            field,
            text_of(link.get("depends_on_id")).or_else(|| text_of(Some(link))).unwrap_or_default(),
        ));
    }
    if let Some(Value::Array(comments)) = object.get("comments") {
        for comment in comments {
            let body = text_of(comment.get("text")).or_else(|| text_of(Some(comment))).unwrap_or_default();
            issue.add_comment(&[text_of(comment.get("author")), text_of(comment.get("created_at"))], &body);
        }
        object.shift_remove("comments");
    }
    issue.rest = object;
    issue.copy_from_rest(Field::Due, &["due_at"]);
    issue
}
