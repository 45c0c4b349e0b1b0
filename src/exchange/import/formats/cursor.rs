//! Cursor's plans. The front matter has the to-dos, and the Markdown below it describes the whole.

use std::path::Path;

use serde_json::Value;

use super::json::{lower_keys, take, take_items, text_of};
use super::{plan, yaml};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, LinkTarget};
use crate::model::task::field::Field;
use crate::model::{Kind, Result, limits, text};

pub const ENDING: &str = ".plan.md";
/// A plan with no to-dos is plain Markdown, so the two share their key.
const FORMAT: Format = Format { name: "cursor", key: plan::KEY, ids: Ids::Shifting };

/// `None` unless it has to-dos.
pub fn read(source: &str, path: &Path) -> Result<Option<Batch>> {
    limits::check_plan_bytes(source.len())?;
    let lines = || text::lines(source.trim_start_matches(|c: char| c.is_whitespace() || c == text::BOM));
    let is_rule = |line: &str| line.trim_end() == "---";
    if !lines().next().is_some_and(is_rule) {
        return Ok(None);
    }
    let head = Vec::from_iter(lines().skip(1).take_while(|line| !is_rule(line)));
    let Some(start) = head.iter().position(|line| line.trim_end().eq_ignore_ascii_case("todos:")) else {
        return Ok(None);
    };
    let mut front = yaml::mapping(&head.join("\n")).ok_or_else(|| {
        let cause = format!("line {}: the front matter with these to-dos is not valid YAML", start + 2);
        Kind::Invalid.because(cause, "put each value that has a colon in quotes")
    })?;
    let Some(Value::Array(todos)) = front.shift_remove("todos") else { return Ok(None) };
    limits::check_plan(start + 2, todos.len(), 0)?;

    let body = Vec::from_iter(lines().skip(head.len() + 2));
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let heading = body.iter().find_map(|line| line.strip_prefix("# ")).map_or(&*stem, str::trim);
    let title = take(&mut front, "name").unwrap_or(heading.to_owned());
    let overview = take(&mut front, "overview").map(|overview| overview + "\n\n").unwrap_or_default();
    let mut batch = Batch { format: FORMAT, prefix: title.clone(), ..Batch::default() };
    batch.issues.push(Issue {
        title,
        places: vec![(heading.to_owned(), String::new())],
        body: text::ended(&(overview + body.join("\n").trim_matches('\n'))),
        closes_with_children: true,
        values: vec![(Field::Type, "epic".to_owned())],
        ..Issue::default()
    });
    for (todo, position) in todos.iter().zip(1..) {
        batch.issues.push(todo_of(todo).ok_or_else(|| {
            Kind::Invalid.because(
                format!("to-do {position}, below line {}, has no content", start + 2),
                "give it some, or drop it",
            )
        })?);
    }
    if let Some(place) = body.iter().position(|line| plan::find_box(line).is_some()) {
        batch.warnings.push(format!(
            "line {}: only the to-dos are tasks, so the boxes here are kept as text; list any other work under `todos:`",
            head.len() + 3 + place
        ));
    }
    Ok(Some(batch))
}

fn todo_of(todo: &Value) -> Option<Issue> {
    let mut object = lower_keys(todo.as_object().cloned().unwrap_or_default());
    let content = take(&mut object, "content").or(text_of(Some(todo)).filter(|_| todo.is_string()))?;
    let (title, body) = content.split_once('\n').unwrap_or((&content, ""));
    let mut issue = Issue {
        id: take(&mut object, "id").unwrap_or_default(),
        title: title.to_owned(),
        body: text::ended(body),
        links: vec![(Field::Parent, LinkTarget::Item(0))],
        ..Issue::default()
    };
    issue.written = format!("- id: {}", issue.id);
    issue.set_status(take(&mut object, "status").as_deref().unwrap_or("pending"));
    issue.link(Field::Needs, take_items(&mut object, "dependencies"));
    Some(Issue { rest: object.into(), ..issue })
}
