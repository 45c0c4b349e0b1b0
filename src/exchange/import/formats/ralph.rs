//! Ralph's `prd.json`: user stories, in the order of their priorities.

use serde_json::Value;

use super::json::{line_of, lower_keys, take, take_items, text_of};
use super::plan::in_order;
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget, Object};
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, limits, text};

const FORMAT: Format = Format { name: "ralph", key: "ralph", ids: Ids::Shifting };

pub fn is_its_file(file: &Object) -> bool {
    file.get("userstories").is_some_and(Value::is_array)
}

/// Each feature has a branch of its own, and replaces the last one's file.
pub fn read(file: &Object, source: &str) -> Result<Batch> {
    let name = text_of(file.get("branchname")).or(text_of(file.get("project")));
    let prefix = name.as_deref().and_then(|name| name.rsplit('/').next()).unwrap_or("prd").to_owned();
    let mut batch = Batch { format: FORMAT, name, prefix, ..Batch::default() };
    let mut by_priority: Vec<(f64, usize)> = Vec::new();
    let stories = file.get("userstories").and_then(Value::as_array).into_iter().flatten();
    for (index, story) in stories.enumerate() {
        let refuse = |cause: &str, fix: &str| {
            Kind::Invalid.because(format!("line {}: {cause}", line_of(source, story)), fix)
        };
        let mut object = lower_keys(story.as_object().cloned().unwrap_or_default());
        let priority = take(&mut object, "priority");
        let place = priority
            .as_deref()
            .and_then(|priority| priority.trim().parse::<f64>().ok())
            .filter(|place| place.is_finite());
        let mut issue = story_of(object).map_err(|(cause, fix)| refuse(cause, fix))?;
        match place {
            Some(place) => {
                by_priority.push((place, index));
                issue.add_values(Field::Sequence, [place.floor().to_string()]);
            }
            None => issue.add_values(Field::Priority, priority),
        }
        batch.issues.push(issue);
    }
    // Where stories name their needs, the priority only says which to take first.
    if batch.issues.iter().all(|issue| issue.links.is_empty()) {
        by_priority.sort_by(|one, other| one.0.total_cmp(&other.0));
        let steps = by_priority.chunk_by(|one, other| one.0 == other.0);
        let steps = Vec::from_iter(steps.map(|step| Vec::from_iter(step.iter().map(|(_, story)| *story))));
        let needs = in_order(steps.iter().map(Vec::as_slice), |_| true);
        limits::check_plan_links(needs.len())?;
        for (story, need) in needs {
            batch.issues[story].links.push((Field::Needs, LinkTarget::Item(need)));
        }
    }
    Ok(batch)
}

/// The error is a cause and a fix.
fn story_of(mut object: Object) -> std::result::Result<Issue, (&'static str, &'static str)> {
    let id = take(&mut object, "id").unwrap_or_default();
    let title = take(&mut object, "title").ok_or(("this story has no title", "give it one, or drop it"))?;
    let passes = match take(&mut object, "passes").map(|word| text::normalize(&word)).as_deref() {
        Some("true") => true,
        Some("false") | None => false,
        Some(_) => return Err(("this story's \"passes\" is neither true nor false", "write one of those")),
    };
    let mut issue = Issue {
        id,
        title,
        body: text::ended(&take(&mut object, "description").unwrap_or_default()),
        status: if passes { Status::Done } else { Status::Open },
        notes: take(&mut object, "notes"),
        ..Issue::default()
    };
    let criteria = match object.shift_remove("acceptancecriteria") {
        Some(Value::Array(criteria)) => criteria,
        other => Vec::from_iter(other),
    };
    let mark = if passes { 'x' } else { ' ' };
    let boxes = criteria.iter().filter_map(|criterion| text_of(Some(criterion)));
    let boxes = String::from_iter(
        boxes.map(|words| format!("- [{mark}] {}\n", text::join(words.split_whitespace(), " "))),
    );
    issue.add_section("Acceptance criteria", Some(boxes).filter(|boxes| !boxes.is_empty()));
    for key in ["dependson", "dependencies", "blockedby"] {
        issue.link(Field::Needs, take_items(&mut object, key));
    }
    Ok(Issue { rest: object.into(), ..issue })
}
