//! Task Master's `tasks.json`. Each of its tags is a plan of its own.

use std::collections::HashSet;

use serde_json::Value;

use super::json::{line_of, lower_keys, rename_times, take, take_items, text_of};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget, Object};
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, text};

const FORMAT: Format = Format { name: "task-master", key: "task-master", ids: Ids::Shifting };
const DEFAULT_TAG: &str = "master";

/// An old file has its tasks at the top, and no tags.
fn tags(file: &Object) -> impl Iterator<Item = (&str, &Vec<Value>)> {
    file.iter().filter_map(|(key, value)| match value {
        Value::Array(tasks) if key == "tasks" => Some((DEFAULT_TAG, tasks)),
        _ => Some((key.as_str(), value.get("tasks")?.as_array()?)),
    })
}

pub fn is_its_file(file: &Object) -> bool {
    tags(file).next().is_some() && !file.get("title").is_some_and(Value::is_string)
}

pub fn read(file: &Object, source: &str) -> Result<Vec<Batch>> {
    let has_many = tags(file).filter(|(_, tasks)| !tasks.is_empty()).count() > 1;
    let read_tag = |(tag, tasks): (&str, &Vec<Value>)| {
        let prefix = if tag == DEFAULT_TAG { "tm" } else { tag }.to_owned();
        let mut batch = Batch {
            format: FORMAT,
            name: Some(tag.to_owned()),
            prefix,
            is_one_of_its_file: true,
            ..Batch::default()
        };
        add_tasks(&mut batch.issues, tasks, None, source)
            .map_err(|error| error.at(format_args!("tag {tag}")))?;
        for issue in batch.issues.iter_mut().filter(|_| has_many || tag != DEFAULT_TAG) {
            issue.add_values(Field::Labels, [format!("tag:{tag}")]);
        }
        Ok(batch)
    };
    tags(file).map(read_tag).collect()
}

fn add_tasks(issues: &mut Vec<Issue>, tasks: &[Value], parent: Option<usize>, source: &str) -> Result<()> {
    let parent_id = parent.map(|parent| issues[parent].id.clone());
    let own_ids = HashSet::<String>::from_iter(tasks.iter().filter_map(|task| text_of(task.get("id"))));
    // A subtask's id restarts in each parent, and names a sibling unless it has a dot.
    let full_id = |id: String| match &parent_id {
        Some(parent) if !id.contains('.') && !id.starts_with(&format!("{parent}-")) => {
            format!("{parent}.{id}")
        }
        _ => id,
    };
    for (task, position) in tasks.iter().zip(1..) {
        let mut object = lower_keys(task.as_object().cloned().unwrap_or_default());
        let (id, description) = (take(&mut object, "id").map(full_id), take(&mut object, "description"));
        let title = take(&mut object, "title").or(description.clone()).or(task.as_str().map(str::to_owned));
        let Some(title) = title.or(id.clone()) else {
            let place = parent_id.as_ref().map_or(String::new(), |parent| format!(" under task {parent}"));
            return Err(Kind::Invalid.because(
                format!("line {}: entry {position}{place} has no title", line_of(source, task)),
                "give it one, or drop it",
            ));
        };
        let mut issue = Issue {
            id: id.unwrap_or_default(),
            title,
            body: description.unwrap_or_default(),
            ..Issue::default()
        };
        for (heading, key) in [
            ("Details", "details"),
            ("Test strategy", "teststrategy"),
            ("Acceptance criteria", "acceptancecriteria"),
        ] {
            issue.add_section(heading, take(&mut object, key));
        }
        match take(&mut object, "status").as_deref().unwrap_or("pending") {
            review if text::normalize(review) == "review" => {
                issue.set_status_because(Status::Blocked, "in review")
            }
            other => issue.set_status(other),
        }
        let inherited =
            parent.into_iter().flat_map(|parent| &issues[parent].values).map(|(_, value)| value.clone());
        issue.add_values(Field::Priority, take(&mut object, "priority").into_iter().chain(inherited).next());
        // A dependency is a sibling if one has that id. Otherwise it names a top-level task.
        let need = |id: String| if own_ids.contains(&id) { full_id(id) } else { id };
        issue.link(Field::Needs, take_items(&mut object, "dependencies").into_iter().map(need));
        issue.links.extend(parent.map(|parent| (Field::Parent, LinkTarget::Item(parent))));
        let subtasks = object.get_mut("subtasks").and_then(Value::as_array_mut).map(std::mem::take);
        rename_times(&mut object);
        let index = issues.len();
        issues.push(Issue { rest: object.into(), ..issue });
        add_tasks(issues, &subtasks.unwrap_or_default(), Some(index), source)?;
    }
    Ok(())
}
