//! What `gh issue list --json` writes. It has only the fields that were asked for.

use std::path::Path;

use serde_json::Value;

use super::json::{rename_times, take, text_of};
use crate::exchange::import::batch::{BODY, Batch, Format, Ids, Issue, Object, UPDATED};
use crate::model::task::definition::STATUS;
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, text};

const FORMAT: Format = Format { name: "github", key: "github", ids: Ids::Permanent };

pub fn read(mut objects: Vec<(usize, Object)>, path: &Path) -> Result<Batch> {
    let address = |object: &Object| {
        let url = text_of(object.get("html_url").or(object.get("url")))?;
        Some(url.rsplit_once("/issues/").or(url.rsplit_once("/pull/"))?.0.to_lowercase())
    };
    let name = objects.iter().find_map(|(_, object)| address(object));
    let repository = name.as_deref().and_then(|name| name.rsplit('/').next()).map(str::to_owned);
    let prefix =
        repository.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    // The list has the newest first.
    objects.sort_by_key(|(_, object)| object.get("number").and_then(Value::as_u64));
    let issues = objects
        .into_iter()
        .map(|(line, object)| issue(object).map_err(|error| error.at(format_args!("line {line}"))));
    Ok(Batch { format: FORMAT, name, prefix, issues: issues.collect::<Result<_>>()?, ..Batch::default() })
}

/// The values under `key` in one object, in a list of them, or in a page of them. A plain value is its own.
fn each(value: Option<Value>, key: &str) -> Vec<String> {
    let items = match value.as_ref().map(|value| value.get("nodes").unwrap_or(value)) {
        Some(Value::Array(items)) => items.iter().collect(),
        other => Vec::from_iter(other),
    };
    items
        .into_iter()
        .filter_map(|item| text_of(if item.is_object() { item.get(key) } else { Some(item) }))
        .collect()
}

fn issue(mut object: Object) -> Result<Issue> {
    let id = |number: String| format!("gh-{number}");
    let (Some(number), Some(title)) = (take(&mut object, "number"), take(&mut object, "title")) else {
        return Err(Kind::Invalid.because(
            "the issue lacks its number or its title",
            "save the list with `gh issue list --state all --json number,title,body,state,labels,url,updatedAt`",
        ));
    };
    let parts = [
        (BODY, "body"),
        (STATUS, "state"),
        (UPDATED, "updatedat"),
        (Field::Labels.name(), "labels"),
        (Field::Type.name(), "issuetype"),
        (Field::Parent.name(), "parent"),
        (Field::Needs.name(), "blockedby"),
    ];
    let left_out =
        parts.into_iter().filter(|(_, key)| !object.contains_key(*key)).map(|(part, _)| part).collect();
    let body = text::ended(&take(&mut object, "body").unwrap_or_default().replace("\r\n", "\n"));
    let mut issue = Issue { id: id(number), title, body, left_out, ..Issue::default() };
    let state = text::normalize(&take(&mut object, "state").unwrap_or_default());
    match (state.as_str(), text::normalize(&take(&mut object, "statereason").unwrap_or_default()).as_str()) {
        ("" | "open", _) => {}
        (_, "notplanned") => issue.set_status_because(Status::Cancelled, "not planned"),
        (_, "duplicate") => issue.set_status_because(Status::Cancelled, "duplicate"),
        _ => issue.status = Status::Done,
    }
    issue.add_values(Field::Labels, each(object.shift_remove("labels"), "name"));
    issue.add_values(Field::Type, each(object.shift_remove("issuetype"), "name"));
    issue.link(Field::Parent, each(object.shift_remove("parent"), "number").into_iter().map(id));
    issue.link(Field::Needs, each(object.shift_remove("blockedby"), "number").into_iter().map(id));
    for comment in object.shift_remove("comments").as_ref().and_then(Value::as_array).into_iter().flatten() {
        let heading = [text_of(comment.pointer("/author/login")), text_of(comment.get("createdAt"))];
        issue.add_comment(&heading, &text_of(comment.get("body")).unwrap_or_default());
    }
    for (key, inner) in [("assignees", "login"), ("author", "login"), ("milestone", "title")] {
        let names = each(object.shift_remove(key), inner);
        object.insert(key.to_owned(), if key == "assignees" { names.into() } else { names.concat().into() });
    }
    rename_times(&mut object);
    Ok(Issue { rest: object.into(), ..issue })
}
