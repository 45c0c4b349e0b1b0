//! The store as Beads' `issues.jsonl`. What an import kept of an issue goes back with it.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use serde_json::{Map, Value, json};

use crate::exchange::records::write_line;
use crate::exchange::source::{OWN_BEADS_PREFIX, source_of};
use crate::model::history::change::Scope;
use crate::model::history::timeline::Times;
use crate::model::task::field::Field;
use crate::model::task::index_row::TaskIndexRow;
use crate::model::task::record::DEFINITION;
use crate::model::task::state::Status;
use crate::model::task::{definition, name};
use crate::model::time::Time;
use crate::model::{Result, TaskId, memory, text};
use crate::ops::task;
use crate::store::{Reader, Stage};

/// Beads refuses any other type, and a longer title.
const TYPES: [&str; 12] = [
    "bug",
    "feature",
    "task",
    "epic",
    "chore",
    "decision",
    "message",
    "molecule",
    "gate",
    "spike",
    "story",
    "milestone",
];
const TITLE_BYTES: usize = 500;

pub fn beads(reader: &Reader, out: &mut dyn Write) -> Result<()> {
    let tasks = reader.tasks(&Stage::ALL)?;
    let timelines = reader.timelines(&Vec::from_iter(tasks.iter().map(|task| task.id)))?;
    let mut ids = HashMap::new();
    for task in &tasks {
        let source = source_of(&reader.record(task.id)?);
        ids.extend(source.and_then(|source| Some((task.id, source.strip_prefix("beads:")?.to_owned()))));
    }
    // An issue from another store's export may already have an id like `crumb-7`. Ours then gets a suffix.
    let taken: HashSet<String> = ids.values().cloned().collect();
    let own = |task: &TaskIndexRow| {
        let first = format!("{OWN_BEADS_PREFIX}{}", task.id);
        std::iter::successors(Some(first), |id| Some(format!("{id}-2"))).find(|id| !taken.contains(id))
    };
    let own_ids = HashMap::from_iter(tasks.iter().filter_map(|task| Some((task.id, own(task)?))));
    for task in &tasks {
        let times =
            timelines.get(&task.id).map(|timeline| timeline.times(task.state.status)).unwrap_or_default();
        write_line(out, &BeadsIssue::new(reader, task, times, [&ids, &own_ids])?.to_json(reader)?)?;
    }
    for file in reader.names(Scope::Memory, "")?.iter().filter(|file| memory::is_indexed(file)) {
        let value = reader.text(&Scope::Memory.address(file))?;
        write_line(out, &json!({ "_type": "memory", "key": file.trim_end_matches(".md"), "value": value }))?;
    }
    Ok(())
}

struct BeadsIssue<'a> {
    task: &'a TaskIndexRow,
    times: Times,
    /// Of the tasks that came from Beads.
    ids: &'a HashMap<TaskId, String>,
    own_ids: &'a HashMap<TaskId, String>,
    source: String,
    /// What its `task.md` has under `imported:`.
    kept: Map<String, Value>,
}

