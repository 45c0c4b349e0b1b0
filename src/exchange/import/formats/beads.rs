//! Beads' `issues.jsonl`, read so that `ready` offers what `bd ready` would.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::Value;

use super::files::folder_name;
use super::json::{self, take, take_items, text_of};
use crate::exchange::import::batch::{Batch, Format, Ids, Issue, Object};
use crate::model::task::field::Field;
use crate::model::task::state::Status;
use crate::model::{Kind, Result, text};

const FORMAT: Format = Format { name: "beads", key: "beads", ids: Ids::Unique };
/// Beads keeps its own machinery as issues of these types.
const NOT_WORK: [&str; 7] = ["molecule", "gate", "message", "mergerequest", "agent", "role", "rig"];

/// The file is parsed twice, because its objects would take many times its size.
pub fn read(source: &str, path: &Path) -> Result<Batch> {
    let mut batch = Batch { format: FORMAT, prefix: folder_name(path), ..Batch::default() };
    let graph = BeadsGraph::of(source)?;
    for found in json::objects(source) {
        let (line, object) = found?;
        if word(object.get("_type")) == "memory" {
            batch.memories.push((
                text_of(object.get("key")).unwrap_or_else(|| format!("line-{line}")),
                text_of(object.get("value")).unwrap_or_default(),
            ));
        } else if word(object.get("status")) == "tombstone" {
            batch.deleted.push(text_of(object.get("id")).unwrap_or_default());
        } else if text_of(object.get("title")).or_else(|| text_of(object.get("id"))).is_some() {
            batch.issues.push(issue(object, &graph));
        } else {
            return Err(Kind::Invalid
                .because(format!("line {line}: the issue has no title"), "give it one, or drop the line"));
        }
    }
    let mut prefixes: BTreeMap<&str, usize> = BTreeMap::new();
    for (prefix, _) in batch.issues.iter().filter_map(|issue| issue.id.split_once('-')) {
        *prefixes.entry(prefix).or_default() += 1;
    }
    batch.name = prefixes.into_iter().max_by_key(|(_, count)| *count).map(|(prefix, _)| prefix.to_owned());
    Ok(batch)
}

fn word(value: Option<&Value>) -> String {
    text::normalize(&text_of(value).unwrap_or_default())
}

/// Each link's type, its target, and the link itself.
fn links(object: &Object) -> impl Iterator<Item = (String, String, &Value)> {
    object.get("dependencies").and_then(Value::as_array).into_iter().flatten().map(|link| {
        let target = text_of(link.get("depends_on_id")).or_else(|| text_of(Some(link)));
        (word(link.get("type")), target.unwrap_or_default(), link)
    })
}

/// What a link's meaning depends on, by id.
#[derive(Default)]
struct BeadsGraph {
    statuses: HashMap<String, String>,
    children: HashMap<String, Vec<String>>,
}

impl BeadsGraph {
    fn of(source: &str) -> Result<Self> {
        let mut graph = Self::default();
        for found in json::objects(source) {
            let (_, object) = found?;
            let is_there = word(object.get("status")) != "tombstone";
            let Some(id) = text_of(object.get("id")).filter(|_| is_there) else { continue };
            for (_, parent, _) in links(&object).filter(|(kind, ..)| kind == "parentchild") {
                graph.children.entry(parent).or_default().push(id.clone());
            }
            graph.statuses.insert(id, word(object.get("status")));
        }
        Ok(graph)
    }

    fn has_status(&self, id: &str, status: &str) -> bool {
        self.statuses.get(id).is_some_and(|own| own == status)
    }

    /// `waits-for` waits for the target's children: for all of them, or with the gate `any-children` for the first.
    fn awaited(&self, waiter: &str, target: &str, link: &Value) -> Vec<String> {
        let children = self.children.get(target).map_or(&[][..], Vec::as_slice);
        let is_any_enough =
            text_of(link.get("metadata")).is_some_and(|metadata| metadata.contains("any-children"));
        if is_any_enough && children.iter().any(|child| self.has_status(child, "closed")) {
            return Vec::new();
        }
        children
            .iter()
            .filter(|child| *child != waiter && !self.has_status(child, "pinned"))
            .cloned()
            .collect()
    }
}

fn issue(mut object: Object, graph: &BeadsGraph) -> Issue {
    let title = take(&mut object, "title").unwrap_or_default();
    let mut issue = Issue {
        id: take(&mut object, "id").map_or_else(|| text::slug(&title, 60), |id| id.trim().to_owned()),
        title,
        body: take(&mut object, "description").unwrap_or_default(),
        notes: take(&mut object, "notes"),
        ..Issue::default()
    };
    issue.add_section("Design", take(&mut object, "design"));
    for key in ["acceptance_criteria", "acceptance"] {
        issue.add_section("Acceptance criteria", take(&mut object, key));
    }
    match take(&mut object, "status").as_deref().unwrap_or("open") {
        hooked if text::normalize(hooked) == "hooked" => {
            issue.set_status_because(Status::InProgress, "hooked")
        }
        other => issue.set_status(other),
    }
    set_type(&mut issue, &mut object, graph);
    for (field, key) in [
        (Field::Priority, "priority"),
        (Field::Estimate, "estimated_minutes"),
        (Field::DeferUntil, "defer_until"),
    ] {
        issue.add_values(field, take(&mut object, key));
    }
    issue.add_values(Field::Due, text_of(object.get("due_at")));
    issue.add_values(Field::Labels, take_items(&mut object, "labels"));
    // The links stay in `rest` as well, for their dates, authors and exact types.
    for (kind, target, link) in links(&object) {
        let field = match kind.as_str() {
            "" | "blocks" | "conditionalblocks" if !graph.has_status(&target, "pinned") => Field::Needs,
            "parentchild" => Field::Parent,
            "discoveredfrom" => Field::DiscoveredFrom,
            _ => Field::Related,
        };
        if kind == "waitsfor" {
            issue.link(Field::Needs, graph.awaited(&issue.id, &target, link));
        }
        issue.link(field, [target]);
    }
    if let Some(Value::Array(comments)) = object.get("comments") {
        for comment in comments {
            let body = text_of(comment.get("text")).or_else(|| text_of(Some(comment))).unwrap_or_default();
            issue.add_comment(&[text_of(comment.get("author")), text_of(comment.get("created_at"))], &body);
        }
        object.shift_remove("comments");
    }
    issue.values.shrink_to_fit();
    issue.links.shrink_to_fit();
    Issue { rest: object.into(), ..issue }
}

/// What `bd ready` leaves out is paused. But that would hide its children too, so a parent becomes an epic instead.
fn set_type(issue: &mut Issue, object: &mut Object, graph: &BeadsGraph) {
    let flag = ["ephemeral", "wisp", "pinned", "is_template"]
        .into_iter()
        .find(|flag| word(object.get(*flag)) == "true");
    let kind =
        text_of(object.get("issue_type")).filter(|kind| NOT_WORK.contains(&text::normalize(kind).as_str()));
    match kind.as_deref().or(flag).filter(|_| issue.status == Status::Open) {
        Some(_) if graph.children.contains_key(&issue.id) && flag != Some("is_template") => {
            return issue.add_values(Field::Type, ["epic".to_owned()]);
        }
        Some(why) => issue.set_status_because(Status::Paused, why),
        None => {}
    }
    issue.add_values(Field::Type, take(object, "issue_type"));
}