impl<'a> BeadsIssue<'a> {
    fn new(
        reader: &Reader,
        task: &'a TaskIndexRow,
        times: Times,
        [ids, own_ids]: [&'a HashMap<TaskId, String>; 2],
    ) -> Result<Self> {
        let source = reader.text(&Scope::Task(task.id).address(DEFINITION))?.unwrap_or_default();
        Ok(Self { task, times, ids, own_ids, kept: definition::imported(&source), source })
    }

    fn id_of(&self, id: TaskId) -> String {
        self.ids
            .get(&id)
            .or(self.own_ids.get(&id))
            .cloned()
            .unwrap_or_else(|| format!("{OWN_BEADS_PREFIX}{id}"))
    }

    fn to_json(&self, reader: &Reader) -> Result<Map<String, Value>> {
        let (task, state) = (self.task, &self.task.state);
        let (title, description) = self.title_and_description();
        let kind =
            self.kept.get("issue_type").and_then(Value::as_str).or(task.kind.as_deref()).unwrap_or("task");
        let is_known_type = TYPES.contains(&kind);
        let labels = task.labels.iter().cloned().chain((!is_known_type).then(|| format!("type:{kind}")));
        let due = task.due.as_ref().and_then(|due| Time::parse(due, reader.zone()).ok());
        let ours = json!({
            "id": self.id_of(task.id),
            "title": title,
            "description": description,
            "notes": reader.text(&task::notes(task.id))?,
            "status": self.status(kind),
            "close_reason": (!task.is_outstanding()).then(|| self.close_reason()),
            "priority": task.priority,
            "issue_type": if is_known_type { kind } else { "task" },
            "assignee": state.holder.as_ref().map(|holder| holder.name.as_str()).or_else(|| definition::assignee(&self.kept)),
            "estimated_minutes": task.estimate.map(|span| span.0 / 60),
            "labels": Vec::from_iter(labels),
            "created_at": self.time("created_at", self.times.created),
            "updated_at": self.time("updated_at", self.times.updated),
            "closed_at": self.time("closed_at", self.times.closed),
            "defer_until": task.defer_until,
            "due_at": due,
            "dependencies": self.links(),
            "comments": self.comments(reader)?,
        });
        let mut issue = ours.as_object().cloned().unwrap_or_default();
        let theirs = self
            .kept
            .iter()
            .filter(|(key, _)| self.ids.contains_key(&task.id) && !key.starts_with("original-"));
        for (key, value) in theirs {
            issue.entry(key).or_insert_with(|| value.clone());
        }
        issue.retain(|_, value| !value.is_null() && *value != json!([]));
        Ok(issue)
    }

    /// A title that must be cut begins the description, whole.
    fn title_and_description(&self) -> (String, String) {
        let (title, description) = (self.task.display_title(), definition::description(&self.source));
        if title.len() <= TITLE_BYTES {
            return (title.to_owned(), description.to_owned());
        }
        let whole = definition::whole_title(&self.source).unwrap_or_default();
        (text::shorten(title, TITLE_BYTES - '…'.len_utf8()).into_owned(), format!("{whole}\n\n{description}"))
    }

    fn status(&self, kind: &str) -> &str {
        let reason = self.task.state.reason.as_deref().unwrap_or_default();
        match self.task.state.status {
            Status::Done | Status::Cancelled => "closed",
            // It was paused only to keep it out of `ready`, which Beads does by itself.
            Status::Paused if reason == kind || self.kept.get(reason) == Some(&Value::Bool(true)) => "open",
            Status::Paused if reason == "pinned" => reason,
            Status::InProgress if reason == "hooked" => reason,
            Status::Paused => "deferred",
            other => other.name(),
        }
    }

    fn close_reason(&self) -> String {
        let is_as_imported = self.task.state.status == Status::Done && self.task.state.reason.is_none();
        let original = self.kept.get("close_reason").and_then(Value::as_str).filter(|_| is_as_imported);
        original.map_or_else(|| self.task.state.status_line(), str::to_owned)
    }

    /// As Beads wrote it, if it is still that moment. Ours has only milliseconds.
    fn time(&self, key: &str, time: Option<Time>) -> Value {
        let is_same = |original: &&Value| serde_json::from_value::<Time>((*original).clone()).ok() == time;
        self.kept
            .get(key)
            .filter(|original| time.is_some() && is_same(original))
            .cloned()
            .unwrap_or(json!(time))
    }

    /// One that came from Beads keeps its exact type and its date.
    fn links(&self) -> Vec<Value> {
        let originals =
            self.kept.get("dependencies").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let mut links = Vec::new();
        for (field, target) in self.task.links() {
            let target = self.id_of(target);
            let kind = match field {
                Field::Needs => "blocks",
                Field::Parent => "parent-child",
                other => other.name(),
            };
            let mut same_target = originals.iter().filter(|link| link["depends_on_id"] == target);
            let is_same_kind = |link: &&Value| match link["type"].as_str().unwrap_or_default() {
                "conditional-blocks" => field == Field::Needs,
                "parent-child" | "discovered-from" if field == Field::Related => false,
                own => own == kind || field == Field::Related,
            };
            let mut link = same_target.find(is_same_kind).cloned().unwrap_or_else(|| {
                json!({ "issue_id": "", "depends_on_id": target, "type": kind, "created_at": self.times.created })
            });
            link["issue_id"] = self.id_of(self.task.id).into();
            links.push(link);
        }
        links
    }

    /// Keys become comments, since Beads has no other place for them.
    fn comments(&self, reader: &Reader) -> Result<Vec<Value>> {
        let comment = |key: String| {
            let comment = format!(
                "{}:\n{}",
                name::split_key(&key).map_or("", |(_, key)| key),
                reader.text(&Scope::Context.address(&key))?.unwrap_or_default()
            );
            let (id, at) = (self.id_of(self.task.id), self.times.created);
            Ok(json!({ "issue_id": id, "author": "crumbfs", "text": comment, "created_at": at }))
        };
        reader.keys_of(self.task.id)?.into_iter().map(comment).collect()
    }
}
